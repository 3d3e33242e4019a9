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
    RECORD_FIELD(Verdict, newest_event_ms, "newest-event", RECORD_MS),
    {0},
};

typedef struct {
    Arena *arena;
    Verdict *verdict;
    const Review *review;
    Events *events;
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

static void note_health(const Walk *walk, const Contract *contract)
{
    Arena *arena = walk->arena;
    const char *before = walk->verdict->health ? walk->verdict->health : health_name(SEVERITY_INFO);
    walk->verdict->health = health_name(contract->health.status);
    if (!text_equal(before, walk->verdict->health)) {
        json_t *details = add_event(walk, EVENT_HEALTH, text_or_null(arena, before),
                                    text_or_null(arena, walk->verdict->health));
        JsonWriter findings = json_writer(arena);
        findings_write(&findings, NULL, &contract->health);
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
    verdict->newest_event_ms = evidence->survey_stands ? evidence->survey.newest_event_ms : NO_TIME;
}

/* Notes every status from the verdict's time through `until_ms`, and gives the last contract. */
static Contract follow(const Walk *walk, const Evidence *evidence, int64_t until_ms)
{
    for (;;) {
        Contract contract =
            contract_evaluate(walk->arena, evidence, walk->review->upstreams, walk->verdict->at_ms);
        note_status(walk, &contract);
        if (contract.changes_after_ms >= until_ms) {
            return contract;
        }
        walk->verdict->at_ms = MAX(contract.changes_after_ms, walk->verdict->at_ms) + 1;
    }
}

/* What time alone did to the table before anything changed. */
static void follow_old_evidence(const Walk *walk)
{
    Verdict *verdict = walk->verdict;
    const Review *review = walk->review;
    int64_t change_ms = review->first_change_ms;
    if (change_ms == NO_TIME && review->heads.count > 0) {
        change_ms = review->heads.items[0].changed_at_ms;
    }
    if (verdict->status && verdict->due_ms != NO_TIME && verdict->due_ms < change_ms) {
        Evidence old = evidence_in_past(walk->arena, walk->review->evidence, &verdict->head,
                                        verdict->settings, verdict->newest_event_ms);
        verdict->at_ms = MAX(verdict->at_ms, verdict->due_ms);
        follow(walk, &old, change_ms - 1);
    }
}

/* Every commit but the last, which the present evidence stands for. */
static void follow_commits(const Walk *walk)
{
    const Review *review = walk->review;
    const Evidence *now = review->evidence;
    json_t *settings = policy_settings(walk->arena, &now->policy);
    for (size_t i = 0; i + 1 < review->heads.count; i++) {
        const TableState *head = &review->heads.items[i];
        int64_t newest_event_ms = NO_TIME;
        if (now->survey.basis && now->survey.removals == head->removals) {
            newest_event_ms = now->survey.newest_event_ms;
        } else if (walk->verdict->head.removals == head->removals) {
            newest_event_ms = walk->verdict->newest_event_ms;
        }
        Evidence then = evidence_in_past(walk->arena, now, head, settings, newest_event_ms);
        adopt(walk, &then, head->changed_at_ms);
        follow(walk, &then, head[1].changed_at_ms - 1);
    }
}

void verdict_advance(Arena *arena, Verdict *verdict, const Review *review, Events *events)
{
    const Walk *walk = &(Walk){arena, verdict, review, events};
    const Evidence *evidence = review->evidence;
    follow_old_evidence(walk);
    follow_commits(walk);
    int64_t since_ms = review->last_change_ms == NO_TIME ? verdict->due_ms : review->last_change_ms;
    bool is_commit = review->heads.count > 0;
    adopt(walk, evidence, MAX(evidence->state.changed_at_ms, is_commit ? NO_TIME : since_ms));
    Contract contract = follow(walk, evidence, review->now_ms);
    verdict->at_ms = MAX(verdict->at_ms, since_ms);
    note_health(walk, &contract);
    verdict->due_ms =
        contract.changes_after_ms == INT64_MAX ? NO_TIME : contract.changes_after_ms + 1;
}
