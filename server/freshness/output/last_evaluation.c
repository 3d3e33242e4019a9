#include "freshness/output/last_evaluation.h"

#include <inttypes.h>

#include "base/text.h"
#include "freshness/contract/successor.h"
#include "freshness/output/render.h"

#define ZONE_RETRY_MS (5 * SECOND_MS)
#define LONGEST_POLL_WAIT_MS (10 * MINUTE_MS)

const RecordField last_evaluation_fields[] = {
    RECORD_FIELD(LastEvaluation, at_ms, "at", RECORD_MS),
    RECORD_FIELD(LastEvaluation, due_ms, "due", RECORD_MS),
    RECORD_FIELD(LastEvaluation, revision, "revision", RECORD_NUMBER),
    RECORD_FIELD(LastEvaluation, key, "key", RECORD_TEXT),
    RECORD_FIELD(LastEvaluation, status, "status", RECORD_TEXT),
    RECORD_FIELD(LastEvaluation, health, "health", RECORD_TEXT),
    RECORD_NESTED_FIELD(LastEvaluation, head.state, "head", table_head_fields),
    RECORD_NESTED_FIELD(LastEvaluation, head.evidence, "evidence",
                        snapshot_evidence_contract_fields),
    RECORD_FIELD(LastEvaluation, is_unreadable, "unreadable", RECORD_FLAG),
    RECORD_FIELD(LastEvaluation, doubt.reason, "doubt", RECORD_TEXT),
    RECORD_FIELD(LastEvaluation, doubt.cause, "doubt-cause", RECORD_TEXT),
    RECORD_FIELD(LastEvaluation, is_rewound, "rewound", RECORD_FLAG),
    RECORD_FIELD(LastEvaluation, awaits_poll, "awaits-poll", RECORD_FLAG),
    RECORD_FIELD(LastEvaluation, settings, "settings", RECORD_JSON),
    RECORD_FIELD(LastEvaluation, inherited, "inherited", RECORD_JSON),
    RECORD_FIELD(LastEvaluation, trouble_digest, "trouble", RECORD_NUMBER),
    RECORD_FIELD(LastEvaluation, is_trouble_stale, "trouble-stale", RECORD_FLAG),
    {0},
};

typedef struct {
    Arena *arena;
    LastEvaluation *last_evaluation;
    const Review *review;
    Events *events;
    /* A head has too little to evaluate health by. The present evidence may stand in for it if it
     * gives the last evaluation's health for the last evaluation's time. */
    bool knows_past_health;
    int64_t
        *unseen_since_ms; /* Since when it has awaited a poll with nothing recorded, or NO_TIME. */
} Walk;

static json_t *text_or_null(Arena *arena, const char *text)
{
    return text ? json_own(arena, json_string(text)) : json_null();
}

/* Nobody is told of a temporary name. What happened before the table got one is news of the name
 * that it had then, and its successor will not tell that again. */
static Identifier name_in_event(const Walk *walk)
{
    const LastEvaluation *last = walk->last_evaluation;
    Identifier present = walk->review->evidence->identifier;
    int64_t renamed_ms =
        MAX(walk->review->evidence->state.changed_at_ms, walk->review->outside_change_ms);
    Identifier former;
    return name_is_temporary(present.name) && last->key && last->at_ms < renamed_ms &&
                   identifier_from_key(walk->arena, last->key, &former)
               ? former
               : present;
}

/* Gives the event's details, for more to be added. */
static json_t *add_event(const Walk *walk, const char *type, json_t *from, json_t *to)
{
    json_t *details = JSON_OBJECT_IN(walk->arena);
    const Evidence *evidence = walk->review->evidence;
    *walk->unseen_since_ms = NO_TIME;
    json_put(details, "from", from);
    json_put(details, "to", to);
    json_put(details, "owner", text_or_null(walk->arena, evidence->policy.owner));
    LIST_PUSH(walk->arena, walk->events,
              (Event){0, walk->review->table_id, walk->last_evaluation->at_ms, type,
                      name_in_event(walk), details});
    return details;
}

