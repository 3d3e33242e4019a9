#include <zstd.h>

#include "base/buffer.h"
#include "base/gzip.h"
#include "base/json_writer.h"
#include "iceberg/avro.h"
#include "iceberg/avro_codec.h"
#include "support.h"

#define MARKER "0123456789abcdef"
#define DATA(literal)                \
    {                                \
        literal, sizeof(literal) - 1 \
    }
/* The greatest long. */
#define HUGE_COUNT "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"

static void add_count(Buffer *file, size_t count)
{
    for (count *= 2; count >= 0x80; count >>= 7) {
        buffer_add_char(file, (char)(count | 0x80));
    }
    buffer_add_char(file, (char)count);
}

static void add_sized(Buffer *file, Bytes bytes)
{
    add_count(file, bytes.size);
    buffer_add(file, bytes);
}

static Error *skip_record(Arena *memory, void *context, AvroCursor *cursor, const AvroType *schema)
{
    (void)memory, (void)context;
    avro_read(cursor, schema);
    return NULL;
}

/* Reads a file that holds the block, with one record in it, `block_count` times. */
static Error *read_blocks(const char *schema, const char *codec, Bytes block, int block_count)
{
    Buffer file = {.arena = arena};
    buffer_add_text(&file, "Obj\x01");
    add_count(&file, 2);
    add_sized(&file, bytes_of("avro.schema"));
    add_sized(&file, json_to_bytes(arena, test_json("%s", schema)));
    add_sized(&file, bytes_of("avro.codec"));
    add_sized(&file, bytes_of(codec));
    add_count(&file, 0);
    buffer_add_text(&file, MARKER);
    for (int i = 0; i < block_count; i++) {
        add_count(&file, 1);
        add_sized(&file, block);
        buffer_add_text(&file, MARKER);
    }
    return avro_read_file(arena, buffer_bytes(&file), skip_record, NULL);
}

static const struct {
    const char *schema;
    Bytes data;
    const char *fault; /* NULL for a sound file. */
} files[] = {
    {"{'type':'array','items':'int'}", DATA("\x03\x04\x02\x02\x02\x02\x00"), NULL},
    {"{'type':'map','values':'boolean'}", DATA("\x02\x02k\x01\x00"), NULL},
    {"{'type':'enum','name':'e','symbols':['a']}", DATA("\x00"), NULL},
    {"{'type':'array','items':'null'}", DATA(HUGE_COUNT "\x00"), "more values than its size"},
    {"{'type':'array','items':{'type':'fixed','name':'f','size':0}}", DATA(HUGE_COUNT "\x00"),
     "more values than its size"},
    {"{'type':'array','items':'int'}", DATA(HUGE_COUNT "\x00"), "middle of a value"},
    {"'bytes'", DATA(HUGE_COUNT), "middle of a value"},
    {"'string'", DATA("\x01"), "length is negative"},
    {"'long'", DATA("\xff" HUGE_COUNT), "more than 64 bits"},
    {"['null','int']", DATA("\x04"), "branch that its union lacks"},
    {"'int'", DATA("\x02\x02"), "more than its records"},
    {"'null'", DATA(""), "cannot hold the records"},
    {"{'type':'record','name':'r','fields':[{'type':['null','r']}]}", DATA("\x00"), "holds itself"},
    {"{'type':'fixed','name':'f','size':-1}", DATA("\x00"), "no valid size"},
    {"{'type':'record','name':'r'}", DATA("\x00"), "does not list"},
};

START_TEST(files_are_walked_or_refused_with_the_cause)
{
    Error *error = read_blocks(files[_i].schema, "null", files[_i].data, 1);
    if (files[_i].fault) {
        assert_error(error, ERROR_CORRUPT_FILE, files[_i].fault);
    } else {
        assert_ok(error);
    }
}
END_TEST

/* Each level holds the one below it twice, and none takes a byte. */
static const char *doubling_schema(int levels)
{
    const char *schema = "{'type':'record','name':'r0','fields':[]}";
    for (int i = 1; i <= levels; i++) {
        schema = arena_printf(
            arena, "{'type':'record','name':'r%d','fields':[{'type':%s},{'type':'r%d'}]}", i,
            schema, i - 1);
    }
    return schema;
}

START_TEST(a_schema_cannot_multiply_the_work)
{
    assert_error(read_blocks(doubling_schema(AVRO_MAX_DEPTH), "null", bytes_of("x"), 1),
                 ERROR_CORRUPT_FILE, "more values than its size");
    assert_error(read_blocks(doubling_schema(AVRO_MAX_DEPTH + 1), "null", bytes_of("x"), 1),
                 ERROR_CORRUPT_FILE, "levels deep");
}
END_TEST

static Bytes zstandard_of(Bytes plain)
{
    char *packed = arena_alloc_raw(arena, MIB);
    return (Bytes){packed, ZSTD_compress(packed, MIB, plain.data, plain.size, 1)};
}

START_TEST(unpacked_sizes_are_bounded)
{
    const size_t gzip_header_bytes = 10;
    Bytes zeros = {arena_alloc(arena, AVRO_BLOCK_LIMIT_BYTES + 1, 1), AVRO_BLOCK_LIMIT_BYTES + 1};
    Bytes gzip = gzip_compress(arena, zeros);
    Bytes deflated = {gzip.data + gzip_header_bytes, gzip.size - gzip_header_bytes};
    assert_error(read_blocks("'int'", "deflate", deflated, 1), ERROR_TOO_LARGE, "64 MiB");
    assert_error(read_blocks("'int'", "zstandard", zstandard_of(zeros), 1), ERROR_TOO_LARGE,
                 "64 MiB");
    assert_error(read_blocks("'int'", "snappy", bytes_of("\xff\xff\xff\xff\x07-crc"), 1),
                 ERROR_TOO_LARGE, "64 MiB");

    Bytes block = zstandard_of((Bytes){zeros.data, MIB});
    const char *schema = "{'type':'fixed','name':'f','size':1048576}";
    assert_ok(read_blocks(schema, "zstandard", block, 512));
    assert_error(read_blocks(schema, "zstandard", block, 513), ERROR_TOO_LARGE, "512 MiB");
}
END_TEST

START_TEST(an_unknown_codec_is_named)
{
    assert_error(read_blocks("'int'", "xz", bytes_of("x"), 1), ERROR_CORRUPT_FILE, "codec \"xz\"");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, files_are_walked_or_refused_with_the_cause, files);
    tcase_add_test(tests, a_schema_cannot_multiply_the_work);
    tcase_add_test(tests, unpacked_sizes_are_bounded);
    tcase_add_test(tests, an_unknown_codec_is_named);
}
