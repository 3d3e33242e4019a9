#include "api/mcp/tools.h"

#include "api/mcp/evidence_words.h"
#include "base/embedded.h"
#include "base/system/log.h"
#include "base/text.h"
#include "catalog/operations/relations.h"
#include "freshness/output/render.h"

extern const EmbeddedFile tool_files[];

struct Tool {
    const char *name;
    ToolHandler *handler;
    Privilege needs;
};

/* In the order of tools.json. */
static const Tool tools[] = {
    {"check_freshness", check_freshness, PRIVILEGE_MONITOR},
    {"check_query", check_query, PRIVILEGE_MONITOR},
    {"list_tables", list_tables, PRIVILEGE_MONITOR},
    {"get_table_profile", get_table_profile, PRIVILEGE_MONITOR},
    {"get_table_events", get_table_events, PRIVILEGE_MONITOR},
    {"get_table_lineage", get_table_lineage, PRIVILEGE_MONITOR},
    {"pin_snapshot", pin_snapshot, PRIVILEGE_WRITE},
};

json_t *tools_describe(Arena *arena)
{
    Bytes text = tool_files[0].content;
    return json_own(arena, json_loadb(text.data, text.size, 0, NULL));
}

Error *tool_find(Arena *arena, const char *name, const Tool **out)
{
    TextList names = {0};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (text_equal(name, tools[i].name)) {
            *out = &tools[i];
            return NULL;
        }
        LIST_PUSH(arena, &names, tools[i].name);
    }
    name = text_shorten(arena, name, 100);
    return BAD_REQUEST(arena, "there is no tool \"%s\"; did you mean \"%s\"?", name,
                       text_nearest(name, &names, false));
}

/* Results spell `snapshot-id` with a hyphen, and a model may copy that. */
static Error *with_underscores(Arena *arena, json_t *arguments, json_t **out)
{
    *out = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (arguments, key, value) {
        TextList words = text_split(arena, key, '-');
        const char *name = text_join(arena, &words, "_");
        if (json_object_get(*out, name)) {
            return BAD_REQUEST(arena, "argument \"%s\" is given twice",
                               text_shorten(arena, name, 100));
        }
        json_put(*out, name, value);
    }
    return NULL;
}

/* A misspelt `max_age` must not let a stale table pass. */
static Error *check_arguments(Arena *arena, const ToolCall *use, const Tool *tool)
{
    const json_t *schema =
        field_get(json_array_get(tools_describe(arena), (size_t)(tool - tools)), "inputSchema");
    TextList known = {0};
    const char *name;
    json_t *value;
    json_object_foreach (field_get(schema, "properties"), name, value) {
        LIST_PUSH(arena, &known, name);
    }
    TRY(fields_check_known(arena, use->arguments, known.items, known.count));
    TextList required = {0};
    TRY(OPTIONAL(field_strings, arena, schema, "required", &required));
    LIST_EACH (each, &required) {
        if (!argument_text(arena, use, *each)) {
            return BAD_REQUEST(arena, "%s needs the argument \"%s\"", tool->name, *each);
        }
    }
    return NULL;
}

Error *tool_run(Arena *arena, Call *call, const Tool *tool, json_t *arguments, Bytes *out)
{
    ToolCall use = {.call = call, .actor = call->actor};
    use.actor.needs = tool->needs;
    TRY(with_underscores(arena, arguments, &use.arguments));
    TRY(check_arguments(arena, &use, tool));
    JsonWriter result = json_writer(arena);
    write_object_start(&result, NULL);
    Error *error = access_explain(arena, &use.actor, tool->handler(arena, &use, &result));
    write_object_end(&result);
    *out = json_written(&result);
    /* The answer is a 200 even so, and would leave no trace. */
    if (error_is(error, ERROR_FORBIDDEN)) {
        call->is_audited = true;
        call->subject = arena_printf(arena, "%s refused: %s", tool->name, error->message);
    } else if (error && error->kind >= ERROR_CORRUPT_FILE) {
        LOG(LOG_ERROR, "tool failed", LOG_TEXT("request", call->request->id),
            LOG_TEXT("tool", tool->name), LOG_TEXT("error", error->message));
    }
    return error;
}

static const char *scalar_text(Arena *arena, json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : json_to_bytes(arena, value).data;
}

const char *argument_text(Arena *arena, const ToolCall *use, const char *name)
{
    json_t *value = field_get(use->arguments, name);
    if (!value) {
        return NULL;
    }
    TextList items = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        LIST_PUSH(arena, &items, scalar_text(arena, json_array_get(value, i)));
    }
    const char *text =
        json_is_array(value) ? text_join(arena, &items, ",") : scalar_text(arena, value);
    return *text_trim(arena, text) ? text : NULL;
}

