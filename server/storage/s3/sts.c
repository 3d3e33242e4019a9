#include "storage/s3/sts.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "storage/checks.h"
#include "storage/s3/s3_profile.h"
#include "storage/xml.h"

#define SESSION_PREFIX "freshberg"

enum {
    SESSION_NAME_MAX_BYTES = 64,
    SESSION_DIGEST_BYTES = 4,
    EXTERNAL_ID_MAX_BYTES = 1224,
    MAX_ATTEMPTS = 3,
    PAUSE_MS = 100,
    /* For an attempt, and also for when the last may start: a client is waiting for its table. */
    TIMEOUT_MS = 5000,
};

static const char *trimmed_or_null(Arena *arena, const char *typed)
{
    const char *text = typed ? text_trim(arena, typed) : "";
    return *text ? text : NULL;
}

static bool holds_only(const char *text, const char *punctuation)
{
    while (is_letter(*text) || is_digit(*text) || (*text && strchr(punctuation, *text))) {
        text++;
    }
    return !*text;
}

static Error *check_role(Arena *arena, const Sts *sts)
{
    if (sts->role_arn && !text_after(sts->role_arn, "arn:")) {
        return BAD_REQUEST(arena,
                           "--sts-role-arn: \"%s\" is not an ARN such as "
                           "arn:aws:iam::123456789012:role/lake",
                           text_shorten(arena, sts->role_arn, 100));
    }
    const char *id = sts->external_id;
    if (id &&
        (strlen(id) < 2 || strlen(id) > EXTERNAL_ID_MAX_BYTES || !holds_only(id, "_+=,.@:/-"))) {
        return BAD_REQUEST(arena,
                           "--sts-external-id: it must have 2 to %d letters, digits or any of "
                           "_+=,.@:/-",
                           EXTERNAL_ID_MAX_BYTES);
    }
    return sts->is_amazon && !sts->role_arn
               ? BAD_REQUEST(arena, "Amazon's STS needs a role to assume; give --sts-role-arn")
               : NULL;
}

/* Amazon has STS on hosts of its own. Other stores have it beside S3. */
static Error *choose_endpoint(Arena *arena, const char *option, Sts *sts)
{
    const S3Client *store = sts->store;
    const char *url = trimmed_or_null(arena, option);
    if (store->is_amazon) {
        url = url ? url : aws_endpoint_variable(arena, "sts");
        url = url ? url : aws_sts_url(arena, store->amazon);
    } else {
        url = url ? url : environment_text(arena, "AWS_ENDPOINT_URL_STS");
        url = url ? url : store->settings.endpoint;
    }
    HttpUrl *endpoint = &sts->endpoint;
    TRY_IN(arena, http_url_parse(arena, url, endpoint), "--sts-endpoint");
    if (endpoint->has_query || endpoint->has_user) {
        return BAD_REQUEST(arena,
                           "--sts-endpoint: the URL must have no query, user name or password");
    }
    sts->url =
        arena_printf(arena, "%s://%s%s", endpoint->scheme, endpoint->authority, endpoint->path);
    sts->is_amazon = store->is_amazon || aws_host_is_service(arena, endpoint->host, "sts", NULL);
    return NULL;
}

