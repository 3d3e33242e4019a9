#include "freshness/contract/watermark.h"

#include "base/text.h"
#include "freshness/ledger/event_time.h"

static const char change_feed_reason[] =
    "its change events have no source time, and Kafka's own says only when Kafka got them; use "
    "Debezium's ExtractNewRecordState transform with add.fields=source.ts_ms, or set "
    "freshness.event-time-column";

/* Why the column gives no newest event. */
static const char *explain_column(Arena *arena, const Evidence *evidence)
{
    const HeadStats *head_stats = &evidence->head_stats;
    if (evidence_is_empty(evidence)) {
        return "the table has no data yet";
    }
    if (!evidence->head_stats_are_current) {
        return "the manifests of the current snapshot are still being read";
    }
    if (head_stats->column_problem) {
        return head_stats->column_problem;
    }
    if (head_stats->is_closed) {
        return "the manifests are encrypted, or the catalog may not read them";
    }
    if (head_stats->unreadable_count > 0) {
        return head_stats->unreadable_cause;
    }
    if (head_stats->files_without_bounds > 0) {
        return arena_printf(arena, "the data files have no bounds for column \"%s\"; %s",
                            head_stats->column, head_stats->bounds_remedy);
    }
    if (head_stats->files_from_the_future > 0) {
        return arena_printf(arena,
                            "column \"%s\" runs ahead of its commit in every data file; mend "
                            "freshness.time-zone, freshness.event-time-unit or the source",
                            head_stats->column);
    }
    const WorstValues *values = &head_stats->evidence.values;
    if (values->problem) {
        return arena_printf(arena, "freshness.partition-by cannot be used: %s", values->problem);
    }
    return values->furthest_behind
               ? arena_printf(arena, "no live data file of %s has an event time",
                              values->furthest_behind)
               : "no live data file has an event time";
}

static const char *explain_absence(Arena *arena, const Evidence *evidence)
{
    bool has_column = evidence_has_event_time_column(evidence);
    if (has_column && evidence->policy.watermark_source != WATERMARK_DECLARED) {
        return explain_column(arena, evidence);
    }
    if (!has_column && evidence->state.shape.is_change_feed) {
        return change_feed_reason;
    }
    if (evidence->state.progress.has_idle_partition) {
        return "Kafka Connect declares none while one of its partitions is idle; set "
               "freshness.event-time-column, so that the newest event can serve";
    }
    if (evidence->policy.watermark_source == WATERMARK_DECLARED) {
        return "no writer has declared one; put freshness.watermark in a snapshot's summary, or "
               "send it in a heartbeat";
    }
    return "the table is not partitioned by time; set freshness.event-time-column, or have its "
           "writer put freshness.watermark in each snapshot's summary";
}

static const Watermark no_watermark = {
    .time_ms = NO_TIME, .kind = "unknown", .lag_from_ms = NO_TIME};

/* The newest event itself, with no lateness allowed for. */
static Watermark newest_event(Arena *arena, const Evidence *evidence)
{
    const SnapshotEvidence *read = &evidence->head_stats.evidence;
    int64_t newest_ms = read->newest_event_ms;
    const char *partition = NULL;
    if (evidence->policy.partition_by && read->values.furthest_behind &&
        read->values.newest_event_ms < newest_ms) {
        newest_ms = read->values.newest_event_ms;
        partition = read->values.furthest_behind;
    }
    if (!evidence->newest_event_stands || newest_ms == NO_TIME || read->lacks_bounds ||
        (evidence->policy.partition_by && read->values.problem)) {
        return no_watermark;
    }
    return (Watermark){.time_ms = newest_ms,
                       .kind = "observed",
                       .source = arena_printf(arena, "column:%s", evidence->head_stats.column),
                       .partition = partition,
                       .lag_from_ms = read->newest_is_date
                                          ? event_day_end_ms(evidence->policy.zone, newest_ms)
                                          : newest_ms};
}

