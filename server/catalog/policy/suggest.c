#include "catalog/policy/suggest.h"

#include "catalog/operations/relations.h"
#include "catalog/read/manifest_source.h"
#include "db/freshness/loads.h"
#include "freshness/manifests/time_columns.h"

static Error *find_column(Arena *arena, const Services *services, Db *db, const Relation *row,
                          const Evidence *evidence, TimeColumn *out)
{
    Loaded table = {.relation = *row};
    TRY(metadata_file_load(arena, services, row, &table.metadata_file));
    StoredManifests stored;
    TRY(stored_manifests_open(arena, services, db, &table, evidence, NULL, &stored));
    return time_column_propose(arena, &stored.reader, evidence->policy.zone,
                               evidence_as_of(evidence).at_ms, out);
}

Error *catalog_suggest_policy(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              Identifier table, TableSuggestion *out)
{
    Relation row;
    TRY(catalog_find(arena, services, db, actor, table, false, &row));
    const Evidence *evidence;
    TRY(evaluate_evidence(arena, services, db, &row, &evidence));
    int64_t now_ms = relation_now_ms(&row);
    Loads loads;
    TRY(db_read_loads(arena, db, row.id, now_ms - SUGGESTED_FROM_MS, now_ms + 1, &loads));
    out->suggestion = suggest_limits(arena, &evidence->policy, &loads, now_ms);
    out->backtest = suggestion_backtest(arena, &out->suggestion, evidence->policy.zone, now_ms);
    if (evidence_has_event_time_column(evidence) || evidence->policy.is_static ||
        !access_allows(actor, PRIVILEGE_READ, target_relation(&row))) {
        return NULL;
    }
    TimeColumn column = {0};
    Error *error = find_column(arena, services, db, &row, evidence, &column);
    if (!error && column.name) {
        const char *reason = arena_printf(
            arena,
            "Its newest value, %s, is close to the last load. Check that it dates the event, and "
            "not the load.",
            timestamp_format(arena, column.newest_ms));
        LIST_PUSH(arena, &out->suggestion.settings,
                  (SuggestedSetting){"event-time-column", column.name, reason});
    }
    /* The contract tells of files that cannot be read. */
    return is_fault_of_file(error) || error_is(error, ERROR_FORBIDDEN) ? NULL : error;
}

Error *catalog_list_tables_under(Arena *arena, Db *db, const Actor *actor,
                                 const char *namespace_name, const Page *page, IdentifierList *out)
{
    Identifier after = {"", ""};
    if (page->after && !identifier_from_key(arena, page->after, &after)) {
        return BAD_REQUEST(arena, "parameter \"pageToken\" is not one that this route gave");
    }
    return db_list_tables_under(arena, db, access_visibility(arena, actor, PRIVILEGE_MONITOR),
                                namespace_name, after, page->size + 1, out);
}
