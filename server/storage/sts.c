#include "storage/sts.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "storage/s3_profile.h"
#include "storage/s3_request.h"
#include "storage/s3_xml.h"

#define SESSION_PREFIX "freshberg"

enum {
    SESSION_NAME_MAX_BYTES = 64,
    SESSION_DIGEST_BYTES = 4,
    MAX_ATTEMPTS = 3,
    PAUSE_MS = 100,
    /* For an attempt, and also for when the last may start: a client is waiting for its table. */
    TIMEOUT_MS = 5000,
};

struct Sts {
    const S3Client *store;
    HttpUrl endpoint;
    const char *role_arn;
    int64_t lifetime_ms;
};

static const char *trimmed_or_null(Arena *arena, const char *typed)
{
    const char *text = typed ? text_trim(arena, typed) : "";
    return *text ? text : NULL;
}

Error *sts_new(Arena *arena, const StorageDriver *s3, const StsOptions *options, Sts **out)
{
    Sts *sts = ARENA_NEW(arena, Sts);
    *sts = (Sts){.store = s3->self,
                 .role_arn = trimmed_or_null(arena, options->role_arn),
                 .lifetime_ms = options->lifetime_ms};
    if (sts->role_arn && !text_after(sts->role_arn, "arn:")) {
        return BAD_REQUEST(arena,
                           "--sts-role-arn: \"%s\" is not an ARN such as "
                           "arn:aws:iam::123456789012:role/lake",
                           text_shorten(arena, sts->role_arn, 100));
    }
    S3Settings settings = sts->store->settings;
    const char *url = trimmed_or_null(arena, options->endpoint);
    url = url ? url : aws_variable(arena, "AWS_ENDPOINT_URL_STS");
    url = url ? url : settings.endpoint;
    if (!url && !sts->role_arn) {
        return BAD_REQUEST(arena, "Amazon's STS needs a role to assume; give --sts-role-arn");
    }
    if (!url) {
        url =
            arena_printf(arena, "https://sts.%s.%s", settings.region, aws_domain(settings.region));
    }
    TRY_IN(arena, http_url_parse(arena, url, &sts->endpoint), "--sts-endpoint");
    if (sts->endpoint.has_query || sts->endpoint.has_user) {
        return BAD_REQUEST(arena,
                           "--sts-endpoint: the URL must have no query, user name or password");
    }
    *out = sts;
    return NULL;
}

S3Settings sts_store_settings(const Sts *sts)
{
    return sts->store->settings;
}

const char *sts_session_name(Arena *arena, const char *principal)
{
    if (!principal) {
        return SESSION_PREFIX;
    }
    char *name = arena_printf(arena, SESSION_PREFIX "-%s", principal);
    bool is_exact = strlen(name) <= SESSION_NAME_MAX_BYTES;
    for (char *at = name; *at; at++) {
        if (!is_letter(*at) && !is_digit(*at) && !strchr("_+=,.@-", *at)) {
            *at = '_';
            is_exact = false;
        }
    }
    if (is_exact) {
        return name;
    }
    /* Keeps principals apart whose names come out alike. */
    Bytes digest = digest_sha256(arena, bytes_of(principal));
    return arena_printf(arena, "%.*s-%s", SESSION_NAME_MAX_BYTES - 1 - 2 * SESSION_DIGEST_BYTES,
                        name, text_hex(arena, (Bytes){digest.data, SESSION_DIGEST_BYTES}));
}

static Error *explain_refusal(Arena *arena, const Sts *sts, int status, const XmlDocument *document)
{
    const char *code = xml_find(document, "Code");
    const char *message = xml_find(document, "Message");
    const char *remedy = "";
    if (!code && status < 500) {
        remedy = "; check that --sts-endpoint is the address of an STS API";
    } else if (text_equal(code, "AccessDenied")) {
        remedy = "; check --sts-role-arn, and that the server's keys may assume it";
    } else if (message && strstr(message, "DurationSeconds")) {
        remedy = "; lower --vended-lifetime";
    }
    /* Amazon's later lines quote the signed request, with our own session token. */
    message = message ? arena_text(arena, (Bytes){message, strcspn(message, "\n")}) : code;
    const char *cause = code ? arena_printf(arena, " %s (%s)", text_shorten(arena, code, 64),
                                            text_shorten(arena, message, 300))
                             : "";
    return error_new(arena, ERROR_UNAVAILABLE, "STS at %s answered %d%s%s", sts->endpoint.authority,
                     status, cause, remedy);
}

