/* Reading a table's manifest files from storage. */
#pragma once

#include "catalog/territory.h"
#include "iceberg/manifest.h"

#define MANIFEST_MAX_BYTES (128 * MIB)

/* The manifests of a snapshot. `out_list_file` is NULL if the snapshot names them itself. Errors
 * name the file. */
FALLIBLE Error *manifests_of_snapshot(Arena *arena, const Catalog *catalog,
                                      const Territory *territory, const Snapshot *snapshot,
                                      ManifestList *out, const char **out_list_file);

/* Whether the error is about the file, and so will not pass by itself. */
static inline bool is_fault_of_file(const Error *error)
{
    return error_is(error, ERROR_NO_SUCH_OBJECT) || error_is(error, ERROR_CORRUPT_FILE) ||
           error_is(error, ERROR_TOO_LARGE) || error_is(error, ERROR_BAD_REQUEST);
}
