/* Dropped tables and views. One is restorable until it is buried or its purge begins. */
#pragma once

#include "store/relations.h"

typedef struct {
    int64_t id;
    bool is_view;
    Identifier identifier;
    const char *uuid;
    const char *metadata_location;
    int64_t dropped_at_ms;
    bool purge_requested;
} Tombstone;

typedef LIST_OF(Tombstone) Tombstones;

/* Up to `limit` restorable ones that come before the given one, the last dropped first. */
FALLIBLE Error *store_list_tombstones(Arena *arena, Store *store, const Sight *sight,
                                      int64_t before_ms, int64_t before_id, int64_t limit,
                                      Tombstones *out);

/* The id of the restorable one that has this id or, of those with this UUID, was dropped last.
 * 0 if there is none. */
FALLIBLE Error *store_find_restorable(Arena *arena, Store *store, const char *id_or_uuid,
                                      int64_t *out_id);

/* Buries those that were dropped that long ago and keep their files. */
FALLIBLE Error *store_bury_tombstones(Arena *arena, Store *store, int64_t age_ms);

/* One server's right to delete a table's files, for a while. */
typedef struct {
    int64_t table_id; /* 0 if no purge is due. */
    int64_t until_ms;
} PurgeLease;

#define PURGE_LEASE_MS (10 * SECOND_MS)

/* One that has not been tried comes first, so purges that keep failing hold up no other. */
FALLIBLE Error *store_take_purge(Arena *arena, Store *store, int64_t age_ms, PurgeLease *out);

/* ERROR_LOST_SWAP if another server has taken over. */
FALLIBLE Error *store_renew_purge(Arena *arena, Store *store, PurgeLease *lease,
                                  int64_t duration_ms);

FALLIBLE Error *store_finish_purge(Arena *arena, Store *store, const PurgeLease *lease);
