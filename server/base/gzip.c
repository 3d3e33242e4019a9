#include "base/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    DEFAULT_MEMORY_LEVEL = 8,
};

bool gzip_is_compressed(Bytes content)
{
    return content.size >= 2 && memcmp(content.data, "\x1f\x8b", 2) == 0;
}

Bytes gzip_compress(Arena *arena, Bytes content)
{
    z_stream stream = {.next_in = (const Bytef *)content.data, .avail_in = (uInt)content.size};
    if (content.size > INT_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                               DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        BUG("cannot start to compress");
    }
    stream.avail_out = (uInt)deflateBound(&stream, content.size);
    char *compressed = arena_alloc_raw(arena, stream.avail_out);
    stream.next_out = (Bytef *)compressed;
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END) {
        BUG("cannot compress");
    }
    deflateEnd(&stream);
    return (Bytes){compressed, stream.total_out};
}

Error *gzip_decompress(Arena *arena, Bytes compressed, size_t limit_bytes, Bytes *out)
{
    AUTO(inflateEnd)
    z_stream stream = {.next_in = (const Bytef *)compressed.data,
                       .avail_in = (uInt)compressed.size};
    if (compressed.size > INT_MAX || inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) {
        BUG("cannot start to decompress");
    }
    Buffer plain = {.arena = arena};
    int status = Z_OK;
    while (status == Z_OK) {
        const size_t step = 64 * KIB;
        stream.next_out = (Bytef *)buffer_reserve(&plain, step);
        stream.avail_out = (uInt)step;
        status = inflate(&stream, Z_NO_FLUSH);
        plain.size += step - stream.avail_out;
        if (plain.size > limit_bytes) {
            return error_new(arena, ERROR_TOO_LARGE, "it unpacks to more than the limit of %s",
                             text_from_size(arena, (int64_t)limit_bytes));
        }
        /* A gzip file may be several members, one after another. */
        if (status == Z_STREAM_END && stream.avail_in > 0) {
            status = inflateReset(&stream);
        }
    }
    if (status != Z_STREAM_END) {
        return error_new(arena, ERROR_CORRUPT_FILE, "its gzip data is damaged or cut short");
    }
    *out = buffer_bytes(&plain);
    return NULL;
}
