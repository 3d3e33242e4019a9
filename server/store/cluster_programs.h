#pragma once

#include "base/error.h"

/* The folder that holds `postgres` and `initdb` of that major version, such as "15". NULL asks for
 * the newest that is installed. */
FALLIBLE Error *cluster_find_programs(Arena *arena, const char *version, const char **out_folder);
