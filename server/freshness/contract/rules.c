#include "freshness/contract/rules.h"

#include "base/digest.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "freshness/contract/causes.h"
#include "freshness/contract/deadline.h"
#include "freshness/manifests/new_data_last.h"

typedef struct {
    Arena *arena;
    const Evidence *evidence;
    const Policy *policy;
    const Progress *progress;
    const char *name;
    int64_t now_ms;
    Contract *contract;
    Arrival last_data; /* Even if the table has been emptied since, and by today's clock. */
    ClockError clock;
    ActiveTime active;
    const WorstValues *values; /* Blank without `partition-by`. */
} RuleContext;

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
static void add_reason(const RuleContext *context, Status status, const char *reason,
                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = arena_vprintf(context->arena, format, arguments);
    va_end(arguments);
    contract_add_reason(context->arena, context->contract, status, reason, warning);
}

/* Notes that the status may change after this time, and says whether that has come. */
static bool is_past(const RuleContext *context, int64_t time_ms)
{
    if (context->now_ms <= time_ms) {
        context->contract->changes_after_ms = MIN(context->contract->changes_after_ms, time_ms);
    }
    return context->now_ms > time_ms;
}

/* The last commit that may yet prove to count, or NO_TIME. */
static int64_t unread_commit_ms(const RuleContext *context)
{
    /* A stream's commit counts for the table at once, but not for each of its partitions. */
    int64_t written_ms = MAX(context->progress->written.at_ms,
                             context->values->field ? context->progress->data.at_ms : NO_TIME);
    return evidence_has_unread_commit(context->evidence) && written_ms <= context->now_ms
               ? written_ms
               : NO_TIME;
}

static void add_pending_reason(const RuleContext *context)
{
    if (!evidence_is_unreadable(context->evidence)) {
        add_reason(
            context, STATUS_UNKNOWN, "evidence-pending",
            "Whether the last commit to %s brought new data is not known until its manifests have "
            "been read.",
            context->name);
    }
}

/* A limit holds through `limit_ms`, and would hold through `unread_limit_ms` if the unread commit
 * counted. If that commit came in time, the limit is not known to be broken. */
static bool has_passed(const RuleContext *context, int64_t limit_ms, int64_t unread_limit_ms,
                       Status status)
{
    Contract *contract = context->contract;
    if (status == STATUS_STALE &&
        (contract->stale_at_ms == NO_TIME || limit_ms < contract->stale_at_ms)) {
        contract->stale_at_ms = limit_ms;
    }
    const LastPoll *poll = &context->evidence->last_poll;
    bool is_unseen = context->evidence->is_followed && poll->seen_at_ms <= limit_ms;
    if (is_unseen) {
        contract->poll_at_ms =
            MIN(contract->poll_at_ms, last_poll_next_for_limit_ms(poll, limit_ms));
    }
    if (!is_past(context, limit_ms)) {
        return false;
    }
    if (is_unseen) {
        contract->awaits_poll = true;
        add_reason(
            context, STATUS_UNKNOWN, REASON_POLL_PENDING,
            "A limit of %s has passed since its source was last polled, at %s. The next poll will "
            "show whether it was met.",
            context->name, timestamp_format(context->arena, poll->seen_at_ms));
        return false;
    }
    if (unread_limit_ms != NO_TIME && limit_ms >= context->evidence->state.pending_since_ms &&
        !is_past(context, unread_limit_ms)) {
        add_pending_reason(context);
        return false;
    }
    return true;
}

static bool has_aged(const RuleContext *context, int64_t from_ms, int64_t allowed_ms, Status status)
{
    int64_t unread_ms = unread_commit_ms(context);
    const ActiveTime *active = &context->active;
    return has_passed(
        context, active_time_add(active, from_ms, allowed_ms),
        unread_ms == NO_TIME ? NO_TIME : active_time_add(active, unread_ms, allowed_ms), status);
}

/* For a time that the catalog's clock did not record, such as an event's. If the clock has stepped
 * back, what was overdue before the step stays so. */
static int64_t before_clock_step_ms(const RuleContext *context, int64_t time_ms)
{
    return time_ms -
           (context->now_ms < context->clock.doubted_until_ms ? context->clock.lost_ms : 0);
}

static const char *span(const RuleContext *context, int64_t duration_ms)
{
    return duration_format(context->arena, duration_ms);
}

static const char *limit_text(const RuleContext *context, int64_t limit_ms)
{
    return arena_printf(context->arena, "%s%s", span(context, limit_ms),
                        context->active.hours ? " of active hours" : "");
}

