/* A file that only its owner can read, and that gets its name only once it is whole. */
#pragma once

#include "base/error.h"

typedef struct {
    int descriptor;
    const char *path;
    const char *folder;
    const char
        *draft_path; /* Its name for now. NULL while it has none, and once it is published. */
    bool may_replace;
} NewFile;

/* `path` is absolute. What is written is lost when `arena` ends, unless it was published. */
FALLIBLE Error *new_file_open(Arena *arena, const char *path, bool may_replace, NewFile **out);
/* Makes the content durable, and then the name. */
FALLIBLE Error *new_file_publish(Arena *arena, NewFile *file);
