#include "cli/admin/import_copy.h"

#include "base/text.h"
#include "base/url.h"

/* Where a catalog says that a table or a view stands. */
typedef struct {
    const char *location; /* NULL if the catalog has none of that name. */
    const char *uuid;     /* In lower case. Empty in an old version 1 table. */
    json_t *log;
} Pointer;

Error *import_namespace(Arena *arena, Importer *importer, const TextList *levels, ImportResult *out)
{
    RestReply reply;
    Error *error = rest_get(arena, importer->target,
                            listed_namespace_path(arena, importer->target, levels), &reply);
    *out = (ImportResult){.outcome = error ? IMPORT_ADDED : IMPORT_UNCHANGED};
    if (reply.status != 404) {
        return error;
    }
    TRY_IN(arena,
           rest_get(arena, importer->source, listed_namespace_path(arena, importer->source, levels),
                    &reply),
           "could not load it from the source");
    json_t *request = JSON_OBJECT_IN(arena);
    json_t *name = JSON_ARRAY_IN(arena);
    LIST_EACH (level, levels) {
        json_push_string(name, *level);
    }
    json_put(request, "namespace", name);
    if (field_get(reply.body, "properties")) {
        json_put(request, "properties", field_get(reply.body, "properties"));
    }
    return importer->is_dry_run
               ? NULL
               : rest_post(arena, importer->target, "/namespaces", request, &reply);
}

static Error *load_pointer(Arena *arena, RestClient *client, const ListedNamespace *namespace,
                           const ObjectName *object, bool may_be_absent, Pointer *out)
{
    const ObjectKind *kind = object->kind;
    const char *path =
        arena_printf(arena, "%s/%s/%s%s", listed_namespace_path(arena, client, &namespace->levels),
                     kind->collection, url_encode(arena, object->name, ""), kind->load_query);
    *out = (Pointer){0};
    RestReply reply;
    Error *error = rest_get(arena, client, path, &reply);
    if (error) {
        return may_be_absent && reply.status == 404 ? NULL : error;
    }
    json_t *metadata = field_get(reply.body, "metadata");
    out->uuid = text_lower(arena, field_string_or(metadata, kind->uuid_key, ""));
    out->log = field_get(metadata, "metadata-log");
    return field_string(arena, reply.body, "metadata-location", &out->location);
}

static bool descends_from(const Pointer *later, const Pointer *earlier)
{
    for (size_t i = 0; i < json_array_size(later->log); i++) {
        const char *file = field_string_or(json_array_get(later->log, i), "metadata-file", NULL);
        if (text_equal(file, earlier->location)) {
            return true;
        }
    }
    return false;
}

static ImportResult compare(Arena *arena, const ObjectKind *kind, const Pointer *theirs,
                            const Pointer *ours)
{
    if (text_equal(theirs->location, ours->location)) {
        return (ImportResult){IMPORT_UNCHANGED, NULL};
    }
    if (!text_equal(theirs->uuid, ours->uuid)) {
        return (ImportResult){IMPORT_CONFLICT,
                              arena_printf(arena, "a different %s has this name here", kind->noun)};
    }
    if (descends_from(theirs, ours)) {
        return (ImportResult){IMPORT_UPDATED, "it had moved on at the source"};
    }
    if (descends_from(ours, theirs)) {
        return (ImportResult){IMPORT_AHEAD, "it has had commits here, and is left alone"};
    }
    return (ImportResult){IMPORT_CONFLICT,
                          arena_printf(arena,
                                       "it may have had commits in both catalogs: it is at %s here "
                                       "and at %s in the source",
                                       ours->location, theirs->location)};
}

/* A table that was renamed in either catalog since an earlier run looks new. Registering it again
 * would give one table two pointers, so the target's UUIDs are gathered first. What the target
 * cannot load is left out: one broken table must not stop the import of others. */
static Error *gather_uuids(Arena *arena, Importer *importer)
{
    Listing listing;
    TRY(listing_read(arena, importer->target, &(ListingRules){0}, &listing));
    importer->names_by_uuid = JSON_OBJECT_IN(importer->arena);
    LIST_EACH (namespace, &listing) {
        LIST_EACH (object, &namespace->objects) {
            SCRATCH_ARENA(scratch);
            Pointer pointer;
            if (!load_pointer(scratch, importer->target, namespace, object, false, &pointer) &&
                *pointer.uuid) {
                json_put_string(importer->names_by_uuid, pointer.uuid,
                                arena_printf(scratch, "%s.%s", namespace->name, object->name));
            }
        }
    }
    return NULL;
}

static Error *evaluate_newcomer(Arena *arena, Importer *importer, const Pointer *theirs,
                                ImportResult *out)
{
    if (!importer->names_by_uuid) {
        TRY(gather_uuids(arena, importer));
    }
    const char *other_name = field_string_or(importer->names_by_uuid, theirs->uuid, NULL);
    *out = other_name ? (ImportResult){IMPORT_CONFLICT,
                                       arena_printf(arena, "it is already here as %s", other_name)}
                      : (ImportResult){IMPORT_ADDED, NULL};
    return NULL;
}

static Error *register_pointer(Arena *arena, RestClient *target, const ListedNamespace *namespace,
                               const ObjectName *object, const char *location, bool overwrites)
{
    json_t *request = JSON_OBJECT_IN(arena);
    json_put_string(request, "name", object->name);
    json_put_string(request, "metadata-location", location);
    if (overwrites) {
        json_put_bool(request, "overwrite", true);
    }
    const char *path =
        arena_printf(arena, "%s/%s", listed_namespace_path(arena, target, &namespace->levels),
                     object->kind->register_route);
    RestReply reply;
    return rest_post(arena, target, path, request, &reply);
}

Error *import_object(Arena *arena, Importer *importer, const ListedNamespace *namespace,
                     const ObjectName *object, ImportResult *out)
{
    Pointer theirs;
    Pointer ours;
    TRY_IN(arena, load_pointer(arena, importer->source, namespace, object, false, &theirs),
           "could not load it from the source");
    /* Ours is read last, to leave the least time for a commit between the look and the overwrite.
     */
    TRY_IN(arena, load_pointer(arena, importer->target, namespace, object, true, &ours),
           "could not look for it here");
    if (ours.location) {
        *out = compare(arena, object->kind, &theirs, &ours);
    } else {
        TRY(evaluate_newcomer(arena, importer, &theirs, out));
    }
    bool overwrites = out->outcome == IMPORT_UPDATED;
    if (importer->is_dry_run || (out->outcome != IMPORT_ADDED && !overwrites)) {
        return NULL;
    }
    TRY_IN(
        arena,
        register_pointer(arena, importer->target, namespace, object, theirs.location, overwrites),
        "could not register it");
    return NULL;
}