/* The table, or the value of its `partition-by` field that a warning is about. */
static const char *part_name(const RuleContext *context, const char *label)
{
    return label ? arena_printf(context->arena, "%s (%s)", context->name, label) : context->name;
}

/* The value that has waited longest, if it has waited longer than the table as a whole. */
static const char *oldest_value(const RuleContext *context)
{
    const Evidence *evidence = context->evidence;
    Arrival table =
        new_data_last_commit(&evidence->head_stats.evidence, context->progress, context->policy);
    return arrival_is_before(evidence_last_data(evidence), table) ? context->values->oldest : NULL;
}

static const char *since(const RuleContext *context, int64_t time_ms)
{
    return span(context, MAX(context->now_ms - time_ms, 0));
}

static bool has_data(const RuleContext *context)
{
    return context->contract->as_of.at_ms != NO_TIME;
}

static bool has_had_data(const RuleContext *context)
{
    return context->last_data.at_ms != NO_TIME;
}

/* Since when data has been awaited. Emptying the table does not start the wait again. */
static int64_t waiting_since_ms(const RuleContext *context)
{
    if (has_had_data(context)) {
        return context->last_data.at_ms;
    }
    const Progress *progress = context->progress;
    int64_t heartbeat_ms = context->policy->idle_is_fresh ? progress->heartbeat.at_ms : NO_TIME;
    return MAX(progress->started_at_ms, heartbeat_ms) - context->clock.lost_ms -
           context->clock.ahead_ms;
}

static const char *likely_cause(const RuleContext *context, int64_t patience_ms)
{
    if (oldest_value(context)) {
        return "Other partitions have had data since. If this one has ended, retire it.";
    }
    return cause_of_old_data(context->arena, context->evidence, waiting_since_ms(context),
                             patience_ms, context->now_ms);
}

static void evaluate_age(const RuleContext *context, int64_t limit_ms, Status status,
                         const char *reason, const char *limit_phrase)
{
    int64_t data_ms = context->last_data.at_ms;
    if (limit_ms != NO_TIME && has_had_data(context) &&
        has_aged(context, data_ms, limit_ms, status)) {
        add_reason(context, status, reason, "%s last received data %s ago; %s %s. %s",
                   part_name(context, oldest_value(context)), since(context, data_ms), limit_phrase,
                   limit_text(context, limit_ms), likely_cause(context, limit_ms));
    }
}

static void evaluate_absence(const RuleContext *context)
{
    const Evidence *evidence = context->evidence;
    bool is_unknown = context->progress->history_unknown && !evidence_is_empty(evidence);
    int64_t limit_ms = context->policy->stale_after_ms;
    int64_t from_ms = waiting_since_ms(context);
    if (limit_ms != NO_TIME && has_aged(context, from_ms, limit_ms, STATUS_STALE)) {
        add_reason(context, STATUS_STALE, is_unknown ? "data-too-old" : "no-data",
                   "%s %shas received no %sdata for %s%s; its limit is %s. %s", context->name,
                   has_had_data(context) ? "is empty, and " : "",
                   has_had_data(context) ? "new " : "", is_unknown ? "at least " : "",
                   since(context, from_ms), limit_text(context, limit_ms),
                   likely_cause(context, limit_ms));
    }
    if (evidence_has_unread_commit(evidence) && evidence->state.has_head) {
        add_pending_reason(context);
    } else if (is_unknown) {
        add_reason(context, STATUS_UNKNOWN, "history-unknown",
                   "The age of the data in %s is not known: none of its snapshots that added data "
                   "survives with a usable time. The next data commit will settle it.",
                   context->name);
    } else {
        add_reason(context, STATUS_UNKNOWN, "no-data",
                   "%s has received no data since it was created or emptied.", context->name);
    }
}

static void evaluate_deadline(const RuleContext *context)
{
    const Policy *policy = context->policy;
    int64_t from_ms = waiting_since_ms(context);
    int64_t load_ms = from_ms + context->clock.lost_ms;
    int64_t deadline_ms = has_had_data(context) ? deadline_unserved_ms(policy, load_ms)
                                                : deadline_after_ms(policy, load_ms);
    int64_t unread_ms = unread_commit_ms(context);
    if (has_passed(context, before_clock_step_ms(context, deadline_ms),
                   unread_ms == NO_TIME ? NO_TIME : deadline_unserved_ms(policy, unread_ms),
                   STATUS_STALE)) {
        add_reason(context, STATUS_STALE, "deadline-missed",
                   "%s missed its deadline of %s (%s, %s), and has received no data for %s. %s",
                   part_name(context, oldest_value(context)),
                   timestamp_format(context->arena, deadline_ms),
                   policy_setting(policy, "deadline")->value, timezone_name(policy->zone),
                   since(context, from_ms), likely_cause(context, context->now_ms - deadline_ms));
    }
}

