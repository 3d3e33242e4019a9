#include "base/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    DEFAULT_MEMORY_LEVEL = 8,
    FLUSH_MARK_BYTES = 16,
};

bool gzip_is_compressed(Bytes content)
{
    return content.size >= 2 && memcmp(content.data, "\x1f\x8b", 2) == 0;
}

static Bytes deflate_all(Arena *arena, Bytes content, int window_bits, int flush)
{
    z_stream stream = {.next_in = (const Bytef *)content.data, .avail_in = (uInt)content.size};
    if (content.size > INT_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits,
                                               DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        BUG("cannot start to compress");
    }
    stream.avail_out = (uInt)deflateBound(&stream, content.size) + FLUSH_MARK_BYTES;
    char *compressed = arena_alloc_raw(arena, stream.avail_out);
    stream.next_out = (Bytef *)compressed;
    if (deflate(&stream, flush) < Z_OK || stream.avail_out == 0) {
        BUG("cannot compress");
    }
    deflateEnd(&stream);
    return (Bytes){compressed, stream.total_out};
}

Bytes gzip_compress(Arena *arena, Bytes content)
{
    return deflate_all(arena, content, GZIP_WINDOW_BITS, Z_FINISH);
}

static uLong checksum_after(uLong checksum, Bytes content)
{
    return content.size > 0 ? crc32_z(checksum, (const Bytef *)content.data, content.size)
                            : checksum;
}

/* A flushed stream ends on a byte's border, where any other block may follow. */
GzipPart gzip_part(Arena *arena, Bytes content)
{
    SCRATCH_ARENA(scratch);
    Bytes deflated = deflate_all(scratch, content, -MAX_WBITS, Z_SYNC_FLUSH);
    return (GzipPart){{arena_text(arena, deflated), deflated.size},
                      (uint32_t)checksum_after(0, content),
                      content.size};
}

static void add_little_endian(Buffer *buffer, size_t number, int byte_count)
{
    for (int i = 0; i < byte_count; i++) {
        buffer_add_char(buffer, (char)(number >> 8 * i));
    }
}

static void add_stored_blocks(Buffer *buffer, Bytes content, bool ends_stream)
{
    size_t at = 0;
    do {
        size_t size = MIN(content.size - at, UINT16_MAX);
        add_little_endian(buffer, ends_stream && at + size == content.size, 1);
        add_little_endian(buffer, size, 2);
        add_little_endian(buffer, ~size, 2);
        buffer_add(buffer, (Bytes){content.data + at, size});
        at += size;
    } while (at < content.size);
}

void gzip_splice(Arena *arena, Bytes before, const GzipPart *part, Bytes after, Bytes out[3])
{
    static const char header[] = "\x1f\x8b\x08\0\0\0\0\0\0\x03";
    Buffer head = {.arena = arena};
    buffer_add(&head, (Bytes){header, sizeof header - 1});
    add_stored_blocks(&head, before, false);
    Buffer tail = {.arena = arena};
    add_stored_blocks(&tail, after, true);
    uLong checksum =
        crc32_combine(checksum_after(0, before), part->checksum, (z_off_t)part->plain_bytes);
    add_little_endian(&tail, checksum_after(checksum, after), 4);
    add_little_endian(&tail, before.size + part->plain_bytes + after.size, 4);
    out[0] = buffer_bytes(&head);
    out[1] = part->deflated;
    out[2] = buffer_bytes(&tail);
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
