#include "catalog/survey.h"

#include "base/text.h"
#include "catalog/manifests.h"
#include "store/ledger.h"
#include "store/surveys.h"

enum {
    CAUSE_MAX_BYTES = 1500,
    /* Past this many, the rest are not tried: the finding is the same. */
    MAX_UNREADABLE = 20,
};

Error *surveyor_open(Arena *arena, const Catalog *catalog, const Loaded *table,
                     const Evidence *evidence, Surveyor *out)
{
    *out = (Surveyor){.catalog = catalog, .table = table};
    ManifestReading *reading = &out->reading;
    reading->metadata = table->document.table;
    reading->small_file_bytes = evidence->state.shape.small_file_bytes;
    Error *problem = event_time_column(arena, reading->metadata, &evidence->state,
                                       &evidence->policy, &reading->column);
    if (problem) {
        reading->column = (EventTimeColumn){0};
        out->column_problem = problem->message;
    }
    return territory_for_reading(arena, catalog, &table->relation, &out->territory);
}

static int64_t commit_time_ms(const KnownSnapshots *commits, int64_t snapshot_id,
                              int64_t fallback_ms)
{
    LIST_EACH (commit, commits) {
        if (commit->snapshot_id == snapshot_id) {
            return commit->at_ms;
        }
    }
    return fallback_ms;
}

static void note_file(void *borrowing, const char *path)
{
    borrowing_note_file(borrowing, path);
}

static Error *scan_manifest(Arena *arena, const Surveyor *surveyor, const ManifestFile *listed,
                            ManifestScan *out)
{
    Bytes file;
    TRY(territory_read_file(arena, surveyor->catalog, &surveyor->territory, listed->path,
                            MANIFEST_MAX_BYTES, &file));
    Borrowing borrowing = {.arena = arena, .territory = &surveyor->territory};
    ManifestReading reading = surveyor->reading;
    reading.note_file = note_file;
    reading.context = &borrowing;
    TRY(manifest_scan(arena, &reading, listed, file, out));
    return borrowing_record(arena, surveyor->catalog, &borrowing);
}

static Error *summarize(Arena *arena, const Surveyor *surveyor, const Snapshot *snapshot,
                        const ManifestFile *listed, EventSummary *total)
{
    TRY(surveyor->keep_going ? surveyor->keep_going(arena, surveyor->context) : NULL);
    ManifestScan scan;
    TRY_IN(arena, scan_manifest(arena, surveyor, listed, &scan), "manifest \"%s\" is unreadable",
           listed->path);
    Store *store = surveyor->catalog->store;
    const Relation *table = &surveyor->table->relation;
    if (scan.snapshot_ids.count > 0) {
        LIST_PUSH(arena, &scan.snapshot_ids, snapshot->id);
        LIST_PUSH(arena, &scan.snapshot_ids, listed->added_snapshot_id);
    }
    KnownSnapshots commits;
    TRY(store_read_snapshots(arena, store, table, &scan.snapshot_ids, false, &commits));
    int64_t by_ms = commit_time_ms(&commits, snapshot->id, table->now_ms);
    EventSummary events = events_of_scan(
        arena, &scan, &commits, commit_time_ms(&commits, listed->added_snapshot_id, by_ms));
    events_add(total, &events);
    partitions_of_scan_date(&scan, &commits);
    return store_put_manifest(arena, store, table->id, manifest_key(&surveyor->reading, listed),
                              &events, &scan.partitions);
}

static Error *note_if_unreadable(Arena *arena, const Error *error, Survey *survey)
{
    if (!is_fault_of_file(error)) {
        return error_copy(arena, error);
    }
    if (survey->unreadable_count++ == 0) {
        survey->unreadable_cause =
            arena_strdup(arena, text_shorten(arena, error->message, CAUSE_MAX_BYTES));
    }
    return NULL;
}

static Error *read_manifests(Arena *arena, const Surveyor *surveyor, const Snapshot *snapshot,
                             const ManifestList *manifests, Survey *survey, IdList *out_keys)
{
    IdMap unread = {0};
    for (size_t i = 0; i < manifests->count; i++) {
        int64_t key = manifest_key(&surveyor->reading, &manifests->items[i]);
        if (id_map_put(arena, &unread, key, i) == ID_MAP_ABSENT) {
            LIST_PUSH(arena, out_keys, key);
        }
    }
    EventSummary events = events_none();
    IdList known;
    TRY(store_read_manifests(arena, surveyor->catalog->store, surveyor->table->relation.id,
                             out_keys, &events, &known));
    LIST_EACH (key, &known) {
        id_map_put(arena, &unread, *key, manifests->count);
    }
    LIST_EACH (key, out_keys) {
        size_t position = id_map_get(&unread, *key);
        if (position < manifests->count && survey->unreadable_count < MAX_UNREADABLE) {
            SCRATCH_ARENA(scratch);
            Error *error =
                summarize(scratch, surveyor, snapshot, &manifests->items[position], &events);
            TRY(note_if_unreadable(arena, error, survey));
        }
    }
    events_into_survey(arena, &events, survey);
    return NULL;
}

Error *surveyor_read(Arena *arena, const Surveyor *surveyor, const Snapshot *snapshot, Survey *out,
                     IdList *out_keys)
{
    *out = (Survey){.column = surveyor->reading.column.name,
                    .column_problem = surveyor->column_problem,
                    .newest_event_ms = NO_TIME,
                    .farthest_future_ms = NO_TIME};
    *out_keys = (IdList){0};
    if (!snapshot) {
        return NULL;
    }
    ManifestList manifests;
    const char *list_file;
    Error *error = manifests_of_snapshot(arena, surveyor->catalog, &surveyor->territory, snapshot,
                                         &manifests, &list_file);
    if (error) {
        return note_if_unreadable(arena, error, out);
    }
    out->manifest_count = (int64_t)manifests.count;
    TRY(read_manifests(arena, surveyor, snapshot, &manifests, out, out_keys));
    if (out->unreadable_count > 0) {
        /* Nobody knows what the rest holds. */
        out->newest_event_ms = NO_TIME;
    }
    return NULL;
}

Error *surveyor_look_behind_maintenance(Arena *arena, const Surveyor *surveyor,
                                        const TableState *state, Survey *survey)
{
    int64_t content_id = state->progress.content_id;
    const Snapshot *content = metadata_snapshot(surveyor->reading.metadata, content_id);
    if (!state->has_head || content_id == state->head_id || !content || !survey->column ||
        survey->unreadable_count > 0) {
        return NULL;
    }
    Survey before;
    IdList keys;
    TRY(surveyor_read(arena, surveyor, content, &before, &keys));
    if (before.unreadable_count == 0) {
        survey->newest_event_ms = before.newest_event_ms;
    }
    return NULL;
}