/* The writer mends text that is not UTF-8, which a message may quote from a damaged file. */
static json_t *parse_written(Arena *arena, JsonWriter *writer)
{
    json_t *value;
    return json_parse(arena, json_written(writer), &value) ? json_null() : value;
}

static void note_status(const Walk *walk, const Contract *contract)
{
    Arena *arena = walk->arena;
    const char *status = status_name(contract->status);
    if (text_equal(walk->last_evaluation->status, status)) {
        return;
    }
    json_t *details =
        add_event(walk, EVENT_STATUS, text_or_null(arena, walk->last_evaluation->status),
                  text_or_null(arena, status));
    JsonWriter reasons = json_writer(arena);
    write_strings(&reasons, NULL, &contract->reasons);
    json_put(details, "reasons", parse_written(arena, &reasons));
    JsonWriter warning = json_writer(arena);
    write_string(&warning, NULL, contract->warning);
    json_put(details, "warning", parse_written(arena, &warning));
    if (contract->stale_upstream.name) {
        event_set_stale_upstream(arena, details, contract->stale_upstream);
    }
    walk->last_evaluation->status = status;
}

static void note_trouble(const Walk *walk, const Evidence *evidence, const Contract *contract)
{
    LastEvaluation *last = walk->last_evaluation;
    /* That the catalog has lost sight of a stale table is no recovery. */
    bool is_out_of_sight = contract->status != STATUS_STALE &&
                           (evidence->doubt.reason || evidence_is_unreadable(evidence) ||
                            (evidence->is_pending && contract->status == STATUS_UNKNOWN));
    int64_t digest = trouble_digest(contract);
    if (digest != last->trouble_digest && !(is_out_of_sight && last->is_trouble_stale)) {
        last->trouble_digest = digest;
        last->is_trouble_stale = contract->status == STATUS_STALE;
        last->trouble = trouble_of(walk->arena, contract);
    }
}

static void note_health(const Walk *walk, const Health *health)
{
    Arena *arena = walk->arena;
    const char *before =
        walk->last_evaluation->health ? walk->last_evaluation->health : health_name(SEVERITY_INFO);
    walk->last_evaluation->health = health_name(health->status);
    if (!text_equal(before, walk->last_evaluation->health)) {
        json_t *details = add_event(walk, EVENT_HEALTH, text_or_null(arena, before),
                                    text_or_null(arena, walk->last_evaluation->health));
        JsonWriter findings = json_writer(arena);
        findings_write(&findings, NULL, health);
        json_put(details, "findings", parse_written(arena, &findings));
    }
}

static json_t *id_text(Arena *arena, int64_t id)
{
    return text_or_null(arena, arena_printf(arena, "%" PRId64, id));
}

/* The name's story goes on from where its last holder left it. */
static void take_name_over(const Walk *walk)
{
    Arena *arena = walk->arena;
    const Predecessor *predecessor = &walk->review->predecessor;
    add_event(walk, EVENT_REPLACED, text_or_null(arena, predecessor->uuid),
              text_or_null(arena, walk->review->uuid));
    walk->last_evaluation->status = predecessor->status;
    walk->last_evaluation->health = predecessor->health;
}

