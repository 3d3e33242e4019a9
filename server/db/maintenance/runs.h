/* Maintenance runs. A table has at most one that is running. */
#pragma once

#include "db/db.h"
#include "db/visibility.h"
#include "maintenance/plan.h"

#define RUN_LEASE_MS (30 * SECOND_MS)
#define RUN_QUEUE_MS HOUR_MS

/* ERROR_NO_SUCH_OBJECT if there is none. */
FALLIBLE Error *db_read_run(Arena *arena, Db *db, int64_t id, Run *out);

/* Those that are queued or running, and each operation's last, skipped ones aside. */
FALLIBLE Error *db_read_table_runs(Arena *arena, Db *db, int64_t table_id, Runs *out);

typedef struct {
    const Visibility *visibility;
    int64_t table_id; /* 0 for all. */
    int64_t before_id;
    int64_t limit;
} RunFilter;

/* Newest first. */
FALLIBLE Error *db_list_runs(Arena *arena, Db *db, const RunFilter *filter, Runs *out);

/* Those that were neither renewed nor started in time. */
FALLIBLE Error *db_read_lapsed_runs(Arena *arena, Db *db, Runs *out);

/* Gives the id of the one that is already queued, if one is. */
FALLIBLE Error *db_queue_run(Arena *arena, Db *db, int64_t table_id, OperationKind operation,
                             const char *principal, int64_t *out_id);

/* Starts the run, which is new if its id is 0, and sets its id. ERROR_LOST_SWAP if `most_runs` are
 * under way, or if a run of the table has started or ended since its newest was `seen`. */
FALLIBLE Error *db_start_run(Arena *arena, Db *db, Run *run, int64_t timeout_ms, const Runs *seen,
                             int64_t most_runs);

/* `query_id` may be NULL.
 * ERROR_COMMIT_CONFLICT if the run has ended or is past its deadline. */
FALLIBLE Error *db_renew_run(Arena *arena, Db *db, int64_t id, const char *query_id);

/* Records its state, end, message, effect and streak. ERROR_COMMIT_CONFLICT unless it was in
 * `from_state` and, with `only_if_lapsed`, has still not been renewed. */
FALLIBLE Error *db_end_run(Arena *arena, Db *transaction, const Run *run, const char *from_state,
                           bool only_if_lapsed);

/* Whether an expiry of ours may be at work on the table. A failed one may not have stopped yet. */
FALLIBLE Error *db_is_expiring(Arena *arena, Db *db, int64_t table_id, bool *out);

/* Adds up what maintenance has committed since the effect's revision. */
FALLIBLE Error *db_read_effect(Arena *arena, Db *db, int64_t table_id, Effect *effect);

/* Over the table's last hundred commits, as far back as a week. */
FALLIBLE Error *db_read_growth(Arena *arena, Db *db, int64_t table_id, int64_t small_file_bytes,
                               Growth *out);

/* A JSON object that maps the key of each table to when the operation last succeeded on it. */
FALLIBLE Error *db_read_last_successes(Arena *arena, Db *db, OperationKind operation, json_t **out);
