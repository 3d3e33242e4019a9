/* The keys or the token in use, fetched again before they expire. Thread-safe. */
#pragma once

#include "storage/retry.h"

typedef struct Renewer Renewer;

typedef struct {
    const void *value;     /* NULL if no source is set up. */
    int64_t expires_at_ms; /* INT64_MAX if the source does not say. */
} Expiring;

typedef struct {
    Error *(*fetch)(Arena *arena, const void *context, Expiring *out);
    const void *context;
    const char *remedy; /* The whole message for when no source is set up. */
    /* After a quarter of its life, for a token whose expiry passes on to those made from it. */
    bool renews_early;
} RenewerOptions;

/* Ends with `arena`. It fetches nothing until asked. */
Renewer *renewer_new(Arena *arena, RenewerOptions options);

/* The value stays valid in memory for as long as `arena` lives. While a renewal is under way or
 * failing, one that has not yet expired goes on being used. Any error is ERROR_UNAVAILABLE.
 * `out_reaction`, which may be NULL, becomes GIVE_UP if no source is set up. */
FALLIBLE Error *renewer_get(Arena *arena, Renewer *renewer, const void **out,
                            Reaction *out_reaction);

/* Whether any source is set up, working or not. */
bool renewer_has_source(Renewer *renewer);

/* The store has called this value expired: the next `get` asks the source again. */
void renewer_reject(Renewer *renewer, const void *value);
