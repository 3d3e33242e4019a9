#pragma once

#include "store/store.h"

/* Applies the files of migrations/ that the database lacks, all or none, one server at a time.
 * Refuses a database that a newer release has migrated. */
FALLIBLE Error *migrations_apply(Arena *arena, Store *store);
