#include "base/buffer.h"
#include "base/gzip.h"
#include "support.h"

/* Around the step in which the output grows. */
static const size_t sizes[] = {0, 1, 64 * KIB, 64 * KIB + 1, 300 * KIB};

START_TEST(content_comes_back_up_to_the_limit)
{
    size_t size = sizes[_i];
    char *content = ARENA_ARRAY(arena, char, size);
    for (size_t i = 0; i < size; i++) {
        content[i] = (char)(i * i >> 7);
    }
    Bytes compressed = gzip_compress(arena, (Bytes){content, size});
    Bytes plain = {0};
    ck_assert(gzip_is_compressed(compressed));
    assert_ok(gzip_decompress(arena, compressed, size, &plain));
    ck_assert(bytes_equal(plain, (Bytes){content, size}));
    if (size > 0) {
        assert_error(gzip_decompress(arena, compressed, size - 1, &plain), ERROR_TOO_LARGE,
                     "more than the limit");
    }
}
END_TEST

START_TEST(members_are_joined_and_other_trailing_bytes_refused)
{
    Buffer file = {.arena = arena};
    Bytes plain = {0};
    buffer_add(&file, gzip_compress(arena, bytes_of("one ")));
    buffer_add(&file, gzip_compress(arena, bytes_of("two")));
    assert_ok(gzip_decompress(arena, buffer_bytes(&file), KIB, &plain));
    ck_assert_str_eq(plain.data, "one two");
    buffer_add_text(&file, "rest");
    assert_error(gzip_decompress(arena, buffer_bytes(&file), KIB, &plain), ERROR_CORRUPT_FILE,
                 "damaged");
}
END_TEST

START_TEST(any_cut_and_a_wrong_checksum_are_noticed)
{
    Bytes file = gzip_compress(arena, bytes_of("{\"format-version\":2}"));
    Bytes plain;
    for (size_t size = 0; size < file.size; size++) {
        assert_error(gzip_decompress(arena, (Bytes){file.data, size}, KIB, &plain),
                     ERROR_CORRUPT_FILE, "cut short");
    }
    char *damaged = arena_text(arena, file);
    damaged[file.size - 8] ^= 1;
    assert_error(gzip_decompress(arena, (Bytes){damaged, file.size}, KIB, &plain),
                 ERROR_CORRUPT_FILE, "damaged");
    ck_assert(!gzip_is_compressed(bytes_of("\x1f")) && !gzip_is_compressed(bytes_of("{}")));
}
END_TEST

static const size_t edge_sizes[] = {0, 1, 65535, 65536, 131070, 200000};

START_TEST(a_part_compressed_once_can_be_spliced_between_any_bytes)
{
    size_t size = edge_sizes[_i];
    char *text = arena_alloc_raw(arena, 3 * size);
    for (size_t i = 0; i < 3 * size; i++) {
        text[i] = (char)(i * i / 1000);
    }
    GzipPart part = gzip_part(arena, (Bytes){text + size, size});
    Bytes pieces[3];
    gzip_splice(arena, (Bytes){text, size}, &part, (Bytes){text + 2 * size, size}, pieces);
    Buffer stream = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        buffer_add(&stream, pieces[i]);
    }
    Bytes plain;
    assert_ok(gzip_decompress(arena, buffer_bytes(&stream), MIB, &plain));
    ck_assert(bytes_equal(plain, (Bytes){text, 3 * size}));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, content_comes_back_up_to_the_limit, sizes);
    ADD_ROWS(tests, a_part_compressed_once_can_be_spliced_between_any_bytes, edge_sizes);
    tcase_add_test(tests, members_are_joined_and_other_trailing_bytes_refused);
    tcase_add_test(tests, any_cut_and_a_wrong_checksum_are_noticed);
}
