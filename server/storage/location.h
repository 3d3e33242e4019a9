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
    SCHEME_COUNT,
} Scheme;

typedef struct {
    Scheme scheme;
    const char *bucket; /* Empty for a file. */
    const char *path;   /* Segments joined by `/`, with none at either end. May be empty. */
    /* One spelling for each place: `file:///path` or `s3://bucket/path`, with no final slash. */
    const char *canonical;
    const char *text; /* As it was given, for messages. */
} Location;

/* Takes `/path`, `file:/path`, `file:///path`, and `s3://`, `s3a://` or `s3n://bucket/key`.
 * ERROR_BAD_REQUEST for anything else, `/` alone, a `.` or `..` segment, or a control character. */
FALLIBLE Error *location_parse(Arena *arena, const char *text, Location *out);

/* Whether `inner` is `outer` or lies under it, by whole segments. Both are canonical. */
bool location_contains(const char *outer, const char *inner);
