/* From a view's metadata to the names, in this catalog, of the tables and views that it reads. */
#pragma once

#include "iceberg/metadata/view.h"
#include "lineage/engine_catalogs.h"

/* Those of its current version, in every dialect that is understood. `home` is its warehouse.
 * ERROR_BAD_REQUEST says why they cannot all be known. */
FALLIBLE Error *view_tables(Arena *arena, const ViewMetadata *view, const EngineCatalogs *catalogs,
                            const char *home, IdentifierList *out);

/* The same of a query. `default_namespace` is within `home`, and may be NULL. */
FALLIBLE Error *query_tables(Arena *arena, const char *sql, Dialect dialect,
                             const EngineCatalogs *catalogs, const char *home,
                             const char *default_namespace, IdentifierList *out);

/* Changes with all that `view_tables` depends on but the view. */
int64_t view_tables_key(const EngineCatalogs *catalogs);
