/* Where a table or a view keeps its files, and which of them the server may touch. */
#pragma once

#include "catalog/document.h"

/* The prefixes, in canonical form, that `after` names and `before`, which may be NULL, does not.
 * ERROR_BAD_REQUEST if one is not allowed. */
FALLIBLE Error *territory_claim(Arena *arena, const Catalog *catalog, const Document *before,
                                const Document *after, TextList *out);

/* Where a namespace's tables go unless its `location` property says otherwise. */
const char *territory_of_namespace(Arena *arena, const Catalog *catalog, const char *name);

/* `namespace_properties` are those of the relation's namespace. */
const char *territory_default_location(Arena *arena, const Catalog *catalog, Identifier identifier,
                                       const json_t *namespace_properties, const char *uuid);

typedef struct {
    TextList own;
    TextList shared; /* Read only for deleting. */
    bool is_registered;
} Territory;

FALLIBLE Error *territory_for_reading(Arena *arena, const Catalog *catalog,
                                      const Relation *relation, Territory *out);
FALLIBLE Error *territory_for_deleting(Arena *arena, const Catalog *catalog,
                                       const Relation *relation, Territory *out);

/* Reads a file that the relation's metadata names. ERROR_BAD_REQUEST if it lies outside the
 * relation's prefixes or, for a registered one, outside the allowed locations. */
FALLIBLE Error *territory_read_file(Arena *arena, const Catalog *catalog,
                                    const Territory *territory, const char *file,
                                    size_t limit_bytes, Bytes *out);

/* Whether the file lies under the relation's prefixes, and under nobody else's. */
bool territory_may_delete(Arena *arena, const Territory *territory, const char *file);
