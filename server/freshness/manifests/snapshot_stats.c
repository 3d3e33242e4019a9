#include "freshness/manifests/snapshot_stats.h"

#include <stdlib.h>

#include "base/text.h"
#include "iceberg/metadata/columns.h"

enum {
    CAUSE_MAX_BYTES = 1500,
    /* Past this many, the rest are not tried: the finding is the same. */
    MAX_UNREADABLE = 20,
    /* Deletes of further files are counted as if they named none. */
    MAX_DELETED_FILES = 1000000,
    /* Bounds that differ only after this many bytes are taken as equal. */
    COMPARED_BYTES = 128,
    /* Of more new manifests than this, an attempt that was cut short may have stored many. */
    FEW_MANIFESTS = 16,
};

#define MOST_FETCHED_BYTES (256 * KIB)

ManifestReader manifest_reader_new(Arena *arena, ManifestSource source, const Metadata *metadata,
                                   const TableState *state, const Policy *policy, int64_t now_ms)
{
    ManifestReader reader = {
        arena, source,
        .reading = {metadata, .small_file_bytes = state->shape.small_file_bytes, .now_ms = now_ms},
        .read_revision = INT64_MAX, .tracked = tracked_fields(arena, metadata, policy)};
    Error *problem = event_time_column(arena, metadata, state, policy, &reader.reading.column);
    if (problem) {
        reader.reading.column = (EventTimeColumn){0};
        reader.column_problem = problem->message;
    }
    return reader;
}

static Error *name_manifest(Arena *arena, const Error *error, const ManifestFile *listed)
{
    return error ? error_prefixed(arena, error, "manifest \"%s\" is unreadable", listed->path)
                 : NULL;
}

static Error *visit(Arena *arena, const ManifestReader *reader, const ManifestFile *listed,
                    ManifestVisitor *visitor, void *context)
{
    const ManifestSource *source = &reader->source;
    SCRATCH_ARENA(scratch);
    Bytes file;
    Error *error = source->fetch_manifest(scratch, source->self, listed, &file);
    error = error ? error
                  : source->visit_manifest(scratch, source->self, file, listed, visitor, context);
    return name_manifest(arena, error, listed);
}

static Error *learn_commit_times(Arena *arena, ManifestReader *reader, const IdList *ids)
{
    CommitTimeList found;
    TRY(reader->source.find_commit_times(arena, reader->source.self, ids, &found));
    LIST_EACH (time, &found) {
        commit_times_put(reader->arena, &reader->commits, *time);
    }
    LIST_EACH (id, ids) {
        commit_times_put(reader->arena, &reader->commits, (CommitTime){*id, NO_TIME, 0});
    }
    return NULL;
}

static Error *fetch(Arena *arena, ManifestReader *reader, const ManifestFile *listed, Bytes *out)
{
    int64_t key = path_key(bytes_of(listed->path));
    size_t position = id_map_get(&reader->fetched_positions, key);
    if (position < reader->fetched.count) {
        *out = reader->fetched.items[position];
        return NULL;
    }
    const ManifestSource *source = &reader->source;
    TRY(name_manifest(arena, source->fetch_manifest(arena, source->self, listed, out), listed));
    if (reader->tracked.list.count > 0 && reader->fetched_bytes + out->size <= MOST_FETCHED_BYTES) {
        reader->fetched_bytes += out->size;
        id_map_put(reader->arena, &reader->fetched_positions, key, reader->fetched.count);
        LIST_PUSH(reader->arena, &reader->fetched,
                  (Bytes){arena_text(reader->arena, *out), out->size});
    }
    return NULL;
}

static Error *run_scan(Arena *arena, const ManifestReader *reader, Bytes file,
                       const ManifestFile *listed, ManifestScan *scan)
{
    const ManifestSource *source = &reader->source;
    return name_manifest(
        arena, source->visit_manifest(arena, source->self, file, listed, manifest_scan_entry, scan),
        listed);
}

/* A bound means little until the time of its file's commit is known. A new manifest mostly holds
 * files of the commit at hand; for one that has older ones, this looks them up and starts again. */
static Error *scan_file(Arena *arena, ManifestReader *reader, Bytes file,
                        const ManifestFile *listed, const FileFilter *filter,
                        const ScanResult **out)
{
    for (bool is_first = true;; is_first = false) {
        ManifestScan *scan =
            manifest_scan_new(arena, &reader->reading, listed, &reader->commits, filter);
        TRY(run_scan(arena, reader, file, listed, scan));
        *out = manifest_scan_result(scan);
        if (!is_first || (*out)->unknown_snapshot_ids.count == 0) {
            return NULL;
        }
        TRY(learn_commit_times(arena, reader, &(*out)->unknown_snapshot_ids));
    }
}

