/* A file of settings, in YAML. */
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct ConfigEntry {
    const char *key;
    const char *place;  /* "freshberg.yaml, line 12", for messages. */
    const char *folder; /* The file's. Relative paths start there. */
    bool is_map;
    bool is_list;
    TextList values; /* As written, with no variable expanded. None for an empty value. */
    LIST_OF(struct ConfigEntry) entries;
} ConfigEntry;

typedef struct {
    size_t bytes;
    int maps;       /* Within each other, the file's own included. */
    size_t entries; /* Once aliases, which could otherwise nest without end, are expanded. */
} ConfigLimits;

/* Gives the whole file as a map. `-` is standard input. Every fault is ERROR_BAD_REQUEST, with its
 * line. */
FALLIBLE Error *config_file_read(Arena *arena, const char *typed_path, ConfigLimits limits,
                                 ConfigEntry *out);

/* NULL if the map, which may be NULL, has none. */
const ConfigEntry *config_find(const ConfigEntry *map, const char *key);

/* Replaces each `${NAME}` with that variable, which must be set. */
FALLIBLE Error *config_expand(Arena *arena, const char *value, const char **out);
