#include "freshness/contract/evidence.h"

#include <inttypes.h>

#include "base/text.h"
#include "freshness/ledger/event_time.h"
#include "freshness/manifests/new_data_last.h"

/* A limit on a view would be a promise that nothing keeps. */
static void note_ignored_settings(Arena *arena, Policy *policy)
{
    LIST_EACH (setting, &policy->settings) {
        const char *key = setting->key;
        if (policy_is_for_table(setting->from) && !text_equal(key, "upstreams") &&
            !text_equal(key, "owner") && !text_equal(key, "authority")) {
            LIST_PUSH(arena, &policy->problems,
                      arena_printf(arena, POLICY_PREFIX "%s belongs on the view's tables", key));
        }
    }
}

void evidence_complete(Arena *arena, Evidence *evidence)
{
    if (evidence->is_view) {
        note_ignored_settings(arena, &evidence->policy);
    }
    const HeadStats *head_stats = &evidence->head_stats;
    const TableState *state = &evidence->state;
    evidence->name = identifier_display(arena, evidence->identifier);
    evidence->head_stats_are_current =
        head_stats_are_current(arena, head_stats, state, &evidence->policy);
    evidence->newest_event_stands =
        head_stats_newest_event_stands(arena, head_stats, state, &evidence->policy);
    bool has_other_column =
        state->has_head && head_stats->column_key &&
        !text_equal(head_stats->column_key, head_stats_column_key(arena, state, &evidence->policy));
    bool is_answered = evidence->head_stats_are_current && evidence_is_unreadable(evidence);
    evidence->is_pending =
        (evidence_has_unread_commit(evidence) || has_other_column) && !is_answered;
}

void policy_add_learned(Arena *arena, Policy *policy, const Learned *learned, Identifier name)
{
    if (learned->jobs.count == 0 || policy_lists_upstreams(policy)) {
        return;
    }
    policy->upstreams = learned_upstreams(arena, learned, name);
    if (policy->upstreams.count > 0) {
        policy->authority = policy->authority ? policy->authority : "derived";
        policy->is_static &= policy->max_source_age_ms == NO_TIME;
    }
}

const char *evidence_view_problem(const Evidence *evidence)
{
    const Learned *learned = &evidence->state.learned;
    if (!evidence->is_view || policy_lists_upstreams(&evidence->policy)) {
        return NULL;
    }
    return learned->view_key == 0 ? "the catalog has yet to read it" : learned->view_problem;
}

bool evidence_needs_reading(const Evidence *evidence)
{
    const SnapshotEvidence *read = &evidence->head_stats.evidence;
    return !evidence->head_stats_are_current ||
           read->revision < evidence->state.snapshot_revision ||
           (evidence->state.has_head && read->column_key == 0);
}

const char *evidence_inputs_key(Arena *arena, const Evidence *evidence)
{
    return arena_printf(arena, "%" PRId64 " %s", evidence->state.snapshot_revision,
                        head_stats_inputs_key(arena, &evidence->state, &evidence->policy));
}

bool evidence_has_unread_commit(const Evidence *evidence)
{
    return evidence->head_stats.evidence.revision < evidence->state.pending_revision;
}

bool evidence_is_unproven(const Evidence *evidence)
{
    return evidence->head_stats.evidence.revision < evidence->state.unproven_revision;
}

bool evidence_is_unreadable(const Evidence *evidence)
{
    return evidence->head_stats.unreadable_count > 0 && !evidence->head_stats.is_outage;
}

bool evidence_is_empty(const Evidence *evidence)
{
    const SnapshotEvidence *read = &evidence->head_stats.evidence;
    return !evidence->state.has_head ||
           (read->is_empty && !evidence_is_unproven(evidence) &&
            !new_data_is_vouched_since(read, &evidence->state.progress));
}

bool evidence_has_event_time_column(const Evidence *evidence)
{
    return evidence->policy.event_time_column ||
           evidence->state.shape.default_time_column_id != 0 ||
           (evidence->head_stats_are_current && evidence->head_stats.column);
}

