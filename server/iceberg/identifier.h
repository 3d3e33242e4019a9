/* Names of namespaces, tables and views. A namespace is one string: its levels, joined by 0x1F. */
#pragma once

#include "base/json/json.h"
#include "base/json/json_writer.h"
#include "base/json/record.h"

#define NAMESPACE_SEPARATOR "\x1f"

enum {
    NAME_MAX_BYTES = 255,
    NAMESPACE_MAX_BYTES = 1024,
    NAMESPACE_MAX_DEPTH = 16,
};

typedef struct {
    const char *namespace_name;
    const char *name;
} Identifier;

typedef LIST_OF(Identifier) IdentifierList;

extern const RecordField identifier_fields[];

TextList namespace_levels(Arena *arena, const char *namespace_name);
/* NULL for a top-level namespace. */
const char *namespace_parent(Arena *arena, const char *namespace_name);
/* Whether `inner` is `outer` or lies under it. */
bool namespace_contains(const char *outer, const char *inner);
bool identifier_equal(Identifier a, Identifier b);

/* Joined by dots and unquoted, as clients expect in messages. */
const char *namespace_display(Arena *arena, const char *namespace_name);
const char *identifier_display(Arena *arena, Identifier identifier);
/* Joined by 0x1F, so that different identifiers never look alike. */
const char *identifier_key(Arena *arena, Identifier identifier);

/* For an IdMap. */
int64_t identifier_digest(Identifier identifier);

/* Whether something may be given this name. `what` is "table", "view" and so on. */
FALLIBLE Error *name_check(Arena *arena, const char *what, const char *name);
FALLIBLE Error *namespace_check(Arena *arena, const char *namespace_name);

FALLIBLE Error *field_namespace(Arena *arena, const json_t *object, const char *key,
                                const char **out);
FALLIBLE Error *field_identifier(Arena *arena, const json_t *object, const char *key,
                                 Identifier *out);
/* NULL is null. */
void write_namespace(JsonWriter *writer, const char *key, const char *namespace_name);
void write_identifier(JsonWriter *writer, const char *key, Identifier identifier);

/* Names as SQL writes them, such as `raw.orders, raw."eu.rates"`. Each comes back with its parts
 * joined by 0x1F. Backquotes work too, and a stray comma does no harm. */
FALLIBLE Error *dotted_names_parse(Arena *arena, const char *text, TextList *out);
/* Refuses a name from the list `text` that looks like several, or like a piece of another kind of
 * list, unless it is quoted there. It is for new lists: those that are stored are read as ever. */
FALLIBLE Error *dotted_name_check_listed(Arena *arena, const char *key, const char *text);
/* The reverse, for one name: parts are quoted where they need to be. */
const char *dotted_name_format(Arena *arena, const char *key);
/* The list `text`, with each name that starts with the level `from` starting with `to` instead.
 * NULL is no level. A list that cannot be read stays as it is. */
const char *dotted_names_move(Arena *arena, const char *text, const char *from, const char *to);
/* Splits off the last part. False if there is only one. */
bool identifier_from_key(Arena *arena, const char *key, Identifier *out);

/* It has no row, and holds only what the catalog generates. */
#define RESERVED_NAMESPACE "freshberg"

/* Whether it names that namespace, or anything in it. */
static inline bool identifier_is_reserved(Identifier identifier)
{
    return identifier.namespace_name &&
           namespace_contains(RESERVED_NAMESPACE, identifier.namespace_name);
}
