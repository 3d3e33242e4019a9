#include "jobs/reviews.h"

#include <stdlib.h>

#include "base/system/clock.h"
#include "base/text.h"
#include "catalog/read/shared_upstreams.h"
#include "db/alerts/troubles.h"
#include "db/catalog/successions.h"
#include "db/follow/source_names.h"
#include "db/freshness/events.h"
#include "db/freshness/ledger.h"
#include "jobs/upstream_histories.h"
#include "maintenance/plan.h"

/* For so long, a table's events wait for the evidence that would decide them. */
#define LONGEST_HOLD_MS (3 * SECOND_MS)
/* And for so long for its check against storage, which covers every table. */
#define LONGEST_CHECK_HOLD_MS MINUTE_MS

enum {
    /* Of a longer backlog, the commits in between are passed over. */
    MAX_REPLAYED_COMMITS = 2000,
    /* After a few failures, in case it is the backlog that takes too long. */
    MAX_REPLAYED_WHEN_FAILING = 100,
    FAILURES_BEFORE_FEWER = 3,
    /* What one batch holds in memory. The tables after that wait for the next. */
    MAX_BATCH_COMMITS = 4000,
};

typedef struct {
    const TableToReview *work;
    LastEvaluation last_evaluation;
    Review review; /* Has no evidence if it is a view, or dropped. */
    bool is_held;
} Table;

typedef struct {
    Arena *arena;
    Round *round;
    SharedUpstreams *upstreams;
    UpstreamHistories histories;
    Conclusions *conclusions;
    Events events;
    TroubleChanges troubles;
    PollRequests polls;
} Batch;

/* A followed table's changes are dated before we learnt of them. */
static bool may_hold(const TableToReview *work, int64_t delay_ms)
{
    return work->first_change_ms != NO_TIME &&
           llabs(work->table.now_ms - work->first_change_ms) < LONGEST_HOLD_MS + delay_ms;
}

static bool awaits_check(const TableToReview *work, const Evidence *evidence)
{
    return text_equal(evidence->doubt.reason, REASON_RECOVERY_PENDING) &&
           work->last_change_ms != NO_TIME &&
           llabs(work->table.now_ms - work->last_change_ms) < LONGEST_CHECK_HOLD_MS;
}

static Error *open_table(Arena *arena, const Round *round, const TableToReview *work, Table *out)
{
    const Relation *row = &work->table;
    *out = (Table){.work = work};
    TRY(record_parse(arena, work->stored_evaluation, last_evaluation_fields,
                     &out->last_evaluation));
    if (row->is_view || row->is_dropped) {
        return NULL;
    }
    const Evidence *evidence;
    TRY(evaluate_evidence(arena, round->services, round->transaction, row, &evidence));
    out->review = (Review){row->id,
                           evidence,
                           .first_change_ms = work->first_change_ms,
                           .outside_change_ms = work->outside_change_ms,
                           .now_ms = row->now_ms,
                           .uuid = row->uuid};
    out->is_held = (may_hold(work, evidence->last_poll.delay_ms) &&
                    (evidence->is_pending || evidence->doubt.reason)) ||
                   awaits_check(work, evidence);
    return NULL;
}

/* The heads that must be read from the ledger. After a single commit, the row has the only one. */
static HeadRange plan_heads(Arena *arena, Table *table)
{
    const Relation *row = &table->work->table;
    const LastEvaluation *last = &table->last_evaluation;
    const Evidence *evidence = table->review.evidence;
    if (!evidence || table->is_held || row->revision <= last->revision) {
        return (HeadRange){0};
    }
    if (row->revision == last->revision + 1 &&
        evidence->state.changed_at_ms != last->head.state.changed_at_ms) {
        LIST_PUSH(arena, &table->review.heads, (Head){evidence->state, snapshot_evidence_none()});
        return (HeadRange){0};
    }
    int64_t most = table->work->failures < FAILURES_BEFORE_FEWER ? MAX_REPLAYED_COMMITS
                                                                 : MAX_REPLAYED_WHEN_FAILING;
    return (HeadRange){row->id, last->revision, row->revision,
                       (size_t)MIN(row->revision - last->revision, most), &table->review.heads};
}

/* Opens the first `*out_count` of them. */
static Error *open_tables(Arena *arena, const Round *round, const TableToReview *works,
                          size_t count, Table *tables, size_t *out_count)
{
    LIST_OF(HeadRange) ranges = {0};
    size_t commit_count = 0;
    for (*out_count = 0; *out_count < count && commit_count < MAX_BATCH_COMMITS; ++*out_count) {
        Table *table = &tables[*out_count];
        TRY(open_table(arena, round, &works[*out_count], table));
        HeadRange range = plan_heads(arena, table);
        if (range.limit > 0) {
            LIST_PUSH(arena, &ranges, range);
            commit_count += range.limit;
        }
    }
    return db_read_heads(arena, round->transaction, ranges.items, ranges.count);
}

