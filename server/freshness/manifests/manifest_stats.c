#include "freshness/manifests/manifest_stats.h"

#include "base/digest.h"
#include "base/text.h"
#include "iceberg/manifest/partition_label.h"

/* These numbers are stored. */
enum {
    UNBOUNDED_BY_METRICS_MODE = 0,
    UNBOUNDED_BY_FORMAT = 1,
    UNBOUNDED_BY_NULLS = 2,
    UNBOUNDED_BY_TEXT = 3,
};

enum {
    MAX_FUTURE_BOUNDS = 16,
    /* In one reading. The files of further commits go by the time of their manifest. */
    MAX_COMMIT_TIMES = 200000,
};

/* Local time runs up to 14 hours ahead of UTC, and an hour may be labelled by its end. */
#define MOST_AHEAD_MS (15 * HOUR_MS)
/* No file is this large, and a manifest's worth of them still sums within 64 bits. */
#define LARGEST_FILE (INT64_C(1) << 41)

static const RecordField added_fields[] = {
    RECORD_NESTED_FIELD(AddedFiles, files, "files", file_set_fields),
    RECORD_NESTED_FIELD(AddedFiles, one_file, "file", file_reference_fields),
    RECORD_FIELD(AddedFiles, delete_files, "delete-files", RECORD_NUMBER),
    RECORD_FIELD(AddedFiles, has_row_lineage, "lineage", RECORD_FLAG),
    RECORD_FIELD(AddedFiles, changed_rows, "changed", RECORD_NUMBER),
    RECORD_FIELD(AddedFiles, files_without_bounds, "unbounded", RECORD_NUMBER),
    RECORD_FIELD(AddedFiles, has_bounds, "has-bounds", RECORD_FLAG),
    RECORD_FIELD(AddedFiles, newest_bound_ms, "bound", RECORD_MS),
    RECORD_FIELD(AddedFiles, oldest_bound_ms, "oldest", RECORD_MS),
    RECORD_FIELD(AddedFiles, ahead_bound_ms, "ahead", RECORD_MS),
    {0},
};

const RecordField manifest_stats_fields[] = {
    RECORD_NESTED_FIELD(ManifestStats, live, "live", file_set_fields),
    RECORD_FIELD(ManifestStats, position_deletes, "position-deletes", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, delete_files, "delete-files", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, last_revision, "revision", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, request_key, "request", RECORD_NUMBER),
    RECORD_NESTED_FIELD(ManifestStats, added, "added", added_fields),
    RECORD_FIELD(ManifestStats, older_bound_ms, "older", RECORD_MS),
    RECORD_FIELD(ManifestStats, newest.bound_ms, "bound", RECORD_MS),
    RECORD_FIELD(ManifestStats, newest.event_ms, "newest", RECORD_MS),
    RECORD_FIELD(ManifestStats, newest.is_date, "date", RECORD_FLAG),
    RECORD_FIELD(ManifestStats, newest.open_until_ms, "open-until", RECORD_MS),
    RECORD_NESTED_FIELD(ManifestStats, newest.file, "file", file_reference_fields),
    RECORD_FIELD(ManifestStats, inexact_files, "inexact", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, files_from_the_future, "future", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, farthest_future_ms, "farthest", RECORD_MS),
    RECORD_LIST_FIELD(ManifestStats, future_bounds, "future-bounds", FutureBound,
                      future_bound_fields),
    RECORD_FIELD(ManifestStats, last_bounded_commit_ms, "bounded-at", RECORD_MS),
    RECORD_FIELD(ManifestStats, files_without_bounds, "unbounded", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, last_unbounded_commit_ms, "unbounded-at", RECORD_MS),
    RECORD_FIELD(ManifestStats, unbounded_cause, "cause", RECORD_NUMBER),
    RECORD_FIELD(ManifestStats, partition_stands_in, "by-partition", RECORD_FLAG),
    {0},
};

ManifestStats manifest_stats_none(void)
{
    return (ManifestStats){
        .added = {.newest_bound_ms = NO_TIME,
                  .oldest_bound_ms = NO_TIME,
                  .ahead_bound_ms = NO_TIME},
        .older_bound_ms = NO_TIME,
        .newest = {.bound_ms = NO_TIME, .event_ms = NO_TIME, .open_until_ms = NO_TIME},
        .farthest_future_ms = NO_TIME,
        .last_bounded_commit_ms = NO_TIME,
        .last_unbounded_commit_ms = NO_TIME};
}

