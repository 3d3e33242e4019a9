#include "iceberg/id_map.h"

typedef struct IdMapSlot {
    int64_t id;
    size_t ordinal; /* The position plus one, so that a zeroed slot reads as ID_MAP_ABSENT. */
} IdMapSlot;

/* Clients choose the ids. Mixing in the table's address keeps them from choosing collisions. */
static IdMapSlot *find_slot(const IdMap *map, int64_t id)
{
    uint64_t hash = ((uint64_t)id ^ (uintptr_t)map->slots) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    size_t mask = map->capacity - 1;
    size_t index = (size_t)(hash >> 32) & mask;
    while (map->slots[index].ordinal != 0 && map->slots[index].id != id) {
        index = (index + 1) & mask;
    }
    return &map->slots[index];
}

void id_map_reserve(Arena *arena, IdMap *map, size_t count)
{
    size_t needed = count + count / 2 + 1;
    if (needed <= map->capacity) {
        return;
    }
    IdMap larger = {.capacity = 8, .count = map->count};
    while (larger.capacity < needed) {
        larger.capacity *= 2;
    }
    larger.slots = ARENA_ARRAY(arena, IdMapSlot, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].ordinal != 0) {
            *find_slot(&larger, map->slots[i].id) = map->slots[i];
        }
    }
    *map = larger;
}

size_t id_map_put(Arena *arena, IdMap *map, int64_t id, size_t position)
{
    id_map_reserve(arena, map, map->count + 1);
    IdMapSlot *slot = find_slot(map, id);
    size_t replaced = slot->ordinal - 1;
    map->count += replaced == ID_MAP_ABSENT;
    *slot = (IdMapSlot){.id = id, .ordinal = position + 1};
    return replaced;
}

size_t id_map_get(const IdMap *map, int64_t id)
{
    return map->count == 0 ? ID_MAP_ABSENT : find_slot(map, id)->ordinal - 1;
}

int ids_compare(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}
