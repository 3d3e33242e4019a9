#include "freshness/contract/causes.h"

#include "base/text.h"
#include "base/time/duration.h"

/* Seconds that are read as milliseconds give a day in January 1970. */
#define ABSURDLY_OLD_MS (365 * DAY_MS)

static const char *ago(Arena *arena, int64_t time_ms, int64_t now_ms)
{
    return duration_format(arena, MAX(now_ms - time_ms, 0));
}

/* Names the branch that was written to since that time, or says that it was staged. Else NULL. */
static const char *cause_in_branch(Arena *arena, const Evidence *evidence, int64_t since_ms)
{
    const TableState *state = &evidence->state;
    if (state->unpublished_at_ms <= since_ms) {
        return NULL;
    }
    if (state->unpublished_branch) {
        return arena_printf(arena,
                            "A later commit went to branch \"%s\", and has not reached main.",
                            text_shorten(arena, state->unpublished_branch, 100));
    }
    return state->unpublished_id != 0 ? "A later commit was staged, and has not reached main."
                                      : NULL;
}

static const char *explain_rewrites(Arena *arena, const Evidence *evidence, int64_t now_ms)
{
    const SnapshotEvidence *read = &evidence->head_stats.evidence;
    const char *last = ago(arena, read->rewritten_at_ms, now_ms);
    if (evidence->head_stats.files_from_the_future > 0 && !evidence->policy.counts_changed_rows) {
        return arena_printf(
            arena,
            "Commits have come since, the last %s ago, but rows that are dated ahead hide whether "
            "they had newer events. Delete those rows, or set freshness.time-zone or "
            "freshness.new-data=changed-rows.",
            last);
    }
    if (read->newest_bound_ms == NO_TIME || evidence->policy.counts_changed_rows) {
        return arena_printf(
            arena,
            "Commits have come since, the last %s ago, but their files show no new rows. If "
            "they had some, set freshness.event-time-column or freshness.overwrite-is-data=true.",
            last);
    }
    return arena_printf(
        arena,
        "Commits have come since, the last %s ago, but none had an event newer than %s. If updates "
        "are "
        "this table's business, set freshness.event-time-column to the column that dates them, or "
        "freshness.new-data=changed-rows.",
        last, timestamp_format(arena, read->highest_bound_ms));
}

/* A sink that gets no records makes no commit, so silence does not show which part has stopped. */
static const char *explain_silent_pipeline(const Evidence *evidence)
{
    return evidence->state.shape.has_heartbeat_rows
               ? "Not even a heartbeat has arrived, so this is not just a quiet source: Debezium "
                 "or the sink seems to have stopped."
               : "Its source is quiet, or Debezium or the sink has stopped. To tell which, send "
                 "heartbeat rows through the same topic.";
}

/* When Kafka got the last records that the sink has committed, or NO_TIME. */
static int64_t reached_kafka_ms(const Progress *progress)
{
    if (progress->has_idle_partition || progress->watermarks.count != 1) {
        return NO_TIME;
    }
    const DeclaredWatermark *declared = &progress->watermarks.items[0];
    return declared->source && text_after(declared->source, "summary:" KAFKA_CONNECT_PREFIX)
               ? declared->time_ms
               : NO_TIME;
}

/* The newest change was made at `changed_ms`, then reached Kafka, and was then committed. The
 * longer of the two waits shows where the backlog is. */
static const char *explain_backlog(Arena *arena, const Evidence *evidence, int64_t changed_ms)
{
    int64_t committed_ms = evidence_as_of(evidence).at_ms;
    int64_t kafka_ms = reached_kafka_ms(&evidence->state.progress);
    if (kafka_ms == NO_TIME) {
        return "Changes still arrive, but old ones: the pipeline is working through a backlog.";
    }
    if (kafka_ms - changed_ms >= committed_ms - kafka_ms) {
        return arena_printf(arena,
                            "Changes still arrive, but Debezium is working through a backlog: the "
                            "last took %s to reach Kafka.",
                            ago(arena, changed_ms, kafka_ms));
    }
    return arena_printf(arena,
                        "Changes still arrive, but the sink is working through a backlog: the last "
                        "waited %s in Kafka.",
                        ago(arena, kafka_ms, committed_ms));
}

