#include <stdlib.h>

#include "base/text.h"
#include "base/time/timestamp.h"
#include "scripted_server.h"
#include "storage/s3/s3.h"
#include "storage/s3/s3_sign.h"
#include "storage/storage.h"
#include "storage/xml.h"
#include "support.h"

static void set_variable(const char *name, const char *value)
{
    setenv(name, value, 1); /* NOLINT(concurrency-mt-unsafe): no other thread reads variables. */
}

static void set_up_environment(void)
{
    static const char *const variables[][2] = {
        {"AWS_ACCESS_KEY_ID", "id"}, {"AWS_SECRET_ACCESS_KEY", "secret"},
        {"AWS_REGION", "eu-west-1"}, {"AWS_ENDPOINT_URL_S3", ""},
        {"AWS_ENDPOINT_URL", ""},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        set_variable(variables[i][0], variables[i][1]);
    }
}

static const char *empty_listing(void)
{
    return reply_with(200, "<ListBucketResult></ListBucketResult>");
}

/* `keys` are separated by commas. */
static const char *page_of(const char *keys, const char *next_token)
{
    const char *body = "<EncodingType>url</EncodingType>";
    TextList all = *keys ? text_split(arena, keys, ',') : (TextList){0};
    LIST_EACH (key, &all) {
        body = arena_printf(arena,
                            "%s<Contents><Key>%s</Key><LastModified>1970-01-01T00:00:12.345Z"
                            "</LastModified><Size>0</Size></Contents>",
                            body, *key);
    }
    if (next_token) {
        body = arena_printf(arena,
                            "%s<IsTruncated>true</IsTruncated><NextContinuationToken>%s"
                            "</NextContinuationToken>",
                            body, next_token);
    }
    return reply_with(200, arena_printf(arena, "<ListBucketResult>%s</ListBucketResult>", body));
}

static const char *deleted_but(const char *errors)
{
    return reply_with(200, arena_printf(arena, "<DeleteResult>%s</DeleteResult>", errors));
}

static const char *refusal(int status, const char *code)
{
    return reply_with(status, arena_printf(arena, "<Error><Code>%s</Code></Error>", code));
}

/* Opening the root takes the script's first reply. */
static Error *open_bucket(const S3Options *options, Storage **out)
{
    StorageDriver driver;
    TRY(s3_driver_new(arena, http_client_new(arena), options, &driver));
    *out = storage_new(arena);
    storage_set_driver(*out, SCHEME_S3, driver);
    return storage_add_root(arena, *out, "s3://b", false);
}

static Storage *bucket_on(const ScriptedServer *server)
{
    Storage *storage = NULL;
    assert_ok(open_bucket(&(S3Options){.endpoint = scripted_url(server)}, &storage));
    return storage;
}

/* The expected signature was computed by botocore. */
START_TEST(signature_equals_that_of_the_aws_sdk)
{
    NameValue query[] = {{"z", "x/y "}, {"a", ""}};
    AwsRequest request = {.service = "s3",
                          .region = "eu-west-1",
                          .method = "PUT",
                          .authority = "localhost:9000",
                          .path = "/b/a%20b%2B%C3%A9",
                          .query = http_query(arena, &(NameValues){.items = query, .count = 2}),
                          .body = bytes_of("body")};
    int64_t now_ms;
    assert_ok(timestamp_parse(arena, "2025-01-02T03:04:05Z", &now_ms));
    NameValues headers = aws_sign(arena, &request, &(AwsKeys){"id", "secret", "token"}, now_ms);
    assert_contains(headers.items[headers.count - 1].value,
                    "=7b1c4126c185f0d23ec307ae58558bc9342d7d9431b240fc4a3648e56d8b5450");
}
END_TEST

START_TEST(settings_come_from_options_then_variables)
{
    StorageDriver driver;
    assert_ok(s3_driver_new(arena, http_client_new(arena), &(S3Options){0}, &driver));
    S3Settings settings = s3_driver_settings(&driver);
    ck_assert(!settings.endpoint && !settings.path_style);
    ck_assert_str_eq(settings.region, "eu-west-1");

    set_variable("AWS_ENDPOINT_URL", " HTTP://LocalHost:9000/ ");
    assert_ok(s3_driver_new(arena, http_client_new(arena), &(S3Options){.region = " US-West-2"},
                            &driver));
    settings = s3_driver_settings(&driver);
    ck_assert(settings.path_style);
    ck_assert_str_eq(settings.endpoint, "http://localhost:9000");
    ck_assert_str_eq(settings.region, "us-west-2");

    assert_error(s3_driver_new(arena, http_client_new(arena),
                               &(S3Options){.endpoint = "localhost:9000"}, &driver),
                 ERROR_BAD_REQUEST, "must start with http://");
    assert_error(s3_driver_new(arena, http_client_new(arena),
                               &(S3Options){.region = "EU (Ireland)"}, &driver),
                 ERROR_BAD_REQUEST, "not an S3 region");
}
END_TEST

