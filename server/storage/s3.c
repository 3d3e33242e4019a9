#include "storage/s3.h"

#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "storage/s3_profile.h"
#include "storage/s3_request.h"
#include "storage/s3_xml.h"

#define PAGE_LIMIT_BYTES (16 * MIB)

static Error *send_to_object(Arena *arena, const S3Client *client, const Location *place,
                             S3Request request, Bytes *out)
{
    /* With no key, the same request would act on the bucket. */
    if (!*place->path) {
        return BAD_REQUEST(arena, "it names a bucket, not a file");
    }
    request.bucket = place->bucket;
    request.key = place->path;
    return s3_send(arena, client, &request, out);
}

static Error *read_object(Arena *arena, void *self, const StorageTarget *target, size_t limit_bytes,
                          Bytes *out)
{
    S3Request request = {.method = "GET", .limit_bytes = MAX(limit_bytes, 1), .tells_denial = true};
    TRY_IN(arena, send_to_object(arena, self, &target->place, request, out),
           "could not read \"%s\"", target->place.text);
    return NULL;
}

static Error *write_object(Arena *arena, void *self, const StorageTarget *target, Bytes content)
{
    Bytes reply;
    S3Request request = {.method = "PUT", .body = content};
    TRY_IN(arena, send_to_object(arena, self, &target->place, request, &reply),
           "could not write \"%s\"", target->place.text);
    return NULL;
}

static Error *remove_object(Arena *arena, void *self, const StorageTarget *target)
{
    Bytes reply;
    Error *error =
        send_to_object(arena, self, &target->place, (S3Request){.method = "DELETE"}, &reply);
    if (error && !error_is(error, ERROR_NO_SUCH_OBJECT)) {
        return error_prefixed(arena, error, "could not delete \"%s\"", target->place.text);
    }
    return NULL;
}

/* A listing, unlike HEAD, fails with a body that says why. */
static Error *probe_listing(Arena *arena, const S3Client *client, const Location *folder)
{
    /* The final slash keeps `test2/` out of a listing of `test`. */
    const char *prefix = *folder->path ? arena_printf(arena, "%s/", folder->path) : "";
    NameValue query[] = {
        {"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix}, {"max-keys", "1"}};
    S3Request request = {.method = "GET",
                         .bucket = folder->bucket,
                         .key = "",
                         .query = {.items = query, .count = COUNT_OF(query)},
                         .limit_bytes = PAGE_LIMIT_BYTES};
    Bytes reply;
    Error *error = s3_send(arena, client, &request, &reply);
    if (error_is(error, ERROR_NO_SUCH_OBJECT)) {
        return error_new(arena, ERROR_UNAVAILABLE,
                         "the store took the bucket's name for a file's; leave the bucket out of "
                         "--s3-endpoint");
    }
    if (error) {
        return error_new(arena, ERROR_UNAVAILABLE, "%s", error->message);
    }
    if (!text_equal(xml_read(arena, reply).root, "ListBucketResult")) {
        return error_new(
            arena, ERROR_UNAVAILABLE,
            "%s did not answer with a listing; check that --s3-endpoint is the address "
            "of an S3 API",
            client->endpoint.authority);
    }
    return NULL;
}

/* Only a write shows that the keys may write. */
static Error *probe_writing(Arena *arena, void *self, const Location *root)
{
    StorageTarget probe = {.root = root};
    const char *name =
        arena_printf(arena, "%s/.freshberg-probe-%s", root->canonical, random_uuid(arena));
    TRY(location_parse(arena, name, &probe.place));
    TRY(write_object(arena, self, &probe, bytes_of("")));
    Error *error = remove_object(arena, self, &probe);
    if (error) {
        LOG(LOG_WARN, "files in the warehouse cannot be deleted",
            LOG_TEXT("error", error->message));
    }
    return NULL;
}

static Error *open_root(Arena *arena, void *self, const Location *root, bool is_warehouse)
{
    TRY_IN(arena, probe_listing(arena, self, root), "cannot use location \"%s\"", root->text);
    return is_warehouse ? probe_writing(arena, self, root) : NULL;
}

static Error *choose_region(Arena *arena, const char *option, const char **out)
{
    const char *region = option && *option ? option : aws_variable(arena, "AWS_REGION");
    region = region ? region : aws_variable(arena, "AWS_DEFAULT_REGION");
    AwsProfile profile;
    /* A file that cannot be read is reported if its keys are needed. */
    if (!region && !aws_profile_read(arena, &profile)) {
        region = aws_profile_get(arena, &profile, "region");
    }
    *out = region ? text_lower(arena, text_trim(arena, region)) : "us-east-1";
    if (!**out || (*out)[strspn(*out, "abcdefghijklmnopqrstuvwxyz0123456789-_")]) {
        return BAD_REQUEST(arena, "\"%s\" is not an S3 region; give a code such as eu-west-1",
                           text_shorten(arena, *out, 64));
    }
    return NULL;
}

static Error *choose_endpoint(Arena *arena, const char *option, S3Client *client)
{
    const char *region = client->settings.region;
    const char *given = option && *option ? option : aws_endpoint_variable(arena, "S3");
    const char *text = given ? text_trim(arena, given)
                             : arena_printf(arena, "https://s3.%s.%s", region, aws_domain(region));
    HttpUrl *url = &client->endpoint;
    TRY(http_url_parse(arena, text, url));
    if (url->has_query || url->has_user) {
        return BAD_REQUEST(arena, "the URL must have no query, user name or password");
    }
    url->path = text_strip_trailing(arena, url->path, '/');
    if (given) {
        client->settings.endpoint =
            arena_printf(arena, "%s://%s%s", url->scheme, url->authority, url->path);
    }
    return NULL;
}

Error *s3_driver_new(Arena *arena, const S3Options *options, StorageDriver *out)
{
    S3Client *client = ARENA_NEW(arena, S3Client);
    TRY(choose_region(arena, options->region, &client->settings.region));
    TRY_IN(arena, choose_endpoint(arena, options->endpoint, client), "cannot use the S3 endpoint");
    client->settings.path_style = options->addressing == S3_ADDRESSING_AUTO
                                      ? client->settings.endpoint != NULL
                                      : options->addressing == S3_ADDRESSING_PATH;
    client->ca_file = aws_variable(arena, "AWS_CA_BUNDLE");
    client->http = http_client_new(arena);
    client->credentials = s3_credentials_new(arena, client->http, client->settings.region);
    *out = (StorageDriver){.self = client,
                           .open_root = open_root,
                           .read = read_object,
                           .write = write_object,
                           .remove = remove_object};
    return NULL;
}

S3Settings s3_driver_settings(const StorageDriver *driver)
{
    return ((const S3Client *)driver->self)->settings;
}

void s3_driver_cancel(const StorageDriver *driver)
{
    http_client_cancel(((const S3Client *)driver->self)->http);
}