static int64_t add_rows(int64_t a, int64_t b)
{
    return file_set_add((FileSet){.rows = a}, (FileSet){.rows = b}).rows;
}

void added_files_add(AddedFiles *total, const AddedFiles *more)
{
    total->files = file_set_add(total->files, more->files);
    total->one_file = more->one_file.rows > total->one_file.rows ? more->one_file : total->one_file;
    total->delete_files += more->delete_files;
    total->has_row_lineage |= more->has_row_lineage;
    total->changed_rows = add_rows(total->changed_rows, more->changed_rows);
    total->files_without_bounds += more->files_without_bounds;
    total->has_bounds |= more->has_bounds;
    total->newest_bound_ms = MAX(total->newest_bound_ms, more->newest_bound_ms);
    if (total->oldest_bound_ms == NO_TIME ||
        (more->oldest_bound_ms != NO_TIME && more->oldest_bound_ms < total->oldest_bound_ms)) {
        total->oldest_bound_ms = more->oldest_bound_ms;
    }
    total->ahead_bound_ms = MAX(total->ahead_bound_ms, more->ahead_bound_ms);
}

static void add_newest(NewestEvent *total, const NewestEvent *more)
{
    int64_t event_ms = MAX(total->event_ms, more->event_ms);
    /* Of two files with one bound, the later is the less likely to have been deleted. */
    if (more->bound_ms > total->bound_ms ||
        (more->bound_ms == total->bound_ms && more->file.revision > total->file.revision)) {
        *total = *more;
    }
    total->event_ms = event_ms;
}

/* Files from before the metrics were mended, or before the column was added, raise no finding. */
static int64_t recent_unbounded_files(const ManifestStats *stats, int64_t last_bounded_ms)
{
    return stats->last_unbounded_commit_ms >= last_bounded_ms ? stats->files_without_bounds : 0;
}

void manifest_stats_add(ManifestStats *total, const ManifestStats *more)
{
    total->live = file_set_add(total->live, more->live);
    total->position_deletes = add_rows(total->position_deletes, more->position_deletes);
    total->delete_files += more->delete_files;
    total->last_revision = MAX(total->last_revision, more->last_revision);
    total->older_bound_ms = MAX(total->older_bound_ms, more->older_bound_ms);
    if (more->request_key == total->request_key) {
        added_files_add(&total->added, &more->added);
    } else {
        total->older_bound_ms = MAX(total->older_bound_ms, more->added.newest_bound_ms);
    }
    add_newest(&total->newest, &more->newest);
    total->inexact_files += more->inexact_files;
    total->files_from_the_future += more->files_from_the_future;
    total->farthest_future_ms = MAX(total->farthest_future_ms, more->farthest_future_ms);
    int64_t bounded_ms = MAX(total->last_bounded_commit_ms, more->last_bounded_commit_ms);
    total->files_without_bounds =
        recent_unbounded_files(total, bounded_ms) + recent_unbounded_files(more, bounded_ms);
    total->last_bounded_commit_ms = bounded_ms;
    if (more->last_unbounded_commit_ms > total->last_unbounded_commit_ms ||
        (more->last_unbounded_commit_ms == total->last_unbounded_commit_ms &&
         total->partition_stands_in)) {
        total->partition_stands_in = more->partition_stands_in;
        total->last_unbounded_commit_ms = more->last_unbounded_commit_ms;
        total->unbounded_cause = more->unbounded_cause;
    }
}

const char *manifest_stats_remedy(Arena *arena, const ManifestStats *stats, const char *column)
{
    if (stats->files_without_bounds == 0) {
        return NULL;
    }
    switch (stats->unbounded_cause) {
    case UNBOUNDED_BY_FORMAT:
        return "Avro data files carry none, so set write.format.default=parquet";
    case UNBOUNDED_BY_NULLS:
        return "it holds only nulls there, so set freshness.event-time-column to one that is "
               "filled";
    case UNBOUNDED_BY_TEXT:
        return "its values are no ISO 8601 dates or times, so set freshness.event-time-column to "
               "one whose are";
    default:
        return arena_printf(arena, "set write.metadata.metrics.column.%s=full", column);
    }
}

bool manifest_stats_lack_bounds(const ManifestStats *stats)
{
    return stats->files_without_bounds > 0 && stats->unbounded_cause != UNBOUNDED_BY_NULLS &&
           !stats->partition_stands_in;
}

void commit_times_put(Arena *arena, CommitTimes *times, CommitTime time)
{
    if (id_map_get(&times->positions, time.snapshot_id) == ID_MAP_ABSENT) {
        id_map_put(arena, &times->positions, time.snapshot_id, times->list.count);
        LIST_PUSH(arena, &times->list, time);
    }
}

