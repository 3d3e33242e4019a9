#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* A borrowed run of bytes. It need not end in a NUL. */
typedef struct {
    const char *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(const char *text)
{
    return (Bytes){text, strlen(text)};
}

static inline bool bytes_equal(Bytes a, Bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