static void evaluate_watermark(const RuleContext *context)
{
    const Watermark *watermark = &context->contract->watermark;
    int64_t limit_ms = context->policy->max_watermark_lag_ms;
    if (watermark->lag_from_ms != NO_TIME &&
        has_aged(context, before_clock_step_ms(context, watermark->lag_from_ms), limit_ms,
                 STATUS_STALE)) {
        add_reason(context, STATUS_STALE, "watermark-behind",
                   "The %swatermark of %s is %s behind; its limit is %s. %s",
                   watermark->time_ms == NO_TIME ? "last " : "",
                   part_name(context, watermark->partition), since(context, watermark->lag_from_ms),
                   limit_text(context, limit_ms),
                   cause_of_old_watermark(context->arena, context->evidence, watermark,
                                          waiting_since_ms(context), context->now_ms));
    }
    if (watermark->time_ms == NO_TIME) {
        add_reason(context, STATUS_UNKNOWN, "watermark-unknown",
                   "%s may lag by at most %s in event time, but has no watermark to show it: %s.",
                   context->name, span(context, limit_ms), watermark->reason);
    }
}

/* A namespace may set the limit for tables that have no source, and it then means nothing. */
static bool has_source_limit(const RuleContext *context)
{
    return context->policy->max_source_age_ms != NO_TIME &&
           (context->policy->upstreams.count > 0 || context->last_data.source_as_of_ms != NO_TIME);
}

static void evaluate_source(const RuleContext *context)
{
    int64_t source_ms = context->last_data.source_as_of_ms;
    int64_t limit_ms = context->policy->max_source_age_ms;
    if (source_ms == NO_TIME) {
        add_reason(
            context, STATUS_UNKNOWN, "source-unknown",
            "%s must be made from input at most %s old, but the age of its input was not known at "
            "its last data commit. The next one will record it.",
            context->name, span(context, limit_ms));
    } else if (source_ms != SOURCE_IS_STATIC &&
               has_aged(context, before_clock_step_ms(context, source_ms), limit_ms,
                        STATUS_STALE)) {
        add_reason(context, STATUS_STALE, "source-too-old",
                   "%s was made from input that is now %s old; its limit is %s. %s", context->name,
                   since(context, source_ms), limit_text(context, limit_ms),
                   cause_of_old_source(context->arena, context->evidence, context->last_data.at_ms,
                                       context->now_ms));
    }
}

static void evaluate_learned_limit(const RuleContext *context)
{
    const SnapshotEvidence *read = &context->evidence->head_stats.evidence;
    int64_t limit_ms = read->learned_limit_ms;
    int64_t data_ms = context->last_data.at_ms;
    if (oldest_value(context)) {
        data_ms += new_data_last_commit(read, context->progress, context->policy).at_ms -
                   evidence_last_data(context->evidence).at_ms;
    }
    int64_t unread_ms = unread_commit_ms(context);
    if (!has_passed(context, data_ms + limit_ms,
                    unread_ms == NO_TIME ? NO_TIME : unread_ms + limit_ms, STATUS_LATE)) {
        return;
    }
    if (is_past(context, data_ms + limit_ms + read->learned_rest_ms)) {
        add_reason(context, STATUS_LATE, "cadence-broken",
                   "%s last received data %s ago; going by its past commits, it should have had "
                   "some within %s. %s",
                   context->name, since(context, data_ms), span(context, limit_ms),
                   cause_of_old_data(context->arena, context->evidence, data_ms, limit_ms,
                                     context->now_ms));
    } else {
        add_reason(context, STATUS_UNKNOWN, "no-policy",
                   "%s last received data %s ago, but has no freshness limit, and may rest at "
                   "weekends: this is its first. Set its freshness.stale-after property.",
                   context->name, since(context, data_ms));
    }
}

