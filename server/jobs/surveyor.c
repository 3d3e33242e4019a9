#include "jobs/surveyor.h"

#include "base/clock.h"
#include "base/text.h"
#include "catalog/judge.h"
#include "catalog/manifests.h"
#include "catalog/survey.h"
#include "store/ledger.h"
#include "store/surveys.h"

#define LONGEST_BACKOFF_MS (10 * MINUTE_MS)

enum {
    /* A table that commits faster than it is read has its commits read in ever larger steps, or the
     * reading would cost more than the commits. One that is kept up with never rests. */
    REST_PER_SNAPSHOT_MS = 100,
    LONGEST_REST_MS = 600,
    /* Commits that came faster than they were read get their newest event afterwards, up to here.
     */
    MAX_CAUGHT_UP_SNAPSHOTS = 8,
    /* After this many failures of the store in a row, readers are told. */
    FAILURES_BEFORE_FINDING = 4,
};

typedef struct {
    const Catalog *catalog;
    Worker *worker;
    SurveyLease lease;
    int64_t renew_at_ms;
    bool is_finished;
    Loaded table;
    const Evidence *evidence;
} Assignment;

static Error *keep_going(Arena *arena, void *context)
{
    Assignment *assignment = context;
    TRY(worker_check_running(arena, assignment->worker));
    if (assignment->is_finished || clock_monotonic_ms() < assignment->renew_at_ms) {
        return NULL;
    }
    assignment->renew_at_ms = clock_monotonic_ms() + SURVEY_LEASE_MS / 4;
    return store_renew_survey(arena, assignment->catalog->store, &assignment->lease);
}

static int64_t backoff_ms(const SurveyLease *lease)
{
    return MIN(SECOND_MS << MIN(lease->failures, 20), LONGEST_BACKOFF_MS);
}

static void stamp(Arena *arena, const Evidence *evidence, Survey *survey)
{
    survey->basis = survey_basis(arena, &evidence->state, &evidence->policy);
    survey->reading = survey_reading(arena, &evidence->state, &evidence->policy);
    survey->removals = evidence->state.removals;
    survey->head_id = evidence->state.head_id;
    survey->content_id = evidence->state.progress.content_id;
}

/* While no rows were removed, the newest event that was found is still in the table. */
static Error *inherit_newest_event(Arena *arena, const Surveyor *surveyor, const Evidence *evidence,
                                   Survey *survey)
{
    const Survey *last = &evidence->survey;
    bool stands = evidence->survey_stands && survey->column && last->newest_event_ms != NO_TIME;
    if (stands && last->content_id == survey->content_id && last->unreadable_count == 0) {
        survey->newest_event_ms = last->newest_event_ms;
        return NULL;
    }
    TRY(surveyor_look_behind_maintenance(arena, surveyor, &evidence->state, survey));
    survey->newest_event_ms =
        MAX(survey->newest_event_ms, stands ? last->newest_event_ms : NO_TIME);
    return NULL;
}

static Error *note_in_ledger(Arena *arena, Store *store, const Assignment *assignment,
                             int64_t snapshot_id, int64_t revision, int64_t newest_event_ms)
{
    if (newest_event_ms == NO_TIME) {
        return NULL;
    }
    return store_note_newest_event(
        arena, store, assignment->lease.table_id, snapshot_id, revision, newest_event_ms,
        newest_event_ms - assignment->evidence->policy.allowed_lateness_ms);
}

static Error *record(Arena *arena, Assignment *assignment, Survey *survey, const IdList *keys)
{
    const SurveyLease *lease = &assignment->lease;
    bool is_whole = survey->unreadable_count == 0;
    TRANSACTION(transaction);
    TRY(store_begin(arena, assignment->catalog->store, &transaction));
    TRY(store_renew_survey(arena, transaction, lease));
    if (is_whole) {
        TRY(store_count_partitions(arena, transaction, lease->table_id, keys, survey));
        TRY(note_in_ledger(arena, transaction, assignment, survey->head_id,
                           assignment->table.relation.revision, survey->newest_event_ms));
    }
    /* A missing file may be restored, so an incomplete survey is repeated. */
    TRY(store_finish_survey(arena, transaction, lease, survey,
                            is_whole ? NO_TIME : backoff_ms(lease)));
    TRY(store_commit(arena, transaction));
    assignment->is_finished = true;
    return NULL;
}

