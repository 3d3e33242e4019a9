/* Requests to read a table's manifests, and what was read. */
#pragma once

#include "freshness/manifest_summary.h"
#include "store/store.h"

/* A request for the basis that is already waiting keeps its place, and its backoff. */
FALLIBLE Error *store_request_survey(Arena *arena, Store *store, int64_t table_id,
                                     const char *basis);

/* One server's right to survey a table, for a while. */
typedef struct {
    int64_t table_id; /* 0 if no survey is due. */
    int64_t number;
    int64_t requests;
    int64_t failures;
    int64_t rest_ms; /* Its holder may set this: for so long after it, nobody gets the next. */
} SurveyLease;

#define SURVEY_LEASE_MS (10 * SECOND_MS)

FALLIBLE Error *store_take_survey(Arena *arena, Store *store, SurveyLease *out);

/* ERROR_LOST_SWAP if another server has taken over. In a transaction, nobody can until it ends. */
FALLIBLE Error *store_renew_survey(Arena *arena, Store *store, const SurveyLease *lease);

/* Gives the lease up. `result` may be NULL, to keep the last. `retry_after_ms` is NO_TIME if the
 * survey is complete. */
FALLIBLE Error *store_finish_survey(Arena *arena, Store *store, const SurveyLease *lease,
                                    const Survey *result, int64_t retry_after_ms);

/* Adds the events of those manifests that have a summary to `total`, and gives their keys. */
FALLIBLE Error *store_read_manifests(Arena *arena, Store *store, int64_t table_id,
                                     const IdList *keys, EventSummary *total, IdList *out_keys);

FALLIBLE Error *store_put_manifest(Arena *arena, Store *store, int64_t table_id, int64_t key,
                                   const EventSummary *events, const PartitionCounts *partitions);

/* Makes the partition counts those of exactly these manifests, which are distinct, by adding and
 * subtracting the ones that differ from last time. Fills in the survey's partitions. */
FALLIBLE Error *store_count_partitions(Arena *arena, Store *transaction, int64_t table_id,
                                       const IdList *keys, Survey *survey);

/* Up to `limit`, those with the most small files first. */
FALLIBLE Error *store_read_partitions(Arena *arena, Store *store, int64_t table_id, int64_t limit,
                                      PartitionCounts *out);

/* The few hundred with the most small files or delete files, worst first, and those that a stream
 * has written since that time. The specs are those of all its partitions, with -1 for unknown. */
FALLIBLE Error *store_read_untidy_partitions(Arena *arena, Store *store, int64_t table_id,
                                             int64_t streamed_since_ms, PartitionCounts *out,
                                             IdList *out_spec_ids);
