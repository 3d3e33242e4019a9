#include "freshness/manifest_summary.h"

#include "base/digest.h"
#include "base/text.h"
#include "iceberg/partition_label.h"

/* These numbers are stored. */
enum {
    UNBOUNDED_BY_METRICS_MODE = 0,
    UNBOUNDED_BY_FORMAT = 1,
    UNBOUNDED_BY_NULLS = 2,
};

/* Raise it to have every manifest read again, when a summary must hold more. */
#define SUMMARY_EDITION 2

/* No file is this large, and a manifest's worth of them still sums within 64 bits. */
#define LARGEST_FILE_BYTES (INT64_C(1) << 41)

const RecordField event_summary_fields[] = {
    RECORD_FIELD(EventSummary, newest_event_ms, "newest", RECORD_MS),
    RECORD_FIELD(EventSummary, files_from_the_future, "future", RECORD_NUMBER),
    RECORD_FIELD(EventSummary, farthest_future_ms, "farthest", RECORD_MS),
    RECORD_FIELD(EventSummary, last_bounded_commit_ms, "bounded-at", RECORD_MS),
    RECORD_FIELD(EventSummary, files_without_bounds, "unbounded", RECORD_NUMBER),
    RECORD_FIELD(EventSummary, last_unbounded_commit_ms, "unbounded-at", RECORD_MS),
    RECORD_FIELD(EventSummary, unbounded_cause, "cause", RECORD_NUMBER),
    {0},
};

int64_t manifest_key(const ManifestReading *reading, const ManifestFile *listed)
{
    const EventTimeColumn *column = &reading->column;
    int64_t numbers[] = {SUMMARY_EDITION,  listed->length_bytes, reading->small_file_bytes,
                         column->field_id, column->type,         column->units_per_second};
    int64_t key = digest_key(0, (Bytes){(const char *)numbers, sizeof numbers});
    key = digest_key(key, bytes_of(column->zone ? timezone_name(column->zone) : ""));
    return digest_key(key, bytes_of(listed->path));
}

typedef struct {
    Arena *arena;
    const ManifestReading *reading;
    int32_t spec_id;
    size_t live_files;
    IdMap partition_positions;
    IdMap snapshots;
    IdMap streamed; /* 1 for a snapshot of a streaming writer, else 0. */
    ManifestScan scan;
} Scanner;

static PartitionCount *find_partition(Scanner *scanner, const ManifestEntry *entry)
{
    PartitionCounts *partitions = &scanner->scan.partitions;
    int64_t key = partition_key(scanner->spec_id, entry);
    size_t position = id_map_get(&scanner->partition_positions, key);
    if (position == ID_MAP_ABSENT) {
        Arena *arena = scanner->arena;
        position = partitions->count;
        id_map_put(arena, &scanner->partition_positions, key, position);
        const char *label =
            partition_label(arena, scanner->reading->metadata, scanner->spec_id, entry);
        LIST_PUSH(arena, partitions,
                  (PartitionCount){.key = key,
                                   .label = label,
                                   .spec_id = scanner->spec_id,
                                   .field_values = partition_values(arena, entry),
                                   .streamed_at_ms = NO_TIME});
    }
    return &partitions->items[position];
}

static void want_time_of(Scanner *scanner, int64_t snapshot_id)
{
    if (id_map_put(scanner->arena, &scanner->snapshots, snapshot_id, 0) == ID_MAP_ABSENT) {
        LIST_PUSH(scanner->arena, &scanner->scan.snapshot_ids, snapshot_id);
    }
}

static bool is_streamed(Scanner *scanner, const Snapshot *snapshot)
{
    if (id_map_get(&scanner->streamed, snapshot->id) == ID_MAP_ABSENT) {
        SCRATCH_ARENA(scratch);
        Summary summary = summary_read(scratch, snapshot_summary(scratch, snapshot), NULL, "");
        id_map_put(scanner->arena, &scanner->streamed, snapshot->id,
                   summary.writer.is_streaming && summary.kind != KIND_MAINTENANCE);
    }
    return id_map_get(&scanner->streamed, snapshot->id) == 1;
}

static void note_streaming(Scanner *scanner, const ManifestEntry *entry, PartitionCount *partition)
{
    const Snapshot *snapshot =
        entry->has_snapshot_id ? metadata_snapshot(scanner->reading->metadata, entry->snapshot_id)
                               : NULL;
    if (snapshot && snapshot->timestamp_ms > partition->streamed_at_ms &&
        is_streamed(scanner, snapshot)) {
        partition->streamed_snapshot_id = snapshot->id;
        partition->streamed_at_ms = snapshot->timestamp_ms;
        want_time_of(scanner, snapshot->id);
    }
}

static void note_bound(Scanner *scanner, const ManifestEntry *entry)
{
    FileBound bound = {entry->has_snapshot_id ? entry->snapshot_id : 0,
                       event_time_of_bound(&scanner->reading->column, entry->upper_bound),
                       UNBOUNDED_BY_METRICS_MODE};
    if (text_equal_ignoring_case(entry->format, "avro")) {
        bound.unbounded_cause = UNBOUNDED_BY_FORMAT;
    } else if (entry->null_count == entry->record_count) {
        bound.unbounded_cause = UNBOUNDED_BY_NULLS;
    }
    LIST_PUSH(scanner->arena, &scanner->scan.bounds, bound);
    want_time_of(scanner, bound.snapshot_id);
}

