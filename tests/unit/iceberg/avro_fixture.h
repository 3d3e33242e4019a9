/* Avro files made up for a test. */
#pragma once

#include "base/buffer.h"

#define DATA(literal)                \
    {                                \
        literal, sizeof(literal) - 1 \
    }

/* Appends a long that is not negative; a count or a union's branch is one. */
void add_count(Buffer *file, size_t count);
void add_sized(Buffer *file, Bytes bytes);

/* A file that holds the block, with one record in it, `block_count` times. */
Bytes avro_file(const char *schema, const char *codec, Bytes block, int block_count);
