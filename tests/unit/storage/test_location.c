#include "storage/location.h"
#include "support.h"

/* As given, the bucket, the path and the canonical form. */
static const char *const spellings[][4] = {
    {"/a/b", "", "a/b", "file:///a/b"},
    {"file:/a//b/", "", "a/b", "file:///a/b"},
    {"FILE:///a b/c:d", "", "a b/c:d", "file:///a b/c:d"},
    {"file://localhost/a", "", "a", "file:///a"},
    {"/a/%2e%2e/..b/...", "", "a/%2e%2e/..b/...", "file:///a/%2e%2e/..b/..."},
    {"s3://lake", "lake", "", "s3://lake"},
    {"s3n://lake/", "lake", "", "s3://lake"},
    {"GS://my_lake/a/", "my_lake", "a", "gs://my_lake/a"},
    {"abfs://lake@Acme.dfs.core.windows.net/", "lake", "",
     "abfss://lake@acme.dfs.core.windows.net"},
    {"wasbs://lake@blob.blob.core.chinacloudapi.cn/a@b", "lake", "a@b",
     "abfss://lake@blob.dfs.core.chinacloudapi.cn/a@b"},
    {"S3A://my.lake-1/k=\u00e9+//", "my.lake-1", "k=\u00e9+", "s3://my.lake-1/k=\u00e9+"},
};

START_TEST(each_place_has_one_canonical_form)
{
    Location location;
    assert_ok(location_parse(arena, spellings[_i][0], &location));
    ck_assert_str_eq(location.bucket, spellings[_i][1]);
    ck_assert_str_eq(location.path, spellings[_i][2]);
    ck_assert_str_eq(location.canonical, spellings[_i][3]);
    assert_ok(location_parse(arena, location.canonical, &location));
    ck_assert_str_eq(location.canonical, spellings[_i][3]);
}
END_TEST

static const char *const refused[][2] = {
    {"", "absolute path"},
    {"a/b", "absolute path"},
    {"file://", "absolute path"},
    {"/", "the whole file system"},
    {"file:////", "the whole file system"},
    {"file://localhost/", "the whole file system"},
    {"file:a", "absolute path"},
    {"file://host/a", "absolute path"},
    {"/a/../b", "\"..\" segment"},
    {"file:///a/../", "\"..\" segment"},
    {"/a/./b", "\".\" segment"},
    {"s3://lake/a/..", "\"..\" segment"},
    {"s3://lake//a", "empty segment"},
    {"s3:///a", "bucket name"},
    {"s3://../a", "bucket name"},
    {"s3://key@lake/a", "bucket name"},
    {"s3://lake:9000/a", "bucket name"},
    {"s3:/lake", "only file:, s3://"},
    {"hdfs://lake/a", "only file:, s3://"},
    {"gs://lake//a", "empty segment"},
    {"abfss://lake/a", "a container and an account's host"},
    {"abfss://lake@acme/a", "a container and an account's host"},
    {"abfss://@acme.dfs.core.windows.net", "a container and an account's host"},
    {"abfss://lake@acme.dfs.core.windows.net:1/a", "a container and an account's host"},
    {"abfss://lake@acme.dfs.core.windows.net/a\\..", "backslash"},
    {"abfss://lake@acme.dfs.core.windows.net/a/.. /b", "segment"},
    {"/a\nb", "control character"},
    {"/a\xff", "not valid UTF-8"},
};

START_TEST(bad_location_is_refused_with_its_cause)
{
    Location location;
    assert_error(location_parse(arena, refused[_i][0], &location), ERROR_BAD_REQUEST,
                 refused[_i][1]);
}
END_TEST

static const char *const prefixes[] = {"/", "file:/", "file:///", "s3://b/", "s3a://b/"};

/* Canonical forms are stored and used later, so whatever is accepted must stay usable. */
START_TEST(length_limit_holds_for_the_canonical_form_too)
{
    int accepted_count = 0;
    for (int width = LOCATION_MAX_BYTES - 12; width <= LOCATION_MAX_BYTES; width++) {
        Location location;
        const char *text = arena_printf(arena, "%s%0*d", prefixes[_i], width, 0);
        const Error *error = location_parse(arena, text, &location);
        if (error) {
            assert_error(error, ERROR_BAD_REQUEST, "limit of 1024 bytes");
        } else {
            assert_ok(location_parse(arena, location.canonical, &location));
            accepted_count++;
        }
    }
    ck_assert(accepted_count > 0 && accepted_count < 13);
}
END_TEST

START_TEST(containment_goes_by_whole_segments)
{
    ck_assert(location_contains("s3://lake/test", "s3://lake/test"));
    ck_assert(location_contains("s3://lake/test", "s3://lake/test/a"));
    ck_assert(!location_contains("s3://lake/test", "s3://lake/test2"));
    ck_assert(!location_contains("s3://lake/test", "s3://lake"));
    ck_assert(!location_contains("s3://lake", "s3://lake2/a"));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, each_place_has_one_canonical_form, spellings);
    ADD_ROWS(tests, bad_location_is_refused_with_its_cause, refused);
    ADD_ROWS(tests, length_limit_holds_for_the_canonical_form_too, prefixes);
    tcase_add_test(tests, containment_goes_by_whole_segments);
}
