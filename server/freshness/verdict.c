#include "freshness/verdict.h"

#include <inttypes.h>

#include "base/text.h"
#include "freshness/render.h"

const RecordField verdict_fields[] = {
    RECORD_FIELD(Verdict, at_ms, "at", RECORD_MS),
    RECORD_FIELD(Verdict, due_ms, "due", RECORD_MS),
    RECORD_FIELD(Verdict, revision, "revision", RECORD_NUMBER),
    RECORD_FIELD(Verdict, key, "key", RECORD_TEXT),
    RECORD_FIELD(Verdict, status, "status", RECORD_TEXT),
    RECORD_FIELD(Verdict, health, "health", RECORD_TEXT),
    RECORD_NESTED_FIELD(Verdict, head, "head", table_head_fields),
    RECORD_FIELD(Verdict, settings, "settings", RECORD_JSON),
    RECORD_FIELD(Verdict, inherited, "inherited", RECORD_JSON),
    RECORD_FIELD(Verdict, newest_event_ms, "newest-event", RECORD_MS),
    {0},
};

typedef struct {
    Arena *arena;
    Verdict *verdict;
    const Review *review;
    Events *events;
    /* A head has too little to judge health by. The present evidence may stand in for it if it
     * gives the last verdict's health for the last verdict's time. */
    bool knows_past_health;
} Walk;

static json_t *text_or_null(Arena *arena, const char *text)
{
    return text ? json_own(arena, json_string(text)) : json_null();
}

/* Gives the event's details, for more to be added. */
static json_t *add_event(const Walk *walk, const char *type, json_t *from, json_t *to)
{
    json_t *details = JSON_OBJECT_IN(walk->arena);
    const Evidence *evidence = walk->review->evidence;
    json_put(details, "from", from);
    json_put(details, "to", to);
    json_put(details, "owner", text_or_null(walk->arena, evidence->policy.owner));
    LIST_PUSH(walk->arena, walk->events,
              (Event){0, walk->review->table_id, walk->verdict->at_ms, type, evidence->identifier,
                      details});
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
    if (text_equal(walk->verdict->status, status)) {
        return;
    }
    json_t *details = add_event(walk, EVENT_STATUS, text_or_null(arena, walk->verdict->status),
                                text_or_null(arena, status));
    JsonWriter reasons = json_writer(arena);
    write_strings(&reasons, NULL, &contract->reasons);
    json_put(details, "reasons", parse_written(arena, &reasons));
    JsonWriter warning = json_writer(arena);
    write_string(&warning, NULL, contract->warning);
    json_put(details, "warning", parse_written(arena, &warning));
    walk->verdict->status = status;
}

static void note_health(const Walk *walk, const Health *health)
{
    Arena *arena = walk->arena;
    const char *before = walk->verdict->health ? walk->verdict->health : health_name(SEVERITY_INFO);
    walk->verdict->health = health_name(health->status);
    if (!text_equal(before, walk->verdict->health)) {
        json_t *details = add_event(walk, EVENT_HEALTH, text_or_null(arena, before),
                                    text_or_null(arena, walk->verdict->health));
        JsonWriter findings = json_writer(arena);
        findings_write(&findings, NULL, health);
        json_put(details, "findings", parse_written(arena, &findings));
    }
}

static json_t *id_text(Arena *arena, int64_t id)
{
    return text_or_null(arena, arena_printf(arena, "%" PRId64, id));
}

/* The evidence took this form at `at_ms`. */
static void adopt(const Walk *walk, const Evidence *evidence, int64_t at_ms)
{
    Arena *arena = walk->arena;
    Verdict *verdict = walk->verdict;
    verdict->at_ms = MAX(verdict->at_ms, at_ms);
    json_t *settings = policy_settings(arena, &evidence->policy);
    if (verdict->status && !json_equal(settings, verdict->settings)) {
        add_event(walk, EVENT_POLICY, verdict->settings ? verdict->settings : json_null(),
                  settings);
    }
    const TableState *head = &evidence->state;
    if (verdict->status && head->rolled_back_at_ms > verdict->head.rolled_back_at_ms) {
        add_event(walk, EVENT_ROLLBACK, id_text(arena, verdict->head.head_id),
                  id_text(arena, head->head_id));
    }
    verdict->head = *head;
    verdict->settings = settings;
    verdict->inherited = policy_inherited_settings(arena, &evidence->policy);
    verdict->newest_event_ms = evidence->survey_stands ? evidence->survey.newest_event_ms : NO_TIME;
}

