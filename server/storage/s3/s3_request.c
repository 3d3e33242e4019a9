#include "storage/s3/s3_request.h"

#include "base/digest.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "storage/objects.h"
#include "storage/xml.h"

typedef struct {
    const char *code;
    const char *remedy;
    Reaction reaction;
    bool blames_keys;
} KnownFailure;

static const KnownFailure known_failures[] = {
    {"NoSuchBucket", "create the bucket, or check its name", GIVE_UP, false},
    {"InvalidAccessKeyId", "check the access key id", GIVE_UP, true},
    {"SignatureDoesNotMatch", "check the secret access key", GIVE_UP, true},
    {"InvalidToken", "check the session token", GIVE_UP, true},
    {"InvalidTokenId", "check the session token", GIVE_UP, true},
    {"AccessDenied", "allow ListBucket, GetObject, PutObject and DeleteObject to the keys", GIVE_UP,
     true},
    {"ExpiredToken", "renew the keys", RENEW_KEYS, true},
    {"TokenRefreshRequired", "renew the keys", RENEW_KEYS, true},
    {"RequestTimeTooSkewed", "set this machine's clock", GIVE_UP, false},
    {"KMS.NotFoundException", "check --s3-kms-key", GIVE_UP, false},
    {"KMS.ThrottlingException", NULL, SLOW_DOWN, false},
    {"RequestTimeout", NULL, TRY_AGAIN, false},
    {"IncompleteBody", NULL, TRY_AGAIN, false},
    {"OperationAborted", NULL, TRY_AGAIN, false},
};

/* A dot in a bucket's name would put the host outside the store's wildcard certificate. */
static bool goes_by_path(const S3Client *client, const char *bucket)
{
    const char *host_characters = text_equal(client->endpoint.scheme, "https")
                                      ? "abcdefghijklmnopqrstuvwxyz0123456789-"
                                      : "abcdefghijklmnopqrstuvwxyz0123456789-.";
    return client->settings.path_style || bucket[strspn(bucket, host_characters)] != '\0';
}

/* DeleteObjects demands a checksum, and so does any write to a bucket with Object Lock. Every store
 * takes MD5; Amazon also takes SHA-256, which a machine in FIPS mode needs. */
static NameValue checksum_header(Arena *arena, Bytes body)
{
    Bytes md5 = digest_md5(arena, body);
    if (md5.size > 0) {
        return (NameValue){"content-md5", text_base64(arena, md5)};
    }
    return (NameValue){"x-amz-checksum-sha256", text_base64(arena, digest_sha256(arena, body))};
}

static NameValues headers_for(Arena *arena, const S3Settings *settings, const S3Request *request)
{
    NameValues headers = {0};
    bool is_put = text_equal(request->method, "PUT");
    if (request->copy_source) {
        const char *source = url_encode(arena, request->copy_source, "/");
        LIST_PUSH(arena, &headers, (NameValue){"x-amz-copy-source", source});
    } else if (is_put || text_equal(request->method, "POST")) {
        LIST_PUSH(arena, &headers, checksum_header(arena, request->body));
    }
    if (is_put && settings->encryption) {
        LIST_PUSH(arena, &headers,
                  (NameValue){"x-amz-server-side-encryption", settings->encryption->header_value});
    }
    if (is_put && settings->kms_key) {
        LIST_PUSH(arena, &headers,
                  (NameValue){"x-amz-server-side-encryption-aws-kms-key-id", settings->kms_key});
    }
    return headers;
}

AwsRequest s3_address(Arena *arena, const S3Client *client, const S3Request *request)
{
    const HttpUrl *endpoint = &client->endpoint;
    const char *key = url_encode(arena, request->key, "/");
    AwsRequest addressed = {.service = "s3",
                            .region = client->settings.region,
                            .method = request->method,
                            .authority = endpoint->authority,
                            .query = http_query(arena, &request->query),
                            .headers = headers_for(arena, &client->settings, request),
                            .body = request->body};
    if (goes_by_path(client, request->bucket)) {
        addressed.path =
            arena_printf(arena, "%s/%s%s%s", endpoint->path, request->bucket, *key ? "/" : "", key);
    } else {
        addressed.authority = arena_printf(arena, "%s.%s", request->bucket, endpoint->authority);
        addressed.path = arena_printf(arena, "%s/%s", endpoint->path, key);
    }
    return addressed;
}

static const KnownFailure *find_known_failure(const char *code)
{
    static const KnownFailure unknown = {.reaction = GIVE_UP};
    for (size_t i = 0; i < COUNT_OF(known_failures); i++) {
        if (text_equal(code, known_failures[i].code)) {
            return &known_failures[i];
        }
    }
    return &unknown;
}

/* The region that the store expected, if the one that we signed for is the fault. */
static const char *expected_region(const S3Client *client, const HttpReply *reply,
                                   const XmlDocument *document)
{
    const char *region = http_reply_header(reply, "x-amz-bucket-region");
    region = region ? region : xml_find(document, "Region");
    bool may_be_at_fault = reply->status <= 400 && region && *region;
    return may_be_at_fault && !text_equal(region, client->settings.region) ? region : NULL;
}

