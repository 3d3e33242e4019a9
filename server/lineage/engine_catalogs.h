/* Engines put a catalog's name before a table's. They choose that name themselves, and never tell
 * it to the catalog, so the server knows it only from its settings. */
#pragma once

#include "iceberg/dialect.h"

typedef struct {
    const char *warehouse; /* NULL for the default one. */
    const char *name;
    Dialect dialect;
    bool is_set; /* By an operator. Otherwise it is the default, and may be wrong. */
} EngineCatalog;

typedef LIST_OF(EngineCatalog) EngineCatalogs;

/* The one of that name, or NULL. Among several, that of warehouse `home` is meant. DIALECT_COUNT
 * stands for any engine. */
const EngineCatalog *engine_catalog_find(const EngineCatalogs *catalogs, Dialect dialect,
                                         const char *name, const char *home);
/* Whether an operator has said what the engine calls this warehouse. */
bool engine_catalog_is_set(const EngineCatalogs *catalogs, Dialect dialect, const char *warehouse);

/* The whole name of a table that an engine knows by `parts`, from `skipped` on. ERROR_BAD_REQUEST
 * if no table can have it. */
FALLIBLE Error *engine_table_name(Arena *arena, const char *warehouse, const TextList *parts,
                                  size_t skipped, Identifier *out);