Error *sts_new(Arena *arena, const StorageDriver *s3, const StsOptions *options, Sts **out)
{
    Sts *sts = ARENA_NEW(arena, Sts);
    *sts = (Sts){.store = s3->self,
                 .role_arn = trimmed_or_null(arena, options->role_arn),
                 .external_id = trimmed_or_null(arena, options->external_id),
                 .lifetime_ms = options->lifetime_ms};
    TRY(choose_endpoint(arena, options->endpoint, sts));
    TRY(check_role(arena, sts));
    const char *partition = aws_partition_of_arn(arena, sts->role_arn);
    /* Behind a proxy or a name of the operator's own, only the role shows that it is Amazon. */
    sts->form =
        (S3PolicyForm){.partition = partition ? partition : "aws",
                       .allows_kms = sts->is_amazon || aws_arn_has_account(arena, sts->role_arn)};
    *out = sts;
    return NULL;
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

static const char *remedy_for(int status, const char *code, const char *message)
{
    if (!code) {
        return status < 500 ? "; check that --sts-endpoint is the address of an STS API" : "";
    }
    if (text_after(code, "PackedPolicyTooLarge")) {
        return "; the session policy shares its room with the tags of the server's own session, so "
               "under EKS Pod Identity disable the association's session tags";
    }
    if (strstr(message, "sts:TagSession")) {
        return "; the server's own session has tags, as under EKS Pod Identity, so allow "
               "sts:TagSession wherever sts:AssumeRole is allowed";
    }
    if (text_equal(code, "AccessDenied")) {
        return "; check --sts-role-arn and --sts-external-id, and that the server's keys may "
               "assume the role";
    }
    return strstr(message, "DurationSeconds") ? "; lower --vended-lifetime" : "";
}

static Error *explain_refusal(Arena *arena, const Sts *sts, int status, const XmlDocument *document)
{
    const char *code = xml_find(document, "Code");
    const char *message = xml_find(document, "Message");
    const char *remedy = remedy_for(status, code, message ? message : "");
    /* The last is MinIO's. */
    bool blames_policy = code && (text_after(code, "PackedPolicyTooLarge") ||
                                  text_equal(code, "MalformedPolicyDocument") ||
                                  text_equal(code, "InvalidParameterValue"));
    /* Amazon's later lines quote the signed request, with our own session token. */
    message = message ? arena_text(arena, (Bytes){message, strcspn(message, "\n")}) : code;
    const char *cause = code ? arena_printf(arena, " %s (%s)", text_shorten(arena, code, 64),
                                            text_shorten(arena, message, 300))
                             : "";
    return error_new(arena, blames_policy ? ERROR_BAD_REQUEST : ERROR_UNAVAILABLE,
                     "STS at %s answered %d%s%s", sts->endpoint.authority, status, cause, remedy);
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
                      Reaction *out_reaction)
{
    const S3Client *store = sts->store;
    const HttpUrl *url = &sts->endpoint;
    *out_reaction = TRY_AGAIN;
    const IssuedKeys *own;
    TRY(aws_keys_get(arena, store->credentials, &own, out_reaction));
    AwsRequest request = {.service = "sts",
                          .region = store->settings.region,
                          .method = "POST",
                          .authority = url->authority,
                          .path = url->path,
                          .query = "",
                          .body = bytes_of(form)};
    HttpCall call = {.method = request.method,
                     .url = sts->url,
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
        renewer_reject(store->credentials, own);
    }
    bool is_throttled = reply.status == 429 || text_equal(code, "Throttling");
    *out_reaction = is_throttled                         ? SLOW_DOWN
                    : has_expired || reply.status >= 500 ? TRY_AGAIN
                                                         : GIVE_UP;
    return http_reply_is_success(&reply) ? read_keys(arena, sts, &document, out)
                                         : explain_refusal(arena, sts, reply.status, &document);
}

static Error *assume_role(Arena *arena, const Sts *sts, const char *principal, const char *policy,
                          IssuedKeys *out)
{
    NameValue fields[] = {
        {"Action", "AssumeRole"},
        {"Version", "2011-06-15"},
        {"RoleSessionName", sts_session_name(arena, principal)},
        {"DurationSeconds", arena_printf(arena, "%d", (int)(sts->lifetime_ms / SECOND_MS))},
        {"Policy", policy},
        {"RoleArn", sts->role_arn},
        {"ExternalId", sts->external_id}};
    NameValues given = name_values_given(arena, fields, COUNT_OF(fields));
    const char *form = http_query(arena, &given);
    int64_t deadline_ms = clock_monotonic_ms() + TIMEOUT_MS;
    int failures = 0;
    for (int64_t pause_ms = PAUSE_MS;; pause_ms *= 2) {
        Reaction reaction;
        Error *error = attempt(arena, sts, form, out, &reaction);
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        failures += reaction != SLOW_DOWN;
        if (!error || reaction == GIVE_UP || failures == MAX_ATTEMPTS || left_ms <= 0 ||
            !http_client_pause(sts->store->http, MIN(pause_ms, left_ms))) {
            return error;
        }
    }
}

static Error *issue(Arena *arena, void *self, const char *principal, const StorageFolders *folders,
                    VendedKeys *out)
{
    const Sts *sts = self;
    const char *policy;
    TRY(s3_policy_write(arena, sts->form, folders, &policy));
    IssuedKeys issued = {0};
    TRY(assume_role(arena, sts, principal, policy, &issued));
    NameValue config[] = {
        {"s3.access-key-id", issued.keys.access_key_id},
        {"s3.secret-access-key", issued.keys.secret_access_key},
        {"s3.session-token", issued.keys.session_token},
        {"s3.session-token-expires-at-ms", arena_printf(arena, "%" PRId64, issued.expires_at_ms)}};
    *out = (VendedKeys){name_values_given(arena, config, COUNT_OF(config)), issued.expires_at_ms};
    return NULL;
}

/* Another store may have been given a role that only looks like Amazon's. */
static Error *settle_policy_form(Arena *arena, Sts *sts, const Location *root)
{
    if (!sts->form.allows_kms || sts->is_amazon) {
        return NULL;
    }
    StorageFolder probe = {.is_writable = true};
    TRY(probe_location(arena, root, &probe.place));
    VendedKeys keys;
    Error *error = issue(arena, sts, NULL, &(StorageFolders){.items = &probe, .count = 1}, &keys);
    sts->form.allows_kms = !error_is(error, ERROR_BAD_REQUEST);
    return sts->form.allows_kms ? error : NULL;
}

Error *sts_issuer(Arena *arena, Sts *sts, const Location *root, KeyIssuer *out)
{
    TRY_IN(arena, settle_policy_form(arena, sts, root), "--vend-credentials");
    LOG(LOG_INFO, "vending keys", LOG_TEXT("sts", sts->url));
    *out =
        (KeyIssuer){sts, issue, "client.refresh-credentials-endpoint",
                    "the role (--sts-role-arn) lacks a permission",
                    "either the store ignores session policies, or the bucket is open to them by "
                    "a policy of its own"};
    return NULL;
}
