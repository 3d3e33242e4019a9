#include "freshness/manifests/value_files.h"

#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "freshness/ledger/summary.h"
#include "iceberg/manifest/partition_label.h"

/* Earlier commits would add only to the learned cadence. */
enum {
    COMMITS_KEPT = 200,
    MOST_COMMITS_IN_ALL = 50000,
    FEWEST_COMMITS_KEPT = 2,
};

typedef struct {
    Arena *arena;
    const Metadata *metadata;
    const TrackedFields *fields;
    GatheredValues *out;
    IdMap positions;
    IdMap kinds; /* By snapshot. */
    size_t value_counts[MAX_TRACKED_FIELDS];
    size_t commit_count;
    int64_t manifest_key;
} Gathering;

static WriteKind read_kind(const Snapshot *snapshot)
{
    SCRATCH_ARENA(scratch);
    Summary summary = summary_read(scratch, snapshot_summary(scratch, snapshot), NULL, "");
    if (summary.kind_is_declared) {
        return summary.kind == KIND_DATA ? WRITE_DECLARED_DATA : WRITE_NOT_DATA;
    }
    if (summary.kind == KIND_MAINTENANCE) {
        return WRITE_NOT_DATA;
    }
    if (summary.is_stream) {
        return WRITE_STREAM;
    }
    /* A replaced table's first snapshot is an append only in name. */
    return text_equal(summary.operation, "append") && snapshot->has_parent ? WRITE_APPEND
                                                                           : WRITE_OVERWRITE;
}

static WriteKind kind_of(Gathering *gathering, const ManifestEntry *entry)
{
    const Snapshot *snapshot =
        entry->has_snapshot_id ? metadata_snapshot(gathering->metadata, entry->snapshot_id) : NULL;
    if (!snapshot) {
        return WRITE_EXPIRED;
    }
    if (id_map_get(&gathering->kinds, snapshot->id) == ID_MAP_ABSENT) {
        id_map_put(gathering->arena, &gathering->kinds, snapshot->id, read_kind(snapshot));
    }
    return (WriteKind)id_map_get(&gathering->kinds, snapshot->id);
}

/* NULL if the field is unfit. */
static ValueFiles *find_value(Gathering *gathering, size_t index, const PartitionValue *value)
{
    const TrackedField *tracked = &gathering->fields->list.items[index];
    GatheredValues *out = gathering->out;
    int64_t key =
        partition_key((int32_t)index, &(ManifestEntry){.partition = value, .partition_count = 1});
    size_t position = id_map_get(&gathering->positions, key);
    if (position != ID_MAP_ABSENT) {
        return &out->values.items[position];
    }
    Arena *arena = gathering->arena;
    const char *label = partition_value_label(arena, gathering->metadata, &tracked->field, value);
    size_t most = tracked->is_promised ? MAX_PROMISED_VALUES : MAX_WATCHED_VALUES;
    if (++gathering->value_counts[index] > most ||
        (!tracked->is_promised && value_is_meant_to_stop(label + strlen(tracked->field.name)))) {
        out->is_unfit[index] = true;
        return NULL;
    }
    id_map_put(arena, &gathering->positions, key, out->values.count);
    LIST_PUSH(arena, &out->values,
              (ValueFiles){label, index, .newest = manifest_stats_none().newest});
    return &out->values.items[out->values.count - 1];
}

/* NULL if the commit is too old to be kept. */
static ValueCommit *find_commit(Gathering *gathering, ValueFiles *files, int64_t at_ms)
{
    size_t later = 0;
    size_t count = files->commits.count;
    while (later < count && files->commits.items[count - 1 - later].at_ms > at_ms) {
        later++;
    }
    if (later < count && files->commits.items[count - 1 - later].at_ms == at_ms) {
        return &files->commits.items[count - 1 - later];
    }
    ValueCommit commit = {at_ms, .added = manifest_stats_none().added, .open_until_ms = NO_TIME};
    size_t most =
        gathering->commit_count < MOST_COMMITS_IN_ALL ? COMMITS_KEPT : FEWEST_COMMITS_KEPT;
    ValueCommit *place;
    if (count < most) {
        gathering->commit_count++;
        LIST_PUSH(gathering->arena, &files->commits, commit);
        place = files->commits.items + count - later;
        memmove(place + 1, place, later * sizeof commit);
    } else if (later < count) {
        place = files->commits.items + count - later - 1;
        memmove(files->commits.items, files->commits.items + 1,
                (count - later - 1) * sizeof commit);
    } else {
        return NULL;
    }
    *place = commit;
    return place;
}

static void add_file(Gathering *gathering, ValueFiles *files, const ScannedFile *file,
                     WriteKind kind)
{
    const NewestEvent *newest = &file->stats.newest;
    files->has_rows |= file->has_rows;
    /* Of two files with one bound, the earlier is the one that brought it. */
    if (newest->bound_ms > files->newest.bound_ms ||
        (newest->bound_ms == files->newest.bound_ms && file->at_ms < files->newest_at_ms)) {
        files->newest = *newest;
        files->newest_at_ms = file->at_ms;
        files->newest_kind = kind;
        files->newest_manifest_key = gathering->manifest_key;
    }
    bool is_deleted = file->stats.live.rows > 0 && !file->has_rows;
    ValueCommit *commit = is_deleted ? NULL : find_commit(gathering, files, file->at_ms);
    if (!commit) {
        return;
    }
    if (newest->bound_ms > commit->added.newest_bound_ms) {
        commit->open_until_ms = newest->open_until_ms;
    }
    added_files_add(&commit->added, &file->stats.added);
    commit->kind = MAX(commit->kind, kind);
    commit->position_deletes += file->stats.position_deletes;
    if (commit == files->commits.items + files->commits.count - 1) {
        files->last_manifest_key = gathering->manifest_key;
    }
}

static void gather_file(void *context, const ManifestEntry *entry, const ScannedFile *file)
{
    Gathering *gathering = context;
    for (size_t i = 0; i < gathering->fields->list.count; i++) {
        for (size_t j = 0; j < entry->partition_count && !gathering->out->is_unfit[i]; j++) {
            const PartitionValue *value = &entry->partition[j];
            ValueFiles *files = value->field_id == gathering->fields->list.items[i].field.field_id
                                    ? find_value(gathering, i, value)
                                    : NULL;
            if (files) {
                add_file(gathering, files, file, kind_of(gathering, entry));
            }
        }
    }
}

static bool has_fit_field(const Gathering *gathering)
{
    for (size_t i = 0; i < gathering->fields->list.count; i++) {
        if (!gathering->out->is_unfit[i]) {
            return true;
        }
    }
    return false;
}

Error *value_files_gather(Arena *arena, ManifestReader *reader, const SnapshotStats *stats,
                          const TrackedFields *fields, const IdMap *skipped,
                          const FileFilter *filter, GatheredValues *out)
{
    Gathering gathering = {arena, reader->reading.metadata, fields, out, .manifest_key = 0};
    for (size_t i = 0; i < stats->keys.count && has_fit_field(&gathering); i++) {
        gathering.manifest_key = stats->keys.items[i];
        if (id_map_get(skipped, gathering.manifest_key) == ID_MAP_ABSENT) {
            TRY(manifest_reader_visit_files(arena, reader, &stats->manifests.items[i], filter,
                                            gather_file, &gathering));
        }
    }
    return NULL;
}