static Error *explain_refusal(Arena *arena, const S3Client *client, const S3Request *request,
                              const HttpReply *reply, const IssuedKeys *keys,
                              Reaction *out_reaction)
{
    XmlDocument document = xml_read(arena, reply->body);
    const char *code = xml_find(&document, "Code");
    const char *message = xml_find(&document, "Message");
    const KnownFailure *known = find_known_failure(code);
    Reaction to_status = reaction_to_status(reply->status);
    *out_reaction = to_status != GIVE_UP ? to_status : known->reaction;
    if (reply->status == 404 && text_equal(code, "NoSuchKey")) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no such file");
    }
    if (request->may_be_unknown && (reply->status == 501 || text_equal(code, "NotImplemented"))) {
        return error_new(arena, ERROR_METHOD_NOT_ALLOWED, "the store lacks this operation");
    }
    const char *region = expected_region(client, reply, &document);
    const char *remedy = known->remedy;
    if (region) {
        remedy = arena_printf(arena, "the bucket is in region \"%s\", not \"%s\": set --s3-region",
                              text_shorten(arena, region, 64), client->settings.region);
    } else if (text_equal(code, "AccessDenied") && message && strstr(message, "kms:")) {
        remedy = arena_printf(
            arena, "allow kms:Decrypt and kms:GenerateDataKey to the keys from %s", keys->source);
    } else if (text_equal(code, "AccessDenied") && text_equal(request->method, "PUT")) {
        remedy = arena_printf(arena,
                              "allow PutObject to the keys from %s; if the bucket demands an "
                              "encryption header, set --s3-sse and --s3-kms-key to match",
                              keys->source);
    } else if (known->blames_keys) {
        remedy = arena_printf(arena, "%s from %s", remedy, keys->source);
    } else if (!code && to_status == GIVE_UP) {
        remedy = "check that --s3-endpoint is the address of an S3 API";
    }
    const char *cause = !code ? ""
                              : arena_printf(arena, " %s (%s)", text_shorten(arena, code, 64),
                                             text_shorten(arena, message ? message : code, 300));
    bool is_denied = request->tells_denial && text_equal(code, "AccessDenied");
    return error_new(arena, is_denied ? ERROR_FORBIDDEN : ERROR_UNAVAILABLE, "%s answered %d%s%s%s",
                     client->endpoint.authority, reply->status, cause, remedy ? "; " : "",
                     remedy ? remedy : "");
}

const char *s3_url_of(Arena *arena, const char *scheme, const AwsRequest *addressed)
{
    return arena_printf(arena, "%s://%s%s%s%s", scheme, addressed->authority, addressed->path,
                        *addressed->query ? "?" : "", addressed->query);
}

AwsKeys s3_keys_among(const NameValues *properties)
{
    AwsKeys keys = {name_values_get(properties, "s3.access-key-id"),
                    name_values_get(properties, "s3.secret-access-key"),
                    name_values_get(properties, "s3.session-token")};
    return keys.secret_access_key ? keys : (AwsKeys){0};
}

typedef struct {
    const S3Client *client;
    const S3Request *request;
    Bytes *out;
} Sending;

static Error *attempt(Arena *arena, void *context, Reaction *out_reaction)
{
    const Sending *sending = context;
    const S3Client *client = sending->client;
    const S3Request *request = sending->request;
    IssuedKeys vended = {request->keys ? s3_keys_among(request->keys) : (AwsKeys){0},
                         .source = "their issuer"};
    const IssuedKeys *keys = &vended;
    TRY(request->keys ? NULL : aws_keys_get(arena, client->credentials, &keys, out_reaction));
    AwsRequest addressed = s3_address(arena, client, request);
    HttpCall call = {.method = request->method,
                     .url = s3_url_of(arena, client->endpoint.scheme, &addressed),
                     .headers = aws_sign(arena, &addressed, &keys->keys, clock_wall_ms()),
                     .body = request->body,
                     .limit_bytes = request->limit_bytes,
                     .ca_file = client->ca_file};
    HttpReply reply;
    TRY(storage_call(arena, client->http, call, &reply, out_reaction));
    if (http_reply_is_success(&reply)) {
        *sending->out = reply.body;
        return NULL;
    }
    Error *error = explain_refusal(arena, client, request, &reply, keys, out_reaction);
    if (*out_reaction == RENEW_KEYS) {
        renewer_reject(client->credentials, keys);
    }
    return error;
}

Error *s3_send(Arena *arena, const S3Client *client, const S3Request *request, Bytes *out)
{
    return storage_retry(arena, client->http, attempt, &(Sending){client, request, out});
}

Error *s3_send_to_object(Arena *arena, const S3Client *client, const StorageTarget *target,
                         S3Request request, Bytes *out)
{
    TRY(object_check_named(arena, &target->place));
    request.bucket = target->place.bucket;
    request.key = target->place.path;
    request.keys = target->keys;
    return s3_send(arena, client, &request, out);
}