static Error *scan_manifest(Arena *arena, ManifestReader *reader, const ManifestFile *listed,
                            const FileFilter *filter, const ScanResult **out)
{
    Bytes file;
    TRY(fetch(arena, reader, listed, &file));
    return scan_file(arena, reader, file, listed, filter, out);
}

static Error *visit_files(Arena *arena, ManifestReader *reader, const ManifestFile *listed,
                          const FileFilter *filter, ScannedFileVisitor *visit_file, void *context)
{
    bool is_scanned =
        id_map_get(&reader->fetched_positions, path_key(bytes_of(listed->path))) != ID_MAP_ABSENT;
    Bytes file;
    TRY(fetch(arena, reader, listed, &file));
    /* Each file can be told of only once, so the times of all their commits must be known first. */
    const ScanResult *unused;
    TRY(is_scanned ? NULL : scan_file(arena, reader, file, listed, filter, &unused));
    ManifestScan *scan =
        manifest_scan_new(arena, &reader->reading, listed, &reader->commits, filter);
    manifest_scan_visit_files(scan, visit_file, context);
    return run_scan(arena, reader, file, listed, scan);
}

Error *manifest_reader_visit_files(Arena *arena, ManifestReader *reader, const ManifestFile *listed,
                                   const FileFilter *filter, ScannedFileVisitor *visit_file,
                                   void *context)
{
    SCRATCH_ARENA(scratch);
    return error_copy(arena, visit_files(scratch, reader, listed, filter, visit_file, context));
}

static StoredStats copy_of(Arena *arena, StoredStats stored)
{
    FutureBounds bounds = stored.stats.future_bounds;
    stored.stats.future_bounds = (FutureBounds){0};
    LIST_EACH (bound, &bounds) {
        LIST_PUSH(arena, &stored.stats.future_bounds, *bound);
    }
    return stored;
}

static void remember(ManifestReader *reader, StoredStats stored)
{
    id_map_put(reader->arena, &reader->known_positions, stored.key, reader->known.count);
    LIST_PUSH(reader->arena, &reader->known, copy_of(reader->arena, stored));
}

void manifest_reader_remember(ManifestReader *reader, const StoredStatsList *stats)
{
    if (reader->known.count == 0) {
        reader->known.capacity = stats->count + FEW_MANIFESTS;
        reader->known.items =
            arena_alloc_raw(reader->arena, reader->known.capacity * sizeof(StoredStats));
        id_map_reserve(reader->arena, &reader->known_positions, reader->known.capacity);
    }
    LIST_EACH (stored, stats) {
        remember(reader, *stored);
    }
}

/* NULL if the manifest has not been read. */
static const ManifestStats *stats_of(const ManifestReader *reader, int64_t key)
{
    size_t position = id_map_get(&reader->known_positions, key);
    return position < reader->known.count ? &reader->known.items[position].stats : NULL;
}

const StoredStatsList *manifest_reader_copy_stats(Arena *arena, const ManifestReader *reader,
                                                  const IdList *keys)
{
    StoredStatsList *copies = ARENA_NEW(arena, StoredStatsList);
    copies->items = arena_alloc_raw(arena, keys->count * sizeof(StoredStats));
    copies->capacity = keys->count;
    LIST_EACH (key, keys) {
        LIST_PUSH(arena, copies, copy_of(arena, (StoredStats){*key, *stats_of(reader, *key)}));
    }
    return copies;
}

static bool is_of_unread_commit(const ManifestReader *reader, const ManifestFile *listed)
{
    size_t position = listed->has_added_snapshot_id
                          ? id_map_get(&reader->commits.positions, listed->added_snapshot_id)
                          : ID_MAP_ABSENT;
    return position < reader->commits.list.count &&
           reader->commits.list.items[position].revision > reader->read_revision;
}

static Error *recall_stats(Arena *arena, ManifestReader *reader, const SnapshotStats *stats)
{
    SCRATCH_ARENA(scratch);
    IdList wanted = {0};
    bool are_all_new = true;
    for (size_t i = 0; i < stats->keys.count; i++) {
        if (!stats_of(reader, stats->keys.items[i])) {
            LIST_PUSH(scratch, &wanted, stats->keys.items[i]);
            are_all_new &= is_of_unread_commit(reader, &stats->manifests.items[i]);
        }
    }
    StoredStatsList found = {0};
    if (!are_all_new || wanted.count > FEW_MANIFESTS) {
        TRY(error_copy(arena,
                       reader->source.find_stats(scratch, reader->source.self, &wanted, &found)));
    }
    LIST_EACH (stored, &found) {
        remember(reader, *stored);
    }
    return NULL;
}