static void evaluate_cadence(const RuleContext *context)
{
    const SnapshotEvidence *read = &context->evidence->head_stats.evidence;
    const WorstValues *values = context->values;
    context->contract->policy_from = NULL;
    if (read->learned_limit_ms != NO_TIME && has_had_data(context)) {
        context->contract->policy_from = "learned";
        context->contract->warn_after_ms = read->learned_limit_ms;
        evaluate_learned_limit(context);
    } else if (has_data(context)) {
        add_reason(context, STATUS_UNKNOWN, "no-policy",
                   "%s last received data %s ago, but has no freshness limit, and has not had data "
                   "for long enough to learn one. Set its freshness.stale-after property.",
                   context->name, since(context, context->contract->as_of.at_ms));
    }
    if (values->silent) {
        add_reason(context, STATUS_LATE, "cadence-broken",
                   "%s last received data %s ago, though it used to keep pace with the other "
                   "partitions. If it has ended, retire it.",
                   part_name(context, values->silent), since(context, values->silent_since_ms));
    }
}

static void evaluate_volume(const RuleContext *context)
{
    const SnapshotEvidence *read = &context->evidence->head_stats.evidence;
    Arena *arena = context->arena;
    Load load = read->last_load;
    const char *limit = text_from_count(arena, context->policy->min_rows);
    if (load.at_ms == NO_TIME) {
        add_reason(context, STATUS_UNKNOWN, "volume-unknown",
                   "Each load of %s must have %s rows, but the size of its last is not known. The "
                   "next one will settle it.",
                   context->name, limit);
    } else if (load.rows < context->policy->min_rows) {
        Contract *contract = context->contract;
        contract->stale_at_ms =
            contract->stale_at_ms == NO_TIME ? load.at_ms : MIN(contract->stale_at_ms, load.at_ms);
        add_reason(context, STATUS_STALE, "too-few-rows",
                   "The last load of %s, %s ago, had %s row%s; it must have at least %s.",
                   context->name, since(context, load.at_ms), text_from_count(arena, load.rows),
                   load.rows == 1 ? "" : "s", limit);
    }
}

/* What keeps the catalog from vouching for every value of the `partition-by` field. */
static void evaluate_values(const RuleContext *context)
{
    const WorstValues *values = context->values;
    if (values->problem) {
        add_reason(context, STATUS_UNKNOWN, "partitions-unknown",
                   "%s must be fresh in each partition, but freshness.partition-by cannot be used: "
                   "%s.",
                   context->name, values->problem);
    }
    if (values->empty) {
        add_reason(context, STATUS_UNKNOWN, "no-data",
                   "%s has no rows. If that partition has ended, retire it.",
                   part_name(context, values->empty));
    }
    if (values->of_unknown_age) {
        add_reason(context, STATUS_UNKNOWN, "history-unknown",
                   "The age of the data in %s is not known: its files have been rewritten since. "
                   "Its next data will settle it.",
                   part_name(context, values->of_unknown_age));
    }
}

static bool has_limit(const RuleContext *context)
{
    const Policy *policy = context->policy;
    return policy->is_static || policy->stale_after_ms != NO_TIME ||
           policy->warn_after_ms != NO_TIME || policy->deadline ||
           policy->max_watermark_lag_ms != NO_TIME || has_source_limit(context);
}

/* What keeps the catalog from evaluating the table at all. */
static void evaluate_obstacles(const RuleContext *context, bool is_from_the_future)
{
    const Evidence *evidence = context->evidence;
    const Policy *policy = context->policy;
    if (evidence_is_unreadable(evidence)) {
        add_reason(context, STATUS_UNKNOWN, "head-unreadable", "%s cannot be read: %s.",
                   context->name, evidence->head_stats.unreadable_cause);
    }
    int64_t doubted_until_ms = context->clock.doubted_until_ms;
    if (is_from_the_future) {
        doubted_until_ms = evidence_last_data(evidence).at_ms;
    }
    if (doubted_until_ms != NO_TIME && !policy->is_static &&
        !is_past(context, doubted_until_ms - 1)) {
        add_reason(
            context, STATUS_UNKNOWN, "clock-stepped-back",
            "The age of %s is in doubt: the clock of the catalog's database has stepped back from "
            "%s since its last data. Its next data commit will settle it.",
            context->name, timestamp_format(context->arena, doubted_until_ms));
    }
    if (policy->zone_problem && (policy->deadline || active_time_ever_stops(&context->active) ||
                                 evidence_has_event_time_column(evidence))) {
        add_reason(context, STATUS_UNKNOWN, "time-zone-unknown",
                   "The time zone of %s is not known: %s.", context->name, policy->zone_problem);
    }
}