Error *argument_limit(Arena *arena, const ToolCall *use, int64_t most, int64_t *out)
{
    const char *text = argument_text(arena, use, "limit");
    if (text && (!text_to_int64(text_trim(arena, text), out) || *out < 1)) {
        return BAD_REQUEST(arena, "argument \"limit\" must be a whole number from 1");
    }
    *out = MIN(*out, most);
    return NULL;
}

static Error *no_such_table(Arena *arena, Db *db, const Actor *actor, const char *key)
{
    Identifier typed;
    TextList names = {0};
    if (identifier_from_key(arena, key, &typed)) {
        Error *error = catalog_list_relations(arena, db, actor, typed.namespace_name, false,
                                              &(Page){.size = 10000}, &names);
        TRY(error_is(error, ERROR_NO_SUCH_NAMESPACE) ? NULL : error);
        typed.name = text_nearest(typed.name, &names, true);
    }
    const char *shown = text_shorten(arena, dotted_name_format(arena, key), 300);
    if (names.count > 0 && typed.name) {
        return error_new(arena, ERROR_NO_SUCH_TABLE, "there is no table %s; did you mean %s?",
                         shown, dotted_name_format(arena, identifier_key(arena, typed)));
    }
    return error_new(arena, ERROR_NO_SUCH_TABLE,
                     "there is no table %s; write namespace.table, without the engine's name for "
                     "the catalog, or search with list_tables",
                     shown);
}

Error *tool_find_relation(Arena *arena, const ToolCall *use, const char *key, Relation *out)
{
    const Services *services = use->call->services;
    Db *db = use->call->db;
    const Actor *actor = &use->actor;
    Identifier identifier;
    if (!identifier_from_key(arena, key, &identifier)) {
        return no_such_table(arena, db, actor, key);
    }
    Error *error = catalog_find(arena, services, db, actor, identifier, false, out);
    if (error_is(error, ERROR_NO_SUCH_TABLE)) {
        error = catalog_find(arena, services, db, actor, identifier, true, out);
    }
    return error_is(error, ERROR_NO_SUCH_VIEW) ? no_such_table(arena, db, actor, key) : error;
}

Error *argument_relations(Arena *arena, const ToolCall *use, const char *name, size_t most,
                          Relations *out)
{
    TextList keys = {0};
    TRY_ARGUMENT(arena, use, name, dotted_names_parse, &keys);
    if (keys.count == 0 || keys.count > most) {
        return most == 1 ? BAD_REQUEST(arena, "argument \"%s\" must name one table", name)
                         : BAD_REQUEST(arena, "argument \"%s\" must name from 1 to %zu tables",
                                       name, most);
    }
    *out = (Relations){0};
    for (size_t i = 0; i < keys.count; i++) {
        if (!text_list_contains(&(TextList){.items = keys.items, .count = i}, keys.items[i])) {
            Relation relation;
            TRY(tool_find_relation(arena, use, keys.items[i], &relation));
            LIST_PUSH(arena, out, relation);
        }
    }
    return NULL;
}

Error *argument_table(Arena *arena, const ToolCall *use, bool may_be_view, Relation *out)
{
    Relations named;
    TRY(argument_relations(arena, use, "table", 1, &named));
    LIST_EACH (relation, &named) {
        *out = *relation;
    }
    return out->is_view && !may_be_view
               ? BAD_REQUEST(arena, "%s is a view; name one of the tables that it reads",
                             identifier_display(arena, out->identifier))
               : NULL;
}

void write_table_name(JsonWriter *writer, const char *key, Identifier table)
{
    Arena *arena = writer->buffer.arena;
    write_string(writer, key, dotted_name_format(arena, identifier_key(arena, table)));
}

void write_evidence_meaning(JsonWriter *writer, const Contract *contract)
{
    const char *meaning = evidence_words(contract->as_of.evidence).meaning;
    if (meaning) {
        write_string(writer, "evidence-meaning", meaning);
    }
}

void write_brief(JsonWriter *writer, Identifier table, const Contract *contract)
{
    write_object_start(writer, NULL);
    write_table_name(writer, "table", table);
    write_string(writer, "status", status_name(contract->status));
    write_string(writer, "health", health_name(contract->health.status));
    if (contract->has_head) {
        write_id(writer, "snapshot-id", contract->head_id);
    }
    write_time(writer, "as-of", contract->as_of.at_ms);
    write_ms(writer, "age-ms", contract_age_ms(contract, contract->as_of.at_ms));
    write_string(writer, "evidence", contract->as_of.evidence);
    write_evidence_meaning(writer, contract);
    if (contract->is_pending) {
        write_bool(writer, "pending", true);
    }
    if (contract->watermark.time_ms != NO_TIME) {
        write_time(writer, "watermark", contract->watermark.time_ms);
    }
    if (contract->owner) {
        write_string(writer, "owner", contract->owner);
    }
    if (contract->warning) {
        write_string(writer, "warning", contract->warning);
    }
    write_object_end(writer);
}
