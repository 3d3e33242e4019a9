/* Growable bytes in an arena. Start one with `Buffer buffer = {.arena = arena}`. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct {
    Arena *arena;
    char *data;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t needed);

/* Makes room for `extra` more bytes and a NUL, and returns where they go. An outgrown block stays
 * in the arena, so reserve at once when the size is known. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra)
{
    size_t needed = buffer->size + extra + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer_grow(buffer, needed);
    }
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, Bytes bytes)
{
    if (bytes.size > 0) {
        memcpy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

static inline void buffer_add_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, bytes_of(text));
}

static inline void buffer_add_char(Buffer *buffer, char character)
{
    *buffer_reserve(buffer, 1) = character;
    buffer->size++;
}

void buffer_add_int(Buffer *buffer, int64_t number);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both views end in a NUL, and hold until the buffer next changes. */
NEVER_NULL const char *buffer_text(Buffer *buffer);
Bytes buffer_bytes(Buffer *buffer);
