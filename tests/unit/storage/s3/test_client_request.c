#include "storage/s3/s3_client_request.h"

#include "base/text.h"
#include "storage/retry.h"
#include "support.h"

#define STORE "https://s3.example.com"
#define OWN STORE "/lake/sales/orders/"
#define DELETION(objects) "<Delete>" objects "</Delete>"
#define OBJECT(key) "<Object><Key>" key "</Key></Object>"

typedef struct {
    const char *method;
    const char *uri;
    const char *expected; /* The signed path and query, or part of the refusal. */
    const char *body;
    NameValue header;
} Case;

/* The caller may write `sales/orders`, and read `sales/old`. */
static Error *decide(const Case *row, bool has_virtual_hosts, UnderstoodRequest *out)
{
    StoreAddresses store = {.has_virtual_hosts = has_virtual_hosts};
    HttpUrl endpoint;
    TRY(endpoint_parse(arena, STORE, &endpoint));
    LIST_PUSH(arena, &store.endpoints, endpoint);
    StorageFolder folders[] = {{.is_writable = true}, {.is_writable = false}};
    TRY(location_parse(arena, "s3://lake/sales/orders", &folders[0].place));
    TRY(location_parse(arena, "s3://lake/sales/old", &folders[1].place));
    ClientRequest request = {row->method, row->uri, name_values_given(arena, &row->header, 1),
                             row->body};
    TRY(client_request_read(arena, &store, &request, out));
    return client_request_check(arena, out, &(StorageFolders){.items = folders, .count = 2});
}

static const Case allowed[] = {
    {"GET", OWN "a+b%20c%2Bd=%C3%A9", .expected = "/lake/sales/orders/a%2Bb%20c%2Bd%3D%C3%A9?"},
    {"GET", OWN "path=a%252Fb/..x?x-id=GetObject",
     .expected = "/lake/sales/orders/path%3Da%252Fb/..x?"},
    {"HEAD", "https://S3.example.com:443/lake/sales/old/f", .expected = "/lake/sales/old/f?"},
    {"PUT", "https://lake.s3.example.com/sales/orders/f", .expected = "/sales/orders/f?"},
    {"POST", OWN "f?uploads", .expected = "/lake/sales/orders/f?uploads="},
    {"PUT", OWN "f?uploadId=a%2Fb&partNumber=2",
     .expected = "/lake/sales/orders/f?partNumber=2&uploadId=a%2Fb"},
    {"GET", STORE "/lake/?prefix=sales%2Fold%2F&list-type=2",
     .expected = "/lake?list-type=2&prefix=sales%2Fold%2F"},
    {"PUT", OWN "f", "/lake/sales/orders/f?", .header = {"X-Amz-Copy-Source", "/lake/sales/old/f"}},
    {"POST", STORE "/lake?delete", "/lake?delete=",
     .body = "<?xml version=\"1.0\"?>\n" DELETION(
         OBJECT("sales/orders/a&amp;b") "\n<Quiet>true</Quiet>")},
};

START_TEST(a_request_within_the_folders_is_written_anew)
{
    UnderstoodRequest understood = {0};
    assert_ok(decide(&allowed[_i], true, &understood));
    ck_assert_str_eq(
        arena_printf(arena, "%s?%s", understood.request.path, understood.request.query),
        allowed[_i].expected);
    ck_assert(text_equal(understood.request.body_hash, "UNSIGNED-PAYLOAD") == !allowed[_i].body);
}
END_TEST

