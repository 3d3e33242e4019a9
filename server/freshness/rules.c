#include "freshness/rules.h"

#include "base/duration.h"
#include "freshness/cadence.h"

typedef struct {
    Arena *arena;
    const Evidence *evidence;
    const Policy *policy;
    const Progress *progress;
    const char *name;
    int64_t now_ms;
    Contract *contract;
} Hearing;

Status contract_reason_status(const Contract *contract, size_t position)
{
    int status = STATUS_STALE;
    while (status > STATUS_FRESH && position >= contract->reason_counts[status]) {
        position -= contract->reason_counts[status--];
    }
    return (Status)status;
}

void contract_add_reason(Arena *arena, Contract *contract, Status status, const char *reason,
                         const char *warning)
{
    TextList *reasons = &contract->reasons;
    if (!text_list_contains(reasons, reason)) {
        size_t position = 0;
        while (position < reasons->count && contract_reason_status(contract, position) >= status) {
            position++;
        }
        LIST_PUSH(arena, reasons, reason);
        memmove(reasons->items + position + 1, reasons->items + position,
                (reasons->count - 1 - position) * sizeof reason);
        reasons->items[position] = reason;
        contract->reason_counts[status]++;
    }
    if (status > contract->status) {
        contract->status = status;
        contract->warning = warning;
    }
}

PRINTF_LIKE(4, 5)
static void rule(const Hearing *hearing, Status status, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = arena_vprintf(hearing->arena, format, arguments);
    va_end(arguments);
    contract_add_reason(hearing->arena, hearing->contract, status, reason, warning);
}

/* Notes a limit that holds through `limit_ms`, and says whether it is broken by now. */
static bool has_passed(const Hearing *hearing, int64_t limit_ms, Status status)
{
    Contract *contract = hearing->contract;
    if (status == STATUS_STALE &&
        (contract->stale_at_ms == NO_TIME || limit_ms < contract->stale_at_ms)) {
        contract->stale_at_ms = limit_ms;
    }
    if (hearing->now_ms <= limit_ms) {
        contract->changes_after_ms = MIN(contract->changes_after_ms, limit_ms);
    }
    return hearing->now_ms > limit_ms;
}

static const char *span(const Hearing *hearing, int64_t duration_ms)
{
    return duration_format(hearing->arena, duration_ms);
}

static const char *since(const Hearing *hearing, int64_t time_ms)
{
    return span(hearing, MAX(hearing->now_ms - time_ms, 0));
}

static bool has_data(const Hearing *hearing)
{
    return hearing->contract->as_of.at_ms != NO_TIME;
}

/* Since when data has been awaited. */
static int64_t waiting_since_ms(const Hearing *hearing)
{
    if (has_data(hearing)) {
        return hearing->contract->as_of.at_ms;
    }
    const Progress *progress = hearing->progress;
    return MAX(progress->started_at_ms,
               hearing->policy->idle_is_fresh ? progress->heartbeat.at_ms : NO_TIME);
}

/* `patience_ms` is how long ago a heartbeat may be and still show that the writer lives. */
static const char *likely_cause(const Hearing *hearing, int64_t patience_ms)
{
    const TableState *state = &hearing->evidence->state;
    const Progress *progress = hearing->progress;
    int64_t last_ms = waiting_since_ms(hearing);
    if (state->rolled_back_at_ms > last_ms) {
        return arena_printf(hearing->arena, "It was rolled back %s ago.",
                            since(hearing, state->rolled_back_at_ms));
    }
    if (progress->rewrite.at_ms > last_ms) {
        return "A later overwrite removed more rows than it added, and did not count as data; if "
               "that was a rebuild, set freshness.overwrite-is-data=true.";
    }
    if (state->unpublished_at_ms > last_ms) {
        return "Newer data went to a branch or was staged, and has not reached main.";
    }
    if (progress->heartbeat.at_ms > last_ms &&
        hearing->now_ms - progress->heartbeat.at_ms <= MAX(patience_ms, MINUTE_MS)) {
        return "Its writer is alive but brings no rows.";
    }
    if (!has_data(hearing) || !progress->data_writer) {
        return "No writer seems to be running.";
    }
    bool was_maintained = state->has_head && progress->content_id != state->head_id;
    return arena_printf(hearing->arena, "Its writer (%s) seems to have stopped%s.",
                        progress->data_writer,
                        was_maintained ? "; the maintenance since then brought no new data" : "");
}

