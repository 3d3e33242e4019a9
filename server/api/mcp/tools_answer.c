/* The tools with which an agent stands behind an answer. */
#include <inttypes.h>

#include "api/guard.h"
#include "api/mcp/tools.h"
#include "api/query.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "catalog/operations/partitions.h"
#include "catalog/operations/pins.h"
#include "catalog/read/manifest_waits.h"
#include "catalog/read/past.h"
#include "freshness/output/combined_contract.h"
#include "freshness/output/render.h"
#include "lineage/view_tables.h"

#define DEFAULT_RETENTION_MS (30 * DAY_MS)

enum {
    MOST_CHECKED_TABLES = 100
};

static Error *read_gate(Arena *arena, const ToolCall *use, Gate *out)
{
    *out = GATE_OPEN;
    TRY_ARGUMENT(arena, use, "require", status_set_parse, &out->statuses);
    TRY_ARGUMENT(arena, use, "max_age", duration_parse, &out->max_age_ms);
    TRY_ARGUMENT(arena, use, "watermark", timestamp_parse, &out->watermark_ms);
    if (gate_is_open(out)) {
        out->statuses = 1U << STATUS_FRESH;
    }
    return NULL;
}

static Error *evaluate_all(Arena *arena, const ToolCall *use, const Relations *tables,
                           Contracts *out)
{
    Db *db = use->call->db;
    const char *partition = argument_text(arena, use, "partition");
    *out =
        (Contracts){.items = ARENA_ARRAY(arena, Contract, tables->count), .count = tables->count};
    Viewpoint viewpoint = {.at_ms = NO_TIME, .deadline_ms = reader_deadline_ms()};
    TRY_ARGUMENT(arena, use, "at", timestamp_parse, &viewpoint.at_ms);
    for (size_t i = 0; i < tables->count; i++) {
        if (viewpoint.at_ms != NO_TIME && (partition || tables->items[i].is_view)) {
            return BAD_REQUEST(
                arena, "argument \"at\" is for whole tables: the past of a %s is not recorded",
                partition ? "partition" : "view");
        }
        Evaluation evaluation;
        TRY_IN(arena,
               evaluate_from(arena, use->call->services, db, &use->actor, &tables->items[i],
                             &viewpoint, &evaluation),
               "%s", identifier_display(arena, tables->items[i].identifier));
        if (!evaluation_has_contract(&evaluation)) {
            return BAD_REQUEST(
                arena,
                "view %s has no contract: it reads no table, or its freshness.upstreams is empty",
                evaluation.evidence->name);
        }
        TRY(partition ? catalog_narrow_to_value(arena, db, &use->actor, &tables->items[i],
                                                partition, &evaluation)
                      : NULL);
        out->items[i] = evaluation.contract;
    }
    return NULL;
}

static Error *check_tables(Arena *arena, const ToolCall *use, Relations tables, JsonWriter *result)
{
    Gate gate;
    TRY(read_gate(arena, use, &gate));
    Contracts contracts;
    TRY(evaluate_all(arena, use, &tables, &contracts));
    CombinedContract combined = contracts_combine(arena, &contracts, &gate);
    const Contract *oldest = &contracts.items[combined.oldest];
    write_bool(result, "holds", combined.holds);
    write_string(result, "status", status_name(combined.status));
    /* Or a sentence on the past would be passed on as if it were of the present. */
    write_string(result, "sentence",
                 argument_text(arena, use, "at")
                     ? arena_printf(arena, "As things stood at %s: %s",
                                    timestamp_format(arena, oldest->evaluated_at_ms),
                                    combined.sentence)
                     : combined.sentence);
    write_time(result, "oldest-as-of", oldest->as_of.at_ms);
    write_table_name(result, "oldest-table", tables.items[combined.oldest].identifier);
    write_time(result, "evaluated-at", oldest->evaluated_at_ms);
    write_array_start(result, "tables");
    for (size_t i = 0; i < contracts.count; i++) {
        write_brief(result, tables.items[i].identifier, &contracts.items[i]);
    }
    write_array_end(result);
    return NULL;
}