/* The contract at the verdict's time, with the upstreams as they stood then. */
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
        if (earlier->until_ms > walk->verdict->at_ms && earlier->index < then.count) {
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
    Contract contract = contract_evaluate(arena, evidence, &known, walk->verdict->at_ms);
    contract.changes_after_ms = MIN(contract.changes_after_ms, holds_through_ms);
    return contract;
}

/* Notes every change from the verdict's time through `until_ms`, and gives the time through which
 * the last contract holds. */
static int64_t follow(const Walk *walk, const Evidence *evidence, int64_t until_ms)
{
    for (;;) {
        SCRATCH_ARENA(scratch);
        Contract contract = evaluate(scratch, walk, evidence);
        note_status(walk, &contract);
        if (evidence == walk->review->evidence) {
            note_health(walk, &contract.health);
        } else if (walk->knows_past_health) {
            Health health = health_check(scratch, walk->review->evidence, walk->verdict->at_ms);
            note_health(walk, &health);
            contract.changes_after_ms = MIN(contract.changes_after_ms, health.changes_after_ms);
        }
        if (contract.changes_after_ms >= until_ms) {
            return contract.changes_after_ms;
        }
        walk->verdict->at_ms = MAX(contract.changes_after_ms, walk->verdict->at_ms) + 1;
    }
}

/* When time or an upstream may first have changed the verdict, or INT64_MAX. */
static int64_t resumption_ms(const Walk *walk)
{
    int64_t first_ms = walk->verdict->due_ms == NO_TIME ? INT64_MAX : walk->verdict->due_ms;
    LIST_EACH (earlier, &walk->review->earlier_upstreams) {
        first_ms = MIN(first_ms, earlier->until_ms);
    }
    return first_ms;
}

/* What happened to the table before anything of its own changed. */
static void follow_old_evidence(const Walk *walk, int64_t change_ms)
{
    Verdict *verdict = walk->verdict;
    int64_t from_ms = resumption_ms(walk);
    if (from_ms < change_ms) {
        Evidence old = evidence_in_past(walk->arena, walk->review->evidence, &verdict->head,
                                        verdict->inherited, verdict->newest_event_ms);
        verdict->at_ms = MAX(verdict->at_ms, from_ms);
        follow(walk, &old, change_ms - 1);
    }
}

/* Manifests are not read for every head, so a neighbour's stand in if no rows were removed. */
static int64_t newest_event_at(const TableState *head, const Evidence *now,
                               const TableState *before, int64_t before_ms)
{
    if (now->survey.basis && now->survey.removals == head->removals) {
        return now->survey.newest_event_ms;
    }
    return before && before->removals == head->removals ? before_ms : NO_TIME;
}

/* Follows a head that stood from `from_ms` until just before `until_ms`. */
static void follow_head(const Walk *walk, TableState head, int64_t from_ms, int64_t until_ms)
{
    const Verdict *verdict = walk->verdict;
    const Evidence *now = walk->review->evidence;
    int64_t outside_ms = walk->review->outside_change_ms;
    if (from_ms < outside_ms && outside_ms < until_ms) {
        follow_head(walk, head, from_ms, outside_ms);
        from_ms = outside_ms;
    }
    json_t *inherited = verdict->status && from_ms < outside_ms
                            ? verdict->inherited
                            : policy_inherited_settings(walk->arena, &now->policy);
    Evidence then =
        evidence_in_past(walk->arena, now, &head, inherited,
                         newest_event_at(&head, now, &verdict->head, verdict->newest_event_ms));
    adopt(walk, &then, from_ms);
    follow(walk, &then, until_ms - 1);
}