static Error *read_new_manifest(Arena *arena, ManifestReader *reader, const ManifestFile *listed,
                                int64_t key)
{
    const ScanResult *scanned;
    TRY(scan_manifest(arena, reader, listed, &(FileFilter){0}, &scanned));
    TRY(reader->source.keep_stats(arena, reader->source.self, key, scanned));
    remember(reader, (StoredStats){key, scanned->stats});
    return NULL;
}

static Error *note_if_unreadable(Arena *arena, const Error *error, SnapshotStats *stats)
{
    if (error_is(error, ERROR_FORBIDDEN)) {
        stats->is_closed = true;
        stats->unreadable_count = 0;
    } else if (!is_fault_of_file(error)) {
        return error_copy(arena, error);
    } else if (stats->unreadable_count++ == 0) {
        stats->unreadable_cause =
            arena_strdup(arena, text_shorten(arena, error->message, CAUSE_MAX_BYTES));
    }
    return NULL;
}

static void list_distinct(Arena *arena, const ManifestReader *reader, const ManifestList *listed,
                          SnapshotStats *stats)
{
    IdMap seen = {0};
    LIST_EACH (manifest, listed) {
        int64_t key = manifest_key(&reader->reading, manifest);
        if (id_map_put(arena, &seen, key, 0) == ID_MAP_ABSENT) {
            LIST_PUSH(arena, &stats->manifests, *manifest);
            LIST_PUSH(arena, &stats->keys, key);
        }
    }
}

Error *snapshot_stats_read(Arena *arena, ManifestReader *reader, const Snapshot *snapshot,
                           int64_t request, SnapshotStats *out)
{
    *out = (SnapshotStats){.total = manifest_stats_none(), .deletes_since_revision = INT64_MAX};
    out->total.request_key = request;
    ManifestList listed = {0};
    TRY(note_if_unreadable(
        arena, reader->source.list_manifests(arena, reader->source.self, snapshot, &listed), out));
    if (out->is_closed || out->unreadable_count > 0) {
        return NULL;
    }
    list_distinct(arena, reader, &listed, out);
    TRY(recall_stats(arena, reader, out));
    for (size_t i = 0;
         i < out->keys.count && out->unreadable_count < MAX_UNREADABLE && !out->is_closed; i++) {
        int64_t key = out->keys.items[i];
        if (!stats_of(reader, key)) {
            SCRATCH_ARENA(scratch);
            TRY(note_if_unreadable(
                arena, read_new_manifest(scratch, reader, &out->manifests.items[i], key), out));
        }
        if (stats_of(reader, key)) {
            manifest_stats_add(&out->total, stats_of(reader, key));
        }
    }
    return NULL;
}

Error *snapshot_stats_note_fault(Error *error, SnapshotStats *stats)
{
    if (!is_fault_of_file(error)) {
        return error;
    }
    stats->unreadable_count = 1;
    stats->unreadable_cause = error->message;
    return NULL;
}

typedef struct {
    Arena *arena;
    SnapshotStats *stats;
} DeleteCount;

static Error *count_deletes(Arena *arena, void *context, const ManifestEntry *entry)
{
    (void)arena;
    const DeleteCount *count = context;
    SnapshotStats *stats = count->stats;
    if (entry->status == ENTRY_DELETED || entry->content != FILE_OF_POSITION_DELETES ||
        entry->record_count <= 0) {
        return NULL;
    }
    FileSet deleted = {.rows = entry->record_count};
    if (!entry->referenced_file.data || stats->deleted_rows.count >= MAX_DELETED_FILES) {
        stats->unattributed_deletes =
            file_set_add(deleted, (FileSet){.rows = stats->unattributed_deletes}).rows;
        return NULL;
    }
    int64_t key = path_key(entry->referenced_file);
    size_t before = id_map_get(&stats->deleted_rows, key);
    deleted =
        file_set_add(deleted, (FileSet){.rows = before == ID_MAP_ABSENT ? 0 : (int64_t)before});
    id_map_put(count->arena, &stats->deleted_rows, key, (size_t)deleted.rows);
    return NULL;
}

