/* Which prefixes belong to whom. A swap records a relation's own. */
#pragma once

#include "store/relations.h"

FALLIBLE Error *store_read_prefixes(Arena *arena, Store *store, int64_t id, TextList *out);

/* Those of the relation's prefixes, or parts of them, that it shares: with a live or restorable
 * relation, with a staged create, or with any relation of the same UUID whose files are kept. */
FALLIBLE Error *store_read_shared_prefixes(Arena *arena, Store *store, const Relation *relation,
                                           TextList *out);

/* What a purge must leave besides: the parts in which a table that was dropped without a purge, or
 * unregistered, kept its files; and all of them if a table that keeps its files borrows from one.
 */
FALLIBLE Error *store_read_spared_prefixes(Arena *arena, Store *store, int64_t id, TextList *out);

FALLIBLE Error *store_add_borrowed_folders(Arena *arena, Store *store, int64_t id,
                                           const TextList *folders);

FALLIBLE Error *store_reserve_prefixes(Arena *arena, Store *store, const char *uuid,
                                       const TextList *prefixes, int64_t duration_ms);
