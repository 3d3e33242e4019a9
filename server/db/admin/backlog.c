#include "db/admin/backlog.h"

#include "db/work_sql.h"

Error *db_read_backlogs(Arena *arena, Db *db, int64_t purge_after_ms, Backlogs *out)
{
    static const char sql[] =
        "WITH now AS (SELECT now_ms() AS ms)"
        "SELECT queue, count, greatest((TABLE now) - oldest_ms, 0) AS age_ms FROM ("
        " SELECT 'evaluator' AS queue, count(DISTINCT table_id), min(ms) AS oldest_ms FROM ("
        "  SELECT table_id, changed_at_ms AS ms FROM changed_tables UNION ALL"
        "  SELECT table_id, due_at_ms FROM evaluations WHERE due_at_ms <= (TABLE now)) AS reviews"
        " UNION ALL SELECT 'surveys', count(*), min(due_at_ms) FROM work"
        "  WHERE kind = '" WORK_MANIFESTS "' AND due_at_ms <= (TABLE now)"
        " UNION ALL SELECT 'webhooks', count(*), min(ms) FROM ("
        "  SELECT scheduled_at_ms AS ms FROM deliveries"
        "   WHERE state = 'pending' AND scheduled_at_ms <= (TABLE now) UNION ALL"
        "  SELECT unsent_since_ms FROM webhooks, generate_series(1, unsent_alerts)"
        "   WHERE removed_at_ms IS NULL) AS messages"
        " UNION ALL SELECT 'purges', count(*), min(dropped_at_ms) + $1 FROM relations"
        "  WHERE dropped_at_ms <= (TABLE now) - $1 AND expired_at_ms IS NULL AND purge_requested"
        "  AND purge_failed_at_ms IS NULL"
        ") AS backlogs";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, purge_after_ms)));
    *out = (Backlogs){0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, out,
                  (Backlog){row_text(rows, row, "queue"), row_int(rows, row, "count"),
                            row_int(rows, row, "age_ms")});
    }
    return NULL;
}

Error *db_count_work(Arena *arena, Db *db, WorkCounts *out)
{
    /* A webhook's item is always due, and has something to do only while a message waits. */
    /* clang-format off */
    static const char sql[] =
        "SELECT name, items.*,"
        " (SELECT count(*) FROM maintenance_runs WHERE state = 'queued') AS queued,"
        " (SELECT count(*) FROM maintenance_runs WHERE state = 'running') AS running"
        " FROM unnest(ARRAY['" WORK_MANIFESTS "', '" WORK_SUMS "', '" WORK_WEBHOOK "', '" WORK_PURGE "',"
        "  '" WORK_CHECK "spark', '" WORK_CHECK "trino']) AS name, LATERAL (SELECT"
        "  count(*) FILTER (WHERE " WORK_IS_READY " AND (name <> '" WORK_WEBHOOK "' OR EXISTS ("
        "   SELECT FROM deliveries WHERE webhook_id = subject_id AND state = 'pending'"
        "   AND scheduled_at_ms <= (SELECT now_ms())))) AS ready,"
        "  count(*) FILTER (WHERE NOT " WORK_IS_UNLEASED ") AS leased,"
        "  count(*) FILTER (WHERE failures > 0) AS failing"
        "  FROM work WHERE kind = name AND due_at_ms IS NOT NULL) AS items";
    /* clang-format on */
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = (WorkCounts){.queued_runs = row_int(rows, 0, "queued"),
                        .running_runs = row_int(rows, 0, "running")};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, &out->kinds,
                  (KindCounts){row_text(rows, row, "name"), row_int(rows, row, "ready"),
                               row_int(rows, row, "leased"), row_int(rows, row, "failing")});
    }
    return NULL;
}