bool evidence_is_fed_by_debezium(const Evidence *evidence)
{
    return event_time_is_source_time(evidence->head_stats.column) &&
           text_equal(evidence_as_of(evidence).writer, "kafka-connect");
}

Arrival evidence_last_data(const Evidence *evidence)
{
    const Progress *progress = &evidence->state.progress;
    if (evidence_is_unproven(evidence)) {
        return NO_ARRIVAL;
    }
    Arrival last = new_data_last(&evidence->head_stats.evidence, progress, &evidence->policy);
    last.source_as_of_ms =
        learned_source_as_of_ms(&evidence->state.learned, last.at_ms, last.source_as_of_ms);
    /* A heartbeat says that nothing is missing from the data, so there must have been some. */
    bool has_had_data = last.at_ms != NO_TIME || progress->history_unknown;
    if (evidence->policy.idle_is_fresh && has_had_data &&
        arrival_is_before(last, progress->heartbeat)) {
        Arrival heartbeat = arrival_with_evidence(progress->heartbeat, EVIDENCE_WRITER);
        heartbeat.writer = last.writer;
        heartbeat.source_as_of_ms = last.source_as_of_ms;
        return heartbeat;
    }
    last.evidence = last.evidence || last.at_ms == NO_TIME ? last.evidence : EVIDENCE_SUMMARY;
    return last;
}

Arrival evidence_as_of(const Evidence *evidence)
{
    Arrival as_of = evidence_is_empty(evidence) ? NO_ARRIVAL : evidence_last_data(evidence);
    if (as_of.at_ms != NO_TIME) {
        ClockError error = clock_error_since(&evidence->clock_steps, as_of);
        as_of.at_ms -= error.lost_ms + error.ahead_ms;
    }
    return as_of;
}

int64_t evidence_source_as_of_ms(const Evidence *evidence)
{
    Arrival as_of = evidence_as_of(evidence);
    if (as_of.at_ms == NO_TIME) {
        return NO_TIME;
    }
    if (evidence->policy.is_static) {
        return SOURCE_IS_STATIC;
    }
    bool has_source = as_of.source_as_of_ms != NO_TIME && as_of.source_as_of_ms != SOURCE_IS_STATIC;
    return has_source ? as_of.source_as_of_ms : as_of.at_ms;
}

Evidence evidence_in_past(Arena *arena, const Evidence *now, const Head *head, json_t *settings)
{
    PolicyLayers layers =
        policy_own_layers(arena, head->state.properties, head->state.predecessor_properties);
    policy_add_layers_of_settings(arena, settings, &layers);
    bool stands = head->evidence.removals == head->state.removals;
    Evidence past = {
        .identifier = now->identifier,
        .name = now->name,
        .is_concealed = now->is_concealed,
        .state = head->state,
        .policy = policy_resolve(arena, now->policy.zones, &layers),
        .head_stats = {.column = now->head_stats.column ? now->head_stats.column : "unknown",
                       .evidence = head->evidence},
        .clock_steps = now->clock_steps,
        .is_followed = now->is_followed,
        .last_poll = {now->last_poll.seen_at_ms, .trusted_until_ms = INT64_MAX},
        .head_stats_are_current = stands && head->evidence.newest_event_ms != NO_TIME,
        .newest_event_stands = stands};
    policy_add_learned(arena, &past.policy, &head->state.learned, now->identifier);
    past.state.shape =
        (TableShape){.default_time_column_id = now->state.shape.default_time_column_id,
                     .is_change_feed = now->state.shape.is_change_feed,
                     .has_heartbeat_rows = now->state.shape.has_heartbeat_rows};
    past.is_pending = evidence_has_unread_commit(&past);
    return past;
}

const Evidence *evidence_concealed(Arena *arena, const Evidence *evidence)
{
    Evidence *copy = ARENA_NEW(arena, Evidence);
    *copy = *evidence;
    copy->name = CONCEALED_NAME;
    copy->is_concealed = true;
    return copy;
}