/* The evidence took this form at `at_ms`. */
static void adopt(const Walk *walk, const Evidence *evidence, int64_t at_ms)
{
    Arena *arena = walk->arena;
    LastEvaluation *last_evaluation = walk->last_evaluation;
    last_evaluation->at_ms = MAX(last_evaluation->at_ms, at_ms);
    json_t *settings = policy_settings(arena, &evidence->policy);
    const TableState *head = &evidence->state;
    const TableState *last = &last_evaluation->head.state;
    bool is_successor = head->succession_id > last->succession_id;
    if (is_successor) {
        take_name_over(walk);
    } else if (last_evaluation->status && !json_equal(settings, last_evaluation->settings)) {
        add_event(walk, EVENT_POLICY,
                  last_evaluation->settings ? last_evaluation->settings : json_null(), settings);
    }
    if (last_evaluation->status && !is_successor &&
        head->rolled_back_at_ms != last->rolled_back_at_ms && head->rolled_back_at_ms != NO_TIME) {
        add_event(walk, EVENT_ROLLBACK, id_text(arena, last->head_id),
                  id_text(arena, head->head_id));
    }
    last_evaluation->head = (Head){*head, evidence->head_stats.evidence};
    last_evaluation->settings = settings;
    last_evaluation->inherited = policy_inherited_settings(arena, &evidence->policy);
    if (!evidence->newest_event_stands) {
        last_evaluation->head.evidence.newest_event_ms = NO_TIME;
    }
}

/* The contract at the last evaluation's time, with the upstreams as they stood then. */
static Contract evaluate(Arena *arena, const Walk *walk, const Evidence *evidence)
{
    const Review *review = walk->review;
    EvidenceList then = {0};
    LIST_EACH (upstream, review->upstreams) {
        LIST_PUSH(arena, &then, *upstream);
    }
    int64_t holds_through_ms = INT64_MAX;
    for (size_t i = review->earlier_upstreams.count; i > 0; i--) {
        const EarlierUpstream *earlier = &review->earlier_upstreams.items[i - 1];
        if (earlier->until_ms > walk->last_evaluation->at_ms && earlier->index < then.count) {
            then.items[earlier->index] = earlier->evidence;
            holds_through_ms = MIN(holds_through_ms, earlier->until_ms - 1);
        }
    }
    EvidenceList known = {0};
    LIST_EACH (upstream, &then) {
        if (*upstream) {
            LIST_PUSH(arena, &known, *upstream);
        }
    }
    Contract contract = contract_evaluate(arena, evidence, &known, walk->last_evaluation->at_ms);
    contract.changes_after_ms = MIN(contract.changes_after_ms, holds_through_ms);
    return contract;
}

/* Notes every change from the last evaluation's time through `until_ms`, and gives the time through
 * which the last contract holds. */
static int64_t follow(const Walk *walk, const Evidence *evidence, int64_t until_ms)
{
    for (;;) {
        SCRATCH_ARENA(scratch);
        Contract contract = evaluate(scratch, walk, evidence);
        LastEvaluation *last = walk->last_evaluation;
        last->listed_status = status_name(contract.status);
        last->awaits_poll = contract.awaits_poll || contract.health.awaits_poll;
        last->poll_at_ms = contract.poll_at_ms;
        if (!contract.awaits_poll) {
            *walk->unseen_since_ms = NO_TIME;
            note_status(walk, &contract);
            note_trouble(walk, evidence, &contract);
        }
        if (contract.awaits_poll) {
            int64_t since_ms =
                *walk->unseen_since_ms == NO_TIME ? last->at_ms : *walk->unseen_since_ms;
            *walk->unseen_since_ms = MIN(MAX(since_ms, evidence->state.changed_at_ms), last->at_ms);
        } else if (evidence == walk->review->evidence) {
            note_health(walk, &contract.health);
        } else if (walk->knows_past_health) {
            Health health =
                health_check(scratch, walk->review->evidence, walk->last_evaluation->at_ms);
            note_health(walk, &health);
            contract.changes_after_ms = MIN(contract.changes_after_ms, health.changes_after_ms);
        }
        if (contract.changes_after_ms >= until_ms) {
            return contract.changes_after_ms;
        }
        walk->last_evaluation->at_ms =
            MAX(contract.changes_after_ms, walk->last_evaluation->at_ms) + 1;
    }
}

/* When time or an upstream may first have changed the status or the health, or INT64_MAX. */
static int64_t resumption_ms(const Walk *walk)
{
    int64_t first_ms =
        walk->last_evaluation->due_ms == NO_TIME ? INT64_MAX : walk->last_evaluation->due_ms;
    LIST_EACH (earlier, &walk->review->earlier_upstreams) {
        first_ms = MIN(first_ms, earlier->until_ms);
    }
    return first_ms;
}

