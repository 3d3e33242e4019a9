#include "storage/storage.h"

#include "base/text.h"
#include "storage/checks.h"
#include "storage/local.h"
#include "storage/objects.h"

struct Storage {
    Arena *arena;
    StorageDriver drivers[SCHEME_COUNT];
    LIST_OF(Location) roots;
    bool is_read_only;
    const char *closed_because;
    const char *bucket_suffix;
};

typedef struct {
    const StorageDriver *driver;
    StorageTarget target;
} Route;

Storage *storage_new(Arena *arena)
{
    Storage *storage = ARENA_NEW(arena, Storage);
    storage->arena = arena;
    storage->drivers[SCHEME_FILE] = local_driver();
    return storage;
}

Storage *storage_new_read_only(Arena *arena)
{
    Storage *storage = storage_new(arena);
    storage->is_read_only = true;
    return storage;
}

Storage *storage_new_closed(Arena *arena, const char *cause)
{
    Storage *storage = storage_new(arena);
    storage->closed_because = cause;
    return storage;
}

void storage_set_driver(Storage *storage, Scheme scheme, StorageDriver driver)
{
    storage->drivers[scheme] = driver;
}

Error *storage_add_root(Arena *arena, Storage *storage, const char *root, bool is_warehouse)
{
    Location location;
    TRY(error_copy(arena,
                   location_parse(storage->arena, arena_strdup(storage->arena, root), &location)));
    const StorageDriver *driver = &storage->drivers[location.scheme];
    if (!driver->read) {
        return BAD_REQUEST(arena, "cannot use location \"%s\": its store is not set up", root);
    }
    if (driver->open_root) {
        TRY(driver->open_root(arena, driver->self, &location, is_warehouse));
    } else if (!storage->is_read_only) {
        TRY(check_own_keys(arena, driver, &location, is_warehouse));
    }
    storage_add_unchecked_root(storage, &location);
    return NULL;
}

void storage_add_unchecked_root(Storage *storage, const Location *root)
{
    LIST_PUSH(storage->arena, &storage->roots, *root);
}

void storage_allow_buckets(Storage *storage, const char *suffix)
{
    storage->bucket_suffix = suffix;
}

const char *storage_find_overlap(const Storage *storage, const Storage *other)
{
    LIST_EACH (ours, &storage->roots) {
        LIST_EACH (theirs, &other->roots) {
            if (location_contains(ours->canonical, theirs->canonical) ||
                location_contains(theirs->canonical, ours->canonical)) {
                return ours->text;
            }
        }
    }
    return NULL;
}

/* The innermost root wins, so that allowing a linked folder by name makes it usable. */
static Error *find_route(Arena *arena, const Storage *storage, const char *location, Route *out)
{
    *out = (Route){0};
    if (storage->closed_because) {
        return error_new(arena, ERROR_UNAVAILABLE, "%s", storage->closed_because);
    }
    TRY(location_parse(arena, location, &out->target.place));
    const Location *innermost = NULL;
    LIST_EACH (root, &storage->roots) {
        if (location_contains(root->canonical, out->target.place.canonical) &&
            (!innermost || location_contains(innermost->canonical, root->canonical))) {
            innermost = root;
        }
    }
    if (!innermost && storage->bucket_suffix && out->target.place.scheme == SCHEME_S3 &&
        text_ends_with(out->target.place.bucket, storage->bucket_suffix)) {
        Location *bucket = ARENA_NEW(arena, Location);
        TRY(location_parse(arena, arena_printf(arena, "s3://%s", out->target.place.bucket),
                           bucket));
        innermost = bucket;
    }
    if (!innermost) {
        return BAD_REQUEST(arena,
                           "cannot use location \"%s\": it is outside the warehouse; choose one "
                           "inside, or start the server with --allow-location",
                           location);
    }
    out->target.root = innermost;
    out->driver = &storage->drivers[innermost->scheme];
    return NULL;
}

static Error *find_route_for_change(Arena *arena, const Storage *storage, const char *location,
                                    Route *out)
{
    return storage->is_read_only
               ? error_new(arena, ERROR_FORBIDDEN, "cannot change \"%s\": it is another catalog's",
                           location)
               : find_route(arena, storage, location, out);
}

Error *storage_check_folder(Arena *arena, const Storage *storage, const char *location,
                            const char **out_canonical)
{
    Route route;
    TRY(find_route(arena, storage, location, &route));
    *out_canonical = route.target.place.canonical;
    if (!route.driver->check_folder) {
        return NULL;
    }
    return route.driver->check_folder(arena, route.driver->self, &route.target);
}

Error *storage_make_parent(Arena *arena, const Storage *storage, const char *location)
{
    Route route;
    TRY(find_route_for_change(arena, storage, location, &route));
    if (!route.driver->make_parent) {
        return NULL;
    }
    return route.driver->make_parent(arena, route.driver->self, &route.target);
}

Error *storage_check_present(Arena *arena, const Storage *storage, const char *location)
{
    Route route;
    TRY(find_route(arena, storage, location, &route));
    if (!route.driver->check_present) {
        return NULL;
    }
    return route.driver->check_present(arena, route.driver->self, &route.target);
}

