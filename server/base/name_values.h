/* Pairs of a name and a value: headers, queries and forms. */
#pragma once

#include "base/list.h"

typedef struct {
    const char *name;
    const char *value;
} NameValue;

typedef LIST_OF(NameValue) NameValues;

/* The value of the first of that name, or NULL. */
const char *name_values_get(const NameValues *pairs, const char *name);
/* Those that have a value. */
NameValues name_values_given(Arena *arena, const NameValue *pairs, size_t count);
/* By name, byte by byte, as signatures need them. */
void name_values_sort(NameValues *pairs);
/* A query or a form: encoded and sorted, so that the one text can be both sent and signed. */
const char *http_query(Arena *arena, const NameValues *parameters);
