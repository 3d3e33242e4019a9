/* Silences. Whoever may write to a table could lift its limits, and so may silence it too. */
#pragma once

#include "alerts/silence.h"
#include "catalog/services.h"

/* Sets its id, its principal and its times. */
FALLIBLE Error *catalog_add_silence(Arena *arena, Db *transaction, const Actor *actor,
                                    int64_t duration_ms, Silence *silence);

/* Those in force that cover anything that the actor may see, in order of id. */
FALLIBLE Error *catalog_list_silences(Arena *arena, Db *db, const Actor *actor, Silences *out);

FALLIBLE Error *catalog_end_silence(Arena *arena, Db *transaction, const Actor *actor, int64_t id,
                                    Silence *out);

/* For the server: clears away the silences whose time is up, and sends what they held back. */
FALLIBLE Error *catalog_clear_silences(Arena *arena, Db *db);
