/* Silences. Change them only under the evaluator's lock, so that no event is queued meanwhile. */
#pragma once

#include "alerts/silence.h"
#include "db/db.h"

/* In order of id. Those whose time is up come only `with_lapsed`, until they are deleted. */
FALLIBLE Error *db_list_silences(Arena *arena, Db *db, bool with_lapsed, Silences *out);

/* Sets its id and its times. */
FALLIBLE Error *db_add_silence(Arena *arena, Db *transaction, int64_t duration_ms,
                               Silence *silence);

/* Has its time be up now. */
FALLIBLE Error *db_end_silence(Arena *arena, Db *transaction, int64_t id);

FALLIBLE Error *db_has_lapsed_silence(Arena *arena, Db *db, bool *out);
FALLIBLE Error *db_delete_lapsed_silences(Arena *arena, Db *transaction, Silences *out);