/* Follows the table up to `settled_ms`, from when the present evidence stands. */
static void follow_changes(const Walk *walk, int64_t settled_ms)
{
    const Review *review = walk->review;
    const Heads *heads = &review->heads;
    int64_t commit_ms = heads->count > 0 ? heads->items[0].changed_at_ms : settled_ms;
    int64_t first_ms =
        review->first_change_ms == NO_TIME ? commit_ms : MIN(review->first_change_ms, commit_ms);
    if (walk->verdict->status) {
        follow_old_evidence(walk, first_ms);
        if (first_ms < commit_ms) {
            follow_head(walk, walk->verdict->head, first_ms, commit_ms);
        }
    }
    for (size_t i = 0; i + 1 < heads->count; i++) {
        const TableState *head = &heads->items[i];
        follow_head(walk, *head, head->changed_at_ms, head[1].changed_at_ms);
    }
    const TableState *last = &review->evidence->state;
    if (heads->count > 0 && last->changed_at_ms < settled_ms) {
        follow_head(walk, *last, last->changed_at_ms, settled_ms);
    }
}

void verdict_advance(Arena *arena, Verdict *verdict, const Review *review, Events *events)
{
    const Evidence *evidence = review->evidence;
    bool knows_past_health =
        verdict->status &&
        text_equal(verdict->health,
                   health_name(health_check(arena, evidence, verdict->at_ms).status));
    const Walk *walk = &(Walk){arena, verdict, review, events, knows_past_health};
    int64_t settled_ms = MAX(evidence->state.changed_at_ms, review->outside_change_ms);
    if (review->first_change_ms == NO_TIME && review->heads.count == 0) {
        settled_ms = MIN(resumption_ms(walk), review->now_ms);
    } else {
        follow_changes(walk, settled_ms);
    }
    adopt(walk, evidence, settled_ms);
    int64_t holds_through_ms = follow(walk, evidence, review->now_ms);
    verdict->due_ms = holds_through_ms == INT64_MAX ? NO_TIME : holds_through_ms + 1;
}

IdentifierList review_upstream_names(Arena *arena, const Verdict *verdict, const Review *review)
{
    static const char key[] = POLICY_PREFIX "upstreams";
    IdentifierList names = {0};
    LIST_EACH (name, &review->evidence->policy.upstreams) {
        LIST_PUSH(arena, &names, *name);
    }
    const char *last = field_string_or(review->evidence->state.properties, key, NULL);
    for (size_t i = review->heads.count + 1; i > 0; i--) {
        const TableState *head = i > 1 ? &review->heads.items[i - 2] : &verdict->head;
        const char *text = field_string_or(head->properties, key, NULL);
        if (text && !text_equal(text, last)) {
            PolicyLayers layers = policy_layers_of_settings(arena, head->properties, NULL);
            Policy policy = policy_resolve(arena, &layers);
            LIST_EACH (name, &policy.upstreams) {
                LIST_PUSH(arena, &names, *name);
            }
            last = text;
        }
    }
    return names;
}

void review_add_earlier_upstream(Arena *arena, Review *review, size_t index,
                                 const TableState *before, int64_t newest_event_ms,
                                 const Heads *heads)
{
    const Evidence *now = review->upstreams->items[index];
    json_t *inherited = policy_inherited_settings(arena, &now->policy);
    for (size_t i = 0; i < heads->count; i++) {
        const TableState *head = i > 0 ? &heads->items[i - 1] : before;
        Evidence *then = head ? ARENA_NEW(arena, Evidence) : NULL;
        if (head) {
            *then = evidence_in_past(arena, now, head, inherited,
                                     i > 0 ? newest_event_at(head, now, before, newest_event_ms)
                                           : newest_event_ms);
            /* Only the tables that it names now have been read. */
            then->policy.upstreams = now->policy.upstreams;
        }
        LIST_PUSH(arena, &review->earlier_upstreams,
                  (EarlierUpstream){index, heads->items[i].changed_at_ms, then});
    }
}