const char *cause_of_old_data(Arena *arena, const Evidence *evidence, int64_t since_ms,
                              int64_t patience_ms, int64_t now_ms)
{
    const TableState *state = &evidence->state;
    const Progress *progress = &state->progress;
    const SnapshotEvidence *read = &evidence->head_stats.evidence;
    const char *branch = cause_in_branch(arena, evidence, since_ms);
    if (state->rolled_back_at_ms > MAX(since_ms, read->rewritten_at_ms)) {
        return arena_printf(arena, "It was rolled back %s ago.%s%s",
                            ago(arena, state->rolled_back_at_ms, now_ms), branch ? " " : "",
                            branch ? branch : "");
    }
    if (branch) {
        return branch;
    }
    if (read->taken_back_at_ms > MAX(since_ms, read->rewritten_at_ms)) {
        return arena_printf(arena, "Its newest rows were deleted %s ago.",
                            ago(arena, read->taken_back_at_ms, now_ms));
    }
    if (read->rewritten_at_ms > since_ms && !read->is_empty) {
        return explain_rewrites(arena, evidence, now_ms);
    }
    int64_t alive_ms = MAX(progress->heartbeat.at_ms,
                           evidence_is_empty(evidence) ? progress->written.at_ms : NO_TIME);
    if (alive_ms > since_ms && now_ms - alive_ms <= MAX(patience_ms, MINUTE_MS)) {
        return "Its writer is alive but brings no rows.";
    }
    if (evidence_is_fed_by_debezium(evidence)) {
        return explain_silent_pipeline(evidence);
    }
    const char *writer = evidence_as_of(evidence).writer;
    if (!writer) {
        return "No writer seems to be running.";
    }
    bool was_maintained = state->has_head && progress->content_id != state->head_id;
    return arena_printf(arena, "Its writer (%s) seems to have stopped%s.", writer,
                        was_maintained ? "; the maintenance since then brought no new data" : "");
}

const char *cause_of_old_source(Arena *arena, const Evidence *evidence, int64_t since_ms,
                                int64_t now_ms)
{
    const char *branch = cause_in_branch(arena, evidence, since_ms);
    if (branch) {
        return branch;
    }
    return evidence->head_stats.evidence.rewritten_at_ms > since_ms
               ? explain_rewrites(arena, evidence, now_ms)
               : "Refresh its upstream tables, then rebuild it.";
}

const char *cause_of_old_watermark(Arena *arena, const Evidence *evidence,
                                   const Watermark *watermark, int64_t since_ms, int64_t now_ms)
{
    const Progress *progress = &evidence->state.progress;
    int64_t limit_ms = evidence->policy.max_watermark_lag_ms;
    const char *branch = cause_in_branch(arena, evidence, watermark->lag_from_ms);
    if (watermark->lag_from_ms < ABSURDLY_OLD_MS && evidence->policy.event_time_unit) {
        return arena_printf(arena,
                            "That is hardly right: check freshness.event-time-unit, which is %s.",
                            evidence->policy.event_time_unit);
    }
    if (branch) {
        return branch;
    }
    if (!watermark->is_declared && evidence->head_stats.files_without_bounds > 0 &&
        evidence_as_of(evidence).at_ms >= now_ms - limit_ms) {
        return arena_printf(arena, "Its newest files have no bounds for column \"%s\"; %s.",
                            evidence->head_stats.column, evidence->head_stats.bounds_remedy);
    }
    int64_t changed_ms = watermark->newest_event_ms;
    if (evidence_is_fed_by_debezium(evidence) && changed_ms != NO_TIME &&
        changed_ms < now_ms - limit_ms) {
        /* When a pipeline stops, its watermark passes the limit a little before its last commit
         * does. So a recent commit shows a backlog only if most of the lag was already in it. */
        int64_t committed_ms = evidence_as_of(evidence).at_ms;
        return now_ms - committed_ms <= MIN(limit_ms, committed_ms - changed_ms)
                   ? explain_backlog(arena, evidence, changed_ms)
                   : cause_of_old_data(arena, evidence, since_ms, limit_ms, now_ms);
    }
    if (watermark->is_declared && progress->has_idle_partition) {
        return "Kafka Connect still commits, but declares no watermark while one of its partitions "
               "is idle; set freshness.event-time-column, so that the newest event can serve.";
    }
    if (watermark->is_declared && watermark->newest_event_ms >= now_ms - limit_ms) {
        return arena_printf(arena,
                            "Events go on arriving, the newest from %s ago, but the declared "
                            "watermark%s%s has stopped; a source partition may be idle.",
                            ago(arena, watermark->newest_event_ms, now_ms),
                            watermark->writer ? " of writer " : "",
                            watermark->writer ? watermark->writer : "");
    }
    if (watermark->writer && progress->watermarks.count > 1) {
        return arena_printf(arena, "Writer %s holds it back; restart it or retire it.",
                            watermark->writer);
    }
    if (watermark->is_lateness_learned &&
        watermark->lag_from_ms + watermark->lateness_ms >= now_ms - limit_ms) {
        return arena_printf(
            arena,
            "Its newest events are recent, but it allows %s for rows that have been "
            "arriving late. To allow less, set freshness.allowed-lateness.",
            duration_format(arena, watermark->lateness_ms));
    }
    if (watermark->partition) {
        return "Other partitions are further on. If this one has ended, retire it.";
    }
    if (evidence_as_of(evidence).at_ms >= now_ms - limit_ms) {
        return "Its writer commits, but has fallen behind its source.";
    }
    return cause_of_old_data(arena, evidence, since_ms, limit_ms, now_ms);
}
