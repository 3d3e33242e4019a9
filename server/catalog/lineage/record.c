#include "catalog/lineage/record.h"

#include "catalog/follow/poll.h"
#include "catalog/operations/relations.h"
#include "catalog/read/manifest_waits.h"
#include "catalog/write/change.h"
#include "db/freshness/ledger.h"
#include "freshness/manifests/new_data_last.h"

/* How far a sender's clock may be from the catalog's. */
#define SENDER_CLOCK_TOLERANCE_MS MINUTE_MS

typedef struct {
    Identifier table;
    const RunFacts *facts;
    bool is_typed;
} Recording;

/* Whether the run made the commit at that time. */
static Error *has_made(Arena *arena, Db *db, const Relation *table, const RunFacts *facts,
                       int64_t commit_ms, bool *out)
{
    int64_t snapshot_id = facts->snapshot_id;
    CommitTimeList times = {0};
    TRY(facts->has_snapshot
            ? db_read_commit_times(arena, db, table->id,
                                   &(IdList){.items = &snapshot_id, .count = 1}, &times)
            : NULL);
    bool is_in_run = commit_ms <= facts->job.at_ms + SENDER_CLOCK_TOLERANCE_MS &&
                     commit_ms + SENDER_CLOCK_TOLERANCE_MS >= facts->started_at_ms;
    *out = facts->is_complete && (times.count > 0 ? times.items[0].at_ms == commit_ms : is_in_run);
    return NULL;
}

/* The commit came before the event, and recorded the age of its input from what was known then.
 * That is worked out again for the table's last data commit. The result never claims more than a
 * typed list would have, nor than the writer has declared. */
static Error *revise_source(Arena *arena, const Services *services, Db *db, const RunFacts *facts,
                            const Evidence *before, PendingChange *pending, bool *out_has_changed)
{
    const Relation *table = &pending->relation;
    Arrival last =
        new_data_last(&before->head_stats.evidence, &before->state.progress, &before->policy);
    /* Nobody knows what the upstreams held when a registered snapshot was written. */
    if (last.at_ms == NO_TIME || (last.by_writer_clock && !table->last_poll) ||
        evidence_is_unproven(before)) {
        return NULL;
    }
    int64_t recorded_ms =
        learned_source_as_of_ms(&pending->learned, last.at_ms, last.source_as_of_ms);
    bool is_own;
    TRY(has_made(arena, db, table, facts, last.at_ms, &is_own));
    if (recorded_ms != NO_TIME && !(is_own && (*out_has_changed || facts->reads.count > 0))) {
        return NULL;
    }
    TableState state = before->state;
    state.learned = pending->learned;
    Policy policy;
    TRY(evaluate_policy(arena, services, db, table, &state, &policy));
    const SnapshotReads none = {0};
    int64_t source_ms;
    TRY(recall_source_as_of(arena, services, db, table, &policy, last.at_ms,
                            is_own ? &facts->reads : &none, &source_ms));
    /* If it followed from the upstreams that this run has just replaced, it no longer counts. */
    int64_t replaced_ms = NO_TIME;
    TRY(*out_has_changed ? recall_source_as_of(arena, services, db, table, &before->policy,
                                               last.at_ms, &none, &replaced_ms)
                         : NULL);
    if (recorded_ms != NO_TIME && recorded_ms != replaced_ms) {
        source_ms = source_ms == NO_TIME ? recorded_ms : MIN(source_ms, recorded_ms);
    }
    if (source_ms != recorded_ms) {
        learned_add_source(arena, &pending->learned, (ReportedSource){last.at_ms, source_ms});
        *out_has_changed = true;
    }
    return NULL;
}

static Error *attempt_run(Arena *arena, const Services *services, Db *db, const Actor *actor,
                          void *context)
{
    Recording *recording = context;
    const RunFacts *facts = recording->facts;
    PendingChange pending = {.kind = CHANGE_LINEAGE};
    TRY(catalog_find_for_change(arena, services, db, actor, recording->table, &pending.relation));
    const Evidence *before;
    TRY(evaluate_evidence(arena, services, db, &pending.relation, &before));
    recording->is_typed = policy_lists_upstreams(&before->policy);
    pending.learned = before->state.learned;
    LearnedJob job = facts->job;
    job.at_ms = MIN(job.at_ms, relation_now_ms(&pending.relation));
    bool has_changed = false;
    if (facts->is_declared) {
        has_changed = learned_declare(arena, &pending.learned, job);
    } else if (job.upstreams.count > 0 || job.outside_count > 0) {
        /* A run with no inputs, such as a compaction or a delete, says nothing of the others. */
        has_changed = learned_add_run(arena, &pending.learned, job);
    }
    TRY(job.upstreams.count > 0 || has_changed
            ? revise_source(arena, services, db, facts, before, &pending, &has_changed)
            : NULL);
    return has_changed ? changes_apply(arena, services, db, actor, &pending, 1) : NULL;
}

/* The run's commit may be yet to be polled, or to have its manifests read. */
static Error *await_commit(Arena *arena, const Services *services, Db *db, const Actor *actor,
                           Identifier table)
{
    Relation row;
    TRY(catalog_find(arena, services, db, actor, table, false, &row));
    Evaluation evaluation;
    TRY(evaluate(arena, services, db, actor, &row, &evaluation));
    if (evaluation.evidence->is_followed) {
        bool is_seen;
        TRY(follow_await_polls(arena, db, &row, &evaluation, row.now_ms, reader_deadline_ms(),
                               &is_seen));
        TRY(catalog_find(arena, services, db, actor, table, false, &row));
    }
    return evaluate_when_read(arena, services, db, actor, &row, reader_deadline_ms(), &evaluation);
}

Error *lineage_record_run(Arena *arena, const Services *services, Db *db, const Actor *actor,
                          Identifier table, const RunFacts *facts, bool *out_is_typed)
{
    SCRATCH_ARENA(scratch);
    Recording recording = {table, .facts = facts};
    Error *error = facts->is_complete ? await_commit(scratch, services, db, actor, table) : NULL;
    error = error ? error
                  : change_with_retries(scratch, services, db, actor, &table, 1, attempt_run,
                                        &recording);
    *out_is_typed = recording.is_typed;
    return error_copy(arena, error);
}

static Error *attempt_view(Arena *arena, const Services *services, Db *db, const Actor *actor,
                           void *name)
{
    Loaded view;
    TRY(catalog_load_for_change(arena, services, db, actor, *(Identifier *)name, true, &view));
    const Evidence *before;
    TRY(evaluate_evidence(arena, services, db, &view.relation, &before));
    PendingChange pending = {CHANGE_LINEAGE, view.relation, .learned = before->state.learned};
    change_read_view(arena, services, actor, &view.relation, view.metadata_file.view,
                     &pending.learned);
    return changes_apply(arena, services, db, actor, &pending, 1);
}

Error *lineage_reread_view(Arena *arena, const Services *services, Db *db, Identifier view)
{
    Actor own = server_actor_for_change(arena, NULL);
    return change_with_retries(arena, services, db, &own, &view, 1, attempt_view, &view);
}
