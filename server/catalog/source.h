/* The catalog that a followed warehouse is a copy of. We only read from it, within a budget of
 * requests that all servers share, and believe its answers only within limits. Thread-safe. */
#pragma once

#include "base/system/quota.h"
#include "catalog/warehouses.h"
#include "db/db.h"
#include "remote/rest_client.h"

typedef struct {
    RestOptions rest;
    TextList namespaces; /* Dotted. With none, all are followed. */
    int64_t every_ms;
    int64_t requests_per_second;
    bool has_own_keys[SCHEME_COUNT]; /* To its files, which otherwise need those that it vends. */
} SourceOptions;

/* It contacts nobody yet. ERROR_BAD_REQUEST if the options are wrong in themselves. */
FALLIBLE Error *source_new(Arena *arena, Db *db, const Warehouse *warehouse,
                           const SourceOptions *options, Source **out);
const SourceOptions *source_options(const Source *source);
const char *source_url(const Source *source);
/* How many requests this server has sent it. */
uint64_t source_request_count(const Source *source);
/* For shutdown: requests under way fail within about a second, and later ones at once. */
void source_cancel(Source *source);

/* One piece of work at the source. */
typedef struct {
    Source *source;
    Error *(*keep_going)(Arena *arena,
                         void *context); /* Called before each request. May be NULL. */
    void *context;
    int64_t sent_at_ms; /* Of the last request, by the database's clock. */
    int64_t request_count;
} SourceVisit;

/* A client whose requests wait for their turn, and fail with ERROR_OVERLOADED if that is too far
 * off. It signs in if need be. */
FALLIBLE Error *source_connect(Arena *arena, SourceVisit *visit, RestClient **out);
/* The next visit signs in, and reads the source's configuration, anew. */
void source_disconnect(Source *source);

typedef struct {
    int64_t seen_at_ms;
    bool is_missing;
    bool is_unchanged; /* By its ETag. The rest is then empty. */
    const char *metadata_location;
    Bytes metadata; /* Not yet checked. */
    const char *etag;
} SourceAnswer;

/* `name` is ours, with the warehouse. `etag` may be NULL. */
FALLIBLE Error *source_load(Arena *arena, Source *source, Identifier name, bool is_view,
                            const char *etag, SourceAnswer *out);

/* As `storage_read`, with our keys, or else with those that the source vends for the table.
 * ERROR_FORBIDDEN if neither opens the file. */
FALLIBLE Error *source_read_file(Arena *arena, Source *source, Identifier table,
                                 const Location *file, size_t limit_bytes, Bytes *out);
