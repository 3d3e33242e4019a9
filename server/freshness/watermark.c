#include "freshness/watermark.h"

static bool has_event_time_column(const Evidence *evidence)
{
    return evidence->policy.event_time_column ||
           evidence->state.shape.time_partition_column_id != 0;
}

static const char *explain_absence(Arena *arena, const Evidence *evidence)
{
    const Survey *survey = &evidence->survey;
    if (evidence->policy.watermark_source == WATERMARK_DECLARED) {
        return "no writer has declared one; put freshness.watermark in a snapshot's summary, or "
               "send it in a heartbeat";
    }
    if (!has_event_time_column(evidence)) {
        return "the table is not partitioned by time; set freshness.event-time-column, or have its "
               "writer put freshness.watermark in each snapshot's summary";
    }
    if (!evidence->state.has_head) {
        return "the table has no data yet";
    }
    if (!evidence->survey_is_current) {
        return "the manifests of the current snapshot are still being read";
    }
    if (survey->column_problem) {
        return survey->column_problem;
    }
    if (survey->unreadable_count > 0) {
        return survey->unreadable_cause;
    }
    if (survey->files_without_bounds > 0) {
        return arena_printf(arena, "the data files have no bounds for column \"%s\"; %s",
                            survey->column, survey->bounds_remedy);
    }
    if (survey->files_from_the_future > 0) {
        return arena_printf(arena,
                            "column \"%s\" runs ahead of its commit in every data file; mend "
                            "freshness.time-zone, freshness.event-time-unit or the source",
                            survey->column);
    }
    return "no live data file has an event time";
}

Watermark watermark_of(Arena *arena, const Evidence *evidence)
{
    const Policy *policy = &evidence->policy;
    Watermark watermark = {
        .time_ms = NO_TIME,
        .kind = "unknown",
        .newest_event_ms = evidence->survey_stands ? evidence->survey.newest_event_ms : NO_TIME,
        .is_pending = evidence->state.has_head && has_event_time_column(evidence) &&
                      !evidence->survey_is_current,
    };
    const DeclaredWatermark *declared = progress_watermark(&evidence->state.progress);
    if (declared && policy->watermark_source != WATERMARK_OBSERVED) {
        watermark.time_ms = declared->time_ms;
        watermark.kind = "declared";
        watermark.source = declared->source;
        watermark.writer = declared->writer && *declared->writer ? declared->writer : NULL;
        watermark.is_declared = true;
    } else if (watermark.newest_event_ms != NO_TIME &&
               policy->watermark_source != WATERMARK_DECLARED) {
        watermark.time_ms = watermark.newest_event_ms - policy->allowed_lateness_ms;
        watermark.kind = "observed";
        watermark.source = arena_printf(arena, "column:%s", evidence->survey.column);
    } else {
        watermark.reason = explain_absence(arena, evidence);
    }
    return watermark;
}