int64_t request_key(int64_t revision, int64_t at_ms)
{
    return digest_numbers(revision, at_ms);
}

int64_t path_key(Bytes path)
{
    return digest_key(0, path);
}

int64_t manifest_key(const ManifestReading *reading, const ManifestFile *listed)
{
    int64_t key = digest_numbers(event_time_column_key(&reading->column), listed->length_bytes);
    return digest_key(digest_numbers(key, reading->small_file_bytes), bytes_of(listed->path));
}

struct ManifestScan {
    Arena *arena;
    const ManifestReading *reading;
    const CommitTimes *commits;
    const FileFilter *filter;
    int32_t spec_id;
    TimePartition time_partition;
    int64_t written_at_ms; /* By when every file in it had been committed. */
    size_t live_files;
    IdMap partition_positions;
    IdMap unknown;
    IdMap streamed;                 /* 1 for a snapshot of a streaming writer, else 0. */
    ScannedFileVisitor *visit_file; /* May be NULL. */
    void *visit_context;
    ScanResult result;
};

static CommitTime commit_of(ManifestScan *scan, int64_t snapshot_id)
{
    size_t position = id_map_get(&scan->commits->positions, snapshot_id);
    if (position != ID_MAP_ABSENT) {
        return scan->commits->list.items[position];
    }
    if (scan->commits->list.count + scan->result.unknown_snapshot_ids.count < MAX_COMMIT_TIMES &&
        id_map_put(scan->arena, &scan->unknown, snapshot_id, 0) == ID_MAP_ABSENT) {
        LIST_PUSH(scan->arena, &scan->result.unknown_snapshot_ids, snapshot_id);
    }
    return (CommitTime){snapshot_id, NO_TIME, 0};
}

ManifestScan *manifest_scan_new(Arena *arena, const ManifestReading *reading,
                                const ManifestFile *listed, const CommitTimes *commits,
                                const FileFilter *filter)
{
    ManifestScan *scan = ARENA_NEW(arena, ManifestScan);
    *scan = (ManifestScan){
        arena,
        reading,
        commits,
        filter,
        listed->spec_id,
        event_time_partition(arena, reading->metadata, listed->spec_id, &reading->column),
        reading->now_ms,
        .result.stats = manifest_stats_none()};
    CommitTime written = listed->has_added_snapshot_id ? commit_of(scan, listed->added_snapshot_id)
                                                       : (CommitTime){.at_ms = NO_TIME};
    if (written.at_ms != NO_TIME) {
        scan->written_at_ms = written.at_ms;
        scan->result.stats.request_key = request_key(written.revision, written.at_ms);
    }
    return scan;
}

void manifest_scan_visit_files(ManifestScan *scan, ScannedFileVisitor *visit, void *context)
{
    scan->visit_file = visit;
    scan->visit_context = context;
}

const ScanResult *manifest_scan_result(const ManifestScan *scan)
{
    return &scan->result;
}

static PartitionCount *find_partition(ManifestScan *scan, const ManifestEntry *entry)
{
    PartitionCounts *partitions = &scan->result.partitions;
    int64_t key = partition_key(scan->spec_id, entry);
    size_t position = id_map_get(&scan->partition_positions, key);
    if (position == ID_MAP_ABSENT) {
        Arena *arena = scan->arena;
        position = partitions->count;
        id_map_put(arena, &scan->partition_positions, key, position);
        const char *label = partition_label(arena, scan->reading->metadata, scan->spec_id, entry);
        LIST_PUSH(arena, partitions,
                  (PartitionCount){.key = key,
                                   .label = label,
                                   .spec_id = scan->spec_id,
                                   .field_values = partition_values(arena, entry),
                                   .streamed_at_ms = NO_TIME});
    }
    return &partitions->items[position];
}

static bool is_streamed(ManifestScan *scan, const Snapshot *snapshot)
{
    if (id_map_get(&scan->streamed, snapshot->id) == ID_MAP_ABSENT) {
        SCRATCH_ARENA(scratch);
        Summary summary = summary_read(scratch, snapshot_summary(scratch, snapshot), NULL, "");
        id_map_put(scan->arena, &scan->streamed, snapshot->id,
                   summary.writer.is_streaming && summary.kind != KIND_MAINTENANCE);
    }
    return id_map_get(&scan->streamed, snapshot->id) == 1;
}

