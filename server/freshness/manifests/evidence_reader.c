#include "freshness/manifests/evidence_reader.h"

#include "freshness/manifests/reading.h"

static Reading begin(ManifestReader *reader, const ReadingPlan *plan, EventHistory *history,
                     ReadingResult *out)
{
    *out = (ReadingResult){.snapshot_stats.total = manifest_stats_none()};
    return reading_begin(reader, plan, history, &out->snapshot_stats, &out->updates);
}

static HeadStats describe_head(const Reading *reading)
{
    const SnapshotStats *stats = reading->snapshot_stats;
    const char *column = reading->reader->reading.column.name;
    return (HeadStats){.evidence = snapshot_evidence_none(),
                       .silent.since_ms = NO_TIME,
                       .volume_drop = {NO_TIME, NO_TIME, .rows = 0},
                       .late_data = NO_LATENESS.late_data,
                       .column = column,
                       .column_problem = reading->reader->column_problem,
                       .is_closed = stats->is_closed,
                       .files_without_bounds = stats->total.files_without_bounds,
                       .bounds_remedy =
                           manifest_stats_remedy(reading->arena, &stats->total, column),
                       .files_from_the_future = stats->total.files_from_the_future,
                       .farthest_future_ms = stats->total.farthest_future_ms,
                       .manifest_count = (int64_t)stats->manifests.count,
                       .unreadable_count = stats->unreadable_count,
                       .unreadable_cause = stats->unreadable_cause};
}

/* The values are read once, for the head. The commits before it in this reading get the same, which
 * may miss a value's brief delay among them, but can never make one up. */
static void share_values(const Reading *reading, const SnapshotEvidence *head)
{
    LIST_EACH (update, reading->updates) {
        if (update->evidence) {
            SnapshotEvidence *shared = ARENA_NEW(reading->arena, SnapshotEvidence);
            *shared = *update->evidence;
            shared->values = head->values;
            shared->shown_lateness_ms = head->shown_lateness_ms;
            update->evidence = shared;
        }
    }
}

static void describe_readable_head(Reading *reading, const PartitionResult *partitions,
                                   ReadingResult *out)
{
    const ReadingPlan *plan = reading->plan;
    const TableState *state = plan->table.state;
    EventHistory *history = reading->history;
    HeadStats *stats = &out->head_stats;
    if (reading_is_by_value(reading)) {
        lateness_follow(&history->lateness, partitions->worst.newest_event_ms);
    }
    stats->evidence =
        *reading_stamp(reading, reading->main, &state->progress, plan->revision, state->removals);
    stats->evidence.values = partitions->worst;
    if (plan->table.policy->partition_by) {
        share_values(reading, &stats->evidence);
    }
    stats->silent = partitions->silent;
    int64_t dropped_ms = history->volume.drop.load_at_ms;
    if (dropped_ms != NO_TIME && dropped_ms == stats->evidence.last_load.at_ms) {
        stats->volume_drop = history->volume.drop;
    }
    stats->late_data = history->lateness.late_data;
    out->value_changes = partitions->changes;
    head_stats_stamp(reading->arena, stats, state, plan->table.policy);
}

Error *evidence_read(ManifestReader *reader, const ReadingPlan *plan, EventHistory *history,
                     ReadingResult *out)
{
    Reading reading = begin(reader, plan, history, out);
    TableToRead table = plan->table;
    reader->read_revision = plan->is_continued ? plan->after_revision : INT64_MAX;
    TRY(reading_read_head(&reading, reader->reading.metadata->current_snapshot));
    if (out->snapshot_stats.unreadable_count == 0) {
        TRY(reading_replay(&reading));
    }
    PartitionResult partitions = {.worst = NO_WORST_VALUES};
    if (out->snapshot_stats.unreadable_count == 0 && reading.main) {
        TRY(snapshot_stats_note_fault(partitions_read(reader, plan, &out->snapshot_stats,
                                                      reading_keep(&reading, *reading.main),
                                                      history, &partitions),
                                      &out->snapshot_stats));
    }
    out->head_stats = describe_head(&reading);
    if (out->snapshot_stats.unreadable_count > 0 || !reading.main) {
        head_stats_stamp_unread(reader->arena, &out->head_stats, table.head_stats, table.state,
                                table.policy);
    } else {
        describe_readable_head(&reading, &partitions, out);
    }
    return NULL;
}

Error *evidence_read_snapshot(ManifestReader *reader, const Snapshot *snapshot, ReadingResult *out)
{
    TableState state = {.has_head = true, .head_id = snapshot->id};
    ReadingPlan plan = {.table = {&state, &(Policy){0}, &(HeadStats){0}}};
    EventHistory history = {0};
    Reading reading = begin(reader, &plan, &history, out);
    TRY(reading_read_head(&reading, snapshot));
    const SnapshotEvidence *evidence;
    TRY(reading_find_evidence(reader->arena, &reading, snapshot->id, &evidence));
    out->head_stats = describe_head(&reading);
    out->head_stats.evidence = evidence ? *evidence : out->head_stats.evidence;
    return NULL;
}

Error *evidence_read_values(ManifestReader *reader, TableToRead table, ValueSource values,
                            EventHistory *history, ReadingResult *result)
{
    SnapshotEvidence *head = &result->head_stats.evidence;
    ReadingPlan plan = {table, .last = head, .ignores_stored = true, .values = values};
    PartitionResult partitions = {.worst = NO_WORST_VALUES};
    TRY(result->snapshot_stats.unreadable_count > 0
            ? NULL
            : partitions_read(reader, &plan, &result->snapshot_stats, head, history, &partitions));
    head->values = partitions.worst;
    return NULL;
}