static Error *visit_entry(Arena *arena, void *context, const ManifestEntry *entry)
{
    Scanner *scanner = context;
    if (entry->status == ENTRY_DELETED) {
        return NULL;
    }
    if (scanner->reading->note_file) {
        scanner->reading->note_file(scanner->reading->context, entry->path);
    }
    PartitionCount *partition = find_partition(scanner, entry);
    if (++scanner->live_files > MANIFEST_MAX_LIVE_FILES ||
        scanner->scan.partitions.count > MANIFEST_MAX_PARTITIONS) {
        return error_new(arena, ERROR_TOO_LARGE, "it lists more than %d files or %d partitions",
                         MANIFEST_MAX_LIVE_FILES, MANIFEST_MAX_PARTITIONS);
    }
    note_streaming(scanner, entry, partition);
    if (entry->content != FILE_OF_DATA) {
        partition->delete_files++;
        return NULL;
    }
    partition->data_files++;
    partition->small_files += entry->size_bytes < scanner->reading->small_file_bytes;
    partition->size_bytes += MIN(MAX(entry->size_bytes, 0), LARGEST_FILE_BYTES);
    if (scanner->reading->column.field_id != 0 && entry->record_count != 0) {
        note_bound(scanner, entry);
    }
    return NULL;
}

Error *manifest_scan(Arena *arena, const ManifestReading *reading, const ManifestFile *listed,
                     Bytes file, ManifestScan *out)
{
    Scanner scanner = {.arena = arena, .reading = reading, .spec_id = listed->spec_id};
    int32_t column_id = reading->column.field_id != 0 ? reading->column.field_id : -1;
    TRY(manifest_read(arena, file, listed, column_id, visit_entry, &scanner));
    *out = scanner.scan;
    return NULL;
}

void partitions_of_scan_date(const ManifestScan *scan, const KnownSnapshots *commits)
{
    SCRATCH_ARENA(scratch);
    IdMap positions = {0};
    for (size_t i = 0; i < commits->count; i++) {
        id_map_put(scratch, &positions, commits->items[i].snapshot_id, i);
    }
    LIST_EACH (partition, &scan->partitions) {
        size_t position = id_map_get(&positions, partition->streamed_snapshot_id);
        if (partition->streamed_at_ms != NO_TIME && position != ID_MAP_ABSENT) {
            partition->streamed_at_ms = commits->items[position].at_ms;
        }
    }
}

EventSummary events_none(void)
{
    return (EventSummary){.newest_event_ms = NO_TIME,
                          .farthest_future_ms = NO_TIME,
                          .last_bounded_commit_ms = NO_TIME,
                          .last_unbounded_commit_ms = NO_TIME};
}

/* Files from before the metrics were mended, or before the column was added, raise no finding. */
static int64_t recent_unbounded_files(const EventSummary *events, int64_t last_bounded_ms)
{
    return events->last_unbounded_commit_ms >= last_bounded_ms ? events->files_without_bounds : 0;
}

void events_add(EventSummary *total, const EventSummary *more)
{
    int64_t bounded_ms = MAX(total->last_bounded_commit_ms, more->last_bounded_commit_ms);
    total->files_without_bounds =
        recent_unbounded_files(total, bounded_ms) + recent_unbounded_files(more, bounded_ms);
    total->last_bounded_commit_ms = bounded_ms;
    if (more->last_unbounded_commit_ms > total->last_unbounded_commit_ms) {
        total->last_unbounded_commit_ms = more->last_unbounded_commit_ms;
        total->unbounded_cause = more->unbounded_cause;
    }
    total->newest_event_ms = MAX(total->newest_event_ms, more->newest_event_ms);
    total->files_from_the_future += more->files_from_the_future;
    total->farthest_future_ms = MAX(total->farthest_future_ms, more->farthest_future_ms);
}

static EventSummary events_of_file(const FileBound *bound, int64_t commit_ms)
{
    EventSummary events = events_none();
    if (bound->time_ms == NO_TIME) {
        events.files_without_bounds = 1;
        events.last_unbounded_commit_ms = commit_ms;
        events.unbounded_cause = bound->unbounded_cause;
        return events;
    }
    events.last_bounded_commit_ms = commit_ms;
    if (bound->time_ms > commit_ms + FUTURE_TOLERANCE_MS) {
        events.files_from_the_future = 1;
        events.farthest_future_ms = bound->time_ms;
    } else {
        events.newest_event_ms = MIN(bound->time_ms, commit_ms);
    }
    return events;
}

EventSummary events_of_scan(Arena *arena, const ManifestScan *scan, const KnownSnapshots *commits,
                            int64_t fallback_ms)
{
    IdMap positions = {0};
    for (size_t i = 0; i < commits->count; i++) {
        id_map_put(arena, &positions, commits->items[i].snapshot_id, i);
    }
    EventSummary total = events_none();
    LIST_EACH (bound, &scan->bounds) {
        size_t position = id_map_get(&positions, bound->snapshot_id);
        EventSummary file = events_of_file(
            bound, position < commits->count ? commits->items[position].at_ms : fallback_ms);
        events_add(&total, &file);
    }
    return total;
}

static const char *remedy_for(Arena *arena, int64_t cause, const char *column)
{
    if (cause == UNBOUNDED_BY_FORMAT) {
        return "Avro data files carry none, so set write.format.default=parquet";
    }
    if (cause == UNBOUNDED_BY_NULLS) {
        return "it holds only nulls there, so set freshness.event-time-column to one that is "
               "filled";
    }
    return arena_printf(arena, "set write.metadata.metrics.column.%s=full", column);
}

void events_into_survey(Arena *arena, const EventSummary *events, Survey *survey)
{
    survey->newest_event_ms = events->newest_event_ms;
    survey->files_from_the_future = events->files_from_the_future;
    survey->farthest_future_ms = events->farthest_future_ms;
    survey->files_without_bounds = events->files_without_bounds;
    survey->bounds_remedy = events->files_without_bounds > 0
                                ? remedy_for(arena, events->unbounded_cause, survey->column)
                                : NULL;
}
