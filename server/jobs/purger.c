/* Files go leaves first: data files, their manifest, its list, and the metadata file last. So
 * whatever is left after a crash can still be reached, and a file that is missing is done. */
#include "jobs/purger.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/manifests.h"
#include "catalog/relations.h"
#include "iceberg/id_map.h"
#include "iceberg/reach.h"
#include "store/tombstones.h"

#define RETRY_AFTER_MS (30 * SECOND_MS)
#define MANIFEST_MAX_PATHS_BYTES (512 * MIB)

typedef struct {
    Arena *arena;
    const Catalog *catalog;
    Worker *worker;
    PurgeLease lease;
    int64_t renew_at_ms;
    Loaded table;
    Territory territory;
    bool deletes_data;
    IdMap seen_manifests;
    int64_t deleted_files;
    int64_t kept_files;
} Purge;

/* Who shares the table's prefixes is asked again each time, since a purge can take hours. */
static Error *keep_going(Arena *arena, Purge *purge)
{
    TRY(worker_check_running(arena, purge->worker));
    if (clock_monotonic_ms() < purge->renew_at_ms) {
        return NULL;
    }
    purge->renew_at_ms = clock_monotonic_ms() + PURGE_LEASE_MS / 4;
    TRY(store_renew_purge(arena, purge->catalog->store, &purge->lease, PURGE_LEASE_MS));
    return territory_for_purging(purge->arena, purge->catalog, &purge->table.relation,
                                 &purge->territory);
}

static Error *delete_file(Arena *arena, Purge *purge, const char *file)
{
    TRY(keep_going(arena, purge));
    SCRATCH_ARENA(scratch);
    bool is_ours = territory_may_delete(scratch, &purge->territory, file);
    Error *error = is_ours ? storage_remove(scratch, purge->catalog->storage, file) : NULL;
    if (error && !is_fault_of_file(error)) {
        return error_copy(arena, error);
    }
    *(is_ours && !error ? &purge->deleted_files : &purge->kept_files) += 1;
    return NULL;
}

static Error *delete_files(Arena *arena, Purge *purge, const TextList *files)
{
    LIST_EACH (file, files) {
        TRY(delete_file(arena, purge, *file));
    }
    return NULL;
}

/* A damaged file stays, and so does all that only it names. */
static Error *pass_over(Purge *purge, Error *error)
{
    if (!is_fault_of_file(error)) {
        return error;
    }
    if (error->kind != ERROR_NO_SUCH_OBJECT) {
        purge->kept_files++;
        LOG(LOG_WARN, "purge passes over a file", LOG_INT("id", purge->lease.table_id),
            LOG_TEXT("error", error->message));
    }
    return NULL;
}

typedef struct {
    Arena *arena;
    TextList paths;
    size_t size_bytes;
} LiveFiles;

static Error *collect_file(Arena *arena, void *context, const ManifestEntry *entry)
{
    LiveFiles *files = context;
    files->size_bytes += strlen(entry->path) + sizeof entry->path;
    if (files->size_bytes > MANIFEST_MAX_PATHS_BYTES) {
        return error_new(arena, ERROR_TOO_LARGE, "it lists too many files");
    }
    if (entry->status != ENTRY_DELETED) {
        LIST_PUSH(files->arena, &files->paths, arena_strdup(files->arena, entry->path));
    }
    return NULL;
}

static Error *list_files(Arena *arena, const Purge *purge, const ManifestFile *manifest,
                         LiveFiles *files)
{
    Bytes content;
    TRY(territory_read_file(arena, purge->catalog, &purge->territory, manifest->path,
                            MANIFEST_MAX_BYTES, &content));
    return manifest_read(arena, content, manifest, collect_file, files);
}

static Error *purge_manifest(Arena *arena, Purge *purge, const ManifestFile *manifest)
{
    TRY(keep_going(arena, purge));
    LiveFiles files = {.arena = arena};
    Error *error = list_files(arena, purge, manifest, &files);
    if (error) {
        return pass_over(purge, error_prefixed(arena, error, "manifest \"%s\"", manifest->path));
    }
    TRY(purge->deletes_data ? delete_files(arena, purge, &files.paths) : NULL);
    return delete_file(arena, purge, manifest->path);
}

static Error *purge_snapshot(Arena *arena, Purge *purge, const Snapshot *snapshot)
{
    TRY(keep_going(arena, purge));
    ManifestList manifests;
    const char *list_file;
    Error *error = manifests_of_snapshot(arena, purge->catalog, &purge->territory, snapshot,
                                         &manifests, &list_file);
    if (error) {
        return pass_over(purge, error);
    }
    LIST_EACH (manifest, &manifests) {
        int64_t key = digest_key(0, bytes_of(manifest->path));
        if (id_map_put(purge->arena, &purge->seen_manifests, key, 0) == ID_MAP_ABSENT) {
            SCRATCH_ARENA(scratch);
            TRY(error_copy(arena, purge_manifest(scratch, purge, manifest)));
        }
    }
    return list_file ? delete_file(arena, purge, list_file) : NULL;
}

static Error *purge_table(Arena *arena, Purge *purge)
{
    const Relation *relation = &purge->table.relation;
    Error *error = document_load(arena, purge->catalog, relation, &purge->table.document);
    if (error) {
        return pass_over(purge, error);
    }
    const Metadata *metadata = purge->table.document.table;
    const char *gc_enabled = metadata_property(metadata, "gc.enabled");
    purge->deletes_data = !gc_enabled || text_equal_ignoring_case(gc_enabled, "true");
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, purge_snapshot(scratch, purge, &metadata->snapshots[i])));
    }
    TextList side_files = metadata_side_files(arena, metadata);
    TRY(delete_files(arena, purge, &side_files));
    return delete_file(arena, purge, relation->metadata_location);
}

Error *purger_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    Purge purge = {.arena = arena, .catalog = context, .worker = worker};
    Store *store = purge.catalog->store;
    TRY(store_bury_tombstones(arena, store, purge.catalog->purge_after_ms));
    TRY(store_take_purge(arena, store, purge.catalog->purge_after_ms, &purge.lease));
    *has_more = purge.lease.table_id != 0;
    if (!*has_more) {
        return NULL;
    }
    TRY(store_read_relation_by_id(arena, store, purge.lease.table_id, &purge.table.relation));
    const char *name = identifier_display(arena, purge.table.relation.identifier);
    Error *error = purge_table(arena, &purge);
    if (error) {
        bool is_stopping = worker_check_running(arena, worker) != NULL;
        TRY(store_renew_purge(arena, store, &purge.lease, is_stopping ? 0 : RETRY_AFTER_MS));
        return error_prefixed(arena, error, "could not purge %s", name);
    }
    TRY(store_finish_purge(arena, store, &purge.lease));
    const TextList *shared = &purge.territory.shared;
    if (shared->count > 0 && purge.kept_files > 0) {
        LOG(LOG_WARN, "purge keeps shared files", LOG_TEXT("table", name),
            LOG_TEXT("under", shared->items[0]), LOG_INT("prefixes", (int64_t)shared->count));
    }
    LOG(LOG_INFO, "table purged", LOG_TEXT("table", name), LOG_INT("id", purge.lease.table_id),
        LOG_INT("deleted", purge.deleted_files), LOG_INT("kept", purge.kept_files));
    return NULL;
}