static Error *last_announced(Arena *arena, Db *db, int64_t table_id, const char *type,
                             int64_t by_ms, const char **out)
{
    Events events;
    TRY(db_read_table_events(arena, db, table_id, type, by_ms, 0, &events));
    *out = events.count > 0 ? field_string_or(events.items[0].details, "to", NULL) : NULL;
    return NULL;
}

static Error *read_predecessor(Arena *arena, Db *db, const LastEvaluation *last_evaluation,
                               Review *review)
{
    int64_t succession_id = review->evidence->state.succession_id;
    if (succession_id <= last_evaluation->head.state.succession_id) {
        return NULL;
    }
    Inheritance inheritance;
    TRY(db_read_inheritance(arena, db, succession_id, &inheritance));
    Predecessor *predecessor = &review->predecessor;
    predecessor->uuid = inheritance.predecessor_uuid;
    TRY(last_announced(arena, db, review->table_id, EVENT_STATUS, inheritance.taken_at_ms - 1,
                       &predecessor->status));
    return last_announced(arena, db, review->table_id, EVENT_HEALTH, inheritance.taken_at_ms - 1,
                          &predecessor->health);
}

/* Holds the table if what its status rests on is about to be known: the manifests of an upstream's
 * last commit, its check against storage, or the successor of one that has just left its name. */
static Error *hold_for_upstreams(Arena *arena, Batch *batch, const Lineage *lineage, Table *table)
{
    LIST_EACH (upstream, table->review.upstreams) {
        table->is_held |= awaits_check(table->work, *upstream);
    }
    for (size_t i = 0; i < lineage->upstreams.count && !table->is_held; i++) {
        const Upstream *upstream = &lineage->upstreams.items[i];
        if (upstream->evidence) {
            table->is_held = upstream->evidence->is_pending &&
                             may_hold(table->work, upstream->evidence->last_poll.delay_ms);
        } else if (may_hold(table->work, 0)) {
            TRY(upstream_histories_expect_successor(arena, &batch->histories, upstream->identifier,
                                                    &table->is_held));
        }
    }
    return NULL;
}

static void keep_events(Batch *batch, const Events *events)
{
    LIST_EACH (event, events) {
        Event kept = *event;
        kept.identifier = (Identifier){arena_strdup(batch->arena, event->identifier.namespace_name),
                                       arena_strdup(batch->arena, event->identifier.name)};
        kept.details = json_own(batch->arena, json_incref(event->details));
        LIST_PUSH(batch->arena, &batch->events, kept);
    }
}

static Error *advance(Arena *arena, Batch *batch, Table *table, size_t index,
                      TextList *upstream_keys)
{
    Round *round = batch->round;
    Review *review = &table->review;
    round->replayed_table_count++;
    round->replayed_commit_count += review->heads.count;
    Upstreams *upstreams = ARENA_NEW(arena, Upstreams);
    TRY(shared_upstreams_of(arena, batch->upstreams, index, upstreams));
    review->upstreams = &upstreams->evidence;
    Lineage lineage = lineage_trace(arena, review->evidence, review->upstreams);
    TRY(hold_for_upstreams(arena, batch, &lineage, table));
    if (table->is_held) {
        return NULL;
    }
    TRY(upstream_histories_add(arena, &batch->histories, upstreams, &table->last_evaluation,
                               review));
    TRY(read_predecessor(arena, round->transaction, &table->last_evaluation, review));
    Events events = {0};
    last_evaluation_advance(arena, &table->last_evaluation, review, &events);
    keep_events(batch, &events);
    if (review->evidence->is_followed && table->last_evaluation.poll_at_ms != INT64_MAX) {
        LIST_PUSH(batch->arena, &batch->polls,
                  (PollRequest){review->evidence->identifier, table->last_evaluation.poll_at_ms,
                                review->evidence->last_poll.seen_at_ms});
    }
    LIST_EACH (upstream, &lineage.upstreams) {
        LIST_PUSH(arena, upstream_keys, identifier_key(arena, upstream->identifier));
    }
    const char *request_key = plan_request_key(arena, review->evidence, review->now_ms);
    if (request_key) {
        conclude_request_checks(batch->conclusions, review->table_id, request_key);
    }
    return NULL;
}

/* Dependents watch the clock for their upstreams themselves, and are woken only by a change to the
 * row or to what it is evaluated by. Being woken is no such change, so a cycle comes to rest. */
