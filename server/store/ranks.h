/* Narrowing a list of all tables down to those worth judging, by their recorded verdicts. A verdict
 * is relied on only while it is settled: nothing has changed since, and its time has not run out.
 */
#pragma once

#include "freshness/contract.h"
#include "store/sight.h"
#include "store/store.h"

typedef struct {
    const Sight *sight;
    const char *namespace_name; /* May be NULL. */
    TextList rank_prefixes;     /* The pairs of status and health that are wanted. */
    const char *after_rank;     /* May be NULL. */
    int64_t limit;
} RankFilter;

typedef struct {
    /* The first `limit` settled tables that pass the filter, and then every unsettled relation in
     * the catalog, whether or not it does. */
    IdList ids;
    /* If the limit was reached: the last rank through which `ids` is complete. Else NULL. */
    const char *horizon;
    /* Of the settled tables in sight and in the namespace that are not in `ids`. */
    int64_t other_counts[STATUS_COUNT];
} Shortlist;

FALLIBLE Error *store_read_shortlist(Arena *arena, Store *store, const RankFilter *filter,
                                     Shortlist *out);