static Error *read_keys(Arena *arena, const Sts *sts, const XmlDocument *document, IssuedKeys *out)
{
    *out = (IssuedKeys){.keys = {xml_find(document, "AccessKeyId"),
                                 xml_find(document, "SecretAccessKey"),
                                 xml_find(document, "SessionToken")},
                        .source = "STS"};
    const char *expiration = xml_find(document, "Expiration");
    if (!out->keys.access_key_id || !out->keys.secret_access_key || !out->keys.session_token ||
        !expiration || timestamp_parse(arena, expiration, &out->expires_at_ms)) {
        return error_new(arena, ERROR_UNAVAILABLE,
                         "%s did not answer with temporary keys; check that --sts-endpoint is the "
                         "address of an STS API",
                         sts->endpoint.authority);
    }
    return NULL;
}

static Error *attempt(Arena *arena, const Sts *sts, const char *form, IssuedKeys *out,
                      bool *out_is_transient)
{
    const S3Client *store = sts->store;
    const HttpUrl *url = &sts->endpoint;
    *out_is_transient = true;
    const IssuedKeys *own;
    TRY(s3_credentials_get(arena, store->credentials, &own));
    AwsRequest request = {.service = "sts",
                          .region = store->settings.region,
                          .method = "POST",
                          .authority = url->authority,
                          .path = url->path,
                          .query = "",
                          .body = bytes_of(form)};
    HttpCall call = {.method = request.method,
                     .url =
                         arena_printf(arena, "%s://%s%s", url->scheme, url->authority, url->path),
                     .headers = aws_sign(arena, &request, &own->keys, clock_wall_ms()),
                     .body = request.body,
                     .timeout_ms = TIMEOUT_MS,
                     .ca_file = store->ca_file};
    LIST_PUSH(arena, &call.headers,
              (NameValue){"Content-Type", "application/x-www-form-urlencoded"});
    HttpReply reply;
    Error *error = http_client_call(arena, store->http, &call, &reply);
    if (error) {
        return error_new(arena, ERROR_UNAVAILABLE, "could not ask STS: %s", error->message);
    }
    XmlDocument document = xml_read(arena, reply.body);
    const char *code = xml_find(&document, "Code");
    bool has_expired = text_equal(code, "ExpiredToken");
    if (has_expired) {
        s3_credentials_reject(store->credentials, own);
    }
    *out_is_transient =
        has_expired || reply.status == 429 || reply.status >= 500 || text_equal(code, "Throttling");
    return http_reply_is_success(&reply) ? read_keys(arena, sts, &document, out)
                                         : explain_refusal(arena, sts, reply.status, &document);
}

Error *sts_assume_role(Arena *arena, const Sts *sts, const char *principal, const char *policy,
                       IssuedKeys *out)
{
    NameValue fields[] = {
        {"Action", "AssumeRole"},
        {"Version", "2011-06-15"},
        {"RoleSessionName", sts_session_name(arena, principal)},
        {"DurationSeconds", arena_printf(arena, "%d", (int)(sts->lifetime_ms / SECOND_MS))},
        {"Policy", policy},
        {"RoleArn", sts->role_arn}};
    const char *form = aws_query(
        arena, &(NameValues){.items = fields, .count = COUNT_OF(fields) - (sts->role_arn ? 0 : 1)});
    int64_t deadline_ms = clock_monotonic_ms() + TIMEOUT_MS;
    for (int64_t attempts = 1;; attempts++) {
        bool is_transient;
        Error *error = attempt(arena, sts, form, out, &is_transient);
        if (!error || !is_transient || attempts == MAX_ATTEMPTS ||
            clock_monotonic_ms() >= deadline_ms ||
            !http_client_pause(sts->store->http, attempts * PAUSE_MS)) {
            return error;
        }
    }
}

Error *sts_check(Arena *arena, const Sts *sts, const Location *root)
{
    S3Folder probe = {0};
    const char *name =
        arena_printf(arena, "%s/.freshberg-probe-%s", root->canonical, random_uuid(arena));
    TRY(location_parse(arena, name, &probe.place));
    const char *policy;
    TRY(s3_policy_write(arena, sts->store->settings, &(S3Folders){.items = &probe, .count = 1},
                        &policy));
    IssuedKeys keys;
    TRY(sts_assume_role(arena, sts, NULL, policy, &keys));
    NameValue query[] = {{"list-type", "2"},
                         {"max-keys", "1"},
                         {"prefix", *root->path ? arena_printf(arena, "%s/", root->path) : ""}};
    S3Request listing = {.method = "GET",
                         .bucket = root->bucket,
                         .key = "",
                         .query = {.items = query, .count = COUNT_OF(query)},
                         .keys = &keys};
    Bytes reply;
    if (s3_send(arena, sts->store, &listing, &reply)) {
        return NULL;
    }
    return BAD_REQUEST(arena,
                       "keys for one folder could list all of \"%s\": either the store ignores "
                       "session policies, or the bucket is open to them by a policy of its own",
                       root->text);
}