/* A file can be named only by deletes that came with it or later. */
static Error *read_deletes_since(Arena *arena, const ManifestReader *reader, SnapshotStats *stats,
                                 int64_t revision)
{
    int64_t read_since = stats->deletes_since_revision;
    for (size_t i = 0; i < stats->keys.count; i++) {
        const ManifestStats *manifest = stats_of(reader, stats->keys.items[i]);
        bool is_read = read_since != INT64_MAX && manifest->last_revision >= read_since;
        if (manifest->position_deletes > 0 && manifest->last_revision >= revision && !is_read) {
            TRY(visit(arena, reader, &stats->manifests.items[i], count_deletes,
                      &(DeleteCount){arena, stats}));
        }
    }
    stats->deletes_since_revision = MIN(read_since, revision);
    return NULL;
}

Error *snapshot_stats_read_deletes(Arena *arena, const ManifestReader *reader, SnapshotStats *stats)
{
    return read_deletes_since(arena, reader, stats, 0);
}

Error *snapshot_stats_is_file_deleted(Arena *arena, ManifestReader *reader, SnapshotStats *stats,
                                      FileReference file, bool *out)
{
    FileSet deleted = {0};
    LIST_EACH (key, &stats->keys) {
        const ManifestStats *manifest = stats_of(reader, *key);
        if (manifest->last_revision >= file.revision) {
            deleted = file_set_add(deleted, (FileSet){.rows = manifest->position_deletes});
        }
    }
    *out = false;
    if (file.rows > 0 && deleted.rows >= file.rows) {
        TRY(read_deletes_since(arena, reader, stats, file.revision));
        size_t rows = id_map_get(&stats->deleted_rows, file.path_key);
        *out = rows != ID_MAP_ABSENT && (int64_t)rows >= file.rows;
    }
    return NULL;
}

Error *snapshot_stats_are_rows_deleted(Arena *arena, ManifestReader *reader, SnapshotStats *stats,
                                       bool *out)
{
    *out = stats->total.position_deletes >= stats->total.live.rows;
    if (!*out) {
        return NULL;
    }
    TRY(read_deletes_since(arena, reader, stats, 0));
    /* Deletes that name no one file may be left over, and must not cancel rows that just came. */
    int64_t unspent = stats->total.added.files.rows > 0 ? 0 : stats->unattributed_deletes;
    FileFilter filter = {.deleted_rows = &stats->deleted_rows};
    for (size_t i = 0; i < stats->keys.count && unspent >= 0; i++) {
        if (stats_of(reader, stats->keys.items[i])->live.rows > 0) {
            SCRATCH_ARENA(scratch);
            const ScanResult *scanned;
            TRY(error_copy(arena, scan_manifest(scratch, reader, &stats->manifests.items[i],
                                                &filter, &scanned)));
            unspent -= scanned->undeleted_rows;
        }
    }
    *out = unspent >= 0;
    return NULL;
}

typedef struct {
    int64_t bound_ms;
    size_t index;
} Candidate;

static int compare_newest_first(const void *a, const void *b)
{
    return ids_compare(&((const Candidate *)b)->bound_ms, &((const Candidate *)a)->bound_ms);
}

static Error *is_doubtful(Arena *arena, ManifestReader *reader, SnapshotStats *stats,
                          const FileFilter *filter, const NewestEvent *newest, bool *out)
{
    *out = future_bounds_contain(&filter->future_bounds, newest->bound_ms);
    return *out ? NULL : snapshot_stats_is_file_deleted(arena, reader, stats, newest->file, out);
}

/* Takes the manifests newest first, until none of the rest can hold a newer event. */
static Error *find_newest(Arena *arena, ManifestReader *reader, SnapshotStats *stats,
                          const FileFilter *filter)
{
    Candidate *candidates = ARENA_ARRAY(arena, Candidate, stats->keys.count);
    for (size_t i = 0; i < stats->keys.count; i++) {
        candidates[i] = (Candidate){stats_of(reader, stats->keys.items[i])->newest.bound_ms, i};
    }
    qsort(candidates, stats->keys.count, sizeof *candidates, compare_newest_first);
    int64_t request = stats->total.request_key;
    stats->total = manifest_stats_none();
    stats->total.request_key = request;
    for (size_t i = 0; i < stats->keys.count; i++) {
        SCRATCH_ARENA(scratch);
        size_t index = candidates[i].index;
        const ManifestStats *manifest = stats_of(reader, stats->keys.items[index]);
        bool is_doubted = false;
        if (manifest->newest.bound_ms > stats->total.newest.bound_ms) {
            TRY(is_doubtful(arena, reader, stats, filter, &manifest->newest, &is_doubted));
        }
        if (is_doubted) {
            TRY(read_deletes_since(arena, reader, stats, 0));
            const ScanResult *scanned;
            TRY(error_copy(arena, scan_manifest(scratch, reader, &stats->manifests.items[index],
                                                filter, &scanned)));
            manifest = &scanned->stats;
        }
        manifest_stats_add(&stats->total, manifest);
    }
    return NULL;
}