START_TEST(virtual_host_style_puts_the_bucket_in_the_host)
{
    ScriptedServer *server = SCRIPTED_SERVER(empty_listing(), reply_with(200, ""));
    const char *port = strrchr(scripted_url(server), ':');
    S3Options options = {.endpoint = arena_printf(arena, "http://localhost%s", port),
                         .addressing = S3_ADDRESSING_VIRTUAL_HOST};
    Storage *storage = NULL;
    assert_ok(open_bucket(&options, &storage));
    assert_ok(storage_write(arena, storage, "s3a://b/a b+c=%41/é", bytes_of("x")));
    assert_contains(scripted_request(server, 1), "PUT /a%20b%2Bc%3D%2541/%C3%A9 HTTP");
    assert_contains(scripted_request(server, 1), "ost: b.localhost:");
}
END_TEST

START_TEST(a_root_is_probed_by_listing_its_own_folder)
{
    ScriptedServer *server = SCRIPTED_SERVER(empty_listing(), empty_listing());
    assert_ok(storage_add_root(arena, bucket_on(server), "s3://b/t", false));
    assert_contains(scripted_request(server, 1), "max-keys=5&prefix=t%2F ");
}
END_TEST

START_TEST(listing_passes_over_empty_pages_markers_and_what_has_no_location)
{
    ScriptedServer *server = SCRIPTED_SERVER(empty_listing(), page_of("", "n+/"),
                                             page_of("t/m/a+b%2B,t/m/d/,t/m/e//f", "more"));
    StoragePage page = {0};
    StorageQuery query = {.prefix = "m/", .after = "m/a"};
    assert_ok(storage_list(arena, bucket_on(server), "s3a://b/t/", query, &page));
    ck_assert(page.files.count == 1 && page.files.items[0].modified_ms == 12345);
    ck_assert_str_eq(page.files.items[0].location, "s3://b/t/m/a b+");
    ck_assert_str_eq(page.next, "m/e//f");
    assert_contains(scripted_request(server, 1), "prefix=t%2Fm%2F&start-after=t%2Fm%2Fa ");
    assert_contains(scripted_request(server, 2), "continuation-token=n%2B%2F&");
}
END_TEST

START_TEST(listing_that_would_never_end_fails)
{
    Storage *storage =
        bucket_on(SCRIPTED_SERVER(empty_listing(), page_of("t/a,t/b", NULL), page_of("", "n"),
                                  page_of("", "n"), refusal(403, "AccessDenied")));
    StoragePage page;
    StorageQuery all = {0};
    assert_error(storage_list(arena, storage, "s3://b/t", (StorageQuery){.after = "b"}, &page),
                 ERROR_UNAVAILABLE, "ignores where");
    assert_error(storage_list(arena, storage, "s3://b/t", all, &page), ERROR_UNAVAILABLE,
                 "where the listing goes on");
    assert_error(storage_list(arena, storage, "s3://b/t", all, &page), ERROR_FORBIDDEN,
                 "ListBucket");
}
END_TEST

static TextList numbered_files(size_t count)
{
    TextList files = {0};
    for (size_t i = 0; i < count; i++) {
        LIST_PUSH(arena, &files, arena_printf(arena, "s3://b/&%zu", i));
    }
    return files;
}

START_TEST(each_file_of_a_batch_gets_its_own_answer)
{
    ScriptedServer *server =
        SCRIPTED_SERVER(empty_listing(),
                        deleted_but("<Error><Key>&amp;1</Key><Code>AccessDenied</Code></Error>"
                                    "<Error><Code>InternalError</Code><Key>&amp;2</Key></Error>"
                                    "<Error><Code>NoSuchKey</Code><Key>&amp;3</Key></Error>"),
                        refusal(403, "AccessDenied"));
    TextList files = numbered_files(STORAGE_BATCH_SIZE + 1);
    StorageFailures failures = storage_delete_many(arena, bucket_on(server), &files);
    ck_assert_uint_eq(failures.count, 3);
    assert_error(failures.items[0].error, ERROR_FORBIDDEN, "\"s3://b/&1\"");
    assert_error(failures.items[1].error, ERROR_UNAVAILABLE, "InternalError");
    assert_error(failures.items[2].error, ERROR_FORBIDDEN, "\"s3://b/&1000\"");
    assert_contains(scripted_request(server, 2), "POST /b?delete= ");
    assert_contains(scripted_request(server, 2), "content-md5: ");
    assert_contains(scripted_request(server, 2),
                    "/\"><Object><Key>&#38;1000</Key></Object><Quiet>");
}
END_TEST

START_TEST(batch_with_no_result_fails_the_rest_untried)
{
    ScriptedServer *server = SCRIPTED_SERVER(empty_listing(), reply_with(200, "<html/>"));
    TextList files = numbered_files(STORAGE_BATCH_SIZE + 1);
    StorageFailures failures = storage_delete_many(arena, bucket_on(server), &files);
    ck_assert_uint_eq(failures.count, files.count);
    assert_error(failures.items[STORAGE_BATCH_SIZE].error, ERROR_UNAVAILABLE, "did not say");
}
END_TEST