static void judge_age(const Hearing *hearing, int64_t limit_ms, Status status, const char *reason,
                      const char *limit_phrase)
{
    int64_t as_of_ms = hearing->contract->as_of.at_ms;
    if (limit_ms != NO_TIME && has_data(hearing) &&
        has_passed(hearing, as_of_ms + limit_ms, status)) {
        rule(hearing, status, reason, "%s last received data %s ago; %s %s. %s", hearing->name,
             since(hearing, as_of_ms), limit_phrase, span(hearing, limit_ms),
             likely_cause(hearing, limit_ms));
    }
}

static void judge_absence(const Hearing *hearing)
{
    bool is_unknown = hearing->progress->history_unknown;
    int64_t limit_ms = hearing->policy->stale_after_ms;
    int64_t from_ms = waiting_since_ms(hearing);
    if (limit_ms != NO_TIME && has_passed(hearing, from_ms + limit_ms, STATUS_STALE)) {
        rule(hearing, STATUS_STALE, is_unknown ? "data-too-old" : "no-data",
             "%s has received no data for %s%s; its limit is %s. %s", hearing->name,
             is_unknown ? "at least " : "", since(hearing, from_ms), span(hearing, limit_ms),
             likely_cause(hearing, limit_ms));
    }
    if (is_unknown) {
        rule(hearing, STATUS_UNKNOWN, "history-unknown",
             "The age of the data in %s is not known: none of its snapshots that added data "
             "survives with a usable time. The next data commit will settle it.",
             hearing->name);
    } else {
        rule(hearing, STATUS_UNKNOWN, "no-data",
             "%s has received no data since it was created or emptied.", hearing->name);
    }
}

/* The first deadline that a load at this time does not serve. A load serves each deadline that it
 * follows, and the next if it falls in that one's window. */
static int64_t first_unserved_deadline_ms(const Policy *policy, int64_t load_ms)
{
    if (policy->deadline_window_ms != NO_TIME) {
        return cron_next(policy->deadline, policy->zone, load_ms + policy->deadline_window_ms);
    }
    int64_t previous_ms = cron_previous(policy->deadline, policy->zone, load_ms);
    int64_t next_ms = cron_next(policy->deadline, policy->zone, load_ms);
    bool serves_next = load_ms >= next_ms - (next_ms - previous_ms) / 2;
    return serves_next ? cron_next(policy->deadline, policy->zone, next_ms) : next_ms;
}

static void judge_deadline(const Hearing *hearing)
{
    const Policy *policy = hearing->policy;
    int64_t from_ms = waiting_since_ms(hearing);
    int64_t deadline_ms = has_data(hearing) ? first_unserved_deadline_ms(policy, from_ms)
                                            : cron_next(policy->deadline, policy->zone, from_ms);
    if (has_passed(hearing, deadline_ms, STATUS_STALE)) {
        rule(hearing, STATUS_STALE, "deadline-missed",
             "%s missed its deadline of %s (%s, %s), and has received no data for %s. %s",
             hearing->name, timestamp_format(hearing->arena, deadline_ms),
             policy_setting(policy, "deadline")->value, timezone_name(policy->zone),
             since(hearing, from_ms), likely_cause(hearing, hearing->now_ms - deadline_ms));
    }
}

static const char *watermark_cause(const Hearing *hearing)
{
    const Watermark *watermark = &hearing->contract->watermark;
    int64_t oldest_allowed_ms = hearing->now_ms - hearing->policy->max_watermark_lag_ms;
    if (watermark->is_declared && watermark->newest_event_ms >= oldest_allowed_ms) {
        return arena_printf(hearing->arena,
                            "Events go on arriving, the newest from %s ago, but the declared "
                            "watermark%s%s has stopped; a source partition may be idle.",
                            since(hearing, watermark->newest_event_ms),
                            watermark->writer ? " of writer " : "",
                            watermark->writer ? watermark->writer : "");
    }
    if (watermark->writer && hearing->progress->watermarks.count > 1) {
        return arena_printf(hearing->arena, "Writer %s holds it back; restart it or retire it.",
                            watermark->writer);
    }
    if (hearing->contract->as_of.at_ms >= oldest_allowed_ms) {
        return "Its writer commits, but has fallen behind its source.";
    }
    return likely_cause(hearing, hearing->policy->max_watermark_lag_ms);
}

