/* The tools with which an agent looks around. */
#include "api/freshness/selected.h"
#include "api/mcp/tools.h"
#include "api/query.h"
#include "base/text.h"
#include "catalog/lineage/graph.h"
#include "catalog/operations/events.h"
#include "catalog/operations/maintenance.h"
#include "catalog/operations/partitions.h"
#include "catalog/operations/relations.h"
#include "catalog/read/manifest_waits.h"
#include "freshness/manifests/tracked_fields.h"
#include "freshness/output/render.h"
#include "iceberg/metadata/columns.h"
#include "iceberg/metadata/schema.h"
#include "iceberg/metadata/table_fields.h"
#include "maintenance/render.h"

enum {
    DEFAULT_ITEMS = 20,
    MOST_ITEMS = 200,
    MOST_COLUMNS = 300,
    DOC_MAX_BYTES = 200,
};

static Bytes brief_of(Arena *arena, Identifier table, const Contract *contract)
{
    JsonWriter writer = json_writer(arena);
    write_brief(&writer, table, contract);
    return json_written(&writer);
}

static Error *read_selection(Arena *arena, const ToolCall *use, Selection *out)
{
    *out = SELECTION_OF_ALL;
    TRY_ARGUMENT(arena, use, "status", status_set_parse, &out->statuses);
    TRY_ARGUMENT(arena, use, "health", health_set_parse, &out->healths);
    out->search = argument_text(arena, use, "search");
    const char *owner = argument_text(arena, use, "owner");
    out->owner = owner ? text_trim(arena, owner) : NULL;
    TRY_ARGUMENT(arena, use, "at", timestamp_parse, &out->at_ms);
    const char *within = argument_text(arena, use, "namespace");
    TRY(within ? namespace_as_typed(arena, use->call, within, &out->namespace_name) : NULL);
    const char *token = argument_text(arena, use, "page_token");
    if (token && page_token_decode(arena, token, &out->page.after)) {
        return BAD_REQUEST(arena, "argument \"page_token\" must be a result's next-page-token");
    }
    out->page.size = DEFAULT_ITEMS;
    return argument_limit(arena, use, MOST_ITEMS, &out->page.size);
}

Error *list_tables(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    Selection selection;
    TRY(read_selection(arena, use, &selection));
    Selected selected;
    TRY(selection_run(arena, use->call->services, use->call->db, &use->actor, &selection, brief_of,
                      &selected));
    selected_write(result, &selected);
    return NULL;
}

static void write_columns(JsonWriter *result, json_t *schema)
{
    Arena *arena = result->buffer.arena;
    Schema index = schema_index(arena, schema);
    size_t count = MIN(index.columns.count, MOST_COLUMNS);
    write_array_start(result, "columns");
    for (size_t i = 0; i < count; i++) {
        const Column *column = &index.columns.items[i];
        const char *doc = field_string_or(column->holder, "doc", NULL);
        write_object_start(result, NULL);
        write_string(result, "name", column->name);
        write_string(result, "type", column->type.name);
        if (column->is_required) {
            write_bool(result, "required", true);
        }
        if (doc) {
            write_string(result, "doc", text_shorten(arena, doc, DOC_MAX_BYTES));
        }
        write_object_end(result);
    }
    write_array_end(result);
    if (count < index.columns.count) {
        write_int(result, "omitted-columns", (int64_t)(index.columns.count - count));
    }
}

static void write_partitioning(JsonWriter *result, const Metadata *metadata)
{
    Arena *arena = result->buffer.arena;
    PartitionFieldList fields = {0};
    partition_fields(arena, metadata, partition_default_spec_id(metadata), &fields);
    write_array_start(result, "partitioned-by");
    LIST_EACH (field, &fields) {
        TableColumn source;
        if (field->transform.kind != TRANSFORM_VOID &&
            column_find_by_id(arena, metadata, field->source_id, &source)) {
            write_string(result, NULL,
                         arena_printf(arena, "%s(%s)", field->transform.name, source.name));
        }
    }
    write_array_end(result);
}

static void write_layout(JsonWriter *result, const Metadata *metadata)
{
    const char *comment = metadata_property(metadata, "comment");
    if (comment) {
        write_string(result, "comment", text_shorten(result->buffer.arena, comment, DOC_MAX_BYTES));
    }
    write_columns(result, table_fields_current_schema(metadata->fields));
    write_partitioning(result, metadata);
}

/* `get_table_lineage` has the upstreams, without those that the caller may not see. */
static void write_settings(JsonWriter *result, const Policy *policy)
{
    write_object_start(result, "settings");
    LIST_EACH (setting, &policy->settings) {
        if (!text_equal(setting->key, "upstreams")) {
            write_string(result, setting->key,
                         text_shorten(result->buffer.arena, setting->value, DOC_MAX_BYTES));
        }
    }
    write_object_end(result);
}

