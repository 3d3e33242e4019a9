#include "jobs/manifest_reading.h"

#include <inttypes.h>

#include "base/system/clock.h"
#include "base/text.h"
#include "catalog/read/manifest_source.h"
#include "catalog/read/manifest_waits.h"
#include "db/catalog/successions.h"
#include "db/freshness/ledger.h"
#include "db/freshness/loads.h"

#define LONGEST_BACKOFF_MS (10 * MINUTE_MS)
#define LEARNED_FROM_MS (130 * DAY_MS)
#define SHORTEST_PROBE_PERIOD_MS MINUTE_MS
#define LONGEST_PROBE_PERIOD_MS HOUR_MS

enum {
    /* A table that commits faster than it is read has its commits read in ever larger steps, or the
     * reading would cost more than the commits. One that is kept up with never rests. */
    REST_PER_SNAPSHOT_MS = 100,
    LONGEST_REST_MS = 600,
    /* After this many failures of the store in a row, readers are told. */
    FAILURES_BEFORE_FINDING = 4,
    PROBED_MANIFESTS = 20,
    ENTRIES_BETWEEN_SUMS = 100,
};

typedef struct {
    const ReadingContext *context;
    Worker *worker;
    TableReading *reading;
    int64_t renew_at_ms;
    Loaded table;
    const Evidence *evidence;
    StoredManifests stored;
} Assignment;

static Error *keep_going(Arena *arena, void *context)
{
    Assignment *assignment = context;
    TRY(worker_check_running(arena, assignment->worker));
    if (clock_monotonic_ms() < assignment->renew_at_ms) {
        return NULL;
    }
    assignment->renew_at_ms = clock_monotonic_ms() + MANIFEST_LEASE_MS / 4;
    TRY(db_renew_manifest_read(arena, assignment->context->db, &assignment->reading->read.lease));
    return stored_manifests_save(arena, &assignment->stored);
}

static int64_t backoff_ms(const TableReading *reading)
{
    return MIN(SECOND_MS << MIN(reading->read.lease.failures, 20), LONGEST_BACKOFF_MS);
}

/* A table that has lost its files should not stay fresh for much of its limit. */
static int64_t probe_period_ms(const Policy *policy)
{
    int64_t period_ms =
        policy->stale_after_ms == NO_TIME ? LONGEST_PROBE_PERIOD_MS : policy->stale_after_ms / 4;
    return MIN(MAX(period_ms, SHORTEST_PROBE_PERIOD_MS), LONGEST_PROBE_PERIOD_MS);
}

static void retry_after(TableReading *reading, int64_t pause_ms)
{
    reading->outcome = (ManifestOutcome){reading->read.lease, pause_ms, .probe_after_ms = NO_TIME};
    reading->counted = NULL;
}

static ManifestOutcome *complete(const Assignment *assignment)
{
    retry_after(assignment->reading, NO_TIME);
    assignment->reading->outcome.probe_after_ms = probe_period_ms(&assignment->evidence->policy);
    return &assignment->reading->outcome;
}

static HeadStats *copy_stats(Arena *arena, const HeadStats *stats)
{
    HeadStats *copy = ARENA_NEW(arena, HeadStats);
    *copy = *stats;
    return copy;
}

/* A missing file may be restored, so they are read again. */
static Error *note_unreadable(Arena *arena, const Assignment *assignment, const HeadStats *stats)
{
    TableReading *reading = assignment->reading;
    const Relation *table = &assignment->table.relation;
    Relation now;
    TRY(db_read_relation_by_id(arena, assignment->context->db, table->id, &now));
    /* A later commit may have deleted the file, as it is entitled to. */
    if (!text_equal(now.metadata_location, table->metadata_location) &&
        reading->read.lease.failures == 0) {
        retry_after(reading, 0);
        return NULL;
    }
    retry_after(reading, backoff_ms(reading));
    reading->outcome.stats = copy_stats(arena, stats);
    return NULL;
}

static Error *note_fault(Arena *arena, const Assignment *assignment, const char *cause,
                         bool is_outage)
{
    const Evidence *evidence = assignment->evidence;
    HeadStats stats = {.farthest_future_ms = NO_TIME,
                       .unreadable_count = 1,
                       .unreadable_cause = text_shorten(arena, cause, KIB),
                       .is_outage = is_outage};
    head_stats_stamp_unread(arena, &stats, &evidence->head_stats, &evidence->state,
                            &evidence->policy);
    return note_unreadable(arena, assignment, &stats);
}

static const char *cache_key(Arena *arena, const TableReading *reading)
{
    return arena_printf(arena, "%" PRId64, reading->read.lease.subject_id);
}

static Error *find_counted(Arena *arena, const Assignment *assignment, StoredStatsList *out)
{
    const ReadingContext *context = assignment->context;
    const Relation *table = &assignment->table.relation;
    *out = (StoredStatsList){0};
    if (!table->head_stats) {
        return NULL;
    }
    const StoredStatsList *cached =
        cache_get(arena, context->counted_manifests, cache_key(arena, assignment->reading),
                  bytes_of(table->head_stats));
    if (!cached) {
        return db_read_counted_manifests(arena, context->db, table->id, out);
    }
    *out = *cached;
    return NULL;
}