static const Case refused[] = {
    {"GET", STORE "/lake/sales/orders2/f", .expected = "outside"},
    {"GET", STORE "/lake/sales/orders", .expected = "outside"},
    {"GET", STORE "/other/sales/orders/f", .expected = "outside"},
    {"GET", "https://other.s3.example.com/lake/sales/orders/f", .expected = "outside"},
    {"GET", STORE "/lake%2Fsales/orders/f", .expected = "outside"},
    {"DELETE", STORE "/lake/sales/old/f", .expected = "may only read"},
    {"GET", STORE "/lake/sales/old/f?uploadId=1", .expected = "may only read"},
    {"GET", OWN "../orders2/f", .expected = "segment"},
    {"GET", OWN "%2e%2E%2forders2/f", .expected = "segment"},
    {"GET", OWN "%252e%252e%252forders2/f", .expected = "segment"},
    {"GET", OWN "..%5Corders2/f", .expected = "segment"},
    {"GET", OWN "..%20/f", .expected = "segment"},
    {"GET", OWN "..;/f", .expected = "segment"},
    {"GET", OWN "/f", .expected = "empty segment"},
    {"GET", OWN "f%0A", .expected = "control character"},
    {"GET", OWN "f%00", .expected = ""},
    {"GET", OWN "%C0%AE%C0%AE/f", .expected = ""},
    {"GET", OWN "f#x", .expected = "fragment"},
    {"GET", "/lake/sales/orders/f", .expected = ""},
    {"GET", "http://s3.example.com/lake/sales/orders/f", .expected = "not the warehouse's store"},
    {"GET", "https://s3.example.com.invalid/lake/sales/orders/f",
     .expected = "not the warehouse's store"},
    {"GET", "https://x@s3.example.com/lake/sales/orders/f",
     .expected = "not the warehouse's store"},
    {"GET", "https://lakes3.example.com/sales/orders/f", .expected = "not the warehouse's store"},
    {"PUT", OWN "f?acl", .expected = "parameter \"acl\""},
    {"PUT", OWN "f?%61cl", .expected = "parameter"},
    {"GET", OWN "f?versionId=1", .expected = "parameter"},
    {"GET", OWN "f?prefix=sales/orders/", .expected = "parameter"},
    {"POST", OWN "f?restore", .expected = "does not read"},
    {"DELETE", STORE "/lake", .expected = "does not read"},
    {"get", OWN "f", .expected = "does not read"},
    {"GET", STORE, .expected = "outside"},
    {"GET", STORE "/lake?list-type=2", .expected = "outside"},
    {"GET", STORE "/lake?prefix=sales/orders", .expected = "outside"},
    {"GET", STORE "/lake?prefix=sales/orders/../", .expected = "segment"},
    {"GET", STORE "/lake?prefix=sales/orders/&prefix=", .expected = "repeats"},
    {"GET", STORE "/lake?policy&prefix=sales/orders/", .expected = "parameter"},
    {"PUT", OWN "f", "outside", .header = {"x-amz-copy-source", "lake/sales/orders2/f"}},
    {"PUT", OWN "f?uploadId=1&partNumber=1", "outside",
     .header = {"x-amz-copy-source", "other/sales/orders/f"}},
    {"PUT", OWN "f", "segment", .header = {"x-amz-copy-source", "lake/sales/orders/%2E%2E/f"}},
    {"PUT", OWN "f", "version", .header = {"x-amz-copy-source", "lake/sales/old/f?versionId=1"}},
    {"PUT", OWN "f", "encoded", .header = {"x-amz-copy-source", "lake/sales/old/a  b"}},
    {"PUT", OWN "f", "no copy source", .header = {"x-amz-copy-source-if-match", "*"}},
    {"PUT", OWN "f", "header", .header = {"x-amz-acl", "public-read"}},
    {"PUT", OWN "f", "header", .header = {"x-amz-object-lock-mode", "COMPLIANCE"}},
    {"PUT", OWN "f", "header", .header = {"x-amz-meta-snowball-auto-extract", "true"}},
    {"PUT", OWN "f", "header", .header = {"x-amz-meta-a:b\nx-amz-acl", "public-read"}},
    {"POST", STORE "/lake?delete", "plain", .body = ""},
    {"POST", STORE "/lake?delete", "outside",
     .body = DELETION(OBJECT("sales/orders/a") OBJECT("sales/b"))},
    {"POST", STORE "/lake?delete", "may only read", .body = DELETION(OBJECT("sales/old/a"))},
    {"POST", STORE "/lake?delete", "segment",
     .body = DELETION(OBJECT("sales/orders/&#46;&#46;/a"))},
    {"POST", STORE "/lake?delete", "plain", .body = DELETION(OBJECT("sales<!-- -->/orders/a"))},
    {"POST", STORE "/lake?delete", "plain", .body = DELETION(OBJECT("b<Key>sales/orders/a</Key>"))},
    {"POST", STORE "/lake?delete", "plain",
     .body = DELETION("<Object>b<Key>sales/orders/a</Key></Object>")},
    {"POST", STORE "/lake?delete", "plain",
     .body = DELETION(OBJECT("sales/orders/a") "<Object><s:Key>b</s:Key></Object>")},
    {"POST", STORE "/lake?delete", "plain",
     .body = DELETION("<Object><Key>sales/orders/a</Key><VersionId>1</VersionId></Object>")},
    {"POST", STORE "/lake?delete", "plain", .body = DELETION(OBJECT("sales/orders/a")) "<"},
};

START_TEST(any_other_is_refused)
{
    UnderstoodRequest understood;
    assert_error(decide(&refused[_i], true, &understood), ERROR_FORBIDDEN, refused[_i].expected);
}
END_TEST

START_TEST(a_store_that_goes_by_path_gets_no_bucket_in_its_host)
{
    UnderstoodRequest understood;
    Case row = {.method = "GET", .uri = "https://lake.s3.example.com/sales/orders/f"};
    assert_error(decide(&row, false, &understood), ERROR_FORBIDDEN, "not the warehouse's store");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_request_within_the_folders_is_written_anew, allowed);
    ADD_ROWS(tests, any_other_is_refused, refused);
    tcase_add_test(tests, a_store_that_goes_by_path_gets_no_bucket_in_its_host);
}
