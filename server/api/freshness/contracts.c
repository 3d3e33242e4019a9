/* One table's contract: read, as a gate, or after a writer's word. */
#include "api/guard.h"
#include "api/handlers.h"
#include "api/loaded.h"
#include "api/query.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "catalog/follow/poll.h"
#include "catalog/operations/partitions.h"
#include "catalog/operations/writers.h"
#include "catalog/read/manifest_waits.h"
#include "catalog/read/past.h"
#include "freshness/output/render.h"

#define LONGEST_WAIT_MS (5 * MINUTE_MS)
/* How often a waiting request looks whether its client is still there. */
#define PRESENCE_CHECK_MS SECOND_MS
#define SUCCESSOR_POLL_MS 100
/* How often a waiting request has a followed table polled. */
#define SOURCE_POLL_MS (2 * SECOND_MS)

typedef struct {
    Gate gate;
    int64_t wait_ms;
    Viewpoint viewpoint;
    const char *partition; /* May be NULL. */
} Question;

static Error *read_viewpoint(Arena *arena, const Call *call, Viewpoint *out)
{
    *out = (Viewpoint){.ref = query_text(call, "ref"),
                       .has_snapshot = query_text(call, "snapshot-id") != NULL,
                       .at_ms = NO_TIME};
    TRY(query_int64(arena, call, "snapshot-id", &out->snapshot_id));
    TRY(query_time(arena, call, "at", &out->at_ms));
    if ((out->ref != NULL) + out->has_snapshot + (out->at_ms != NO_TIME) > 1) {
        return BAD_REQUEST(arena,
                           "give only one of the parameters \"ref\", \"snapshot-id\" and \"at\"");
    }
    return NULL;
}

/* The header and the parameter must both hold. */
static Error *read_statuses(Arena *arena, const Call *call, Gate *gate)
{
    TRY(read_required_statuses(arena, call, gate));
    unsigned by_header = gate->statuses;
    TRY(query_statuses(arena, call, "require", &gate->statuses));
    if (by_header) {
        gate->statuses &= by_header;
    }
    return by_header && !gate->statuses
               ? BAD_REQUEST(arena, "parameter \"require\" and header Freshberg-Require have no "
                                    "status in common; give only one of them")
               : NULL;
}

static Error *read_question(Arena *arena, const Call *call, Question *out)
{
    *out = (Question){.gate = GATE_OPEN};
    TRY(read_statuses(arena, call, &out->gate));
    TRY(query_healths(arena, call, "health", &out->gate.healths));
    TRY(query_duration(arena, call, "max-age", &out->gate.max_age_ms));
    TRY(query_time(arena, call, "watermark", &out->gate.watermark_ms));
    TRY(query_duration(arena, call, "wait", &out->wait_ms));
    TRY(read_viewpoint(arena, call, &out->viewpoint));
    out->partition = query_text(call, "partition");
    const Viewpoint *viewpoint = &out->viewpoint;
    if (out->partition &&
        (viewpoint->ref || viewpoint->has_snapshot || viewpoint->at_ms != NO_TIME)) {
        return BAD_REQUEST(arena,
                           "parameter \"partition\" cannot go with \"ref\", \"snapshot-id\" or "
                           "\"at\": partitions are followed only on main, as it is now");
    }
    if (out->wait_ms > LONGEST_WAIT_MS) {
        return BAD_REQUEST(arena, "parameter \"wait\" may be at most %s; ask again to wait longer",
                           duration_format(arena, LONGEST_WAIT_MS));
    }
    if (out->wait_ms > 0 && gate_is_open(&out->gate)) {
        return BAD_REQUEST(arena,
                           "parameter \"wait\" needs something to wait for: give \"require\", "
                           "\"health\", \"max-age\" or \"watermark\"");
    }
    if (out->wait_ms > 0 && out->viewpoint.at_ms != NO_TIME) {
        return BAD_REQUEST(arena,
                           "parameter \"wait\" cannot go with \"at\": the past does not change");
    }
    return NULL;
}

static void reply_contract(Arena *arena, Call *call, const Contract *contract)
{
    JsonWriter writer = json_writer(arena);
    contract_write(&writer, NULL, contract);
    reply_contract_headers(arena, call, contract);
    reply_written(arena, call, &writer);
}