/* Only those that an answer should not rest on. */
static Error *write_troubled_values(Arena *arena, const ToolCall *use, const EvaluatedTable *table,
                                    JsonWriter *result)
{
    ListedValues values;
    TRY(catalog_list_values(arena, use->call->db, &use->actor, table,
                            &(Page){.size = MAX_PROMISED_VALUES}, &values));
    int64_t count = 0;
    write_array_start(result, "partitions-in-trouble");
    LIST_EACH (value, &values) {
        const Contract *contract = value->contract;
        if (!value_is_retired(&value->state) &&
            (contract ? contract->status != STATUS_FRESH : value->is_silent) &&
            count++ < DEFAULT_ITEMS) {
            write_object_start(result, NULL);
            write_string(result, "partition", value->state.label);
            write_string(result, "status", contract ? status_name(contract->status) : "silent");
            write_time(result, "as-of",
                       value->state.is_empty || value->state.is_age_unknown
                           ? NO_TIME
                           : value->state.as_of.at_ms);
            write_object_end(result);
        }
    }
    write_array_end(result);
    if (count > DEFAULT_ITEMS) {
        write_int(result, "omitted-partitions", count - DEFAULT_ITEMS);
    }
    return NULL;
}

Error *get_table_profile(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    Relation table = {0};
    TRY(argument_table(arena, use, false, &table));
    Evaluation evaluation;
    TRY(evaluate_when_read(arena, use->call->services, use->call->db, &use->actor, &table,
                           reader_deadline_ms(), &evaluation));
    Planned planned;
    TRY(catalog_plan(arena, use->call->services, use->call->db, &table, &planned));
    write_table_name(result, "table", table.identifier);
    contract_write(result, "freshness", &evaluation.contract);
    write_evidence_meaning(result, &evaluation.contract);
    write_settings(result, &evaluation.evidence->policy);
    TRY(write_troubled_values(arena, use, &(EvaluatedTable){table, evaluation}, result));
    plan_write_brief(result, "maintenance", &planned.plan);
    if (!access_allows(&use->actor, PRIVILEGE_READ, target_relation(&table))) {
        write_string(result, "note", "The columns are left out: they need the privilege \"read\".");
        return NULL;
    }
    MetadataFile metadata_file;
    TRY(metadata_file_load(arena, use->call->services, &table, &metadata_file));
    write_layout(result, metadata_file.table);
    return NULL;
}

static void write_event(JsonWriter *result, const Event *event)
{
    write_object_start(result, NULL);
    write_time(result, "time", event->at_ms);
    write_string(result, "type", event->type);
    /* Those of a policy are all of its settings, before and after. */
    if (!text_equal(event->type, EVENT_POLICY)) {
        write_value(result, "from", field_get(event->details, "from"));
        write_value(result, "to", field_get(event->details, "to"));
    }
    write_string(result, "description", event_describe(result->buffer.arena, event));
    write_object_end(result);
}

Error *get_table_events(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    TextList types = {0};
    TRY_ARGUMENT(arena, use, "types", event_types_parse, &types);
    int64_t limit = DEFAULT_ITEMS;
    TRY(argument_limit(arena, use, MOST_ITEMS, &limit));
    Relation table = {0};
    TRY(argument_table(arena, use, true, &table));
    Events events;
    TRY(catalog_latest_events(arena, use->call->db, &use->actor, &table, &types, limit + 1,
                              &events));
    size_t count = MIN(events.count, (size_t)limit);
    write_table_name(result, "table", table.identifier);
    write_array_start(result, "events");
    for (size_t i = 0; i < count; i++) {
        write_event(result, &events.items[i]);
    }
    write_array_end(result);
    write_bool(result, "has-older", count < events.count);
    return NULL;
}

static void render_status(JsonWriter *writer, const Contract *contract)
{
    write_string(writer, NULL, status_name(contract->status));
}

static void write_links(JsonWriter *result, const char *key, const Links *links)
{
    write_array_start(result, key);
    LIST_EACH (linked, &links->items) {
        write_object_start(result, NULL);
        write_table_name(result, "table", linked->identifier);
        write_string(result, "kind", linked_kind_name(linked->kind));
        write_raw(result, "status", bytes_of(linked->contract ? linked->contract : "null"));
        write_string(result, "origin", linked->origin);
        if (linked->depth > 1 && linked->through.name) {
            write_table_name(result, "through", linked->through);
        }
        write_int(result, "depth", linked->depth);
        write_object_end(result);
    }
    write_array_end(result);
}

Error *get_table_lineage(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    int64_t limit = DEFAULT_ITEMS;
    TRY(argument_limit(arena, use, MOST_ITEMS, &limit));
    Relation table = {0};
    TRY(argument_table(arena, use, true, &table));
    const Call *call = use->call;
    LinkQuery query = {&table, (size_t)limit, render_status};
    Links upstreams;
    TRY(catalog_list_upstreams(arena, call->services, call->db, &use->actor, &query, &upstreams));
    Links downstream;
    TRY(catalog_list_downstream(arena, call->services, call->db, &use->actor, &query, &downstream));
    const Evidence *evidence;
    TRY(evaluate_evidence(arena, call->services, call->db, &table, &evidence));
    write_table_name(result, "table", table.identifier);
    write_links(result, "upstreams", &upstreams);
    write_links(result, "downstream", &downstream);
    write_int(result, "hidden", upstreams.hidden_count + downstream.hidden_count);
    write_bool(result, "has-more", upstreams.is_truncated || downstream.is_truncated);
    if (evidence_view_problem(evidence)) {
        write_string(result, "note",
                     arena_printf(arena, "The view's tables are not known from its SQL: %s.",
                                  evidence_view_problem(evidence)));
    }
    return NULL;
}
