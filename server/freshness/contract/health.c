#include "freshness/contract/health.h"

#include <math.h>

#include "base/text.h"
#include "base/time/duration.h"
#include "freshness/ledger/cadence.h"
#include "freshness/ledger/writers.h"

enum {
    DELETE_RATIO_FROM_RECORDS = 1000,
    CONFLICTS_FROM_ATTEMPTS = 20,
};

typedef struct {
    Arena *arena;
    const Evidence *evidence;
    int64_t now_ms;
    const char *code;
    double least_threshold; /* Below this nothing is reported, so no message is needed. */
    double value;
    const char *message;
    bool is_only_info; /* Whatever its value. */
    int64_t changes_after_ms;
} Probe;

/* Records the value, and says whether it is worth a message. */
static bool reaches(Probe *probe, double value)
{
    probe->value = value;
    return value >= probe->least_threshold;
}

static void check_again_after(Probe *probe, int64_t time_ms)
{
    if (time_ms >= probe->now_ms) {
        probe->changes_after_ms = MIN(probe->changes_after_ms, time_ms);
    }
}

static const char *place_name(Arena *arena, const WorstPartition *worst)
{
    return worst->partition && *worst->partition
               ? arena_printf(arena, "partition %s", worst->partition)
               : "the table";
}

/* An unpartitioned table's totals give a lower bound before any manifest is read. */
static bool relies_on_summary(const Evidence *evidence)
{
    return evidence->state.shape.is_unpartitioned && !evidence->head_stats.has_partitions;
}

static void measure_small_files(Probe *probe)
{
    const TableShape *shape = &probe->evidence->state.shape;
    WorstPartition worst = probe->evidence->head_stats.small_files;
    if (relies_on_summary(probe->evidence)) {
        worst = (WorstPartition){.value = shape->data_files -
                                          shape->size_bytes / MAX(shape->small_file_bytes, 1)};
    }
    if (reaches(probe, (double)worst.value)) {
        Arena *arena = probe->arena;
        probe->message =
            arena_printf(arena, "%s has %s files under %s; compact it or commit less often",
                         place_name(arena, &worst), text_from_count(arena, worst.value),
                         text_from_size(arena, shape->small_file_bytes));
    }
}

static void measure_delete_files(Probe *probe)
{
    WorstPartition worst = probe->evidence->head_stats.delete_files;
    if (relies_on_summary(probe->evidence)) {
        worst = (WorstPartition){.value = probe->evidence->state.shape.delete_files};
    }
    if (reaches(probe, (double)worst.value)) {
        Arena *arena = probe->arena;
        probe->message =
            arena_printf(arena, "%s has %s delete files, which every read must apply; compact it",
                         place_name(arena, &worst), text_from_count(arena, worst.value));
    }
}

static void measure_delete_ratio(Probe *probe)
{
    const TableShape *shape = &probe->evidence->state.shape;
    if (shape->delete_records >= DELETE_RATIO_FROM_RECORDS &&
        reaches(probe, (double)shape->delete_records / (double)MAX(shape->records, 1))) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(
            arena, "the table has %s delete records for %s data records; compact it to apply them",
            text_from_count(arena, shape->delete_records), text_from_count(arena, shape->records));
    }
}

static void measure_snapshots(Probe *probe)
{
    int64_t count = probe->evidence->state.shape.snapshot_count;
    if (reaches(probe, (double)count)) {
        probe->message = arena_printf(
            probe->arena, "the table keeps %s snapshots, which slow every load; expire old ones",
            text_from_count(probe->arena, count));
    }
}

static void measure_manifests(Probe *probe)
{
    int64_t count = probe->evidence->head_stats.manifest_count;
    if (reaches(probe, (double)count)) {
        probe->message =
            arena_printf(probe->arena,
                         "the current snapshot has %s manifests, which slow planning; rewrite them",
                         text_from_count(probe->arena, count));
    }
}

static void measure_skew(Probe *probe)
{
    const HeadStats *head_stats = &probe->evidence->head_stats;
    if (head_stats->median_bytes > 0 && reaches(probe, (double)head_stats->largest_bytes.value /
                                                           (double)head_stats->median_bytes)) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(
            arena, "%s holds %s and the median partition %s; partition the table more evenly",
            place_name(arena, &head_stats->largest_bytes),
            text_from_size(arena, head_stats->largest_bytes.value),
            text_from_size(arena, head_stats->median_bytes));
    }
}