static void count_in_partition(ManifestScan *scan, const ManifestEntry *entry, CommitTime commit)
{
    PartitionCount *partition = find_partition(scan, entry);
    const Snapshot *snapshot = entry->has_snapshot_id
                                   ? metadata_snapshot(scan->reading->metadata, entry->snapshot_id)
                                   : NULL;
    if (snapshot && is_streamed(scan, snapshot)) {
        int64_t at_ms = commit.at_ms == NO_TIME ? snapshot->timestamp_ms : commit.at_ms;
        partition->streamed_at_ms = MAX(partition->streamed_at_ms, at_ms);
    }
    if (entry->content != FILE_OF_DATA) {
        partition->delete_files++;
        return;
    }
    partition->data_files++;
    partition->small_files += entry->size_bytes < scan->reading->small_file_bytes;
    partition->size_bytes += MIN(entry->size_bytes, LARGEST_FILE);
}

/* A sum, since writers list the columns in any order. Row ids differ in every copy. */
static uint64_t fingerprint_bounds(const ColumnMetrics *bounds, int64_t side)
{
    uint64_t sum = 0;
    LIST_EACH (metric, bounds) {
        if (metric->column_id < FIRST_RESERVED_COLUMN_ID) {
            sum += (uint64_t)digest_numbers(digest_key(metric->column_id, metric->bound), side);
        }
    }
    return sum;
}

static int64_t fingerprint_file(const ManifestEntry *entry)
{
    uint64_t bounds =
        fingerprint_bounds(&entry->lower_bounds, 0) + fingerprint_bounds(&entry->upper_bounds, 1);
    return digest_numbers(digest_numbers(partition_key(0, entry), (int64_t)bounds),
                          digest_numbers(entry->record_count, entry->size_bytes));
}

static int64_t unbounded_cause(const ManifestEntry *entry, int32_t column_id)
{
    if (column_metric(&entry->null_counts, column_id).count == entry->record_count) {
        return UNBOUNDED_BY_NULLS;
    }
    if (column_metric(&entry->upper_bounds, column_id).bound.data) {
        return UNBOUNDED_BY_TEXT;
    }
    return text_equal_ignoring_case(entry->format, "avro") ? UNBOUNDED_BY_FORMAT
                                                           : UNBOUNDED_BY_METRICS_MODE;
}

static bool is_believable(const ManifestScan *scan, EventTime time, int64_t commit_ms,
                          int64_t request)
{
    bool is_appended_bucket = time.open_until_ms != NO_TIME && request != 0 &&
                              request == scan->filter->appending_request_key;
    return time.time_ms != NO_TIME && time.time_ms <= commit_ms + FUTURE_TOLERANCE_MS &&
           (is_appended_bucket ||
            !future_bounds_contain(&scan->filter->future_bounds, time.time_ms));
}

static void note_future_bound(ManifestScan *scan, int64_t bound_ms)
{
    FutureBounds *bounds = &scan->result.stats.future_bounds;
    if (bounds->count < MAX_FUTURE_BOUNDS && !future_bounds_contain(bounds, bound_ms)) {
        LIST_PUSH(scan->arena, bounds, (FutureBound){bound_ms});
    }
}

/* The file's upper bound if that can be believed, else its lower bound, else its partition. */
static void read_events(ManifestScan *scan, const ManifestEntry *entry, int64_t commit_ms,
                        ManifestStats *file)
{
    const EventTimeColumn *column = &scan->reading->column;
    EventTime lower = event_time_of_bound(
        column, column_metric(&entry->lower_bounds, column->field_id).bound, false);
    EventTime time = event_time_of_bound(
        column, column_metric(&entry->upper_bounds, column->field_id).bound, true);
    if (time.time_ms == NO_TIME) {
        file->unbounded_cause = unbounded_cause(entry, column->field_id);
        file->inexact_files = file->unbounded_cause != UNBOUNDED_BY_NULLS;
        time = event_time_of_partition(column, scan->time_partition, entry);
        /* An identity partition tells all that a bound would. */
        file->partition_stands_in =
            time.time_ms != NO_TIME && scan->time_partition.transform != TRANSFORM_IDENTITY;
    } else if (lower.time_ms > time.time_ms) {
        time = lower;
    }
    file->added.oldest_bound_ms = lower.time_ms;
    file->files_without_bounds = time.time_ms == NO_TIME || file->partition_stands_in;
    *(file->files_without_bounds ? &file->last_unbounded_commit_ms
                                 : &file->last_bounded_commit_ms) = commit_ms;
    if (time.time_ms == NO_TIME) {
        file->added.files_without_bounds = file->inexact_files;
        return;
    }
    if (!is_believable(scan, time, commit_ms, file->request_key)) {
        file->inexact_files = 1;
        file->files_from_the_future = 1;
        file->farthest_future_ms = time.time_ms;
        file->added.ahead_bound_ms =
            time.time_ms <= commit_ms + MOST_AHEAD_MS ? time.time_ms : NO_TIME;
        note_future_bound(scan, time.time_ms);
        time = lower;
    }
    if (is_believable(scan, time, commit_ms, file->request_key)) {
        file->newest = (NewestEvent){time.time_ms, MIN(time.time_ms, commit_ms), time.is_date,
                                     time.open_until_ms, file->added.one_file};
        file->added.newest_bound_ms = time.time_ms;
    } else if (time.time_ms != NO_TIME) {
        note_future_bound(scan, time.time_ms);
    }
}

