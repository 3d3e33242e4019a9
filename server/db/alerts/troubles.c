#include "db/alerts/troubles.h"

#include "db/alerts/silences.h"
#include "db/sql_rows.h"
#include "db/work_sql.h"
#include "freshness/contract/successor.h"

/* A source is tried every few seconds, and one failure is no reason to wake anyone. */
#define SOURCE_PATIENCE_MS MINUTE_MS

TroubleChange trouble_change(Arena *arena, int64_t table_id, const Trouble *trouble)
{
    return (TroubleChange){table_id, arena_strdup(arena, trouble->status),
                           record_to_text(arena, trouble_fields, trouble)};
}

Error *db_write_troubles(Arena *arena, Db *transaction, const TroubleChanges *changes)
{
    /* Tables turn late and fresh all day, which need not wake those who page only for stale. */
    static const char sql[] =
        "WITH given AS (SELECT unnest($1::bigint[]) AS id, unnest($2::text[]) AS status,"
        "  unnest($3::json[]) AS details),"
        " ended AS (DELETE FROM troubles"
        "  WHERE table_id = ANY(ARRAY(SELECT id FROM given WHERE status IS NULL))),"
        " stored AS (INSERT INTO troubles SELECT * FROM given WHERE status IS NOT NULL"
        "  ON CONFLICT (table_id) DO UPDATE"
        "  SET status = excluded.status, details = excluded.details)"
        "UPDATE troubles_version SET version = version + 1 WHERE EXISTS (SELECT FROM webhooks,"
        " (SELECT status FROM given UNION SELECT status FROM troubles WHERE table_id = ANY($1)) AS"
        " touched WHERE statuses & CASE status WHEN 'stale' THEN 8 WHEN 'late' THEN 4"
        "  WHEN 'unknown' THEN 2 END > 0)";
    if (changes->count == 0) {
        return NULL;
    }
    SqlRows rows = {.arena = arena};
    LIST_EACH (change, changes) {
        SQL_ADD_ROW(&rows, sql_int(arena, change->table_id), change->status, change->details);
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &rows, 3);
    return sql_change(arena, transaction, sql, &parameters, NULL);
}

static Error *read_troubles(Arena *arena, Db *db, const Filter *filter, Situation *out)
{
    /* One statement, so that a name is either in trouble, or changing hands, or neither. A name is
     * changing hands if it has just been left, or if its new table is yet to be evaluated. */
    /* clang-format off */
    static const char sql[] =
        "SELECT r.namespace, r.name, details FROM troubles, LATERAL (SELECT namespace, name"
        "  FROM relations WHERE id = table_id AND namespace IS NOT NULL OFFSET 0) AS r"
        " WHERE status = ANY($1) AND " SQL_IS_VISIBLE("r.namespace", "0", "$2", "'{}'")
        " UNION ALL SELECT name, '', json_build_object('status', 'stale', 'warning', cause,"
        "  'at', now_ms(), 'reasons', '" REASON_SOURCE_UNREACHABLE "') FROM warehouses"
        "  WHERE state = 'unreachable' AND state_since_ms < (SELECT now_ms()) - $3"
        " UNION ALL SELECT namespace, name, NULL FROM vacated_names"
        "  WHERE abs((SELECT now_ms()) - left_at_ms) < $4"
        " UNION ALL SELECT r.namespace, r.name, NULL"
        "  FROM (SELECT DISTINCT table_id FROM changed_tables WHERE NOT is_bulk) AS changed,"
        "  LATERAL (SELECT namespace, name FROM relations WHERE id = changed.table_id"
        "   AND namespace IS NOT NULL OFFSET 0) AS r"
        "  WHERE (SELECT evaluation ->> 'key' FROM evaluations WHERE table_id = changed.table_id)"
        "   IS DISTINCT FROM r.namespace || chr(31) || r.name"
        " ORDER BY 1, 2";
    /* clang-format on */
    TextList statuses = filter_status_names(arena, filter);
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_texts(arena, &statuses),
                 filter->has_namespaces ? sql_texts(arena, &filter->namespaces) : NULL,
                 sql_int(arena, SOURCE_PATIENCE_MS), sql_int(arena, SUCCESSION_GAP_MS)));
    for (int row = 0; row < rows.count; row++) {
        const char *details = row_text(rows, row, "details");
        Trouble trouble = {
            .table = {row_text(rows, row, "namespace"), row_text(rows, row, "name")}};
        if (details) {
            TRY(record_parse(arena, details, trouble_fields, &trouble));
            LIST_PUSH(arena, &out->troubles, trouble);
        } else {
            LIST_PUSH(arena, &out->changing_names, trouble.table);
        }
    }
    return NULL;
}

Error *db_read_alerts(Arena *arena, Db *db, const Webhook *webhook, StoredAlerts *out)
{
    static const char sql[] =
        "SELECT version, (SELECT alerts FROM webhooks WHERE id = $1) FROM troubles_version";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, webhook->id)));
    *out = (StoredAlerts){.version = row_int(rows, 0, "version")};
    TRY(record_parse(arena, row_text(rows, 0, "alerts"), alert_state_fields, &out->state));
    TRY(db_list_silences(arena, db, false, &out->situation.silences));
    return read_troubles(arena, db, &webhook->filter, &out->situation);
}

Error *db_write_alerts(Arena *arena, Db *db, const WorkLease *lease, int64_t lease_ms,
                       const Paging *paging, int64_t version, bool *out_is_stored)
{
    /* Settings that have changed since they were read call for another review. */
    /* clang-format off */
    static const char sql[] =
        "WITH held AS (" WORK_RENEW_SQL(WORK_KIND(WORK_WEBHOOK), "(SELECT id FROM webhooks"
        "  WHERE id = $1 AND alert_prefix = $2 FOR NO KEY UPDATE)", "$3", "$4") ")"
        "UPDATE webhooks SET alerts = $5, open_alerts = $6, unsent_alerts = $7,"
        " unsent_since_ms = CASE WHEN $7 > 0 THEN coalesce(unsent_since_ms, now_ms()) END,"
        " review_at_ms = CASE WHEN revision = $8 THEN $9::bigint ELSE 0 END, seen_version = $10"
        " WHERE id = (TABLE held) RETURNING id";
    /* clang-format on */
    const Webhook *webhook = paging->webhook;
    AlertCounts counts = paging_count(paging);
    Rows rows;
    TRY(SQL_CHANGE(
        arena, db, &rows, sql, sql_int(arena, webhook->id), webhook->alert_prefix,
        sql_int(arena, lease->number), sql_int(arena, lease_ms),
        record_to_text(arena, alert_state_fields, paging->state), sql_int(arena, counts.open),
        sql_int(arena, counts.unsent), sql_int(arena, webhook->revision),
        sql_int(arena, counts.has_due ? 0 : paging->review_at_ms), sql_int(arena, version)));
    *out_is_stored = rows.count > 0;
    return NULL;
}
