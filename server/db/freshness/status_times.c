#include "db/freshness/status_times.h"

#include "db/sql.h"

#define IS_OF_HOLDER \
    "table_id = holder_id AND at_ms BETWEEN since_ms AND until_ms AND type = 'status'"
#define TIME_IN(status) " sum(spent_ms) FILTER (WHERE status = '" status "') AS " status ","
#define IS_UNDER_FIRST SQL_IN_NAMESPACE("r.namespace", "$1")
#define IS_VISIBLE SQL_IS_VISIBLE("r.namespace", "r.id", "$4", "$5")

Error *db_read_status_times(Arena *arena, Db *db, const Visibility *visibility,
                            const char *namespace_name, int64_t from_ms, int64_t until_ms,
                            TableTimesList *out)
{
    /* The events are those of `db_read_table_events`, and the sums those of `report_timeline`. */
    /* clang-format off */
    static const char sql[] =
        "SELECT r.namespace, r.name, sums.* FROM relations r, LATERAL (SELECT"
        TIME_IN("fresh") TIME_IN("unknown") TIME_IN("late") TIME_IN("stale")
        "  count(*) FILTER (WHERE status = 'stale' AND previous IS DISTINCT FROM 'stale') AS breaches"
        "  FROM (SELECT status, lag(status) OVER in_order AS previous, greatest(0,"
        "    coalesce(lead(at_ms) OVER in_order, $3) - greatest(at_ms, $2)) AS spent_ms FROM ("
        "   (SELECT found.* FROM name_holders(r.id, 0), LATERAL ("
        "     SELECT id, at_ms, details ->> 'to' AS status FROM events WHERE " IS_OF_HOLDER
        "     AND at_ms <= $2 ORDER BY at_ms DESC, id DESC LIMIT 1) AS found LIMIT 1) UNION ALL"
        "   (SELECT found.* FROM name_holders(r.id, $2), LATERAL ("
        "     SELECT id, at_ms, details ->> 'to' FROM events WHERE " IS_OF_HOLDER
        "     AND at_ms > $2 OFFSET 0) AS found)) AS changes"
        "   WINDOW in_order AS (ORDER BY at_ms, id)) AS spans) AS sums"
        " WHERE NOT r.is_view AND r.namespace IS NOT NULL"
        " AND ($1::text IS NULL OR " IS_UNDER_FIRST ") AND " IS_VISIBLE;
    /* clang-format on */
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, namespace_name, sql_int(arena, from_ms),
                 sql_int(arena, until_ms), SQL_VISIBILITY(arena, visibility)));
    *out = (TableTimesList){0};
    for (int row = 0; row < rows.count; row++) {
        TableTimes table = {{row_text(rows, row, "namespace"), row_text(rows, row, "name")},
                            {.breach_count = row_int(rows, row, "breaches")}};
        for (Status status = 0; status < STATUS_COUNT; status++) {
            table.times.status_ms[status] = row_int(rows, row, status_name(status));
        }
        LIST_PUSH(arena, out, table);
    }
    return NULL;
}
