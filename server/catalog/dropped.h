/* Restoring a dropped table or view. */
#pragma once

#include "catalog/relations.h"
#include "store/tombstones.h"

/* Brings it back with its history, and calls off its purge. A NULL part of `identifier` stays as it
 * was. ERROR_NO_SUCH_OBJECT if nothing restorable has that id or UUID. */
FALLIBLE Error *catalog_undrop(Arena *arena, const Catalog *catalog, Caller *caller,
                               const char *id_or_uuid, Identifier identifier, Loaded *out);
