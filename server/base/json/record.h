/* Stores plain structs as JSON objects, steered by a table of their fields. It is for documents
 * that we write ourselves: a field at its default is left out, and one that is absent or of the
 * wrong type reads as the default, so fields can be added without a migration. */
#pragma once

#include "base/json/json.h"
#include "base/json/json_writer.h"

typedef enum {
    RECORD_MS,      /* int64_t; the default is NO_TIME. */
    RECORD_NUMBER,  /* int64_t; 0. */
    RECORD_FLAG,    /* bool; false. */
    RECORD_TEXT,    /* const char *; NULL. */
    RECORD_JSON,    /* json_t *; NULL. */
    RECORD_NUMBERS, /* IdList; empty. */
    RECORD_NESTED,  /* A struct. */
    RECORD_LIST,    /* LIST_OF a struct. */
} RecordType;

/* A table ends with a row that has no key. */
typedef struct RecordField {
    const char *key;
    RecordType type;
    size_t offset;
    const struct RecordField *fields; /* Of the nested struct, or of the list's items. */
    size_t item_size;
} RecordField;

#define RECORD_FIELD(Type, member, key, type)      \
    {                                              \
        key, type, offsetof(Type, member), NULL, 0 \
    }
#define RECORD_NESTED_FIELD(Type, member, key, fields)        \
    {                                                         \
        key, RECORD_NESTED, offsetof(Type, member), fields, 0 \
    }
#define RECORD_LIST_FIELD(Type, member, key, Item, fields)             \
    {                                                                  \
        key, RECORD_LIST, offsetof(Type, member), fields, sizeof(Item) \
    }

void record_write(JsonWriter *writer, const char *key, const RecordField *fields,
                  const void *record);
const char *record_to_text(Arena *arena, const RecordField *fields, const void *record);
/* `out` borrows from `object`. NULL gives every field its default. */
void record_read(Arena *arena, const json_t *object, const RecordField *fields, void *out);
/* NULL text gives every field its default. ERROR_INTERNAL if it is not JSON. */
FALLIBLE Error *record_parse(Arena *arena, const char *text, const RecordField *fields, void *out);
