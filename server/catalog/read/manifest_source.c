#include "catalog/read/manifest_source.h"

#include "base/system/random.h"
#include "catalog/read/manifests.h"
#include "db/freshness/ledger.h"
#include "db/freshness/partition_values.h"

/* A probe reads a file of up to this size. Of a larger one it learns only that it is there. */
#define PROBE_BYTES (64 * KIB)
#define MOST_UNSAVED_BYTES (256 * KIB)

enum {
    ENTRIES_BETWEEN_CHECKS = 4096
};

static Error *keep_going(Arena *arena, const StoredManifests *stored)
{
    return stored->keep_going ? stored->keep_going(arena, stored->context) : NULL;
}

/* Access that is denied is by design only if it is denied to the manifests alone. If the metadata
 * file is closed to us too, the catalog's keys are at fault. */
static Error *check_refusal(Arena *arena, const StoredManifests *stored, const char *path,
                            Error *error)
{
    if (stored->owned.is_followed) {
        return error;
    }
    const Storage *storage = storage_of(stored->services, &stored->table->relation);
    const char *unused;
    const char *slash = path ? strrchr(path, '/') : NULL;
    const char *folder = slash ? arena_text(arena, (Bytes){path, (size_t)(slash - path)}) : path;
    if (error_is(error, ERROR_BAD_REQUEST) && stored->owned.is_registered && folder &&
        storage_check_folder(arena, storage, folder, &unused)) {
        error->kind = ERROR_FORBIDDEN;
    } else if (error_is(error, ERROR_FORBIDDEN)) {
        Bytes file;
        Error *other = storage_read(arena, storage, stored->table->relation.metadata_location,
                                    PROBE_BYTES, &file);
        error->kind = other && other->kind != ERROR_TOO_LARGE ? ERROR_UNAVAILABLE : ERROR_FORBIDDEN;
    }
    return error;
}

static Error *list_manifests(Arena *arena, void *self, const Snapshot *snapshot, ManifestList *out)
{
    StoredManifests *stored = self;
    TRY(keep_going(arena, stored));
    stored->owned.snapshot_id = snapshot->id;
    const Metadata *metadata = stored->reader.reading.metadata;
    if (metadata->format_version >= 3 && field_get(snapshot_read(arena, snapshot), "key-id")) {
        return error_new(arena, ERROR_FORBIDDEN, "the snapshot is encrypted");
    }
    const char *list_file = NULL;
    Error *error = manifests_of_snapshot(arena, stored->services, stored->db, &stored->owned,
                                         snapshot, out, &list_file);
    LIST_EACH (manifest, error ? &(ManifestList){0} : out) {
        if (manifest->is_encrypted) {
            return error_new(arena, ERROR_FORBIDDEN, "the manifests are encrypted");
        }
    }
    return check_refusal(arena, stored, list_file, error);
}

static Error *fetch_manifest(Arena *arena, void *self, const ManifestFile *listed, Bytes *out)
{
    const StoredManifests *stored = self;
    const Budget *budget = stored->owned.is_followed ? &stored->services->followed_manifest_reads
                                                     : &stored->services->manifest_reads;
    Share *room = share_new(arena);
    do {
        TRY(keep_going(arena, stored));
    } while (!budget_take(room, budget,
                          MIN((size_t)MAX(listed->length_bytes, 0), budget_limit(budget) / 4),
                          SECOND_MS));
    return check_refusal(arena, stored, listed->path,
                         locations_read_file(arena, stored->services, stored->db, &stored->owned,
                                             listed->path, MANIFEST_MAX_BYTES, out));
}

typedef struct {
    ExternalFiles added;
    ExternalFiles existing;
    ManifestVisitor *visit;
    void *context;
    const StoredManifests *stored;
    size_t entry_count;
} Visit;

static Error *visit_entry(Arena *arena, void *context, const ManifestEntry *entry)
{
    Visit *visit = context;
    TRY(++visit->entry_count % ENTRIES_BETWEEN_CHECKS == 0 ? keep_going(arena, visit->stored)
                                                           : NULL);
    if (entry->status != ENTRY_DELETED) {
        external_files_note(entry->status == ENTRY_ADDED ? &visit->added : &visit->existing,
                            entry->path);
    }
    return visit->visit(arena, visit->context, entry);
}

static Error *visit_manifest(Arena *arena, void *self, Bytes file, const ManifestFile *listed,
                             ManifestVisitor *visitor, void *context)
{
    const StoredManifests *stored = self;
    ExternalFiles none = {.arena = arena, .owned = &stored->owned};
    Visit visit = {none, none, visitor, context, stored, 0};
    visit.added.adds_files = true;
    TRY(manifest_read(arena, file, &stored->services->avro_schemas, listed, visit_entry, &visit));
    TRY(external_files_record(arena, stored->db, &visit.added));
    return external_files_record(arena, stored->db, &visit.existing);
}

