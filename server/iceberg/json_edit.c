#include "iceberg/json_edit.h"

#include <inttypes.h>

#include "base/text.h"
#include "iceberg/id_map.h"

Error *edit_start(Arena *arena, const json_t *value, json_t **out)
{
    if (!json_is_object(value)) {
        return BAD_REQUEST(arena, "expected an object, not %s", json_type_name(value));
    }
    /* jansson has no way to iterate over a const object, though iterating changes nothing. */
    union {
        const json_t *given;
        json_t *iterable;
    } object = {.given = value};
    *out = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *child;
    json_object_foreach (object.iterable, key, child) {
        if (!json_is_null(child)) {
            json_put(*out, key, child);
        }
    }
    return NULL;
}

Error *edit_object(Arena *arena, json_t *parent, const char *key, json_t **out)
{
    json_t *original;
    TRY(field_object(arena, parent, key, &original));
    TRY(edit_start(arena, original, out));
    json_put(parent, key, *out);
    return NULL;
}

Error *edit_string_map(Arena *arena, json_t *parent, const char *key, json_t **out)
{
    TRY(edit_object(arena, parent, key, out));
    return field_string_map(arena, parent, key, out);
}

Error *edit_each(Arena *arena, json_t *parent, const char *key, ItemEditor *edit,
                 const void *context)
{
    json_t *originals;
    TRY(field_array(arena, parent, key, &originals));
    json_t *copies = JSON_ARRAY_IN(arena);
    for (size_t i = 0; i < json_array_size(originals); i++) {
        json_t *copy = NULL;
        Error *error = edit_start(arena, json_array_get(originals, i), &copy);
        error = error ? error : edit(arena, copy, context);
        if (error) {
            const char *name = field_string_or(copy, "name", NULL);
            return name ? error_prefixed(arena, error, "\"%s\"", excerpt(arena, name))
                        : error_prefixed(arena, error, "item %zu of \"%s\"", i, key);
        }
        json_push(copies, copy);
    }
    json_put(parent, key, copies);
    return NULL;
}

void edit_default(json_t *parent, const char *key, json_t *value)
{
    if (!field_get(parent, key)) {
        json_put(parent, key, value);
    }
    json_decref(value);
}

json_t *json_find_by_id(const json_t *array, const char *key, int64_t id)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *item = json_array_get(array, i);
        const json_t *value = json_object_get(item, key);
        if (json_is_integer(value) && json_integer_value(value) == id) {
            return item;
        }
    }
    return NULL;
}

Error *json_check_unique_ids(Arena *arena, const json_t *parent, const char *array_key,
                             const char *key)
{
    const json_t *array = field_get(parent, array_key);
    IdMap seen = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        int32_t id;
        TRY_IN(arena, field_int32(arena, json_array_get(array, i), key, &id), "item %zu of \"%s\"",
               i, array_key);
        if (id_map_put(arena, &seen, id, i) != ID_MAP_ABSENT) {
            return BAD_REQUEST(arena, "\"%s\" %" PRId32 " occurs twice in \"%s\"", key, id,
                               array_key);
        }
    }
    return NULL;
}

size_t json_count_values(json_t *value)
{
    size_t count = 1;
    const char *key;
    size_t index;
    json_t *child;
    json_object_foreach (value, key, child) {
        count += json_count_values(child);
    }
    json_array_foreach (value, index, child) {
        count += json_count_values(child);
    }
    return count;
}

const char *excerpt(Arena *arena, const char *text)
{
    return text_shorten(arena, text, 200);
}
