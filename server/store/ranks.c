#include "store/ranks.h"

#include "base/text.h"
#include "store/sql.h"

#define IS_UNDER_FIRST SQL_IN_NAMESPACE("namespace", "$1")
#define IS_IN_SIGHT SQL_IN_SIGHT("namespace", "table_id", "$2", "$3")

/* One statement, so that every table is either settled or not. Any change may be an upstream's. */
static const char shortlist_sql[] =
    "WITH unsettled AS MATERIALIZED (SELECT table_id FROM changed_tables"
    "  UNION SELECT table_id FROM verdicts WHERE due_at_ms <= (SELECT now_ms())"
    "  UNION SELECT table_id FROM verdicts WHERE upstream_keys IS NOT NULL"
    "   AND EXISTS (SELECT FROM changed_tables)),"
    " settled AS MATERIALIZED (SELECT table_id, rank FROM verdicts WHERE rank IS NOT NULL"
    "  AND ($1::text IS NULL OR " IS_UNDER_FIRST ") AND " IS_IN_SIGHT
    "  AND (NOT EXISTS (TABLE unsettled) OR table_id NOT IN (TABLE unsettled)))"
    "(SELECT 'listed' AS kind, table_id AS number, rank FROM settled"
    "  WHERE rank > $5 AND substr(rank, 1, 2) = ANY($4) ORDER BY rank LIMIT $6)"
    " UNION ALL SELECT 'unsettled', table_id, NULL FROM unsettled"
    " UNION ALL SELECT 'counted', count(*), chr(ascii(rank)) FROM settled GROUP BY ascii(rank)";

Error *store_read_shortlist(Arena *arena, Store *store, const RankFilter *filter, Shortlist *out)
{
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, shortlist_sql, filter->namespace_name,
                 SQL_SIGHT(arena, filter->sight), sql_texts(arena, &filter->rank_prefixes),
                 filter->after_rank ? filter->after_rank : "", sql_int(arena, filter->limit)));
    *out = (Shortlist){0};
    int64_t listed = 0;
    const char *last = "";
    for (int row = 0; row < rows.count; row++) {
        const char *rank = row_text(rows, row, "rank");
        int64_t number = row_int(rows, row, "number");
        int64_t *count = rank ? &out->other_counts[STATUS_STALE - (*rank - '0')] : NULL;
        if (count && text_equal(row_text(rows, row, "kind"), "counted")) {
            *count += number;
            continue;
        }
        LIST_PUSH(arena, &out->ids, number);
        if (count) {
            (*count)--;
            listed++;
            last = strcmp(rank, last) > 0 ? rank : last;
        }
    }
    out->horizon = listed == filter->limit ? last : NULL;
    return NULL;
}
