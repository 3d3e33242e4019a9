#include "base/name_values.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/url.h"

const char *name_values_get(const NameValues *pairs, const char *name)
{
    LIST_EACH (pair, pairs) {
        if (text_equal(pair->name, name)) {
            return pair->value;
        }
    }
    return NULL;
}

NameValues name_values_given(Arena *arena, const NameValue *pairs, size_t count)
{
    NameValues given = {0};
    for (size_t i = 0; i < count; i++) {
        if (pairs[i].value) {
            LIST_PUSH(arena, &given, pairs[i]);
        }
    }
    return given;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const NameValue *)a)->name, ((const NameValue *)b)->name);
}

void name_values_sort(NameValues *pairs)
{
    if (pairs->count > 0) {
        qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_names);
    }
}

const char *http_query(Arena *arena, const NameValues *parameters)
{
    NameValues encoded = {0};
    LIST_EACH (pair, parameters) {
        LIST_PUSH(
            arena, &encoded,
            (NameValue){url_encode(arena, pair->name, ""), url_encode(arena, pair->value, "")});
    }
    name_values_sort(&encoded);
    Buffer query = {.arena = arena};
    LIST_EACH (pair, &encoded) {
        buffer_printf(&query, "%s%s=%s", pair > encoded.items ? "&" : "", pair->name, pair->value);
    }
    return buffer_text(&query);
}
