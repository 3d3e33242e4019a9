/* A silence keeps the trouble of a table or a namespace from every webhook for a while. */
#pragma once

#include "iceberg/identifier.h"

enum {
    MAX_SILENCES = 1000
};

typedef struct {
    int64_t id;
    Identifier target; /* It has no name if it is a namespace. */
    const char *reason;
    const char *principal; /* May be NULL. */
    int64_t starts_ms;
    int64_t ends_ms;
} Silence;

typedef LIST_OF(Silence) Silences;

/* Fills in the target and the reason. */
FALLIBLE Error *silence_read(Arena *arena, json_t *request, Silence *out, int64_t *out_duration_ms);

/* Whether nobody is to hear that `table` has this status. One that is only late because `upstream`
 * is stale shares that table's silence. `upstream` has no name if there is none. */
bool silences_mute(const Silences *silences, Identifier table, const char *status,
                   Identifier upstream);