static void measure_conflicts(Probe *probe)
{
    int64_t conflicts = hourly_counts_sum(probe->evidence->conflict_counts, probe->now_ms);
    if (conflicts == 0) {
        return;
    }
    check_again_after(probe, probe->now_ms + COUNTS_PERIOD_MS - 1 -
                                 (probe->now_ms - 1) % COUNTS_PERIOD_MS);
    int64_t attempts =
        conflicts + hourly_counts_sum(probe->evidence->state.commit_counts, probe->now_ms);
    if (attempts >= CONFLICTS_FROM_ATTEMPTS &&
        reaches(probe, (double)conflicts / (double)attempts)) {
        Arena *arena = probe->arena;
        probe->message =
            arena_printf(arena,
                         "%s of the last hour's %s commits were refused as conflicts; "
                         "use fewer writers or commit less often",
                         text_from_count(arena, conflicts), text_from_count(arena, attempts));
    }
}

static void measure_silent_writers(Probe *probe)
{
    const TableState *state = &probe->evidence->state;
    int64_t latest_ms =
        MAX(state->progress.data.at_ms, probe->evidence->head_stats.evidence.changed_rows.at_ms);
    LIST_EACH (writer, &state->streaming_writers) {
        latest_ms = MAX(latest_ms, writer->at_ms);
    }
    const WriterRecord *silent = NULL;
    int count = 0;
    LIST_EACH (writer, &state->streaming_writers) {
        /* Others go on if one of them has committed since this writer fell due. */
        if (writer->limit_ms != NO_TIME && latest_ms > writer->at_ms + writer->limit_ms &&
            probe->now_ms <= writer_forgotten_after_ms(writer)) {
            check_again_after(probe, writer_forgotten_after_ms(writer));
            silent = silent && silent->at_ms < writer->at_ms ? silent : writer;
            count++;
        }
    }
    if (silent && reaches(probe, count)) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(arena,
                                      "writer \"%s\" has been silent since %s while others go on, "
                                      "and usually commits within %s; restart it or retire it",
                                      silent->name, timestamp_format(arena, silent->at_ms),
                                      duration_format(arena, silent->limit_ms));
    }
}

static void measure_silent_partitions(Probe *probe)
{
    const SilentValues *silent = &probe->evidence->head_stats.silent;
    if (silent->count > 0 && reaches(probe, (double)silent->count)) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(
            arena,
            "partition %s has had no data since %s while others go on, and used to keep pace%s; "
            "check its source, or retire it",
            silent->label, timestamp_format(arena, silent->since_ms),
            silent->count > 1 ? ", and it is not the only one" : "");
    }
}

static void measure_volume(Probe *probe)
{
    const VolumeDrop *drop = &probe->evidence->head_stats.volume_drop;
    /* A commit of heartbeat rows alone is tiny, and means only that the source is quiet. */
    if (probe->evidence->state.shape.has_heartbeat_rows &&
        evidence_is_fed_by_debezium(probe->evidence)) {
        return;
    }
    if (drop->rows == 0 || probe->now_ms > drop->load_at_ms + VOLUME_DROP_LIFETIME_MS) {
        return;
    }
    check_again_after(probe, drop->load_at_ms + VOLUME_DROP_LIFETIME_MS);
    if (reaches(probe, round((double)drop->usual_rows / (double)drop->rows))) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(
            arena, "the %s of %s %s %s row%s, where %s %s; check its source",
            drop->is_rebuild ? "rebuild" : "load", timestamp_format(arena, drop->load_at_ms),
            drop->is_rebuild ? "left" : "brought", text_from_count(arena, drop->rows),
            drop->rows == 1 ? "" : "s",
            drop->is_rebuild ? "the table had" : "those at that time usually bring about",
            text_from_count(arena, drop->usual_rows));
    }
}

static void measure_late_data(Probe *probe)
{
    const LateData *late = &probe->evidence->head_stats.late_data;
    if (late->watermark_ms <= late->oldest_event_ms ||
        probe->now_ms > late->at_ms + LATE_DATA_LIFETIME_MS) {
        return;
    }
    check_again_after(probe, late->at_ms + LATE_DATA_LIFETIME_MS);
    probe->is_only_info = late->is_usual;
    if (reaches(probe, (double)(late->watermark_ms - late->oldest_event_ms) / SECOND_MS)) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(
            arena,
            "the commit of %s added rows from as early as %s, when the watermark had reached %s; "
            "run again whatever read that time, and raise freshness.allowed-lateness if it recurs",
            timestamp_format(arena, late->at_ms), timestamp_format(arena, late->oldest_event_ms),
            timestamp_format(arena, late->watermark_ms));
    }
}

