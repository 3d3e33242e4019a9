/* Proposed policies, for one table or for many. */
#include "api/handlers.h"
#include "api/query.h"
#include "catalog/policy/suggest.h"

/* Each goes through months of a table's ledger. */
enum {
    MOST_SUGGESTIONS = 20
};

static Error *write_suggestion(Arena *arena, const Call *call, Identifier table, JsonWriter *writer)
{
    TableSuggestion found;
    TRY(catalog_suggest_policy(arena, call->services, call->db, &call->actor, table, &found));
    const Suggestion *suggestion = &found.suggestion;
    write_object_start(writer, NULL);
    write_identifier(writer, "identifier", table);
    write_object_start(writer, "settings");
    LIST_EACH (setting, &suggestion->settings) {
        write_object_start(writer, setting->key);
        write_string(writer, "value", setting->value);
        write_string(writer, "reason", setting->reason);
        write_object_end(writer);
    }
    write_object_end(writer);
    write_string(writer, "no-limit", suggestion->no_limit);
    if (found.backtest) {
        write_object_start(writer, "backtest");
        write_string(writer, "summary", found.backtest);
        write_time(writer, "from", suggestion->tested_from_ms);
        write_array_start(writer, "alerts");
        LIST_EACH (at_ms, &suggestion->alerts_ms) {
            write_time(writer, NULL, *at_ms);
        }
        write_array_end(writer);
        write_object_end(writer);
    } else {
        write_null(writer, "backtest");
    }
    write_string(writer, "yaml", suggestion_entry(arena, suggestion, table, found.backtest));
    write_object_end(writer);
    return NULL;
}

Error *get_suggestion(Arena *arena, Call *call)
{
    JsonWriter writer = json_writer(arena);
    TRY(write_suggestion(arena, call, call->identifier, &writer));
    reply_written(arena, call, &writer);
    return NULL;
}

Error *list_suggestions(Arena *arena, Call *call)
{
    const char *namespace_name = NULL;
    TRY(query_namespace(arena, call, "namespace", &namespace_name));
    Page page;
    TRY(query_page(arena, call, &page));
    page.size = MIN(page.size, MOST_SUGGESTIONS);
    IdentifierList tables;
    TRY(catalog_list_tables_under(arena, call->db, &call->actor, namespace_name, &page, &tables));
    size_t count = page_count(&page, tables.count);
    JsonWriter writer = page_writer(arena, "tables");
    for (size_t i = 0; i < count; i++) {
        SCRATCH_ARENA(scratch);
        Error *error = write_suggestion(scratch, call, tables.items[i], &writer);
        TRY(error_is(error, ERROR_NO_SUCH_TABLE) ? NULL : error_copy(arena, error));
    }
    reply_page(arena, call, &writer,
               count < tables.count ? identifier_key(arena, tables.items[count - 1]) : NULL);
    return NULL;
}