/* By their places in the file. 0 if that cannot be told. */
static int64_t snapshots_passed_over(const Metadata *metadata, const Survey *last)
{
    const Snapshot *surveyed = last->basis ? metadata_snapshot(metadata, last->head_id) : NULL;
    return surveyed && metadata->current_snapshot
               ? MAX(metadata->current_snapshot - surveyed - 1, 0)
               : 0;
}

static Error *catch_up(Arena *arena, const Assignment *assignment, const Surveyor *surveyor)
{
    const Metadata *metadata = assignment->table.document.table;
    const Snapshot *snapshot = metadata->current_snapshot;
    const Survey *last = &assignment->evidence->survey;
    for (int i = 0; i < MAX_CAUGHT_UP_SNAPSHOTS && snapshot && snapshot->id != last->head_id; i++) {
        snapshot = metadata_parent(metadata, snapshot);
        if (snapshot && snapshot->id != last->head_id) {
            Survey survey;
            IdList keys;
            TRY(surveyor_read(arena, surveyor, snapshot, &survey, &keys));
            TRY(note_in_ledger(arena, assignment->catalog->store, assignment, snapshot->id, 0,
                               survey.newest_event_ms));
        }
    }
    return NULL;
}

static Error *survey_table(Arena *arena, Assignment *assignment)
{
    const Catalog *catalog = assignment->catalog;
    Loaded *table = &assignment->table;
    TRY(store_read_relation_by_id(arena, catalog->store, assignment->lease.table_id,
                                  &table->relation));
    TRY(judge_evidence(arena, catalog, &table->relation, &assignment->evidence));
    const Evidence *evidence = assignment->evidence;
    if (table->relation.is_dropped ||
        (evidence->survey_is_current && evidence->survey.unreadable_count == 0)) {
        return store_finish_survey(arena, catalog->store, &assignment->lease, NULL, NO_TIME);
    }
    TRY(document_load(arena, catalog, &table->relation, &table->document));
    Surveyor surveyor;
    TRY(surveyor_open(arena, catalog, table, evidence, &surveyor));
    surveyor.keep_going = keep_going;
    surveyor.context = assignment;
    Survey survey;
    IdList keys;
    TRY(surveyor_read(arena, &surveyor, table->document.table->current_snapshot, &survey, &keys));
    stamp(arena, evidence, &survey);
    TRY(inherit_newest_event(arena, &surveyor, evidence, &survey));
    int64_t passed_over = snapshots_passed_over(table->document.table, &evidence->survey);
    assignment->lease.rest_ms = MIN(passed_over * REST_PER_SNAPSHOT_MS, LONGEST_REST_MS);
    TRY(record(arena, assignment, &survey, &keys));
    bool is_needed =
        survey.column && survey.unreadable_count == 0 && passed_over <= MAX_CAUGHT_UP_SNAPSHOTS;
    return is_needed ? catch_up(arena, assignment, &surveyor) : NULL;
}

static Error *record_failure(Arena *arena, const Assignment *assignment, const Error *error)
{
    const SurveyLease *lease = &assignment->lease;
    const Evidence *evidence = assignment->evidence;
    Store *store = assignment->catalog->store;
    if (worker_check_running(arena, assignment->worker)) {
        return store_finish_survey(arena, store, lease, NULL, 0);
    }
    if (!evidence || lease->failures + 1 < FAILURES_BEFORE_FINDING) {
        return store_finish_survey(arena, store, lease, NULL, backoff_ms(lease));
    }
    const Survey *last = &evidence->survey;
    Survey survey = {.column = last->column,
                     .newest_event_ms = evidence->survey_stands ? last->newest_event_ms : NO_TIME,
                     .farthest_future_ms = NO_TIME,
                     .unreadable_count = 1,
                     .unreadable_cause = text_shorten(arena, error->message, KIB)};
    stamp(arena, evidence, &survey);
    return store_finish_survey(arena, store, lease, &survey, backoff_ms(lease));
}

Error *surveyor_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    Assignment assignment = {.catalog = context,
                             .worker = worker,
                             .renew_at_ms = clock_monotonic_ms() + SURVEY_LEASE_MS / 4};
    TRY(store_take_survey(arena, assignment.catalog->store, &assignment.lease));
    *has_more = assignment.lease.table_id != 0;
    if (!*has_more) {
        return NULL;
    }
    /* Another thread may take the next table, should this one be slow. */
    worker_nudge(worker);
    Error *error = survey_table(arena, &assignment);
    if (error && !assignment.is_finished) {
        TRY(record_failure(arena, &assignment, error));
    }
    return error_is(error, ERROR_LOST_SWAP) ? NULL : error;
}
