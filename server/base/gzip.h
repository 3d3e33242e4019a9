#pragma once

#include "base/error.h"

bool gzip_is_compressed(Bytes content);
Bytes gzip_compress(Arena *arena, Bytes content);
/* ERROR_CORRUPT_FILE if it is damaged or cut short; ERROR_TOO_LARGE past `limit_bytes`. */
FALLIBLE Error *gzip_decompress(Arena *arena, Bytes compressed, size_t limit_bytes, Bytes *out);
