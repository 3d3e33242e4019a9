/* Finds out what a policy file would do to the tables, before it is applied. */
#pragma once

#include "catalog/policy/policy_files.h"

typedef struct Trial Trial;

/* It reads the result's changes, and adds its statuses, counts and problems. */
Trial *trial_new(Arena *arena, const Services *services, const Actor *actor, ApplyResult *result);

/* Before the changes are written, and after. */
FALLIBLE Error *trial_note_before(Arena *arena, Trial *trial, Db *transaction);
FALLIBLE Error *trial_note_after(Arena *arena, Trial *trial, Db *transaction);
/* Once they have been rolled back. This also reads the schemas in which they name a column. */
FALLIBLE Error *trial_finish(Arena *arena, Trial *trial, Db *db);