static Error *find_stats(Arena *arena, void *self, const IdList *keys, StoredStatsList *out)
{
    const StoredManifests *stored = self;
    return db_read_manifests(arena, stored->db, stored->table->relation.id, keys, out);
}

static Error *find_commit_times(Arena *arena, void *self, const IdList *ids, CommitTimeList *out)
{
    const StoredManifests *stored = self;
    return db_read_commit_times(arena, stored->db, stored->table->relation.id, ids, out);
}

static Error *find_snapshots(Arena *arena, void *self, const IdList *ids, KnownSnapshots *out)
{
    const StoredManifests *stored = self;
    return db_read_snapshots(arena, stored->db, &stored->table->relation, ids, false, out);
}

static Error *find_values(Arena *arena, void *self, const ValueQuery *query, ValueStates *out,
                          ValueStates *out_others)
{
    const StoredManifests *stored = self;
    return db_find_values(arena, stored->db, query, out, out_others);
}

ValueSource stored_manifests_values(StoredManifests *stored, const StoredStatsList *counted)
{
    return (ValueSource){stored, find_values, stored->table->relation.id, counted};
}

Error *stored_manifests_save(Arena *arena, StoredManifests *stored)
{
    TRY(db_put_manifests(arena, stored->db, stored->table->relation.id, &stored->unsaved));
    stored->unsaved = (NewManifests){0};
    arena_replace(stored->unsaved_memory);
    return NULL;
}

static Error *keep_stats(Arena *arena, void *self, int64_t key, const ScanResult *scanned)
{
    StoredManifests *stored = self;
    Arena *memory = *stored->unsaved_memory;
    LIST_PUSH(memory, &stored->unsaved, new_manifest(memory, key, scanned));
    return arena_size(memory) > MOST_UNSAVED_BYTES ? stored_manifests_save(arena, stored) : NULL;
}

Error *stored_manifests_open(Arena *arena, const Services *services, Db *db, const Loaded *table,
                             const Evidence *evidence, const TextList *prefixes,
                             StoredManifests *out)
{
    *out = (StoredManifests){services, db, .table = table,
                             .unsaved_memory = arena_new_replaceable(arena)};
    ManifestSource source = {out,        list_manifests,    fetch_manifest, visit_manifest,
                             find_stats, find_commit_times, find_snapshots, keep_stats};
    out->reader = manifest_reader_new(arena, source, table->metadata_file.table, &evidence->state,
                                      &evidence->policy, table->relation.now_ms);
    if (out->reader.reading.column.is_zoneless && evidence->policy.zone_problem) {
        return error_new(arena, ERROR_UNAVAILABLE, "%s", evidence->policy.zone_problem);
    }
    if (prefixes) {
        out->owned = locations_with_prefixes(&table->relation, *prefixes);
    } else {
        TRY(locations_for_reading(arena, db, &table->relation, &out->owned));
    }
    out->owned.read_revision = evidence->head_stats.evidence.revision;
    return NULL;
}

static Error *ignore_entry(Arena *arena, void *context, const ManifestEntry *entry)
{
    (void)arena;
    (void)context;
    (void)entry;
    return NULL;
}

static Error *probe_manifest(Arena *arena, const StoredManifests *stored,
                             const ManifestFile *listed)
{
    TRY(keep_going(arena, stored));
    Bytes file;
    Error *error = locations_read_file(arena, stored->services, stored->db, &stored->owned,
                                       listed->path, PROBE_BYTES, &file);
    if (error_is(error, ERROR_TOO_LARGE)) {
        return NULL;
    }
    error = error ? check_refusal(arena, stored, listed->path, error)
                  : manifest_read(arena, file, &stored->services->avro_schemas, listed,
                                  ignore_entry, NULL);
    return error ? error_prefixed(arena, error, "manifest \"%s\" is unreadable", listed->path)
                 : NULL;
}

Error *stored_manifests_probe(Arena *arena, StoredManifests *stored, size_t limit)
{
    const Snapshot *head = stored->reader.reading.metadata->current_snapshot;
    ManifestList manifests = {0};
    Error *error = head ? list_manifests(arena, stored, head, &manifests) : NULL;
    /* Each probe starts elsewhere, so that in time all are looked at. */
    size_t start = manifests.count > 0 ? (size_t)random_below(manifests.count) : 0;
    for (size_t i = 0; !error && i < MIN(manifests.count, limit); i++) {
        SCRATCH_ARENA(scratch);
        error = error_copy(arena, probe_manifest(scratch, stored,
                                                 &manifests.items[(start + i) % manifests.count]));
    }
    return error_is(error, ERROR_FORBIDDEN) ? NULL : error;
}