/* A head does not say whether its files could be read. If the last evaluation found that they could
 * not, that stands until the present evidence says otherwise. */
static Evidence earlier_evidence(const Walk *walk, const Head *head, json_t *inherited)
{
    const Evidence *now = walk->review->evidence;
    Evidence earlier = evidence_in_past(walk->arena, now, head, inherited);
    earlier.doubt = walk->last_evaluation->doubt.reason ? walk->last_evaluation->doubt : now->doubt;
    if (walk->last_evaluation->is_unreadable) {
        earlier.head_stats.unreadable_count = 1;
        earlier.head_stats.unreadable_cause = evidence_is_unreadable(now)
                                                  ? now->head_stats.unreadable_cause
                                                  : "a file of its head is missing or damaged";
    }
    return earlier;
}

/* What happened to the table before anything of its own changed. */
static void follow_old_evidence(const Walk *walk, int64_t change_ms)
{
    LastEvaluation *last_evaluation = walk->last_evaluation;
    int64_t from_ms = resumption_ms(walk);
    if (from_ms < change_ms) {
        Evidence old = earlier_evidence(walk, &last_evaluation->head, last_evaluation->inherited);
        last_evaluation->at_ms = MAX(last_evaluation->at_ms, from_ms);
        follow(walk, &old, change_ms - 1);
    }
}

/* Manifests are not read for every head: not for a heartbeat, nor for each commit of a burst. Such
 * a head has the evidence of the one before, and the newest event of a neighbour if no rows were
 * removed in between. */
static Head with_evidence(Head head, const Evidence *now, const Head *before)
{
    const SnapshotEvidence *latest = &now->head_stats.evidence;
    if (head.evidence.revision == 0 && before) {
        head.evidence = before->evidence;
    }
    if (head.state.changed_at_ms == now->state.changed_at_ms &&
        head.state.head_id == now->state.head_id) {
        head.evidence = *latest;
    } else if (now->head_stats.inputs_key && latest->removals == head.state.removals &&
               head.evidence.vouched_at_ms != head.state.progress.data.at_ms) {
        head.evidence.newest_event_ms = latest->newest_event_ms;
        head.evidence.removals = latest->removals;
    }
    return head;
}

/* Follows a head that stood from `from_ms` until just before `until_ms`. */
static void follow_head(const Walk *walk, Head head, int64_t from_ms, int64_t until_ms)
{
    const LastEvaluation *last_evaluation = walk->last_evaluation;
    const Evidence *now = walk->review->evidence;
    int64_t outside_ms = walk->review->outside_change_ms;
    if (from_ms < outside_ms && outside_ms < until_ms) {
        follow_head(walk, head, from_ms, outside_ms);
        from_ms = outside_ms;
    }
    json_t *inherited = last_evaluation->status && from_ms < outside_ms
                            ? last_evaluation->inherited
                            : policy_inherited_settings(walk->arena, &now->policy);
    head = with_evidence(head, now, &last_evaluation->head);
    Evidence then = earlier_evidence(walk, &head, inherited);
    adopt(walk, &then, from_ms);
    follow(walk, &then, until_ms - 1);
}

/* Follows the table up to `settled_ms`, from when the present evidence stands. */
static void follow_changes(const Walk *walk, int64_t settled_ms)
{
    const Review *review = walk->review;
    const Heads *heads = &review->heads;
    int64_t commit_ms = heads->count > 0 ? heads->items[0].state.changed_at_ms : settled_ms;
    int64_t first_ms =
        review->first_change_ms == NO_TIME ? commit_ms : MIN(review->first_change_ms, commit_ms);
    if (walk->last_evaluation->status) {
        follow_old_evidence(walk, first_ms);
        if (first_ms < commit_ms) {
            follow_head(walk, walk->last_evaluation->head, first_ms, commit_ms);
        }
    }
    for (size_t i = 0; i + 1 < heads->count; i++) {
        const Head *head = &heads->items[i];
        follow_head(walk, *head, head->state.changed_at_ms, head[1].state.changed_at_ms);
    }
    Head last = {review->evidence->state, review->evidence->head_stats.evidence};
    if (heads->count > 0 && last.state.changed_at_ms < settled_ms) {
        follow_head(walk, last, last.state.changed_at_ms, settled_ms);
    }
}