static Watched what_to_watch(Arena *arena, const Relation *relation, const Evaluation *evaluation)
{
    Watched watched = {0};
    LIST_PUSH(arena, &watched.ids, relation->id);
    LIST_EACH (upstream, &evaluation->upstreams.rows) {
        LIST_PUSH(arena, &watched.ids, upstream->id);
    }
    Lineage lineage = lineage_trace(arena, evaluation->evidence, &evaluation->upstreams.evidence);
    LIST_EACH (upstream, &lineage.upstreams) {
        if (!upstream->evidence) {
            LIST_PUSH(arena, &watched.absent, upstream->identifier);
        }
    }
    return watched;
}

/* Returns when the contract may have changed, or at the deadline. */
static Error *wait_for_change(Arena *arena, const Call *call, Waiter *waiter,
                              const Relation *relation, const Evaluation *evaluation,
                              int64_t deadline_ms)
{
    Watched watched = what_to_watch(arena, relation, evaluation);
    const Contract *contract = &evaluation->contract;
    int64_t holds_for_ms =
        MIN(contract->changes_after_ms - contract->evaluated_at_ms, LONGEST_WAIT_MS);
    bool is_followed = evaluation->evidence->is_followed;
    LIST_EACH (upstream, &evaluation->upstreams.evidence) {
        is_followed |= (*upstream)->is_followed;
    }
    if (is_followed) {
        bool is_seen;
        TRY(follow_await_polls(arena, call->db, relation, evaluation,
                               contract->evaluated_at_ms - SOURCE_POLL_MS, 0, &is_seen));
        holds_for_ms = MIN(holds_for_ms, SOURCE_POLL_MS / 4);
    }
    deadline_ms = MIN(deadline_ms, clock_monotonic_ms() + holds_for_ms + 1);
    for (int64_t now_ms = clock_monotonic_ms(); now_ms < deadline_ms;
         now_ms = clock_monotonic_ms()) {
        WatchOutcome outcome = watch_wait(call->api->watch, waiter, &watched,
                                          MIN(deadline_ms, now_ms + PRESENCE_CHECK_MS));
        if (outcome == WATCH_CHANGED) {
            break;
        }
        if (outcome == WATCH_STOPPED) {
            return error_new(arena, ERROR_UNAVAILABLE, "the server is stopping; ask again");
        }
        if (http_request_is_abandoned(call->request)) {
            return BAD_REQUEST(arena, "the client hung up while it waited");
        }
    }
    return NULL;
}

/* A rebuild leaves the name free for a moment, and a request that may wait sits that out. */
static Error *find_or_await_successor(Arena *arena, const Call *call, int64_t deadline_ms,
                                      Relation *out)
{
    for (;;) {
        Error *error = catalog_find(arena, call->services, call->db, &call->actor, call->identifier,
                                    call_is_for_view(call), out);
        bool is_expected = false;
        if (error_is(error, ERROR_NO_SUCH_TABLE) && clock_monotonic_ms() < deadline_ms) {
            TRY(catalog_expects_table(arena, call->db, &call->actor, call->identifier,
                                      &is_expected));
        }
        if (!is_expected) {
            return error;
        }
        clock_sleep_ms(SUCCESSOR_POLL_MS);
    }
}

