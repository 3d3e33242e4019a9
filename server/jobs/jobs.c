#include "jobs/jobs.h"

#include <malloc.h>

#include "catalog/alerts/silences.h"
#include "catalog/journal.h"
#include "catalog/operations/runs.h"
#include "catalog/read/manifest_waits.h"
#include "catalog/write/recovery.h"
#include "db/admin/retention.h"
#include "jobs/dispatcher.h"
#include "jobs/evaluator.h"
#include "jobs/follower.h"
#include "jobs/ledger_sums.h"
#include "jobs/maintainer.h"
#include "jobs/manifest_reader.h"
#include "jobs/purger.h"
#include "jobs/recoverer.h"
#include "jobs/view_reader.h"

/* A commit reaches a waiting request through the evaluator, the manifest reader and the watch, and
 * is to do so within 250 ms. Polling keeps NOTIFY, which serializes commits, out of them. */
#define QUICK_PERIOD_MS 40

enum {
    CHECKER_THREADS = 4,
};

struct Jobs {
    LIST_OF(Worker *) workers;
    ManifestReaderJob *manifest_reader;
    Follower *follower;
    JobContext context;
};

static Error *watch_turn(Arena *arena, Worker *worker, void *watch, bool *has_more)
{
    (void)worker;
    *has_more = false;
    return watch_poll(arena, watch);
}

static Error *pruner_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    (void)worker;
    const JobContext *job = context;
    return db_prune(arena, job->db, job->services->history_retention_ms, has_more);
}

static Error *reaper_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    (void)worker;
    *has_more = false;
    const JobContext *job = context;
    return catalog_reap_runs(arena, job->services, job->db);
}

static Error *silences_turn(Arena *arena, Worker *worker, void *db, bool *has_more)
{
    (void)worker;
    *has_more = false;
    return catalog_clear_silences(arena, db);
}

typedef struct {
    Cache *cache;
    uint64_t evictions;
} Trimmer;

/* Evicted metadata leaves holes in the heap, which the allocator keeps unless it is asked. */
static Error *trimmer_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    (void)arena;
    (void)worker;
    *has_more = false;
    Trimmer *trimmer = context;
    uint64_t evictions = cache_statistics(trimmer->cache).evictions;
    if (evictions != trimmer->evictions) {
        trimmer->evictions = evictions;
        malloc_trim(0);
    }
    return NULL;
}

static void nudge(void *worker)
{
    worker_nudge(worker);
}

static Error *start(Arena *arena, Jobs *jobs, WorkerPlan plan, Worker **out)
{
    Worker *worker;
    TRY(worker_start(arena, &plan, &worker));
    LIST_PUSH(arena, &jobs->workers, worker);
    if (out) {
        *out = worker;
    }
    return NULL;
}

static Error *start_maintenance(Arena *arena, Jobs *jobs, const Services *services, Db *db,
                                const Trino *trino)
{
    Maintainer *maintainer = ARENA_NEW(arena, Maintainer);
    *maintainer = (Maintainer){services, db, trino};
    WorkerPlan plan = {"maintainer", maintainer_turn, maintainer, SECOND_MS,
                       (size_t)services->maintenance_run_limit};
    TRY(trino ? start(arena, jobs, plan, NULL) : NULL);
    return start(arena, jobs, (WorkerPlan){"reaper", reaper_turn, &jobs->context, SECOND_MS, 1},
                 NULL);
}

static Error *start_recovery(Arena *arena, Jobs *jobs, const Services *services, Db *db)
{
    Recoverer *recoverer = ARENA_NEW(arena, Recoverer);
    *recoverer = (Recoverer){services, db, .replayed_epoch = -1};
    TRY(start(arena, jobs, (WorkerPlan){"journal", journal_turn, recoverer, QUICK_PERIOD_MS, 1},
              NULL));
    TRY(start(arena, jobs,
              (WorkerPlan){"checker", checker_turn, recoverer, HOUR_MS, CHECKER_THREADS},
              &recoverer->checker));
    /* Once now, so that no request finds the epoch closed. The job repeats and logs a failure. */
    SCRATCH_ARENA(scratch);
    bool has_more;
    (void)!epoch_turn(scratch, NULL, recoverer, &has_more);
    Worker *epochs;
    TRY(start(arena, jobs, (WorkerPlan){"epochs", epoch_turn, recoverer, SECOND_MS, 1}, &epochs));
    recovery_set_job(services->recovery, nudge, epochs);
    return NULL;
}

/* Often enough to keep a short setting, and no more often than a long one needs. */
static int64_t period_for(int64_t setting_ms, int64_t longest_ms)
{
    return MIN(MAX(setting_ms / 4, 250), longest_ms);
}

Error *jobs_start(Arena *arena, const Services *services, Db *db, Watch *watch,
                  const Messenger *messenger, const Trino *trino, Jobs **out)
{
    Jobs *jobs = ARENA_NEW(arena, Jobs);
    Evaluator *evaluator = ARENA_NEW(arena, Evaluator);
    *evaluator = (Evaluator){.services = services, .db = db};
    jobs->context = (JobContext){services, db};
    Dispatcher *dispatcher = dispatcher_new(arena, db, messenger);
    int64_t purge_period_ms = period_for(services->purge_after_ms, 10 * SECOND_MS);
    int64_t prune_period_ms = period_for(services->history_retention_ms, 10 * MINUTE_MS);
    Trimmer *trimmer = ARENA_NEW(arena, Trimmer);
    trimmer->cache = services->metadata_cache;
    *out = jobs;
    TRY(start_recovery(arena, jobs, services, db));
    TRY(start(arena, jobs, (WorkerPlan){"trimmer", trimmer_turn, trimmer, SECOND_MS, 1}, NULL));
    TRY(start(arena, jobs, (WorkerPlan){"dispatcher", dispatcher_turn, dispatcher, 250, 1},
              &evaluator->dispatcher));
    TRY(start(arena, jobs, (WorkerPlan){"silences", silences_turn, db, SECOND_MS, 1}, NULL));
    TRY(manifest_reader_start(arena, services, db, &jobs->manifest_reader));
    evaluator->manifest_reader = jobs->manifest_reader;
    TRY(start(arena, jobs, (WorkerPlan){"sums", ledger_sums_turn, &jobs->context, SECOND_MS, 1},
              NULL));
    TRY(start(arena, jobs, (WorkerPlan){"evaluator", evaluator_turn, evaluator, QUICK_PERIOD_MS, 1},
              NULL));
    TRY(start(arena, jobs, (WorkerPlan){"watch", watch_turn, watch, QUICK_PERIOD_MS, 1}, NULL));
    TRY(start(arena, jobs, (WorkerPlan){"purger", purger_turn, &jobs->context, purge_period_ms, 1},
              NULL));
    ViewReader *view_reader = ARENA_NEW(arena, ViewReader);
    view_reader->job = jobs->context;
    TRY(start(arena, jobs, (WorkerPlan){"views", view_reader_turn, view_reader, MINUTE_MS, 1},
              NULL));
    TRY(start_maintenance(arena, jobs, services, db, trino));
    TRY(follower_start(arena, services, db, &jobs->follower));
    return start(arena, jobs,
                 (WorkerPlan){"pruner", pruner_turn, &jobs->context, prune_period_ms, 1}, NULL);
}

void jobs_stop(Jobs *jobs)
{
    journal_await_flush(jobs->context.services->journal);
    follower_stop(jobs->follower);
    if (jobs->manifest_reader) {
        manifest_reader_stop(jobs->manifest_reader);
    }
    LIST_EACH (worker, &jobs->workers) {
        worker_stop(*worker);
    }
}