/* What was dated by a clock that has since stepped back cannot be put in order with the rest. */
static bool has_future_times(const LastEvaluation *last_evaluation, const Review *review)
{
    int64_t latest_ms = MAX(last_evaluation->at_ms,
                            MAX(review->outside_change_ms, review->evidence->state.changed_at_ms));
    LIST_EACH (head, &review->heads) {
        latest_ms = MAX(latest_ms, head->state.changed_at_ms);
    }
    return latest_ms > review->now_ms + CLOCK_STEP_TOLERANCE_MS;
}

/* What a table did under another name, before it took this one over, is no news of this name. */
static Review since_succession(const LastEvaluation *last_evaluation, const Review *review)
{
    Review rest = *review;
    int64_t succession_id = review->evidence->state.succession_id;
    if (succession_id <= last_evaluation->head.state.succession_id) {
        return rest;
    }
    while (rest.heads.count > 0 && rest.heads.items[0].state.succession_id != succession_id) {
        rest.heads.items++;
        rest.heads.count--;
    }
    rest.first_change_ms = rest.heads.count > 0 ? rest.heads.items[0].state.changed_at_ms
                                                : review->evidence->state.changed_at_ms;
    return rest;
}

void last_evaluation_advance(Arena *arena, LastEvaluation *last_evaluation, const Review *changes,
                             Events *events)
{
    const Evidence *evidence = changes->evidence;
    Review relevant = since_succession(last_evaluation, changes);
    const Review *review = &relevant;
    if (evidence->state.succession_id > last_evaluation->head.state.succession_id) {
        last_evaluation->status = NULL;
    }
    bool knows_past_health =
        last_evaluation->status &&
        text_equal(last_evaluation->health,
                   health_name(health_check(arena, evidence, last_evaluation->at_ms).status));
    int64_t unseen_since_ms = NO_TIME;
    const Walk *walk =
        &(Walk){arena, last_evaluation, review, events, knows_past_health, &unseen_since_ms};
    int64_t settled_ms = MAX(evidence->state.changed_at_ms, review->outside_change_ms);
    if (last_evaluation->is_rewound || has_future_times(last_evaluation, review)) {
        last_evaluation->is_rewound = false;
        settled_ms = review->now_ms;
        last_evaluation->at_ms = review->now_ms;
    } else if (review->first_change_ms == NO_TIME && review->heads.count == 0) {
        settled_ms = MIN(resumption_ms(walk), review->now_ms);
    } else {
        follow_changes(walk, settled_ms);
    }
    adopt(walk, evidence, settled_ms);
    last_evaluation->doubt = evidence->doubt;
    last_evaluation->is_unreadable = evidence_is_unreadable(evidence);
    int64_t holds_through_ms = follow(walk, evidence, review->now_ms);
    last_evaluation->due_ms = holds_through_ms == INT64_MAX ? NO_TIME : holds_through_ms + 1;
    if (evidence->policy.zone_problem) {
        last_evaluation->due_ms = MIN(holds_through_ms, review->now_ms + ZONE_RETRY_MS) + 1;
    }
    last_evaluation->review_at_ms = last_evaluation->due_ms;
    if (unseen_since_ms != NO_TIME) {
        /* The poll wakes the evaluator, unless it ended during this very evaluation. */
        int64_t pause_ms =
            MIN(MAX(review->now_ms - unseen_since_ms, SECOND_MS), LONGEST_POLL_WAIT_MS);
        last_evaluation->review_at_ms = MIN(holds_through_ms, review->now_ms + pause_ms) + 1;
        last_evaluation->at_ms = unseen_since_ms;
        last_evaluation->due_ms = unseen_since_ms;
    }
}