Error *snapshot_stats_settle_newest(Arena *arena, ManifestReader *reader, SnapshotStats *stats,
                                    EventHistory *history, bool is_append)
{
    FileFilter filter = {&stats->deleted_rows, history->future_bounds,
                         is_append ? stats->total.request_key : 0};
    bool is_doubted;
    TRY(is_doubtful(arena, reader, stats, &filter, &stats->total.newest, &is_doubted));
    TRY(is_doubted ? find_newest(arena, reader, stats, &filter) : NULL);
    LIST_EACH (key, &stats->keys) {
        const ManifestStats *manifest = stats_of(reader, *key);
        LIST_EACH (bound, &manifest->future_bounds) {
            event_history_ignore(reader->arena, history, bound->bound_ms);
        }
    }
    return NULL;
}

typedef struct {
    char *data; /* NULL until a file has given one. */
    size_t size;
} Bound;

typedef struct {
    TypeKind type;
    Bound least;
    Bound greatest;
} ColumnRange;

typedef struct {
    Arena *arena;
    IdMap positions;
    ColumnRange *ranges;
    bool is_comparing; /* The ranges are complete. */
    bool is_widened;
} RangeCheck;

static void check_bounds(RangeCheck *check, const ColumnMetrics *bounds, int outward)
{
    LIST_EACH (metric, bounds) {
        size_t position = id_map_get(&check->positions, metric->column_id);
        if (position == ID_MAP_ABSENT || !metric->bound.data) {
            continue;
        }
        ColumnRange *range = &check->ranges[position];
        Bound *end = outward < 0 ? &range->least : &range->greatest;
        Bytes bound = {metric->bound.data, MIN(metric->bound.size, COMPARED_BYTES)};
        bool is_outside =
            end->data &&
            bound_compare(range->type, bound, (Bytes){end->data, end->size}) * (int64_t)outward > 0;
        if (check->is_comparing) {
            check->is_widened |= is_outside;
        } else if (is_outside || !end->data) {
            *end = (Bound){end->data ? end->data : arena_alloc_raw(check->arena, COMPARED_BYTES),
                           bound.size};
            memcpy(end->data, bound.data, bound.size);
        }
    }
}

static Error *check_ranges(Arena *arena, void *check, const ManifestEntry *entry)
{
    (void)arena;
    if (entry->status != ENTRY_DELETED && entry->content == FILE_OF_DATA) {
        check_bounds(check, &entry->lower_bounds, -1);
        check_bounds(check, &entry->upper_bounds, 1);
    }
    return NULL;
}

static Error *check_manifests_not_in(Arena *arena, const ManifestReader *reader,
                                     const ManifestList *manifests, const ManifestList *others,
                                     RangeCheck *check)
{
    IdMap shared = {0};
    LIST_EACH (other, others) {
        id_map_put(arena, &shared, path_key(bytes_of(other->path)), 0);
    }
    LIST_EACH (manifest, manifests) {
        if (manifest->content == MANIFEST_OF_DATA && !check->is_widened &&
            id_map_get(&shared, path_key(bytes_of(manifest->path))) == ID_MAP_ABSENT) {
            TRY(visit(arena, reader, manifest, check_ranges, check));
        }
    }
    return NULL;
}

Error *snapshot_stats_widen_bounds(Arena *arena, ManifestReader *reader, const Snapshot *before,
                                   const SnapshotStats *after, bool *out)
{
    TableColumns columns = columns_list(arena, reader->reading.metadata);
    RangeCheck check = {.arena = arena,
                        .ranges = ARENA_ARRAY(arena, ColumnRange, columns.count + 1)};
    for (size_t i = 0; i < columns.count; i++) {
        id_map_put(arena, &check.positions, columns.items[i].field_id, i);
        check.ranges[i].type = columns.items[i].type.kind;
    }
    ManifestList earlier;
    TRY(reader->source.list_manifests(arena, reader->source.self, before, &earlier));
    TRY(check_manifests_not_in(arena, reader, &earlier, &after->manifests, &check));
    check.is_comparing = true;
    TRY(check_manifests_not_in(arena, reader, &after->manifests, &earlier, &check));
    *out = check.is_widened;
    return NULL;
}
