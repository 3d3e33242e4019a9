#include "storage/s3/s3.h"

#include "base/json/json.h"
#include "base/system/files.h"
#include "base/text.h"
#include "storage/s3/s3_delete.h"
#include "storage/s3/s3_list.h"
#include "storage/s3/s3_profile.h"

static Error *read_object(Arena *arena, void *self, const StorageTarget *target, size_t limit_bytes,
                          Bytes *out)
{
    S3Request request = {.method = "GET", .limit_bytes = MAX(limit_bytes, 1), .tells_denial = true};
    TRY_IN(arena, s3_send_to_object(arena, self, target, request, out), "could not read \"%s\"",
           target->place.text);
    return NULL;
}

static Error *write_object(Arena *arena, void *self, const StorageTarget *target, Bytes content)
{
    Bytes reply;
    S3Request request = {.method = "PUT", .body = content, .tells_denial = target->keys != NULL};
    TRY_IN(arena, s3_send_to_object(arena, self, target, request, &reply), "could not write \"%s\"",
           target->place.text);
    return NULL;
}

static Error *remove_object(Arena *arena, void *self, const StorageTarget *target)
{
    return s3_delete(arena, self, target);
}

static void remove_objects(Arena *arena, void *self, const StorageRemovals *removals)
{
    s3_delete_many(arena, self, removals);
}

static Error *copy_object(Arena *arena, void *self, const Location *source,
                          const StorageTarget *target)
{
    Bytes reply;
    S3Request request = {.method = "PUT",
                         .copy_source = arena_printf(arena, "%s/%s", source->bucket, source->path),
                         .tells_denial = true};
    return s3_send_to_object(arena, self, target, request, &reply);
}

static bool has_own_keys(void *self)
{
    return renewer_has_source(((const S3Client *)self)->credentials);
}

static bool finds_keys(Arena *arena, const NameValues *keys, const Location *place)
{
    (void)arena, (void)place;
    return s3_keys_among(keys).access_key_id != NULL;
}

static void offer_settings(Arena *arena, void *self, const Location *root, json_t *defaults)
{
    (void)arena, (void)root;
    const S3Client *client = self;
    S3Settings settings = client->settings;
    settings.endpoint = client->public_endpoint ? client->public_endpoint : settings.endpoint;
    /* Without the first, PyIceberg asks Amazon for the bucket's region, whatever the endpoint. */
    json_put_string(defaults, "s3.region", settings.region);
    json_put_string(defaults, "client.region", settings.region);
    if (settings.endpoint) {
        json_put_string(defaults, "s3.endpoint", settings.endpoint);
        json_put_string(defaults, "s3.path-style-access", settings.path_style ? "true" : "false");
        json_put_string(defaults, "s3.force-virtual-addressing",
                        settings.path_style ? NULL : "true");
    }
    if (settings.encryption) {
        /* Java and Rust read the first two, and PyIceberg's fsspec the others. */
        json_put_string(defaults, "s3.sse.type", settings.encryption->name);
        json_put_string(defaults, "s3.sse.key", settings.kms_key);
        json_put_string(defaults, "s3.server-side-encryption", settings.encryption->header_value);
        json_put_string(defaults, "s3.sse-kms-key-id", settings.kms_key);
    }
}

/* `hinted` is the region in the endpoint's host name, or NULL. */
static Error *choose_region(Arena *arena, const char *option, const char *hinted, const char **out)
{
    const char *region = option && *option ? option : environment_text(arena, "AWS_REGION");
    region = region ? region : aws_setting(arena, "AWS_DEFAULT_REGION", "region");
    region = region ? region : hinted;
    *out = region ? text_lower(arena, text_trim(arena, region)) : "us-east-1";
    if (!**out || (*out)[strspn(*out, "abcdefghijklmnopqrstuvwxyz0123456789-_")]) {
        return BAD_REQUEST(arena, "\"%s\" is not an S3 region; give a code such as eu-west-1",
                           text_shorten(arena, *out, 64));
    }
    return NULL;
}

/* Leaves `*is_on` alone unless the setting turns it on. */
static Error *read_switch(Arena *arena, const char *variable, const char *profile_key, bool *is_on)
{
    const char *typed = aws_setting(arena, variable, profile_key);
    bool is_set = false;
    TRY_IN(arena, typed ? text_to_bool(arena, typed, &is_set) : NULL, "%s", variable);
    *is_on |= is_set;
    return NULL;
}

static Error *parse_endpoint(Arena *arena, const char *text, HttpUrl *out)
{
    TRY_IN(arena, endpoint_parse(arena, text, out), "cannot use the S3 endpoint");
    return NULL;
}

