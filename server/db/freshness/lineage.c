#include "db/freshness/lineage.h"

#include "db/catalog/relation_rows.h"
#include "lineage/learned.h"
#include "lineage/run_event.h"

Error *db_read_readers(Arena *arena, Db *db, const IdentifierList *upstreams, int64_t limit,
                       Relations *out)
{
    /* The index ignores the order of a pair's two texts. */
    static const char sql[] =
        "SELECT " RELATION_COLUMNS " FROM relations r WHERE r.id = ANY(ARRAY("
        "  SELECT id FROM jsonb_array_elements($1) AS named, LATERAL (SELECT id FROM relations own"
        "   WHERE upstreams @> jsonb_build_array(named) AND namespace IS NOT NULL"
        "   AND named IN (SELECT jsonb_array_elements(upstreams))"
        "   AND (SELECT upstreams FROM table_policies"
        "        WHERE namespace = own.namespace AND name = own.name) IS NULL"
        "   UNION ALL SELECT (SELECT id FROM relations"
        "        WHERE namespace = entry.namespace AND name = entry.name) FROM table_policies entry"
        "   WHERE upstreams @> jsonb_build_array(named)"
        "   AND named IN (SELECT jsonb_array_elements(upstreams)) OFFSET 0) AS reader))"
        " ORDER BY r.namespace, r.name LIMIT $2";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_identifiers(arena, upstreams), sql_int(arena, limit)));
    *out = relations_from_rows(arena, rows);
    return NULL;
}

Error *db_read_table_at(Arena *arena, Db *db, const char *location, Relation *out)
{
    static const char sql[] =
        "SELECT " RELATION_COLUMNS " FROM relations r"
        " WHERE r.id = ANY(ARRAY(SELECT relation_id FROM locations WHERE prefix = $1))"
        " AND NOT r.is_view ORDER BY r.dropped_at_ms DESC NULLS FIRST, r.id DESC LIMIT 1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, location));
    if (rows.count == 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "no table is at %s", location);
    }
    *out = relation_from_row(rows, 0);
    return NULL;
}

Error *db_read_unread_views(Arena *arena, Db *db, int64_t key, int64_t after_id, int64_t limit,
                            Relations *out)
{
    static const char sql[] =
        "SELECT " RELATION_COLUMNS " FROM relations r"
        " WHERE r.is_view AND r.id > $2 AND r.namespace IS NOT NULL"
        " AND coalesce((r.state -> 'learned' ->> 'view-key')::bigint <> $1 AND $1 <> 0"
        "  OR r.state -> 'learned' IS NULL, true) ORDER BY r.id LIMIT $3";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, key), sql_int(arena, after_id),
                 sql_int(arena, limit)));
    *out = relations_from_rows(arena, rows);
    return NULL;
}

static const char *sql_principal(const char *principal)
{
    return principal ? principal : "";
}

static Error *join_run(Arena *arena, Db *db, const char *sql, bool changes, LineageRun *run)
{
    Rows rows;
    TRY(sql_run(arena, db,
                SQL_STATEMENT(sql, sql_principal(run->principal), run->id,
                              sql_int(arena, run->started_at_ms), sql_json(arena, run->datasets)),
                changes, &rows));
    if (rows.count == 0) {
        return NULL;
    }
    run->started_at_ms = row_int(rows, 0, "started_at_ms");
    return row_json(arena, rows, 0, "datasets", &run->datasets);
}

Error *db_add_to_run(Arena *arena, Db *db, LineageRun *run)
{
    /* A dataset has at most four keys. Past the limit the run is refused, and need not grow. */
    _Static_assert(4 * RUN_MAX_DATASETS == 8000, "the statement has the limit");
    static const char sql[] =
        "INSERT INTO lineage_runs AS known (principal, run_id, started_at_ms, datasets)"
        " VALUES ($1, $2, $3, $4) ON CONFLICT (principal, run_id) DO UPDATE SET"
        " started_at_ms = least(known.started_at_ms, $3), seen_at_ms = now_ms(),"
        " datasets = CASE WHEN (SELECT count(*) FROM jsonb_object_keys(known.datasets)) > 8000"
        "  THEN known.datasets ELSE excluded.datasets || known.datasets END"
        " RETURNING started_at_ms, datasets";
    return join_run(arena, db, sql, true, run);
}

Error *db_read_run_so_far(Arena *arena, Db *db, LineageRun *run)
{
    static const char sql[] =
        "SELECT least(started_at_ms, $3) AS started_at_ms, $4::jsonb || datasets AS datasets"
        " FROM lineage_runs WHERE principal = $1 AND run_id = $2";
    return join_run(arena, db, sql, false, run);
}

Error *db_delete_lineage_run(Arena *arena, Db *db, const LineageRun *run)
{
    static const char sql[] = "DELETE FROM lineage_runs WHERE principal = $1 AND run_id = $2";
    return SQL_CHANGE(arena, db, NULL, sql, sql_principal(run->principal), run->id);
}

Error *db_note_scan(Arena *arena, Db *db, const char *principal, const char *application,
                    Identifier table)
{
    static const char sql[] = "INSERT INTO reported_scans VALUES ($1, $2, $3, $4)"
                              " ON CONFLICT (principal, application, namespace, name)"
                              " DO UPDATE SET seen_at_ms = excluded.seen_at_ms";
    return SQL_CHANGE(arena, db, NULL, sql, sql_principal(principal), application,
                      table.namespace_name, table.name);
}

Error *db_take_scans(Arena *arena, Db *db, const char *principal, const char *application,
                     const Identifier *table)
{
    static const char sql[] =
        "WITH taken AS (DELETE FROM reported_scans WHERE principal = $1 AND application = $2"
        "  RETURNING namespace, name, seen_at_ms)"
        "INSERT INTO suggested_upstreams (namespace, name, application, upstreams)"
        " SELECT $3, $4, $2, jsonb_agg(jsonb_build_array(namespace, name) ORDER BY namespace, name)"
        " FROM (SELECT * FROM taken WHERE namespace <> $3 OR name <> $4"
        "  ORDER BY seen_at_ms DESC LIMIT $5) AS others HAVING count(*) > 0"
        " ON CONFLICT (namespace, name) DO UPDATE SET application = excluded.application,"
        " seen_at_ms = excluded.seen_at_ms, upstreams = excluded.upstreams";
    return SQL_CHANGE(arena, db, NULL, sql, sql_principal(principal), application,
                      table ? table->namespace_name : NULL, table ? table->name : NULL,
                      sql_int(arena, LEARNED_MAX_UPSTREAMS));
}

Error *db_read_suggestion(Arena *arena, Db *db, Identifier table, Suggestion *out)
{
    static const char sql[] =
        "SELECT application, seen_at_ms, named ->> 0 AS namespace, named ->> 1 AS name"
        " FROM suggested_upstreams s, jsonb_array_elements(upstreams) AS named"
        " WHERE s.namespace = $1 AND s.name = $2 AND EXISTS (SELECT FROM relations"
        "  WHERE namespace = named ->> 0 AND name = named ->> 1)";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, table.namespace_name, table.name));
    *out = (Suggestion){0};
    for (int row = 0; row < rows.count; row++) {
        out->application = row_text(rows, row, "application");
        out->seen_at_ms = row_int(rows, row, "seen_at_ms");
        LIST_PUSH(arena, &out->upstreams,
                  (Identifier){row_text(rows, row, "namespace"), row_text(rows, row, "name")});
    }
    return NULL;
}