static void measure_notice(Probe *probe)
{
    LIST_EACH (notice, &probe->evidence->state.notices) {
        if (text_equal(notice->code, probe->code) && probe->now_ms <= notice_lapses_at_ms(notice)) {
            probe->value = 1;
            probe->message = notice->message;
            check_again_after(probe, notice_lapses_at_ms(notice));
        }
    }
}

static void measure_future_events(Probe *probe)
{
    const HeadStats *head_stats = &probe->evidence->head_stats;
    if (head_stats->files_from_the_future == 0) {
        measure_notice(probe);
    } else if (reaches(probe, (double)head_stats->files_from_the_future)) {
        Arena *arena = probe->arena;
        probe->message = arena_printf(
            arena,
            "column \"%s\" runs ahead of its commit, as far as %s, in %s of the data files, which "
            "the watermark ignores; delete those rows, or mend freshness.time-zone or the source",
            head_stats->column, timestamp_format(arena, head_stats->farthest_future_ms),
            text_from_count(arena, head_stats->files_from_the_future));
    }
}

static void measure_missing_bounds(Probe *probe)
{
    const HeadStats *head_stats = &probe->evidence->head_stats;
    if (reaches(probe, (double)head_stats->files_without_bounds)) {
        probe->message = arena_printf(
            probe->arena, "column \"%s\" has no bounds in %s of the newest data files; %s",
            head_stats->column, text_from_count(probe->arena, head_stats->files_without_bounds),
            head_stats->bounds_remedy);
    }
}

static void measure_invalid_policy(Probe *probe)
{
    const TextList *problems = &probe->evidence->policy.problems;
    const HeadStats *stats = &probe->evidence->head_stats;
    const char *column_problem = !probe->evidence->newest_event_stands ? NULL
                                 : stats->column_problem               ? stats->column_problem
                                                         : stats->evidence.values.problem;
    if (problems->count == 0 && !column_problem) {
        measure_notice(probe);
    } else if (reaches(probe, (double)problems->count + (column_problem != NULL))) {
        probe->message =
            arena_printf(probe->arena, "a setting is ignored: %s; correct or remove it",
                         problems->count > 0 ? problems->items[0] : column_problem);
    }
}

static void measure_unreadable(Probe *probe)
{
    const HeadStats *head_stats = &probe->evidence->head_stats;
    if (reaches(probe, (double)head_stats->unreadable_count)) {
        probe->message = arena_printf(probe->arena, "%s; %s", head_stats->unreadable_cause,
                                      head_stats->is_outage
                                          ? "check the store, which the catalog keeps trying"
                                          : "restore the file, or roll back to a whole snapshot");
    }
}

static void measure_idle_partition(Probe *probe)
{
    if (reaches(probe, probe->evidence->state.progress.has_idle_partition)) {
        probe->message =
            evidence_has_event_time_column(probe->evidence)
                ? "the sink's last commit declared no watermark, as when a Kafka partition is "
                  "idle, so the newest event serves; if that lasts, feed every partition, or use "
                  "fewer"
                : "the sink's last commit declared no watermark, as when a Kafka partition is "
                  "idle; set freshness.event-time-column, so that the newest event can serve";
    }
}

static void measure_unbounded_refs(Probe *probe)
{
    int64_t count = probe->evidence->state.shape.unbounded_ref_count;
    if (reaches(probe, (double)count)) {
        probe->message =
            arena_printf(probe->arena,
                         "no retention is set for %s of the tags and branches, so their files are "
                         "kept for ever; give them one, or set history.expire.max-ref-age-ms",
                         text_from_count(probe->arena, count));
    }
}

/* A failure that is not retried lapses: someone else has done the work, or the policy has changed.
 */
static void measure_failed_maintenance(Probe *probe)
{
    LIST_EACH (failure, &probe->evidence->state.failed_operations) {
        if (probe->evidence->policy.maintenance_mode == MAINTENANCE_RUN &&
            probe->now_ms <= notice_lapses_at_ms(failure)) {
            probe->value++;
            probe->message = failure->message;
            check_again_after(probe, notice_lapses_at_ms(failure));
        }
    }
}

static void measure_lost_checkpoints(Probe *probe)
{
    LIST_EACH (writer, &probe->evidence->state.expired_checkpoints) {
        if (probe->now_ms <= writer_forgotten_after_ms(writer)) {
            probe->value++;
            probe->message = arena_printf(
                probe->arena,
                "an expiry removed the last snapshot of writer \"%s\", or the way back to it, so "
                "it "
                "may commit rows twice when it restarts; look for duplicates then, and keep "
                "snapshots for longer than a writer can be down",
                writer->name);
            check_again_after(probe, writer_forgotten_after_ms(writer));
        }
    }
}

