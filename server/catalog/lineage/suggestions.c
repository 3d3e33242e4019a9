#include "catalog/lineage/suggestions.h"

#include "base/system/log.h"
#include "base/text.h"
#include "catalog/lineage/datasets.h"
#include "freshness/ledger/summary.h"
#include "lineage/learned.h"

void catalog_note_report(Arena *arena, Db *db, const Actor *actor, Identifier table,
                         const json_t *report)
{
    const char *application = field_string_or(field_get(report, "metadata"), "app-id", NULL);
    if (!application || namespace_check(arena, table.namespace_name) ||
        name_check(arena, "table", table.name)) {
        return;
    }
    application = text_shorten(arena, application, WRITER_NAME_MAX_BYTES);
    table = name_once_built(arena, table);
    const char *type = field_string_or(report, "report-type", NULL);
    Error *error = NULL;
    if (text_equal(type, "scan-report")) {
        error = db_note_scan(arena, db, actor->principal, application, table);
    } else if (text_equal(type, "commit-report")) {
        bool is_load = !text_equal(field_string_or(report, "operation", NULL), "replace") &&
                       access_allows(actor, PRIVILEGE_WRITE, target_named(table));
        error = db_take_scans(arena, db, actor->principal, application, is_load ? &table : NULL);
    }
    if (error) {
        LOG(LOG_DEBUG, "report not kept", LOG_TEXT("error", error->message));
    }
}

Error *catalog_suggest_upstreams(Arena *arena, Db *db, const Actor *actor, Identifier table,
                                 const IdentifierList *known, Suggestion *out)
{
    TRY(db_read_suggestion(arena, db, table, out));
    IdentifierList all = out->upstreams;
    out->upstreams = (IdentifierList){0};
    LIST_EACH (upstream, &all) {
        if (!identifiers_contain(known, *upstream) &&
            access_allows(actor, PRIVILEGE_MONITOR, target_named(*upstream))) {
            LIST_PUSH(arena, &out->upstreams, *upstream);
        }
    }
    return NULL;
}
