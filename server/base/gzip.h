#pragma once

#include <stdint.h>

#include "base/error.h"

bool gzip_is_compressed(Bytes content);
Bytes gzip_compress(Arena *arena, Bytes content);
/* ERROR_CORRUPT_FILE if it is damaged or cut short; ERROR_TOO_LARGE past `limit_bytes`. */
FALLIBLE Error *gzip_decompress(Arena *arena, Bytes compressed, size_t limit_bytes, Bytes *out);

/* Bytes that were compressed once, to be put into many gzip streams. */
typedef struct {
    Bytes deflated;
    uint32_t checksum;
    size_t plain_bytes;
} GzipPart;

GzipPart gzip_part(Arena *arena, Bytes content);

/* Gives three pieces that make a gzip stream of `before`, the part and `after`. The two are not
 * compressed, so the stream's size says nothing of a secret in them. */
void gzip_splice(Arena *arena, Bytes before, const GzipPart *part, Bytes after, Bytes out[3]);