Error *check_freshness(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    Relations tables;
    TRY(argument_relations(arena, use, "tables", MOST_CHECKED_TABLES, &tables));
    return check_tables(arena, use, tables, result);
}

static Error *find_query_tables(Arena *arena, const ToolCall *use, Dialect dialect, Relations *out)
{
    const Services *services = use->call->services;
    const char *typed = argument_text(arena, use, "namespace");
    const char *within = NULL;
    TRY(typed ? namespace_as_typed(arena, use->call, typed, &within) : NULL);
    const Warehouse *home = within ? warehouse_of(services, within) : &services->default_warehouse;
    EngineCatalogs catalogs = engine_catalogs_of(arena, services);
    const char *catalog = argument_text(arena, use, "catalog");
    if (catalog) {
        LIST_PUSH(arena, &catalogs,
                  (EngineCatalog){home->name, text_unquote(arena, catalog), dialect, true});
    }
    IdentifierList names;
    TRY_IN(arena,
           query_tables(arena, argument_text(arena, use, "sql"), dialect, &catalogs, home->name,
                        within ? warehouse_local_name(home, within) : NULL, &names),
           "cannot tell which tables the query reads");
    *out = (Relations){0};
    LIST_EACH (name, &names) {
        Relation table;
        TRY(tool_find_relation(arena, use, identifier_key(arena, *name), &table));
        LIST_PUSH(arena, out, table);
    }
    return NULL;
}

static Error *dialect_parse(Arena *arena, const char *text, Dialect *out)
{
    for (*out = 0; *out < DIALECT_COUNT; ++*out) {
        if (text_equal_ignoring_case(text_trim(arena, text), dialect_name(*out))) {
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "it must be spark, or trino for standard SQL");
}

/* The dialects read quotes and names differently, so none is assumed. */
Error *check_query(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    Dialect dialect = DIALECT_TRINO;
    TRY_ARGUMENT(arena, use, "dialect", dialect_parse, &dialect);
    Relations tables;
    TRY(find_query_tables(arena, use, dialect, &tables));
    return tables.count > 0 ? check_tables(arena, use, tables, result)
                            : BAD_REQUEST(arena, "the query reads no table");
}

static Error *snapshot_id_parse(Arena *arena, const char *text, int64_t *out)
{
    return text_to_int64(text_trim(arena, text), out)
               ? NULL
               : BAD_REQUEST(arena, "it must be a snapshot's id, with all its digits, as a string");
}

Error *pin_snapshot(Arena *arena, const ToolCall *use, JsonWriter *result)
{
    Pin pin = {.retention_ms = DEFAULT_RETENTION_MS};
    TRY_ARGUMENT(arena, use, "snapshot_id", snapshot_id_parse, &pin.snapshot_id);
    TRY_ARGUMENT(arena, use, "retention", duration_parse, &pin.retention_ms);
    const char *tag = argument_text(arena, use, "tag");
    pin.tag = tag ? text_trim(arena, tag) : arena_printf(arena, "pin_%" PRId64, pin.snapshot_id);
    Relation table = {0};
    TRY(argument_table(arena, use, false, &table));
    Call *call = use->call;
    int64_t kept_until_ms;
    call->subject = arena_printf(arena, "pin_snapshot %" PRId64 " of %s as %s", pin.snapshot_id,
                                 identifier_display(arena, table.identifier), pin.tag);
    guard_audit_change(arena, call);
    TRY(catalog_pin(arena, use->call->services, use->call->db, &use->actor, table.identifier, &pin,
                    &kept_until_ms));
    call->is_audited = true;
    write_table_name(result, "table", table.identifier);
    write_string(result, "tag", pin.tag);
    write_id(result, "snapshot-id", pin.snapshot_id);
    write_time(result, "kept-until", kept_until_ms);
    return NULL;
}