static Error *choose_endpoint(Arena *arena, const S3Options *options, S3Client *client)
{
    const char *given = options->endpoint && *options->endpoint
                            ? text_trim(arena, options->endpoint)
                            : aws_endpoint_variable(arena, "s3");
    HttpUrl *url = &client->endpoint;
    AwsEndpointChoice *amazon = &client->amazon;
    TRY(given ? parse_endpoint(arena, given, url) : NULL);
    client->is_amazon = !given || aws_host_is_service(arena, url->host, "s3", amazon);
    TRY(choose_region(arena, options->region, amazon->region, &amazon->region));
    TRY(read_switch(arena, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint", &amazon->uses_fips));
    TRY(read_switch(arena, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint",
                    &amazon->uses_dual_stack));
    if (!given && amazon->uses_fips && text_after(amazon->region, "cn-")) {
        return BAD_REQUEST(arena, "AWS_USE_FIPS_ENDPOINT: S3 has no FIPS endpoint in China");
    }
    TRY(given ? NULL : parse_endpoint(arena, aws_s3_url(arena, *amazon), url));
    client->settings.region = amazon->region;
    if (given || amazon->uses_fips || amazon->uses_dual_stack) {
        client->settings.endpoint = endpoint_text(arena, url);
    }
    client->settings.path_style = options->addressing == S3_ADDRESSING_AUTO
                                      ? !client->is_amazon
                                      : options->addressing == S3_ADDRESSING_PATH;
    return NULL;
}

/* By Iceberg's name, Amazon's console's (`SSE-KMS`) or the header's. */
static const S3Encryption *find_encryption(Arena *arena, const char *typed)
{
    static const S3Encryption encryptions[] = {
        {"s3", "AES256", false}, {"kms", "aws:kms", true}, {"dsse-kms", "aws:kms:dsse", true}};
    const char *name = text_lower(arena, typed);
    for (size_t i = 0; i < COUNT_OF(encryptions); i++) {
        if (text_equal(name, encryptions[i].name) ||
            text_equal(text_after(name, "sse-"), encryptions[i].name) ||
            text_equal_ignoring_case(name, encryptions[i].header_value)) {
            return &encryptions[i];
        }
    }
    return NULL;
}

static Error *choose_encryption(Arena *arena, const S3Options *options, S3Settings *settings)
{
    const char *name = text_trim(arena, options->encryption ? options->encryption : "");
    const char *key = text_trim(arena, options->kms_key ? options->kms_key : "");
    if (!*name && !*key) {
        return NULL;
    }
    settings->encryption = find_encryption(arena, *name ? name : "kms");
    if (!settings->encryption) {
        return BAD_REQUEST(arena, "--s3-sse: \"%s\" is not s3, kms or dsse-kms",
                           text_shorten(arena, name, 64));
    }
    if (*key && !settings->encryption->uses_kms) {
        return BAD_REQUEST(arena, "--s3-kms-key needs --s3-sse kms or dsse-kms, not \"%s\"", name);
    }
    if (strpbrk(key, " \"'") || !utf8_is_valid(bytes_of(key))) {
        return BAD_REQUEST(arena, "--s3-kms-key: a key's id, ARN or alias has no space or quote");
    }
    settings->kms_key = *key ? key : NULL;
    return NULL;
}

Error *s3_driver_new(Arena *arena, HttpClient *http, const S3Options *options, StorageDriver *out)
{
    S3Client *client = ARENA_NEW(arena, S3Client);
    TRY(choose_endpoint(arena, options, client));
    TRY(choose_encryption(arena, options, &client->settings));
    if (options->public_endpoint) {
        HttpUrl url;
        TRY_IN(arena, endpoint_parse(arena, options->public_endpoint, &url),
               "--s3-public-endpoint");
        client->public_endpoint = endpoint_text(arena, &url);
    }
    client->ca_file = environment_text(arena, "AWS_CA_BUNDLE");
    client->http = http;
    client->credentials = aws_keys_new(arena, (AwsKeyOptions){http, client->amazon, options->keys,
                                                              options->avoids_metadata_service});
    *out = (StorageDriver){.self = client,
                           .read = read_object,
                           .write = write_object,
                           .remove = remove_object,
                           .list_objects = s3_list,
                           .has_own_keys = has_own_keys,
                           .finds_keys = finds_keys,
                           .offer_settings = offer_settings,
                           .remove_many = remove_objects,
                           .copy = copy_object};
    return NULL;
}

S3Settings s3_driver_settings(const StorageDriver *driver)
{
    return ((const S3Client *)driver->self)->settings;
}
