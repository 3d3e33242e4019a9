/* Growable arrays in an arena. A zeroed list is empty. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

#define LIST_OF(Type)    \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* `list` is a pointer, and is evaluated more than once. Earlier items may move. */
#define LIST_PUSH(arena, list, ...)                                                            \
    do {                                                                                       \
        (list)->items = list_make_room(arena, (list)->items, (list)->count, &(list)->capacity, \
                                       sizeof(__typeof__(*(list)->items)));                    \
        (list)->items[(list)->count] = (__VA_ARGS__);                                          \
        (list)->count++;                                                                       \
    } while (0)

/* Declares `item`, a pointer to each element in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared. */
#define LIST_EACH(item, list)                              \
    for (__typeof__(*(list)->items) *item = (list)->items; \
         item && item < (list)->items + (list)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef LIST_OF(const char *) TextList;
typedef LIST_OF(int64_t) IdList;

NEVER_NULL void *list_make_room(Arena *arena, void *items, size_t count, size_t *capacity,
                                size_t item_size);

bool text_list_contains(const TextList *list, const char *text);

/* Drops the first items, if there are more than `count`. */
void ids_keep_last(IdList *list, size_t count);