START_TEST(store_without_batches_gets_single_deletes)
{
    ScriptedServer *server = SCRIPTED_SERVER(empty_listing(), refusal(400, "NotImplemented"),
                                             reply_with(200, ""), reply_with(200, ""));
    TextList files = numbered_files(2);
    ck_assert_uint_eq(storage_delete_many(arena, bucket_on(server), &files).count, 0);
    assert_contains(scripted_request(server, 3), "DELETE /b/%261 ");
}
END_TEST

START_TEST(removing_folders_deletes_their_markers_alone)
{
    ScriptedServer *server =
        SCRIPTED_SERVER(empty_listing(), page_of("t/,t/a/,t/a/f", NULL), deleted_but(""));
    bool is_empty = true;
    assert_ok(storage_remove_empty_folders(arena, bucket_on(server), "s3://b/t", &is_empty));
    ck_assert(!is_empty);
    assert_contains(scripted_request(server, 2),
                    "<Key>t/</Key></Object><Object><Key>t/a/</Key></Object><Quiet>");
}
END_TEST

START_TEST(only_no_such_key_means_a_missing_file)
{
    Storage *storage = bucket_on(
        SCRIPTED_SERVER(empty_listing(), refusal(404, "NoSuchKey"), refusal(404, "NoSuchBucket"),
                        reply_with(404, "?"), refusal(404, "NoSuchKey"), reply_with(200, "big")));
    Bytes file;
    assert_error(storage_read(arena, storage, "s3://b/a", 1, &file), ERROR_NO_SUCH_OBJECT,
                 "s3://b/a");
    assert_error(storage_read(arena, storage, "s3://b/a", 1, &file), ERROR_UNAVAILABLE,
                 "create the bucket");
    assert_error(storage_read(arena, storage, "s3://b/a", 1, &file), ERROR_UNAVAILABLE,
                 "--s3-endpoint");
    assert_ok(storage_remove(arena, storage, "s3://b/a"));
    assert_error(storage_read(arena, storage, "s3://b/a", 1, &file), ERROR_TOO_LARGE, "limit");
    assert_error(storage_remove(arena, storage, "s3://b"), ERROR_BAD_REQUEST, "names a bucket");
}
END_TEST

START_TEST(only_a_denied_read_is_forbidden)
{
    Storage *storage = bucket_on(SCRIPTED_SERVER(empty_listing(), refusal(403, "AccessDenied"),
                                                 refusal(403, "AccessDenied"),
                                                 refusal(403, "SignatureDoesNotMatch")));
    Bytes file;
    assert_error(storage_read(arena, storage, "s3://b/a", 1, &file), ERROR_FORBIDDEN, "s3://b/a");
    assert_error(storage_write(arena, storage, "s3://b/a", bytes_of("x")), ERROR_UNAVAILABLE,
                 "AccessDenied");
    assert_error(storage_read(arena, storage, "s3://b/a", 1, &file), ERROR_UNAVAILABLE,
                 "SignatureDoesNotMatch");
}
END_TEST

START_TEST(a_wrong_region_is_named)
{
    ScriptedServer *server = SCRIPTED_SERVER(
        "HTTP/1.1 301 Moved\r\nx-amz-bucket-region: us-east-2\r\nContent-Length: 0\r\n\r\n");
    Storage *storage;
    assert_error(open_bucket(&(S3Options){.endpoint = scripted_url(server)}, &storage),
                 ERROR_UNAVAILABLE, "in region \"us-east-2\", not \"eu-west-1\"");
}
END_TEST

static const char *const bad_xml[] = {
    "",
    "<a><b>cut",
    "<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>",
};

START_TEST(unsound_xml_is_empty)
{
    XmlDocument document = xml_read(arena, bytes_of(bad_xml[_i]));
    ck_assert(!document.root && document.leaves.count == 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up_environment, NULL);
    tcase_add_test(tests, signature_equals_that_of_the_aws_sdk);
    tcase_add_test(tests, settings_come_from_options_then_variables);
    tcase_add_test(tests, virtual_host_style_puts_the_bucket_in_the_host);
    tcase_add_test(tests, a_root_is_probed_by_listing_its_own_folder);
    tcase_add_test(tests, listing_passes_over_empty_pages_markers_and_what_has_no_location);
    tcase_add_test(tests, listing_that_would_never_end_fails);
    tcase_add_test(tests, each_file_of_a_batch_gets_its_own_answer);
    tcase_add_test(tests, batch_with_no_result_fails_the_rest_untried);
    tcase_add_test(tests, store_without_batches_gets_single_deletes);
    tcase_add_test(tests, removing_folders_deletes_their_markers_alone);
    tcase_add_test(tests, only_no_such_key_means_a_missing_file);
    tcase_add_test(tests, only_a_denied_read_is_forbidden);
    tcase_add_test(tests, a_wrong_region_is_named);
    ADD_ROWS(tests, unsound_xml_is_empty, bad_xml);
}
