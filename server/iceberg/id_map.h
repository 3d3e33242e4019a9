/* A hash table from 64-bit ids to positions, in an arena. A zeroed map is empty. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

#define ID_MAP_ABSENT SIZE_MAX

typedef struct {
    struct IdMapSlot *slots;
    size_t capacity;
    size_t count;
} IdMap;

/* Makes room for `count` ids in all, which spares the arena the outgrown tables. */
void id_map_reserve(Arena *arena, IdMap *map, size_t count);
/* Returns the position that it replaced, or ID_MAP_ABSENT. */
size_t id_map_put(Arena *arena, IdMap *map, int64_t id, size_t position);
/* ID_MAP_ABSENT if the id is not there. */
size_t id_map_get(const IdMap *map, int64_t id);

/* A qsort comparison for `int64_t`. */
int ids_compare(const void *a, const void *b);
