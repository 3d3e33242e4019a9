#include "db/catalog/successions.h"

#include "db/sql.h"
#include "freshness/contract/successor.h"

Error *db_vacate_name(Arena *arena, Db *transaction, const Relation *table)
{
    /* A table that has handed its name on is a backup of its successor, and leaves nothing, unless
     * it has since come to be used in its own right. */
    static const char sql[] =
        "WITH leaving AS ("
        "  SELECT r.namespace, r.name, r.id, r.uuid, now_ms(), r.state, s.stats, s.history"
        "  FROM relations r LEFT JOIN head_stats s ON s.table_id = r.id"
        "  WHERE r.id = $1 AND r.namespace IS NOT NULL AND NOT EXISTS ("
        "   SELECT FROM successions WHERE predecessor_id = $1"
        "   AND id > coalesce((r.state ->> 'succession')::bigint, 0)"
        "   AND taken_at_ms > (r.state ->> 'changed-at')::bigint - $2))"
        "INSERT INTO vacated_names TABLE leaving ON CONFLICT (namespace, name) DO UPDATE SET"
        " table_id = excluded.table_id, uuid = excluded.uuid, left_at_ms = excluded.left_at_ms,"
        " state = excluded.state, head_stats = excluded.head_stats, history = excluded.history";
    if (table->is_view || name_is_temporary(table->identifier.name)) {
        return NULL;
    }
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_int(arena, table->id),
                      sql_int(arena, SUCCESSION_WINDOW_MS));
}

Error *db_forget_name_holders(Arena *arena, Db *transaction, const char *namespace_name)
{
    static const char sql[] =
        "UPDATE vacated_names SET table_id = 0,"
        " state = state::jsonb - 'properties' - 'predecessor' - 'succession' - 'learned'"
        " WHERE namespace = $1";
    return SQL_CHANGE(arena, transaction, NULL, sql, namespace_name);
}

Error *db_find_predecessor(Arena *arena, Db *db, Identifier name, int64_t own_id, Succession *out)
{
    static const char sql[] =
        "SELECT *, nextval(pg_get_serial_sequence('successions', 'id')) AS succession_id FROM ("
        "  SELECT id AS table_id, uuid, now_ms() AS left_at_ms, state, stats AS head_stats, history"
        "   FROM relations LEFT JOIN head_stats ON table_id = id"
        "   WHERE namespace = $1 AND name = $2 AND NOT is_view AND id <> $3"
        "  UNION ALL SELECT table_id, uuid, left_at_ms, state, head_stats, history FROM "
        "vacated_names"
        "   WHERE namespace = $1 AND name = $2 AND left_at_ms > now_ms() - $4"
        "  ORDER BY left_at_ms DESC LIMIT 1) AS last WHERE table_id <> $3 OR $3 = 0";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, name.namespace_name, name.name, sql_int(arena, own_id),
                 sql_int(arena, SUCCESSION_WINDOW_MS)));
    *out = (Succession){0};
    if (rows.count > 0) {
        *out = (Succession){row_int(rows, 0, "succession_id"),
                            {.id = row_int(rows, 0, "table_id"),
                             .identifier = name,
                             .uuid = row_text(rows, 0, "uuid"),
                             .state = row_text(rows, 0, "state"),
                             .head_stats = row_text(rows, 0, "head_stats")},
                            row_text(rows, 0, "history"),
                            row_int(rows, 0, "left_at_ms")};
    }
    return NULL;
}

Error *db_add_succession(Arena *arena, Db *transaction, const Succession *succession,
                         const SnapshotEvidence *evidence, int64_t taken_at_ms)
{
    static const char sql[] =
        "WITH taken AS (DELETE FROM vacated_names WHERE namespace = $9 AND name = $10)"
        "INSERT INTO successions VALUES ($1, $2, $3, ($4::json ->> 'succession')::bigint, "
        "least($5::bigint, $6), $6, $7, $8)";
    const Relation *predecessor = &succession->predecessor;
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_int(arena, succession->id),
                      sql_int(arena, predecessor->id), predecessor->uuid, predecessor->state,
                      sql_int(arena, succession->left_at_ms), sql_int(arena, taken_at_ms),
                      record_to_text(arena, snapshot_evidence_fields, evidence),
                      succession->history, predecessor->identifier.namespace_name,
                      predecessor->identifier.name);
}

Error *db_read_inheritance(Arena *arena, Db *db, int64_t succession_id, Inheritance *out)
{
    static const char sql[] = "SELECT predecessor_uuid, taken_at_ms, evidence, history"
                              " FROM (SELECT) AS one LEFT JOIN successions ON id = $1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, succession_id)));
    out->predecessor_uuid = row_text(rows, 0, "predecessor_uuid");
    out->taken_at_ms = row_int(rows, 0, "taken_at_ms");
    TRY(record_parse(arena, row_text(rows, 0, "evidence"), snapshot_evidence_fields,
                     &out->evidence));
    return record_parse(arena, row_text(rows, 0, "history"), event_history_fields, &out->history);
}

Error *db_read_vacancy_age(Arena *arena, Db *db, Identifier name, int64_t *out_age_ms)
{
    static const char sql[] = "SELECT (SELECT now_ms() - left_at_ms FROM vacated_names"
                              "  WHERE namespace = $1 AND name = $2) AS age_ms,"
                              " EXISTS (SELECT FROM relations"
                              "  WHERE namespace = $1 AND name = $2 AND NOT is_view) AS is_taken";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, name.namespace_name, name.name));
    *out_age_ms = row_bool(rows, 0, "is_taken") ? 0 : row_ms(rows, 0, "age_ms");
    return NULL;
}

Error *db_read_name_holders(Arena *arena, Db *db, int64_t table_id, int64_t from_ms,
                            NameHolders *out)
{
    static const char sql[] = "SELECT * FROM name_holders($1, $2) ORDER BY depth";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), sql_int(arena, from_ms)));
    *out = (NameHolders){0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, out,
                  (NameHolder){row_int(rows, row, "holder_id"), row_int(rows, row, "since_ms"),
                               row_int(rows, row, "until_ms")});
    }
    return NULL;
}