Error *storage_read(Arena *arena, const Storage *storage, const char *location, size_t limit_bytes,
                    Bytes *out)
{
    return storage_read_with_keys(arena, storage, location, NULL, limit_bytes, out);
}

bool storage_finds_keys(Arena *arena, const Storage *storage, const NameValues *keys,
                        const Location *file)
{
    const StorageDriver *driver = &storage->drivers[file->scheme];
    return driver->finds_keys && driver->finds_keys(arena, keys, file);
}

Error *storage_read_with_keys(Arena *arena, const Storage *storage, const char *location,
                              const NameValues *keys, size_t limit_bytes, Bytes *out)
{
    Route route;
    TRY(find_route(arena, storage, location, &route));
    route.target.keys = keys;
    return route.driver->read(arena, route.driver->self, &route.target, limit_bytes, out);
}

Error *storage_is_missing(Arena *arena, const Storage *storage, const char *location, bool *out)
{
    SCRATCH_ARENA(scratch);
    Bytes unused;
    Error *error = storage_read(scratch, storage, location, 1, &unused);
    *out = error_is(error, ERROR_NO_SUCH_OBJECT);
    return error_is(error, ERROR_UNAVAILABLE) ? error_copy(arena, error) : NULL;
}

Error *storage_write(Arena *arena, const Storage *storage, const char *location, Bytes content)
{
    Route route;
    TRY(find_route_for_change(arena, storage, location, &route));
    return route.driver->list_objects
               ? objects_write(arena, route.driver, &route.target, content)
               : route.driver->write(arena, route.driver->self, &route.target, content);
}

Error *storage_remove(Arena *arena, const Storage *storage, const char *location)
{
    Route route;
    TRY(find_route_for_change(arena, storage, location, &route));
    return route.driver->remove(arena, route.driver->self, &route.target);
}

/* Gives the batch's error if an outage failed all of it. */
static Error *remove_batch(Arena *arena, const Storage *storage, const StorageRemovals *batch)
{
    const StorageDriver *driver = &storage->drivers[batch->items[0]->target.root->scheme];
    if (driver->list_objects) {
        objects_remove_many(arena, driver, batch);
    }
    bool is_outage = true;
    LIST_EACH (removal, batch) {
        if (!driver->list_objects) {
            (*removal)->error = driver->remove(arena, driver->self, &(*removal)->target);
        }
        is_outage &= error_is((*removal)->error, ERROR_UNAVAILABLE);
    }
    return is_outage ? batch->items[0]->error : NULL;
}

static void remove_under(Arena *arena, const Storage *storage, const Location *root,
                         StorageRemoval *removals, size_t count)
{
    StorageRemovals batch = {0};
    Error *outage = NULL;
    for (size_t i = 0; i < count; i++) {
        if (removals[i].target.root == root && outage) {
            removals[i].error = outage;
        } else if (removals[i].target.root == root) {
            LIST_PUSH(arena, &batch, &removals[i]);
        }
        if (batch.count == STORAGE_BATCH_SIZE || (batch.count > 0 && i + 1 == count)) {
            outage = remove_batch(arena, storage, &batch);
            batch.count = 0;
        }
    }
}

StorageFailures storage_delete_many(Arena *arena, const Storage *storage, const TextList *locations)
{
    SCRATCH_ARENA(scratch);
    StorageRemoval *removals = ARENA_ARRAY(scratch, StorageRemoval, locations->count);
    for (size_t i = 0; i < locations->count; i++) {
        Route route = {0};
        removals[i].error = find_route_for_change(scratch, storage, locations->items[i], &route);
        removals[i].target = route.target;
    }
    LIST_EACH (root, &storage->roots) {
        remove_under(scratch, storage, root, removals, locations->count);
    }
    StorageFailures failures = {0};
    for (size_t i = 0; i < locations->count; i++) {
        if (removals[i].error) {
            StorageFailure failed = {locations->items[i], error_copy(arena, removals[i].error)};
            LIST_PUSH(arena, &failures, failed);
        }
    }
    return failures;
}

Error *storage_list(Arena *arena, const Storage *storage, const char *folder, StorageQuery query,
                    StoragePage *out)
{
    Route route;
    TRY(find_route(arena, storage, folder, &route));
    query.prefix = query.prefix ? query.prefix : "";
    query.after = query.after ? query.after : "";
    if (query.page_size == 0 || query.page_size > STORAGE_BATCH_SIZE) {
        query.page_size = STORAGE_BATCH_SIZE;
    }
    *out = (StoragePage){0};
    return route.driver->list_objects
               ? objects_list(arena, route.driver, &route.target, &query, out)
               : route.driver->list(arena, route.driver->self, &route.target, &query, out);
}

Error *storage_remove_empty_folders(Arena *arena, const Storage *storage, const char *folder,
                                    bool *out_is_empty)
{
    Route route;
    TRY(find_route_for_change(arena, storage, folder, &route));
    return route.driver->list_objects
               ? objects_remove_empty_folders(arena, route.driver, &route.target, out_is_empty)
               : route.driver->remove_empty_folders(arena, route.driver->self, &route.target,
                                                    out_is_empty);
}