static void judge_watermark(const Hearing *hearing)
{
    const Watermark *watermark = &hearing->contract->watermark;
    int64_t limit_ms = hearing->policy->max_watermark_lag_ms;
    if (watermark->time_ms == NO_TIME) {
        rule(hearing, STATUS_UNKNOWN, "watermark-unknown",
             "%s may lag by at most %s in event time, but has no watermark to show it: %s.",
             hearing->name, span(hearing, limit_ms), watermark->reason);
    } else if (has_passed(hearing, watermark->time_ms + limit_ms, STATUS_STALE)) {
        rule(hearing, STATUS_STALE, "watermark-behind",
             "The watermark of %s is %s behind; its limit is %s. %s", hearing->name,
             since(hearing, watermark->time_ms), span(hearing, limit_ms), watermark_cause(hearing));
    }
}

/* A namespace may set the limit for tables that have no source, and it then means nothing. */
static bool has_source_limit(const Hearing *hearing)
{
    return hearing->policy->max_source_age_ms != NO_TIME &&
           (hearing->policy->upstreams.count > 0 || hearing->progress->source_as_of_ms != NO_TIME);
}

static void judge_source(const Hearing *hearing)
{
    int64_t source_ms = hearing->progress->source_as_of_ms;
    int64_t limit_ms = hearing->policy->max_source_age_ms;
    if (source_ms == NO_TIME) {
        rule(hearing, STATUS_UNKNOWN, "source-unknown",
             "%s must be made from input at most %s old, but the age of its input was not known at "
             "its last data commit. The next one will record it.",
             hearing->name, span(hearing, limit_ms));
    } else if (source_ms != SOURCE_IS_STATIC &&
               has_passed(hearing, source_ms + limit_ms, STATUS_STALE)) {
        rule(hearing, STATUS_STALE, "source-too-old",
             "%s was made from input that is now %s old; its limit is %s. Refresh its upstream "
             "tables, then rebuild it.",
             hearing->name, since(hearing, source_ms), span(hearing, limit_ms));
    }
}

static void judge_cadence(const Hearing *hearing)
{
    const TableState *state = &hearing->evidence->state;
    hearing->contract->policy_from = NULL;
    if (state->learned_limit_ms != NO_TIME) {
        hearing->contract->policy_from = "learned";
        hearing->contract->warn_after_ms = state->learned_limit_ms;
        judge_age(hearing, state->learned_limit_ms, STATUS_LATE, "cadence-broken",
                  "going by its past commits, it should have had some within");
    } else if (has_data(hearing)) {
        rule(hearing, STATUS_UNKNOWN, "no-policy",
             "%s last received data %s ago, but has no freshness limit, and only %d of the %d gaps "
             "between commits needed to learn one. Set its freshness.stale-after property.",
             hearing->name, since(hearing, hearing->contract->as_of.at_ms), (int)state->gap_count,
             CADENCE_GAPS_TRUSTED);
    }
}

static bool has_limit(const Hearing *hearing)
{
    const Policy *policy = hearing->policy;
    return policy->is_static || policy->stale_after_ms != NO_TIME ||
           policy->warn_after_ms != NO_TIME || policy->deadline ||
           policy->max_watermark_lag_ms != NO_TIME || has_source_limit(hearing);
}

void rules_apply(Arena *arena, const Evidence *evidence, Contract *contract)
{
    const Policy *policy = &evidence->policy;
    const Hearing *hearing = &(Hearing){arena,          evidence,
                                        policy,         &evidence->state.progress,
                                        evidence->name, contract->evaluated_at_ms,
                                        contract};
    if (!has_data(hearing)) {
        judge_absence(hearing);
    }
    judge_age(hearing, policy->stale_after_ms, STATUS_STALE, "data-too-old", "its limit is");
    if (policy->deadline) {
        judge_deadline(hearing);
    }
    if (policy->max_watermark_lag_ms != NO_TIME) {
        judge_watermark(hearing);
    }
    if (has_source_limit(hearing) && has_data(hearing)) {
        judge_source(hearing);
    }
    judge_age(hearing, policy->warn_after_ms, STATUS_LATE, "data-late", "it is late after");
    if (!has_limit(hearing)) {
        judge_cadence(hearing);
    }
}