static void read_data_file(ManifestScan *scan, const ManifestEntry *entry, int64_t rows,
                           CommitTime commit, ManifestStats *file)
{
    FileReference reference = {path_key(bytes_of(entry->path)), rows, commit.revision};
    int64_t changed_rows =
        column_metric(&entry->null_counts, LAST_UPDATED_SEQUENCE_COLUMN_ID).count;
    file->live = (FileSet){rows, fingerprint_file(entry)};
    file->added.files = file->live;
    file->added.one_file = reference;
    file->added.has_bounds = entry->upper_bounds.count > 0;
    file->added.has_row_lineage = changed_rows != MANIFEST_UNKNOWN;
    file->added.changed_rows = file->added.has_row_lineage ? changed_rows : rows;
    const IdMap *deletes = scan->filter->deleted_rows;
    size_t deleted_rows = deletes ? id_map_get(deletes, reference.path_key) : ID_MAP_ABSENT;
    int64_t rows_left = deleted_rows == ID_MAP_ABSENT ? rows : rows - (int64_t)deleted_rows;
    if (rows_left <= 0) {
        return;
    }
    scan->result.undeleted_rows += rows_left;
    if (scan->reading->column.field_id != 0) {
        read_events(scan, entry, commit.at_ms == NO_TIME ? scan->written_at_ms : commit.at_ms,
                    file);
    }
}

Error *manifest_scan_entry(Arena *arena, void *context, const ManifestEntry *entry)
{
    ManifestScan *scan = context;
    if (entry->status == ENTRY_DELETED) {
        return NULL;
    }
    CommitTime commit = entry->has_snapshot_id ? commit_of(scan, entry->snapshot_id)
                                               : (CommitTime){.at_ms = NO_TIME};
    if (!scan->visit_file) {
        count_in_partition(scan, entry, commit);
    }
    if (++scan->live_files > MANIFEST_MAX_LIVE_FILES ||
        scan->result.partitions.count > MANIFEST_MAX_PARTITIONS) {
        return error_new(arena, ERROR_TOO_LARGE, "it lists more than %d files or %d partitions",
                         MANIFEST_MAX_LIVE_FILES, MANIFEST_MAX_PARTITIONS);
    }
    int64_t rows =
        entry->record_count == MANIFEST_UNKNOWN ? 1 : MIN(entry->record_count, LARGEST_FILE);
    if (rows == 0) {
        return NULL;
    }
    ManifestStats *total = &scan->result.stats;
    ManifestStats file = manifest_stats_none();
    bool is_known = commit.at_ms != NO_TIME;
    file.request_key = is_known ? request_key(commit.revision, commit.at_ms) : 0;
    file.last_revision = is_known ? commit.revision : INT64_MAX;
    /* Format 1 need not say which snapshot wrote a manifest, but that is the one that added files.
     */
    if (total->request_key == 0 && entry->status == ENTRY_ADDED) {
        total->request_key = file.request_key;
        total->older_bound_ms = total->newest.bound_ms;
        total->added = manifest_stats_none().added;
    }
    int64_t undeleted_rows = scan->result.undeleted_rows;
    if (entry->content == FILE_OF_DATA) {
        read_data_file(scan, entry, rows, commit, &file);
    } else {
        file.position_deletes = entry->content == FILE_OF_POSITION_DELETES ? rows : 0;
        file.delete_files = 1;
        file.added.delete_files = 1;
    }
    manifest_stats_add(total, &file);
    if (scan->visit_file) {
        scan->visit_file(scan->visit_context, entry,
                         &(ScannedFile){file, is_known ? commit.at_ms : scan->written_at_ms,
                                        scan->result.undeleted_rows > undeleted_rows});
    }
    return NULL;
}