int64_t rules_limits_key(const Policy *policy)
{
    int64_t limits_ms[] = {policy->stale_after_ms,    policy->max_watermark_lag_ms,
                           policy->max_source_age_ms, policy->allowed_lateness_ms,
                           policy->watermark_source,  policy->deadline_window_ms};
    const PolicySetting *deadline = policy_setting(policy, "deadline");
    int64_t key = digest_key(digest_key(0, (Bytes){(const char *)limits_ms, sizeof limits_ms}),
                             bytes_of(deadline ? deadline->value : ""));
    static const char *const others[] = {"active-hours", "holidays", "min-rows", "partition-by"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const PolicySetting *setting = policy_setting(policy, others[i]);
        key = setting ? digest_key(key, bytes_of(setting->value)) : key;
    }
    return key;
}

/* Each commit of a writer that is behind moves the limit on, but the table stays stale throughout.
 */
static void keep_first_stale_time(const RuleContext *context)
{
    const TableState *state = &context->evidence->state;
    Contract *contract = context->contract;
    if (contract->status == STATUS_STALE && state->stale_since_ms != NO_TIME &&
        contract->stale_at_ms < state->changed_at_ms &&
        state->stale_limits_key == rules_limits_key(context->policy)) {
        contract->stale_at_ms = state->stale_since_ms;
    }
}

static RuleContext context_new(Arena *arena, const Evidence *evidence, Contract *contract)
{
    static const WorstValues no_values = {0};
    const TableState *state = &evidence->state;
    Arrival last = evidence_last_data(evidence);
    Arrival changed = {.at_ms = state->changed_at_ms, .clock_steps = state->clock_steps};
    ClockError clock =
        clock_error_since(&evidence->clock_steps, last.at_ms == NO_TIME ? changed : last);
    last.at_ms -= last.at_ms == NO_TIME ? 0 : clock.lost_ms + clock.ahead_ms;
    return (RuleContext){arena,
                         evidence,
                         &evidence->policy,
                         &state->progress,
                         evidence->name,
                         contract->evaluated_at_ms,
                         contract,
                         last,
                         clock,
                         policy_active_time(&evidence->policy),
                         evidence->policy.partition_by ? &evidence->head_stats.evidence.values
                                                       : &no_values};
}

bool rules_doubt_source(Arena *arena, const Evidence *evidence, Contract *contract)
{
    const LastPoll *poll = &evidence->last_poll;
    int64_t now_ms = contract->evaluated_at_ms;
    if (!evidence->is_followed) {
        return false;
    }
    if (!poll->failure && now_ms <= poll->trusted_until_ms) {
        contract->changes_after_ms = MIN(contract->changes_after_ms, poll->trusted_until_ms);
        return false;
    }
    contract->awaits_poll = true;
    contract_add_reason(
        arena, contract, STATUS_UNKNOWN, REASON_SOURCE_UNREACHABLE,
        arena_printf(arena, "%s was last seen at its source %s ago: %s.", evidence->name,
                     duration_format(arena, MAX(now_ms - poll->seen_at_ms, 0)),
                     poll->failure ? poll->failure : "no server has polled it since"));
    return true;
}

void rules_apply(Arena *arena, const Evidence *evidence, Contract *contract)
{
    const Policy *policy = &evidence->policy;
    RuleContext inputs = context_new(arena, evidence, contract);
    const RuleContext *context = &inputs;
    bool is_from_the_future = context->last_data.at_ms > context->now_ms;
    if (evidence->doubt.reason) {
        add_reason(context, STATUS_UNKNOWN, evidence->doubt.reason, "%s cannot be vouched for: %s.",
                   context->name, evidence->doubt.cause);
        return;
    }
    if (rules_doubt_source(arena, evidence, contract)) {
        return;
    }
    evaluate_obstacles(context, is_from_the_future);
    if (evidence_is_unproven(evidence)) {
        add_pending_reason(context);
        return;
    }
    if (has_data(context)) {
        evaluate_age(context, policy->stale_after_ms, STATUS_STALE, "data-too-old", "its limit is");
    } else if (!is_from_the_future || evidence_is_empty(evidence)) {
        evaluate_absence(context);
    }
    if (policy->deadline && !policy->zone_problem) {
        evaluate_deadline(context);
    }
    if (policy->max_watermark_lag_ms != NO_TIME) {
        evaluate_watermark(context);
    }
    if (has_source_limit(context) && has_had_data(context)) {
        evaluate_source(context);
    }
    if (has_data(context)) {
        evaluate_values(context);
    }
    if (policy->min_rows > 0 && has_data(context)) {
        evaluate_volume(context);
    }
    evaluate_age(context, policy->warn_after_ms, STATUS_LATE, "data-late", "it is late after");
    if (!has_limit(context)) {
        evaluate_cadence(context);
    }
    keep_first_stale_time(context);
    contract->awaits_poll &= contract->status != STATUS_STALE;
}