/* Answers, or waits for a reason to look again. */
static Error *look(Arena *arena, Call *call, const Question *question, Waiter *waiter,
                   int64_t deadline_ms, bool *out_is_answered)
{
    *out_is_answered = true;
    Relation relation;
    if (!waiter_take_row(arena, waiter, &relation) || relation.is_dropped ||
        !identifier_equal(relation.identifier, call->identifier)) {
        TRY(find_or_await_successor(arena, call, deadline_ms, &relation));
    }
    Evaluation evaluation;
    Viewpoint viewpoint = question->viewpoint;
    viewpoint.deadline_ms = reader_deadline_ms();
    TRY(evaluate_from(arena, call->services, call->db, &call->actor, &relation, &viewpoint,
                      &evaluation));
    if (evaluation.contract.awaits_poll && viewpoint.at_ms == NO_TIME) {
        bool is_seen;
        TRY(follow_await_polls(arena, call->db, &relation, &evaluation, relation.now_ms,
                               viewpoint.deadline_ms, &is_seen));
        TRY(find_or_await_successor(arena, call, deadline_ms, &relation));
        viewpoint.deadline_ms = reader_deadline_ms();
        TRY(evaluate_from(arena, call->services, call->db, &call->actor, &relation, &viewpoint,
                          &evaluation));
    }
    if (!evaluation_has_contract(&evaluation)) {
        return error_new(
            arena, ERROR_NO_SUCH_OBJECT,
            "view %s has no contract; list its tables in its freshness.upstreams property",
            evaluation.evidence->name);
    }
    TRY(question->partition ? catalog_narrow_to_value(arena, call->db, &call->actor, &relation,
                                                      question->partition, &evaluation)
                            : NULL);
    if (clock_monotonic_ms() < deadline_ms &&
        gate_refusal(arena, &question->gate, &evaluation.contract)) {
        TRY(wait_for_change(arena, call, waiter, &relation, &evaluation, deadline_ms));
        *out_is_answered = false;
        return NULL;
    }
    TRY(reply_if_refused(arena, call, &question->gate, &evaluation.contract));
    reply_contract(arena, call, &evaluation.contract);
    return NULL;
}

Error *get_contract(Arena *arena, Call *call)
{
    Question question;
    TRY(read_question(arena, call, &question));
    int64_t deadline_ms = clock_monotonic_ms() + question.wait_ms;
    Waiter *waiter = waiter_new(arena);
    for (;;) {
        SCRATCH_ARENA(scratch);
        bool is_answered;
        Error *error = look(scratch, call, &question, waiter, deadline_ms, &is_answered);
        if (is_answered) {
            arena_keep(arena, scratch);
            return error;
        }
        /* A grant may be revoked during a wait. */
        TRY(guard_admit(arena, call));
    }
}

/* JavaScript and jq round a 64-bit number, so an id may come as a string. */
static Error *read_snapshot_id(Arena *arena, const json_t *body, Heartbeat *out)
{
    const char *text = field_string_or(body, "snapshot-id", NULL);
    out->has_snapshot = field_get(body, "snapshot-id") != NULL;
    if (!text) {
        return OPTIONAL(field_int64, arena, body, "snapshot-id", &out->snapshot_id);
    }
    return text_to_int64(text_trim(arena, text), &out->snapshot_id)
               ? NULL
               : BAD_REQUEST(arena, "field \"snapshot-id\" must be a 64-bit integer");
}

static Error *read_heartbeat(Arena *arena, json_t *body, Heartbeat *out)
{
    static const char *const fields[] = {"writer", "watermark", "snapshot-id"};
    TRY(fields_check_known(arena, body, fields, COUNT_OF(fields)));
    *out = (Heartbeat){.watermark_ms = NO_TIME};
    TRY(field_string(arena, body, "writer", &out->writer));
    out->writer = text_trim(arena, out->writer);
    if (!*out->writer || strlen(out->writer) > WRITER_NAME_MAX_BYTES) {
        return BAD_REQUEST(arena, "field \"writer\" must have from 1 to %d bytes",
                           WRITER_NAME_MAX_BYTES);
    }
    json_t *watermark = field_get(body, "watermark");
    if (watermark) {
        const char *text = json_is_string(watermark) ? json_string_value(watermark)
                                                     : json_to_bytes(arena, watermark).data;
        TRY_IN(arena, timestamp_parse(arena, text, &out->watermark_ms), "field \"watermark\"");
    }
    return read_snapshot_id(arena, body, out);
}

Error *post_heartbeat(Arena *arena, Call *call)
{
    Heartbeat heartbeat;
    TRY(read_heartbeat(arena, call->body, &heartbeat));
    Relation table;
    TRY(catalog_heartbeat(arena, call->services, call->db, &call->actor, call->identifier,
                          &heartbeat, &table));
    Evaluation evaluation;
    TRY(evaluate(arena, call->services, call->db, &call->actor, &table, &evaluation));
    reply_contract(arena, call, &evaluation.contract);
    return NULL;
}

Error *retire_writer(Arena *arena, Call *call)
{
    return catalog_retire_writer(arena, call->services, call->db, &call->actor, call->identifier,
                                 call->item);
}
