/* Locations as Iceberg clients write them. Nothing in one is percent-decoded. */
#pragma once

#include "base/error.h"

/* S3 allows keys of this length, and PostgreSQL can index it. */
enum {
    LOCATION_MAX_BYTES = 1024
};

typedef enum {
    SCHEME_FILE,
    SCHEME_S3,
    SCHEME_GCS,
    SCHEME_AZURE,
    SCHEME_COUNT,
} Scheme;

typedef struct {
    Scheme scheme;
    const char *bucket; /* On Azure, the container. Empty for a file. */
    const char *path;   /* Segments joined by `/`, with none at either end. May be empty. */
    /* One spelling for each place, with no final slash: `file:///path`, `s3://bucket/path`,
     * `gs://bucket/path` or `abfss://container@account.dfs.core.windows.net/path`. */
    const char *canonical;
    const char *text; /* As it was given, for messages. */
    /* On Azure alone: the account, and its two host names. */
    const char *account;
    const char *dfs_host;
    const char *blob_host;
} Location;

/* Takes `/path`, `file:/path` and `file:///path`; `s3`, `s3a`, `s3n` and `gs`; and `abfss`, `abfs`,
 * `wasbs` and `wasb`. ERROR_BAD_REQUEST for anything else, `/` alone, a `.` or `..` segment, or a
 * control character. */
FALLIBLE Error *location_parse(Arena *arena, const char *text, Location *out);

/* Whether `inner` is `outer` or lies under it, by whole segments. Both are canonical. */
bool location_contains(const char *outer, const char *inner);
