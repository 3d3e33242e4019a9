#include "storage/objects.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/system/sync.h"
#include "base/text.h"

enum {
    /* A batch must end well within a purge's lease. */
    DELETES_AT_ONCE = 16
};

const char *object_key_in(Arena *arena, const Location *folder, const char *name)
{
    return arena_printf(arena, "%s%s%s", folder->path, *folder->path ? "/" : "", name);
}

Error *object_check_named(Arena *arena, const Location *place)
{
    return *place->path ? NULL : BAD_REQUEST(arena, "it names a bucket, not a file");
}

/* False if no location names the object. A folder's marker gets that folder's location. */
static bool locate(Arena *arena, const Location *folder, const StoredObject *object, Location *out)
{
    const char *text = arena_printf(arena, "%s/%s", folder->canonical, object->name);
    return (object->is_folder || !text_ends_with(text, "/")) && !text_ends_with(text, "//") &&
           !location_parse(arena, text, out);
}

static Error *list_page(Arena *arena, const StorageDriver *driver, const StorageTarget *target,
                        const StorageQuery *query, ObjectPage *out)
{
    *out = (ObjectPage){0};
    TRY_IN(arena, driver->list_objects(arena, driver->self, target, query, out),
           "could not list \"%s\"", target->place.text);
    return NULL;
}

Error *objects_list(Arena *arena, const StorageDriver *driver, const StorageTarget *target,
                    const StorageQuery *query, StoragePage *out)
{
    ObjectPage page;
    TRY(list_page(arena, driver, target, query, &page));
    *out = (StoragePage){.next = page.next};
    LIST_EACH (object, &page.objects) {
        Location file;
        if (!object->is_folder && locate(arena, &target->place, object, &file)) {
            LIST_PUSH(arena, &out->files, (StorageFile){file.canonical, object->modified_ms});
        }
    }
    return NULL;
}

Error *objects_write(Arena *arena, const StorageDriver *driver, const StorageTarget *target,
                     Bytes content)
{
    Error *error = driver->write(arena, driver->self, target, content);
    if (!error_is(error, ERROR_ALREADY_EXISTS)) {
        return error;
    }
    SCRATCH_ARENA(scratch);
    Bytes found;
    Error *unread = driver->read(scratch, driver->self, target, content.size, &found);
    bool is_same =
        !unread && found.size == content.size && memcmp(found.data, content.data, found.size) == 0;
    return is_same ? NULL
                   : error_new(arena, ERROR_UNAVAILABLE, "%s",
                               (error_is(unread, ERROR_UNAVAILABLE) ? unread : error)->message);
}

typedef struct {
    const StorageDriver *driver;
    const StorageRemovals *removals;
    atomic_size_t next;
    /* An outage would cost each file its own retries, so the first one fails the rest. */
    _Atomic(Error *) outage;
} Deletion;

typedef struct {
    Deletion *deletion;
    Arena *errors;
    pthread_t thread;
    bool is_started;
} Deleter;

static void *delete_in_turn(void *context)
{
    const Deleter *deleter = context;
    Deletion *deletion = deleter->deletion;
    const StorageDriver *driver = deletion->driver;
    for (size_t i = deletion->next++; i < deletion->removals->count; i = deletion->next++) {
        SCRATCH_ARENA(scratch);
        StorageRemoval *removal = deletion->removals->items[i];
        Error *error = deletion->outage;
        removal->error = error ? error
                               : error_copy(deleter->errors, driver->remove(scratch, driver->self,
                                                                            &removal->target));
        if (error_is(removal->error, ERROR_UNAVAILABLE)) {
            deletion->outage = removal->error;
        }
    }
    return NULL;
}

void objects_remove_many(Arena *arena, const StorageDriver *driver, const StorageRemovals *removals)
{
    if (driver->remove_many) {
        driver->remove_many(arena, driver->self, removals);
        return;
    }
    Deletion deletion = {.driver = driver, .removals = removals};
    Deleter others[DELETES_AT_ONCE - 1] = {0};
    for (size_t i = 0; i < COUNT_OF(others) && i + 1 < removals->count; i++) {
        others[i] = (Deleter){.deletion = &deletion, .errors = arena_new_child(arena)};
        others[i].is_started =
            pthread_create(&others[i].thread, NULL, delete_in_turn, &others[i]) == 0;
    }
    delete_in_turn(&(Deleter){.deletion = &deletion, .errors = arena});
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i].is_started) {
            pthread_join(others[i].thread, NULL);
        }
    }
}

/* A marker whose key ends in a slash is an object like any other. One without may be a real
 * directory, which goes only after all that is in it. */
static size_t depth_of(const StorageRemoval *marker)
{
    const char *key = marker->target.place.path;
    size_t depth = 1;
    for (const char *at = strchr(key, '/'); at; at = strchr(at + 1, '/')) {
        depth++;
    }
    return text_ends_with(key, "/") ? SIZE_MAX : depth;
}

static int deepest_first(const void *a, const void *b)
{
    size_t first = depth_of(*(StorageRemoval *const *)a);
    size_t second = depth_of(*(StorageRemoval *const *)b);
    return (first < second) - (first > second);
}

/* A folder that holds files is there without its marker, so every marker can go. */
static Error *find_markers(Arena *arena, const StorageDriver *driver, const StorageTarget *target,
                           StorageRemovals *markers, bool *is_empty)
{
    /* One less, since a page may also bring the folder's own marker. */
    StorageQuery query = {.prefix = "", .after = "", .page_size = STORAGE_BATCH_SIZE - 1};
    while (query.after) {
        SCRATCH_ARENA(scratch);
        ObjectPage page;
        TRY(error_copy(arena, list_page(scratch, driver, target, &query, &page)));
        LIST_EACH (object, &page.objects) {
            StorageRemoval marker = {.target.root = target->root};
            Location *place = &marker.target.place;
            if (!object->is_folder || !locate(arena, &target->place, object, place)) {
                *is_empty = false;
            } else if (!text_equal(place->canonical, target->root->canonical)) {
                place->path = object_key_in(arena, &target->place, object->name);
                LIST_PUSH(arena, markers, ARENA_NEW(arena, StorageRemoval));
                *markers->items[markers->count - 1] = marker;
            }
        }
        query.after = arena_strdup(arena, page.next);
    }
    return NULL;
}

Error *objects_remove_empty_folders(Arena *arena, const StorageDriver *driver,
                                    const StorageTarget *target, bool *out_is_empty)
{
    *out_is_empty = true;
    StorageRemovals markers = {0};
    TRY(find_markers(arena, driver, target, &markers, out_is_empty));
    if (markers.count > 0) {
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
        qsort(markers.items, markers.count, sizeof *markers.items, deepest_first);
    }
    StorageRemovals batch = {0};
    for (size_t i = 0; i < markers.count; i++) {
        LIST_PUSH(arena, &batch, markers.items[i]);
        if (batch.count < STORAGE_BATCH_SIZE && i + 1 < markers.count &&
            depth_of(markers.items[i + 1]) == depth_of(markers.items[i])) {
            continue;
        }
        objects_remove_many(arena, driver, &batch);
        LIST_EACH (marker, &batch) {
            TRY(error_is((*marker)->error, ERROR_BAD_REQUEST) ? NULL : (*marker)->error);
            *out_is_empty &= !(*marker)->error;
        }
        batch.count = 0;
    }
    bool is_root = text_equal(target->place.canonical, target->root->canonical);
    return driver->remove_directory && *out_is_empty && !is_root
               ? driver->remove_directory(arena, driver->self, target)
               : NULL;
}
