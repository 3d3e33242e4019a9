#include "catalog/territory.h"

#include "base/buffer.h"
#include "base/text.h"
#include "store/locations.h"

enum {
    /* Sixteen levels of this length leave room for the rest of a location. */
    SEGMENT_MAX_BYTES = 40,
    /* For one manifest. A single folder is enough to keep all of the table that owns it. */
    MAX_BORROWED_FOLDERS = 1000,
};

static const char *const path_properties[] = {
    "write.metadata.path",
    "write.data.path",
    "write.folder-storage.path",
    "write.object-storage.path",
};

static Error *claim(Arena *arena, const Catalog *catalog, const char *before, const char *after,
                    TextList *prefixes)
{
    if (text_equal(before, after)) {
        return NULL;
    }
    const char *prefix;
    TRY(storage_check_folder(arena, catalog->storage, after, &prefix));
    if (!text_list_contains(prefixes, prefix)) {
        LIST_PUSH(arena, prefixes, prefix);
    }
    return NULL;
}

Error *territory_claim(Arena *arena, const Catalog *catalog, const Document *before,
                       const Document *after, TextList *out)
{
    *out = (TextList){0};
    TRY(claim(arena, catalog, before ? before->location : NULL, after->location, out));
    for (size_t i = 0; i < COUNT_OF(path_properties); i++) {
        const char *key = path_properties[i];
        const char *path = field_string_or(after->properties, key, "");
        const char *former = before ? field_string_or(before->properties, key, NULL) : NULL;
        TRY_IN(arena, *path ? claim(arena, catalog, former, path, out) : NULL, "property \"%s\"",
               key);
    }
    return NULL;
}

/* Clients and stores disagree on how other characters are escaped. The table's UUID keeps names
 * that come out alike apart. */
static void add_segment(Buffer *location, const char *name)
{
    buffer_add_char(location, '/');
    for (size_t i = 0; name[i] && i < SEGMENT_MAX_BYTES; i++) {
        bool is_plain = is_letter(name[i]) || is_digit(name[i]) || name[i] == '-';
        buffer_add_char(location, (char)(is_plain ? name[i] : '_'));
    }
}

const char *territory_of_namespace(Arena *arena, const Catalog *catalog, const char *name)
{
    Buffer location = {.arena = arena};
    buffer_add_text(&location, text_strip_trailing(arena, catalog->warehouse, '/'));
    TextList levels = namespace_levels(arena, name);
    LIST_EACH (level, &levels) {
        add_segment(&location, *level);
    }
    return buffer_text(&location);
}

const char *territory_default_location(Arena *arena, const Catalog *catalog, Identifier identifier,
                                       const json_t *namespace_properties, const char *uuid)
{
    const char *parent = field_string_or(namespace_properties, "location", "");
    Buffer location = {.arena = arena};
    buffer_add_text(&location,
                    *parent ? text_strip_trailing(arena, parent, '/')
                            : territory_of_namespace(arena, catalog, identifier.namespace_name));
    add_segment(&location, identifier.name);
    buffer_printf(&location, "-%s", uuid);
    return buffer_text(&location);
}

Error *territory_for_reading(Arena *arena, const Catalog *catalog, const Relation *relation,
                             Territory *out)
{
    *out = (Territory){.relation_id = relation->id, .is_registered = relation->is_registered};
    return store_read_prefixes(arena, catalog->store, relation->id, &out->own);
}

Error *territory_for_deleting(Arena *arena, const Catalog *catalog, const Relation *relation,
                              Territory *out)
{
    TRY(territory_for_reading(arena, catalog, relation, out));
    return store_read_shared_prefixes(arena, catalog->store, relation, &out->shared);
}

Error *territory_for_purging(Arena *arena, const Catalog *catalog, const Relation *relation,
                             Territory *out)
{
    TRY(territory_for_deleting(arena, catalog, relation, out));
    TextList spared;
    TRY(store_read_spared_prefixes(arena, catalog->store, relation->id, &spared));
    LIST_EACH (prefix, &spared) {
        if (!text_list_contains(&out->shared, *prefix)) {
            LIST_PUSH(arena, &out->shared, *prefix);
        }
    }
    return NULL;
}

bool territory_covers(const TextList *prefixes, const char *place)
{
    LIST_EACH (prefix, prefixes) {
        if (location_contains(*prefix, place)) {
            return true;
        }
    }
    return false;
}

void borrowing_note_file(Borrowing *borrowing, const char *file)
{
    const char *slash = strrchr(file, '/');
    if (!slash || borrowing->folders.count == MAX_BORROWED_FOLDERS ||
        (borrowing->last_folder && text_after(file, borrowing->last_folder) == slash + 1)) {
        return;
    }
    borrowing->last_folder =
        arena_text(borrowing->arena, (Bytes){file, (size_t)(slash + 1 - file)});
    SCRATCH_ARENA(scratch);
    Location folder = {0};
    if (strstr(borrowing->last_folder, "/../")) {
        folder.canonical = BORROWED_ANYWHERE;
    } else if (location_parse(scratch, borrowing->last_folder, &folder)) {
        return;
    }
    if (!territory_covers(&borrowing->territory->own, folder.canonical) &&
        !text_list_contains(&borrowing->folders, folder.canonical)) {
        LIST_PUSH(borrowing->arena, &borrowing->folders,
                  arena_strdup(borrowing->arena, folder.canonical));
    }
}

Error *borrowing_record(Arena *arena, const Catalog *catalog, const Borrowing *borrowing)
{
    if (borrowing->folders.count == 0) {
        return NULL;
    }
    return store_add_borrowed_folders(arena, catalog->store, borrowing->territory->relation_id,
                                      &borrowing->folders);
}

Error *territory_read_file(Arena *arena, const Catalog *catalog, const Territory *territory,
                           const char *file, size_t limit_bytes, Bytes *out)
{
    Location place;
    TRY(location_parse(arena, file, &place));
    Borrowing borrowing = {.arena = arena, .territory = territory};
    borrowing_note_file(&borrowing, file);
    TRY(borrowing_record(arena, catalog, &borrowing));
    if (!territory->is_registered && !territory_covers(&territory->own, place.canonical)) {
        return BAD_REQUEST(arena, "file \"%s\" is outside the table's locations", file);
    }
    return storage_read(arena, catalog->storage, file, limit_bytes, out);
}

bool territory_may_delete(Arena *arena, const Territory *territory, const char *file)
{
    Location place;
    return !location_parse(arena, file, &place) &&
           territory_covers(&territory->own, place.canonical) &&
           !territory_covers(&territory->shared, place.canonical);
}
