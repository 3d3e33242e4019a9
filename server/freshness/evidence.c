#include "freshness/evidence.h"

#include "base/text.h"

/* A limit on a view would be a promise that nothing keeps. */
static void note_ignored_settings(Arena *arena, Policy *policy)
{
    LIST_EACH (setting, &policy->settings) {
        const char *key = setting->key;
        if (setting->layer == 0 && !text_equal(key, "upstreams") && !text_equal(key, "owner") &&
            !text_equal(key, "authority")) {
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
    const Survey *survey = &evidence->survey;
    const TableState *state = &evidence->state;
    evidence->name = identifier_display(arena, evidence->identifier);
    evidence->survey_is_current = survey_is_current(arena, survey, state, &evidence->policy);
    evidence->survey_stands = survey_still_stands(arena, survey, state, &evidence->policy);
}

Moment progress_as_of(const Progress *progress, const Policy *policy)
{
    Moment as_of = progress->data;
    if (policy->overwrite_is_data && progress->rewrite.at_ms > as_of.at_ms) {
        as_of = progress->rewrite;
    }
    /* A heartbeat says that nothing is missing from the data, so there must be some. */
    bool has_data = as_of.at_ms != NO_TIME || progress->history_unknown;
    if (policy->idle_is_fresh && has_data && progress->heartbeat.at_ms > as_of.at_ms) {
        as_of = progress->heartbeat;
    }
    return as_of;
}

int64_t evidence_source_as_of_ms(const Evidence *evidence)
{
    const Progress *progress = &evidence->state.progress;
    int64_t as_of_ms = progress_as_of(progress, &evidence->policy).at_ms;
    if (as_of_ms == NO_TIME) {
        return NO_TIME;
    }
    if (evidence->policy.is_static) {
        return SOURCE_IS_STATIC;
    }
    bool has_source =
        progress->source_as_of_ms != NO_TIME && progress->source_as_of_ms != SOURCE_IS_STATIC;
    return has_source ? progress->source_as_of_ms : as_of_ms;
}

Evidence evidence_in_past(Arena *arena, const Evidence *now, const TableState *head,
                          json_t *settings, int64_t newest_event_ms)
{
    PolicyLayers layers = policy_layers_of_settings(arena, head->properties, settings);
    Evidence past = {.identifier = now->identifier,
                     .name = now->name,
                     .is_concealed = now->is_concealed,
                     .state = *head,
                     .policy = policy_resolve(arena, &layers),
                     .survey = {.column = now->survey.column ? now->survey.column : "unknown",
                                .newest_event_ms = newest_event_ms},
                     .survey_is_current = newest_event_ms != NO_TIME,
                     .survey_stands = true};
    past.state.shape =
        (TableShape){.time_partition_column_id = now->state.shape.time_partition_column_id};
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
