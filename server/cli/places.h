/* Where the server keeps things. */
#pragma once

#include "base/error.h"

/* The data folder's absolute path. NULL means this user's default folder. */
FALLIBLE Error *places_find_data_folder(Arena *arena, const char *typed, const char **out);

/* Makes the data folder if it is missing, locks it against other servers until `arena` ends, and
 * gives its absolute path. ERROR_OVERLOADED if another process has the lock. */
FALLIBLE Error *places_claim_data_folder(Arena *arena, const char *typed, const char **out);

/* Turns a path, which may be relative or start with `~`, into a `file:` location. Other locations
 * lose only their final slashes. */
FALLIBLE Error *places_resolve_location(Arena *arena, const char *typed, const char **out);