/* Makes the counted manifests exactly those of the head. */
static void plan_counting(Arena *arena, Assignment *assignment, const StoredStatsList *counted,
                          const IdList *keys)
{
    TableReading *reading = assignment->reading;
    ManifestOutcome *outcome = &reading->outcome;
    IdMap wanted = {0};
    id_map_reserve(arena, &wanted, keys->count);
    LIST_EACH (key, keys) {
        id_map_put(arena, &wanted, *key, true);
    }
    LIST_EACH (manifest, counted) {
        if (id_map_put(arena, &wanted, manifest->key, false) == ID_MAP_ABSENT) {
            LIST_PUSH(arena, &outcome->keys_to_idle, manifest->key);
        }
    }
    LIST_EACH (manifest, &assignment->stored.unsaved) {
        manifest->is_counted = id_map_put(arena, &wanted, manifest->key, false) == true;
    }
    LIST_EACH (key, keys) {
        if (id_map_get(&wanted, *key) == true) {
            LIST_PUSH(arena, &outcome->keys_to_count, *key);
        }
    }
    outcome->counts_partitions = true;
    outcome->stats->median_bytes = assignment->evidence->head_stats.median_bytes;
    outcome->stats->median_changes_left = assignment->evidence->head_stats.median_changes_left;
    reading->counted_memory = arena_new_child(arena);
    reading->counted =
        manifest_reader_copy_stats(reading->counted_memory, &assignment->stored.reader, keys);
}

static ManifestOutcome *note_result(Arena *arena, const Assignment *assignment,
                                    const ReadingPlan *plan, const ReadingResult *result)
{
    int64_t last_revision = plan->table.head_stats->evidence.revision;
    int64_t passed_over = plan->is_continued ? MAX((int64_t)plan->entries.count - 1, 0) : 0;
    ManifestOutcome *outcome = complete(assignment);
    outcome->stats = copy_stats(arena, &result->head_stats);
    outcome->updates = result->updates;
    outcome->value_changes = result->value_changes;
    outcome->retirements = assignment->reading->read.retirements;
    const Policy *policy = plan->table.policy;
    outcome->lateness_ms = policy->has_allowed_lateness ? policy->allowed_lateness_ms : NO_TIME;
    outcome->rest_ms = MIN(passed_over * REST_PER_SNAPSHOT_MS, LONGEST_REST_MS);
    if (!plan->is_continued && last_revision > 0 && plan->entries.count > 0) {
        outcome->reread_revision = plan->entries.items[0].revision;
    }
    outcome->notes_head = !plan->is_continued && (plan->ignores_stored || last_revision > 0);
    outcome->notes_head |= policy->partition_by && plan->entries.count == 0;
    outcome->requests_sums =
        plan->entries.count >= ENTRIES_BETWEEN_SUMS ||
        plan->revision / ENTRIES_BETWEEN_SUMS > plan->after_revision / ENTRIES_BETWEEN_SUMS;
    return outcome;
}

/* A registered table may bring more commits than are read, and an earlier release kept less. */
static Error *learn_from_ledger(Arena *arena, const Assignment *assignment, const ReadingPlan *plan,
                                EventHistory *history)
{
    const Relation *table = &assignment->table.relation;
    int64_t before_ms = plan->entries.count > 0 ? plan->entries.items[0].at_ms : table->now_ms;
    SCRATCH_ARENA(scratch);
    Loads loads;
    TRY(error_copy(arena, db_read_loads(scratch, assignment->context->db, table->id,
                                        before_ms - LEARNED_FROM_MS, before_ms, &loads)));
    reading_plan_learn(arena, &loads, history);
    return NULL;
}

static Error *read_manifests(Arena *arena, Assignment *assignment)
{
    Db *db = assignment->context->db;
    const ManifestRead *read = &assignment->reading->read;
    const Evidence *evidence = assignment->evidence;
    ManifestReader *reader = &assignment->stored.reader;
    EventHistory history;
    TRY(record_parse(arena, read->history, event_history_fields, &history));
    Inheritance inheritance;
    bool inherits = history.succession_id != evidence->state.succession_id;
    if (inherits) {
        TRY(db_read_inheritance(arena, db, evidence->state.succession_id, &inheritance));
        history = inheritance.history;
    }
    TableToRead table = {&evidence->state, &evidence->policy, &evidence->head_stats};
    ReadingPlan plan = reading_plan(reader, table, read->table.revision,
                                    inherits ? &inheritance.evidence : NULL, &history);
    if (plan.after_revision == read->entries_after_revision) {
        plan.entries = read->entries;
    } else {
        TRY(db_read_unread_entries(arena, db, read->table.id, &plan));
    }
    TRY(reading_plan_skips_loads(&plan, &history)
            ? learn_from_ledger(arena, assignment, &plan, &history)
            : NULL);
    StoredStatsList counted;
    TRY(find_counted(arena, assignment, &counted));
    manifest_reader_remember(reader, &counted);
    plan.values = stored_manifests_values(&assignment->stored, &counted);
    ReadingResult result;
    TRY(evidence_read(reader, &plan, &history, &result));
    if (result.head_stats.unreadable_count > 0) {
        return note_unreadable(arena, assignment, &result.head_stats);
    }
    note_result(arena, assignment, &plan, &result)->history =
        record_to_text(arena, event_history_fields, &history);
    if (!result.head_stats.is_closed) {
        plan_counting(arena, assignment, &counted, &result.snapshot_stats.keys);
    }
    return NULL;
}

