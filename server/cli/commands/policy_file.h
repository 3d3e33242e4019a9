/* `freshberg policy export` and `apply`. */
#pragma once

#include "cli/remote.h"

/* `namespace_name` may be NULL in both. */
FALLIBLE Error *policy_export(Arena *arena, const Remote *remote, RestClient *client,
                              const char *namespace_name);

typedef struct {
    const ConfigEntry *file;
    const char *namespace_name;
    bool prunes;
    bool is_dry_run;
} ApplyOptions;

FALLIBLE Error *policy_file_load(Arena *arena, const char *path, ConfigEntry *out);
FALLIBLE Error *policy_apply(Arena *arena, const Remote *remote, RestClient *client,
                             const ApplyOptions *options);