static void (*const measures[])(Probe *probe) = {
    [CHECK_SMALL_FILES] = measure_small_files,
    [CHECK_DELETE_FILES] = measure_delete_files,
    [CHECK_DELETE_RATIO] = measure_delete_ratio,
    [CHECK_TOO_MANY_SNAPSHOTS] = measure_snapshots,
    [CHECK_TOO_MANY_MANIFESTS] = measure_manifests,
    [CHECK_PARTITION_SKEW] = measure_skew,
    [CHECK_COMMIT_CONFLICTS] = measure_conflicts,
    [CHECK_WRITER_SILENT] = measure_silent_writers,
    [CHECK_PARTITION_SILENT] = measure_silent_partitions,
    [CHECK_VOLUME_DROP] = measure_volume,
    [CHECK_LATE_DATA] = measure_late_data,
    [CHECK_FUTURE_EVENT_TIME] = measure_future_events,
    [CHECK_NO_EVENT_TIME_BOUNDS] = measure_missing_bounds,
    [CHECK_CLOCK_SKEW] = measure_notice,
    [CHECK_INVALID_POLICY] = measure_invalid_policy,
    [CHECK_MAINTENANCE_FAILED] = measure_failed_maintenance,
    [CHECK_CHECKPOINT_EXPIRED] = measure_lost_checkpoints,
    [CHECK_UNREADABLE_MANIFEST] = measure_unreadable,
    [CHECK_IDLE_PARTITION] = measure_idle_partition,
    [CHECK_UNBOUNDED_REFS] = measure_unbounded_refs,
};
_Static_assert(COUNT_OF(measures) == CHECK_COUNT, "each health check needs a measure");

static void add_finding(Arena *arena, Health *health, Finding finding)
{
    LIST_PUSH(arena, &health->findings, finding);
    Finding *items = health->findings.items;
    for (size_t i = health->findings.count - 1; i > 0 && items[i - 1].severity < finding.severity;
         i--) {
        items[i] = items[i - 1];
        items[i - 1] = finding;
    }
    health->status = MAX(health->status, finding.severity);
}

static Health check_at(Arena *arena, const Evidence *evidence, int64_t now_ms)
{
    Health health = {.changes_after_ms = INT64_MAX};
    for (HealthCheck check = 0; check < CHECK_COUNT; check++) {
        SeverityLimits thresholds = thresholds_of(&evidence->policy.thresholds, check);
        const double *limits = thresholds.from;
        Probe probe = {arena,
                       evidence,
                       now_ms,
                       health_check_code(check),
                       .changes_after_ms = INT64_MAX,
                       .least_threshold = MIN(limits[0], MIN(limits[1], limits[2]))};
        measures[check](&probe);
        health.changes_after_ms = MIN(health.changes_after_ms, probe.changes_after_ms);
        int worst = probe.is_only_info ? SEVERITY_INFO : SEVERITY_CRITICAL;
        for (int level = worst; level >= 0 && probe.message; level--) {
            if (probe.value >= limits[level]) {
                Finding finding = {probe.code, (Severity)level, probe.value, limits[level],
                                   probe.message};
                add_finding(arena, &health, finding);
                break;
            }
        }
    }
    return health;
}

Gauge health_gauge(Arena *arena, const Evidence *evidence, HealthCheck check, int64_t now_ms)
{
    SeverityLimits limits = thresholds_of(&evidence->policy.thresholds, check);
    Probe probe = {arena, evidence, now_ms, health_check_code(check), .least_threshold = INFINITY};
    measures[check](&probe);
    double critical = limits.from[SEVERITY_CRITICAL];
    return (Gauge){probe.code, probe.value, MIN(limits.from[SEVERITY_WARNING], critical), critical};
}

const char *severity_name(Severity severity)
{
    static const char *const names[] = {"info", "warning", "critical"};
    return names[severity];
}

const char *health_name(Severity status)
{
    return status == SEVERITY_INFO ? "healthy" : severity_name(status);
}

/* A writer of a followed table is silent only as far as we have looked. */
Health health_check(Arena *arena, const Evidence *evidence, int64_t now_ms)
{
    int64_t seen_ms = MAX(evidence->last_poll.seen_at_ms, evidence->state.changed_at_ms);
    Health health =
        check_at(arena, evidence, evidence->is_followed ? MIN(now_ms, seen_ms) : now_ms);
    health.awaits_poll = evidence->is_followed && health.changes_after_ms < now_ms;
    health.changes_after_ms = health.awaits_poll ? INT64_MAX : health.changes_after_ms;
    return health;
}