/* Stats and metadata that are cached say nothing of whether their files are still there. */
static Error *open_table(Arena *arena, Assignment *assignment, size_t probed_manifests)
{
    const Services *services = assignment->context->services;
    Loaded *table = &assignment->table;
    Error *error =
        probed_manifests > 0
            ? metadata_file_read_stored(arena, services, &table->relation, &table->metadata_file)
            : metadata_file_load(arena, services, &table->relation, &table->metadata_file);
    if (is_fault_of_file(error)) {
        return error_new(arena, error->kind, "%s",
                         metadata_file_fault(arena, &table->relation, error));
    }
    TRY(error);
    TRY(stored_manifests_open(arena, services, assignment->context->db, table, assignment->evidence,
                              &assignment->reading->read.prefixes, &assignment->stored));
    assignment->stored.keep_going = keep_going;
    assignment->stored.context = assignment;
    return probed_manifests > 0
               ? stored_manifests_probe(arena, &assignment->stored, probed_manifests)
               : NULL;
}

static Error *read_table(Arena *arena, Assignment *assignment)
{
    const ReadingContext *context = assignment->context;
    const ManifestRead *read = &assignment->reading->read;
    TRY(error_copy(arena, read->error));
    TRY(evaluate_evidence(arena, context->services, context->db, &read->table,
                          &assignment->evidence));
    const Evidence *evidence = assignment->evidence;
    bool is_read = !evidence_needs_reading(evidence) &&
                   evidence->head_stats.unreadable_count == 0 && read->retirements == 0;
    if (read->table.is_dropped) {
        retry_after(assignment->reading, NO_TIME);
        return NULL;
    }
    size_t probed_manifests = evidence_is_unreadable(evidence) ? SIZE_MAX
                              : is_read                        ? PROBED_MANIFESTS
                                                               : 0;
    Error *error =
        is_read && !read->is_probe ? NULL : open_table(arena, assignment, probed_manifests);
    if (is_fault_of_file(error)) {
        return note_fault(arena, assignment, error->message, false);
    }
    if (is_read) {
        /* A probe that the store did not answer has learnt nothing. */
        complete(assignment);
        return NULL;
    }
    return error ? error : read_manifests(arena, assignment);
}

static Error *note_failure(Arena *arena, const Assignment *assignment, const Error *error)
{
    TableReading *reading = assignment->reading;
    const Evidence *evidence = assignment->evidence;
    if (worker_check_running(arena, assignment->worker)) {
        retry_after(reading, 0);
        return NULL;
    }
    bool lacks_zone = evidence && evidence->policy.zone_problem;
    retry_after(reading, lacks_zone ? MIN(backoff_ms(reading), MINUTE_MS) : backoff_ms(reading));
    /* An outage does not take back the store's word that a file is missing. */
    bool is_outage = evidence && !lacks_zone && !evidence_is_unreadable(evidence) &&
                     reading->read.lease.failures + 1 >= FAILURES_BEFORE_FINDING;
    return is_outage ? note_fault(arena, assignment, error->message, true) : NULL;
}

Error *table_reading_run(const ReadingContext *context, Worker *worker, TableReading *reading)
{
    Arena *arena = reading->arena;
    Assignment assignment = {context, worker, reading,
                             reading->read.table.read_at_us / 1000 + MANIFEST_LEASE_MS / 4,
                             .table.relation = reading->read.table};
    Error *error = read_table(arena, &assignment);
    Error *unnoted = error ? note_failure(arena, &assignment, error) : NULL;
    reading->outcome.manifests = assignment.stored.unsaved;
    TRY(unnoted);
    return error_is(error, ERROR_LOST_SWAP) ? NULL : error;
}

void table_reading_give_up(const ReadingContext *context, TableReading *reading, bool is_our_fault)
{
    cache_remove(context->counted_manifests, cache_key(reading->arena, reading));
    retry_after(reading, is_our_fault ? 0 : backoff_ms(reading));
}

void table_reading_end(const ReadingContext *context, const TableReading *reading)
{
    const char *stored_stats = reading->outcome.stored_stats;
    if (reading->counted && stored_stats) {
        cache_put(context->counted_manifests, cache_key(reading->arena, reading),
                  bytes_of(stored_stats), reading->counted, reading->counted_memory);
    }
    manifest_waits_announce(context->services->manifest_waits, reading->read.lease.subject_id);
}
