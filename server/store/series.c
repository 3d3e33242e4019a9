#include "store/series.h"

#include "store/sql.h"

Error *store_cut_series(Arena *arena, Store *store, int64_t to_ms, int64_t step_count,
                        SeriesQuery *query)
{
    static const char sql[] =
        "SELECT min(committed_at_ms) AS first_ms FROM ledger WHERE table_id = $1";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, query->table_id)));
    query->from_ms = MIN(MAX(query->from_ms, row_int(rows, 0, "first_ms")), to_ms);
    query->step_ms = (to_ms - query->from_ms) / step_count + 1;
    return NULL;
}

/* The sample is chosen from plain columns, so only its own rows have their JSON read. A commit
 * whose manifests were not read takes the newest event of one shortly before it. */
static const char heads_sql[] =
    "WITH heads AS (SELECT sequence, position, committed_at_ms AS at_ms,"
    "   (committed_at_ms - $2) / $3 AS step, committed_at_ms"
    "    - max(committed_at_ms) FILTER (WHERE kind = 'data') OVER earlier AS waited_ms"
    "  FROM ledger WHERE table_id = $1 AND head IS NOT NULL AND committed_at_ms >= coalesce("
    "   (SELECT max(committed_at_ms) FROM ledger WHERE table_id = $1 AND head IS NOT NULL"
    "    AND committed_at_ms <= $2), $2)"
    "  WINDOW earlier AS (PARTITION BY (committed_at_ms - $2) / $3"
    "   ORDER BY sequence ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)),"
    " picked AS (SELECT DISTINCT unnest(ARRAY[min(sequence), max(sequence),"
    "   (max(ARRAY[coalesce(waited_ms, 0), sequence]))[2]]) AS sequence FROM heads GROUP BY step),"
    " sample AS (SELECT DISTINCT near.* FROM picked, LATERAL (SELECT sequence, position FROM ledger"
    "  WHERE table_id = $1 AND sequence <= picked.sequence AND head IS NOT NULL"
    "  ORDER BY sequence DESC, position DESC LIMIT 2) AS near)"
    "SELECT committed_at_ms, head, sequence IN (TABLE picked) AS is_picked,"
    " CASE WHEN $4 THEN (SELECT newest_event_ms FROM ("
    "   SELECT newest_event_ms, snapshot_id, head FROM ledger WHERE table_id = $1"
    "   AND sequence <= found.sequence ORDER BY sequence DESC, position DESC LIMIT 100) AS recent"
    "  WHERE newest_event_ms IS NOT NULL AND snapshot_id = (head ->> 'head-id')::bigint"
    "  AND head ->> 'removals' IS NOT DISTINCT FROM found.head ->> 'removals' LIMIT 1)"
    " END AS newest_event_ms"
    " FROM sample JOIN ledger AS found USING (sequence, position) WHERE table_id = $1"
    " ORDER BY sequence";

Error *store_sample_heads(Arena *arena, Store *store, const SeriesQuery *query, SampledHeads *out)
{
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, heads_sql, sql_int(arena, query->table_id),
                 sql_int(arena, query->from_ms), sql_int(arena, query->step_ms),
                 sql_bool(query->has_event_times)));
    *out = (SampledHeads){0};
    for (int row = 0; row < rows.count; row++) {
        SampledHead head = {.at_ms = row_int(rows, row, "committed_at_ms"),
                            .newest_event_ms = row_ms(rows, row, "newest_event_ms"),
                            .follows_previous = row > 0 && row_bool(rows, row, "is_picked")};
        TRY(record_parse(arena, row_text(rows, row, "head"), table_head_fields, &head.state));
        LIST_PUSH(arena, out, head);
    }
    return NULL;
}

Error *store_sample_compactions(Arena *arena, Store *store, const SeriesQuery *query, Times *out)
{
    static const char sql[] = "SELECT max(committed_at_ms) AS at_ms FROM ledger WHERE table_id = $1"
                              " AND committed_at_ms >= $2 AND kind = 'maintenance'"
                              " AND (details -> 'counts' ->> 'deleted-data-files')::numeric > 0"
                              " GROUP BY (committed_at_ms - $2) / $3 ORDER BY 1";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, query->table_id),
                 sql_int(arena, query->from_ms), sql_int(arena, query->step_ms)));
    *out = (Times){0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, out, row_int(rows, row, "at_ms"));
    }
    return NULL;
}
