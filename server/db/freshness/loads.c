#include "db/freshness/loads.h"

#include "db/sql.h"

Error *db_read_loads(Arena *arena, Db *db, int64_t table_id, int64_t from_ms, int64_t before_ms,
                     Loads *out)
{
    /* A branch's snapshots count from when they were written, so they are taken too. */
    static const char sql[] =
        "SELECT min(committed_at_ms) AS first_ms, max(committed_at_ms) AS last_ms,"
        " min(added_records) AS rows FROM (SELECT l.* FROM name_holders($1, $2), LATERAL ("
        "   SELECT table_id, sequence, position, committed_at_ms, kind, added_records FROM ledger"
        "   WHERE table_id = holder_id AND committed_at_ms >= $2 AND committed_at_ms < $3"
        "   ORDER BY committed_at_ms DESC LIMIT 200000) AS l) AS entry"
        " WHERE coalesce((SELECT kind FROM ledger_evidence e WHERE (e.table_id, e.sequence, "
        "e.position)"
        "  = (entry.table_id, entry.sequence, entry.position)), kind) = 'data'"
        " GROUP BY committed_at_ms / 60000 ORDER BY 1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), sql_int(arena, from_ms),
                 sql_int(arena, before_ms)));
    *out = (Loads){0};
    for (int row = 0; row < rows.count; row++) {
        Load load = {row_int(rows, row, "first_ms"), row_int(rows, row, "rows"), 0};
        LIST_PUSH(arena, out, load);
        if (row_int(rows, row, "last_ms") > load.at_ms) {
            load.at_ms = row_int(rows, row, "last_ms");
            LIST_PUSH(arena, out, load);
        }
    }
    return NULL;
}

Error *db_list_tables_under(Arena *arena, Db *db, const Visibility *visibility,
                            const char *namespace_name, Identifier after, int64_t limit,
                            IdentifierList *out)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT namespace, name FROM relations WHERE NOT is_view AND (namespace, name) > ($2, $3)"
        " AND ($1::text IS NULL OR " SQL_IN_NAMESPACE("namespace", "$1") ")"
        " AND " SQL_IS_VISIBLE("namespace", "id", "$5", "$6") " ORDER BY namespace, name LIMIT $4";
    /* clang-format on */
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, namespace_name, after.namespace_name, after.name,
                 sql_int(arena, limit), SQL_VISIBILITY(arena, visibility)));
    *out = (IdentifierList){0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, out,
                  (Identifier){row_text(rows, row, "namespace"), row_text(rows, row, "name")});
    }
    return NULL;
}