static const char *upstreams_text(const TableState *state)
{
    static const char key[] = POLICY_PREFIX "upstreams";
    return field_string_or(state->properties, key,
                           field_string_or(state->predecessor_properties, key, NULL));
}

IdentifierList review_upstream_names(Arena *arena, const LastEvaluation *last_evaluation,
                                     const Review *review)
{
    IdentifierList names = {0};
    LIST_EACH (name, &review->evidence->policy.upstreams) {
        LIST_PUSH(arena, &names, *name);
    }
    /* A policy file may have given the table its list since, or taken one away. */
    LIST_EACH (name, &review->evidence->policy.own_upstreams) {
        identifiers_add(arena, &names, *name);
    }
    if (field_get(last_evaluation->inherited, "upstreams")) {
        PolicyLayers layers = policy_own_layers(arena, NULL, NULL);
        policy_add_layers_of_settings(arena, last_evaluation->inherited, &layers);
        Policy policy = policy_resolve(arena, review->evidence->policy.zones, &layers);
        LIST_EACH (name, &policy.upstreams) {
            identifiers_add(arena, &names, *name);
        }
    }
    const char *last = upstreams_text(&review->evidence->state);
    for (size_t i = review->heads.count + 1; i > 0; i--) {
        const TableState *head =
            i > 1 ? &review->heads.items[i - 2].state : &last_evaluation->head.state;
        const char *text = upstreams_text(head);
        if (!text) {
            IdentifierList learned =
                learned_upstreams(arena, &head->learned, review->evidence->identifier);
            LIST_EACH (name, &learned) {
                identifiers_add(arena, &names, *name);
            }
        }
        if (text && !text_equal(text, last)) {
            PolicyLayers layers =
                policy_own_layers(arena, head->properties, head->predecessor_properties);
            Policy policy = policy_resolve(arena, review->evidence->policy.zones, &layers);
            LIST_EACH (name, &policy.upstreams) {
                LIST_PUSH(arena, &names, *name);
            }
            last = text;
        }
    }
    return names;
}

void review_add_earlier_upstream(Arena *arena, Review *review, size_t index, const Head *before,
                                 const Heads *heads)
{
    const Evidence *now = review->upstreams->items[index];
    json_t *inherited = policy_inherited_settings(arena, &now->policy);
    Head standing = before ? *before : (Head){.evidence = snapshot_evidence_none()};
    for (size_t i = 0; i < heads->count; i++) {
        Evidence *then = before || i > 0 ? ARENA_NEW(arena, Evidence) : NULL;
        if (then) {
            *then = evidence_in_past(arena, now, &standing, inherited);
            /* Only the tables that it names now have been read. */
            then->policy.upstreams = now->policy.upstreams;
        }
        LIST_PUSH(arena, &review->earlier_upstreams,
                  (EarlierUpstream){index, heads->items[i].state.changed_at_ms, then});
        standing = with_evidence(heads->items[i], now, &standing);
    }
}

const char *sort_key_prefix(Arena *arena, Status status, Severity health)
{
    char digits[] = {(char)('0' + STATUS_STALE - (int)status),
                     (char)('0' + SEVERITY_CRITICAL - (int)health)};
    return arena_text(arena, (Bytes){digits, sizeof digits});
}

const char *sort_key_of_evaluation(Arena *arena, const LastEvaluation *last_evaluation)
{
    if (!last_evaluation->listed_status) {
        return NULL;
    }
    Status status = status_named(last_evaluation->listed_status);
    Severity health = SEVERITY_CRITICAL;
    while (health > SEVERITY_INFO && !text_equal(health_name(health), last_evaluation->health)) {
        health--;
    }
    return arena_printf(arena, "%s%s", sort_key_prefix(arena, status, health),
                        last_evaluation->key);
}