static bool concerns_dependents(const LastEvaluation *before, const LastEvaluation *after)
{
    return before->revision != after->revision ||
           before->head.evidence.revision != after->head.evidence.revision ||
           before->head.evidence.column_key != after->head.evidence.column_key ||
           before->head.evidence.newest_event_ms != after->head.evidence.newest_event_ms ||
           before->is_unreadable != after->is_unreadable ||
           before->awaits_poll != after->awaits_poll ||
           !text_equal(before->doubt.reason, after->doubt.reason) ||
           (before->settings != after->settings && !json_equal(before->settings, after->settings));
}

static void conclude(Arena *arena, Batch *batch, Table *table, const LastEvaluation *before,
                     const TextList *upstream_keys)
{
    const TableToReview *work = table->work;
    LastEvaluation *after = &table->last_evaluation;
    after->revision = work->table.revision;
    after->key = identifier_key(arena, work->table.identifier);
    conclude_evaluation(batch->conclusions, &work->table, after,
                        sort_key_of_evaluation(arena, after), upstream_keys);
    if (after->trouble_digest != before->trouble_digest) {
        LIST_PUSH(batch->arena, &batch->troubles,
                  trouble_change(batch->arena, work->table.id, &after->trouble));
    }
    if (concerns_dependents(before, after)) {
        int64_t at_ms = work->last_change_ms == NO_TIME ? work->table.now_ms : work->last_change_ms;
        conclude_wake_dependents(batch->conclusions, after->key, at_ms, work->is_bulk);
        conclude_wake_dependents(batch->conclusions, before->key ? before->key : after->key, at_ms,
                                 work->is_bulk);
    }
}

static Error *review_table(Arena *arena, Batch *batch, Table *table, size_t index)
{
    const Relation *row = &table->work->table;
    const Evidence *evidence = table->review.evidence;
    LastEvaluation before = table->last_evaluation;
    TextList upstream_keys = {0};
    if (!evidence) {
        table->last_evaluation.status = NULL;
        table->last_evaluation.trouble_digest = 0;
        table->last_evaluation.is_trouble_stale = false;
        table->last_evaluation.due_ms = NO_TIME;
        table->last_evaluation.review_at_ms = NO_TIME;
    } else if (evidence_needs_reading(evidence) && row->revision > 0) {
        batch->round->has_requested_reading = true;
        conclude_request_reading(batch->conclusions, row->id, evidence_inputs_key(arena, evidence));
    }
    TRY(evidence && !table->is_held ? advance(arena, batch, table, index, &upstream_keys) : NULL);
    batch->round->tried_count++;
    batch->round->held_count += table->is_held;
    if (table->is_held) {
        conclude_later(batch->conclusions, table->work, evidence && evidence->is_pending);
    } else {
        conclude(arena, batch, table, &before, &upstream_keys);
    }
    return NULL;
}

static SharedUpstreams *share_upstreams(Arena *arena, const Round *round, const Table *tables,
                                        size_t count)
{
    IdentifierList *names = ARENA_ARRAY(arena, IdentifierList, count);
    for (size_t i = 0; i < count; i++) {
        if (tables[i].review.evidence && !tables[i].is_held) {
            names[i] = review_upstream_names(arena, &tables[i].last_evaluation, &tables[i].review);
        }
    }
    return shared_upstreams_new(arena, round->services, round->transaction, &server_actor, names,
                                count);
}

static bool has_time(Round *round)
{
    round->is_out_of_time |= round->tried_count > 0 && clock_monotonic_ms() > round->deadline_ms;
    return !round->is_out_of_time;
}

Error *review_tables(Arena *arena, Round *round, const TableToReview *tables, size_t count)
{
    Table *opened = ARENA_ARRAY(arena, Table, count);
    size_t opened_count = 0;
    TRY(has_time(round) ? open_tables(arena, round, tables, count, opened, &opened_count) : NULL);
    Batch batch = {arena,
                   round,
                   share_upstreams(arena, round, opened, opened_count),
                   {.arena = arena, .db = round->transaction},
                   .conclusions = conclusions_new(arena)};
    for (size_t i = 0; i < count; i++) {
        if (i < opened_count && has_time(round)) {
            SCRATCH_ARENA(scratch);
            TRY(error_copy(arena, review_table(scratch, &batch, &opened[i], i)));
        } else {
            round->is_out_of_time = true;
            conclude_later(batch.conclusions, &tables[i], false);
        }
    }
    round->has_events |= batch.events.count > 0;
    TRY(db_add_events(arena, round->transaction, &batch.events));
    TRY(db_write_troubles(arena, round->transaction, &batch.troubles));
    TRY(db_request_polls(arena, round->transaction, &batch.polls));
    return db_write_conclusions(arena, round->transaction, batch.conclusions);
}