static Watermark observed(Arena *arena, const Evidence *evidence)
{
    Watermark watermark = newest_event(arena, evidence);
    if (watermark.time_ms == NO_TIME || evidence->policy.watermark_source == WATERMARK_DECLARED) {
        return no_watermark;
    }
    const Policy *policy = &evidence->policy;
    watermark.lateness_ms = policy->has_allowed_lateness
                                ? policy->allowed_lateness_ms
                                : evidence->head_stats.evidence.shown_lateness_ms;
    watermark.is_lateness_learned = !policy->has_allowed_lateness && watermark.lateness_ms > 0;
    watermark.time_ms -= watermark.lateness_ms;
    watermark.lag_from_ms -= watermark.lateness_ms;
    return watermark;
}

/* Kafka Connect declares when Kafka got the records, which after an outage upstream is long after
 * they happened. */
static Watermark of_one_writer(Arena *arena, const Evidence *evidence,
                               const DeclaredWatermark *declared)
{
    Watermark watermark = {.time_ms = declared->time_ms,
                           .kind = "declared",
                           .source = declared->source,
                           .writer =
                               declared->writer && *declared->writer ? declared->writer : NULL,
                           .lag_from_ms = declared->time_ms,
                           .is_declared = true};
    if (!declared->source || !text_after(declared->source, "summary:" KAFKA_CONNECT_PREFIX)) {
        return watermark;
    }
    if (!evidence_has_event_time_column(evidence)) {
        return evidence->state.shape.is_change_feed ? no_watermark : watermark;
    }
    Watermark in_its_place =
        evidence->state.progress.has_idle_partition ? observed(arena, evidence) : no_watermark;
    if (in_its_place.time_ms > watermark.time_ms) {
        return in_its_place;
    }
    Watermark cap = newest_event(arena, evidence);
    if (cap.time_ms == NO_TIME) {
        cap.reason = explain_column(arena, evidence);
        return cap;
    }
    watermark.time_ms = MIN(watermark.time_ms, cap.time_ms);
    watermark.lag_from_ms = MIN(watermark.lag_from_ms, cap.lag_from_ms);
    watermark.partition = watermark.time_ms == cap.time_ms ? cap.partition : NULL;
    return watermark;
}

static Watermark choose(Arena *arena, const Evidence *evidence)
{
    if (evidence->state.has_head && evidence_is_unproven(evidence)) {
        return (Watermark){NO_TIME, "unknown", .lag_from_ms = NO_TIME,
                           .reason = "the manifests of the current snapshot are still being read"};
    }
    Progress progress = progress_capped(arena, evidence->state.progress,
                                        evidence->head_stats.evidence.watermark_cap);
    if (progress.watermarks.count == 0 || evidence->policy.watermark_source == WATERMARK_OBSERVED) {
        return observed(arena, evidence);
    }
    Watermark least = {.time_ms = INT64_MAX};
    LIST_EACH (declared, &progress.watermarks) {
        Watermark one = of_one_writer(arena, evidence, declared);
        least = one.time_ms < least.time_ms ? one : least;
    }
    return least;
}

Watermark watermark_of(Arena *arena, const Evidence *evidence)
{
    Watermark watermark = choose(arena, evidence);
    watermark.newest_event_ms =
        evidence->newest_event_stands ? evidence->head_stats.evidence.newest_event_ms : NO_TIME;
    watermark.is_pending = evidence->state.has_head && evidence_has_event_time_column(evidence) &&
                           !evidence->head_stats_are_current;
    if (watermark.time_ms == NO_TIME) {
        watermark.reason = watermark.reason ? watermark.reason : explain_absence(arena, evidence);
        bool is_between = evidence_is_empty(evidence) || evidence_has_unread_commit(evidence);
        watermark.lag_from_ms = is_between ? evidence->state.last_watermark_ms : NO_TIME;
    }
    return watermark;
}
