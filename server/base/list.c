#include "base/list.h"

void *list_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity) {
        return items;
    }
    *capacity = MAX(count * 2, 4);
    void *larger = arena_alloc(arena, *capacity, item_size);
    if (items) {
        memcpy(larger, items, count * item_size);
    }
    return larger;
}

bool text_list_contains(const TextList *list, const char *text)
{
    LIST_EACH (item, list) {
        if (strcmp(*item, text) == 0) {
            return true;
        }
    }
    return false;
}

void ids_keep_last(IdList *list, size_t count)
{
    if (list->count > count) {
        memmove(list->items, list->items + list->count - count, count * sizeof *list->items);
        list->count = count;
    }
}
