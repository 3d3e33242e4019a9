#include "storage/gcs/gcs_tokens.h"

#include "base/digest.h"
#include "base/json/json_writer.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/text.h"
#include "base/time/timestamp.h"

/* A token with any narrower one can be neither downscoped nor used to impersonate. */
#define SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define USUAL_TOKEN_URL "https://oauth2.googleapis.com/token"

typedef struct {
    HttpClient *http;
    GcsOptions options;
} Context;

typedef Error *TokenGetter(Arena *arena, HttpClient *http, const json_t *credentials,
                           AccessToken *out);

static TokenGetter from_credentials;

static Error *sign_assertion(Arena *arena, const json_t *credentials, const char *audience,
                             const char **out)
{
    const char *email;
    const char *key;
    TRY(field_string(arena, credentials, "client_email", &email));
    TRY(field_string(arena, credentials, "private_key", &key));
    json_t *header = JSON_OBJECT_IN(arena);
    json_put_string(header, "alg", "RS256");
    json_put_string(header, "typ", "JWT");
    json_put_string(header, "kid", field_string_or(credentials, "private_key_id", NULL));
    json_t *claims = JSON_OBJECT_IN(arena);
    int64_t now_s = clock_wall_ms() / SECOND_MS;
    json_put_string(claims, "iss", email);
    json_put_string(claims, "scope", SCOPE);
    json_put_string(claims, "aud", audience);
    json_put_int(claims, "iat", now_s);
    json_put_int(claims, "exp", now_s + HOUR_MS / SECOND_MS);
    const char *text =
        arena_printf(arena, "%s.%s", text_base64url(arena, json_to_bytes(arena, header)),
                     text_base64url(arena, json_to_bytes(arena, claims)));
    Bytes signature = digest_rsa_sha256(arena, key, bytes_of(text));
    *out = arena_printf(arena, "%s.%s", text, text_base64url(arena, signature));
    return signature.size > 0
               ? NULL
               : BAD_REQUEST(arena, "its private_key is no RSA key; download the key file again");
}

static Error *from_service_account(Arena *arena, HttpClient *http, const json_t *credentials,
                                   AccessToken *out)
{
    const char *url = field_string_or(credentials, "token_uri", USUAL_TOKEN_URL);
    const char *assertion = NULL;
    TRY(sign_assertion(arena, credentials, url, &assertion));
    NameValue form[] = {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                        {"assertion", assertion}};
    return oauth_request_token(arena, http, url, form, COUNT_OF(form), out);
}

static Error *from_user(Arena *arena, HttpClient *http, const json_t *credentials, AccessToken *out)
{
    const char *refresh_token;
    TRY(field_string(arena, credentials, "refresh_token", &refresh_token));
    NameValue form[] = {{"grant_type", "refresh_token"},
                        {"client_id", field_string_or(credentials, "client_id", NULL)},
                        {"client_secret", field_string_or(credentials, "client_secret", NULL)},
                        {"refresh_token", refresh_token}};
    return oauth_request_token(arena, http,
                               field_string_or(credentials, "token_uri", USUAL_TOKEN_URL), form,
                               COUNT_OF(form), out);
}

/* Trades `token` for one of the service account that the credentials name, if they name one. */
static Error *impersonate(Arena *arena, HttpClient *http, const json_t *credentials,
                          AccessToken *token)
{
    const char *url = field_string_or(credentials, "service_account_impersonation_url", NULL);
    if (!url) {
        return NULL;
    }
    TRY(oauth_check_url(arena, url));
    JsonWriter body = json_writer(arena);
    write_object_start(&body, NULL);
    write_raw(&body, "scope", bytes_of("[\"" SCOPE "\"]"));
    if (field_get(credentials, "delegates")) {
        write_value(&body, "delegates", field_get(credentials, "delegates"));
    }
    write_object_end(&body);
    HttpCall call = {
        .method = "POST", .url = url, .body = json_written(&body), .timeout_ms = 10 * SECOND_MS};
    LIST_PUSH(arena, &call.headers, bearer_header(arena, token->text));
    LIST_PUSH(arena, &call.headers, (NameValue){"Content-Type", "application/json"});
    HttpReply reply;
    TRY(http_client_call(arena, http, &call, &reply));
    json_t *answer;
    TRY_IN(arena, oauth_read_reply(arena, &reply, token->text, &answer),
           "could not impersonate the service account");
    TRY(field_string(arena, answer, "accessToken", &token->text));
    return timestamp_parse(arena, field_string_or(answer, "expireTime", ""), &token->expires_at_ms);
}

static Error *from_impersonation(Arena *arena, HttpClient *http, const json_t *credentials,
                                 AccessToken *out)
{
    json_t *source;
    const char *url;
    TRY(field_object(arena, credentials, "source_credentials", &source));
    TRY(field_string(arena, credentials, "service_account_impersonation_url", &url));
    TRY(from_credentials(arena, http, source, out));
    return impersonate(arena, http, credentials, out);
}

static Error *fetch_subject(Arena *arena, HttpClient *http, const json_t *source, const char **out)
{
    HttpCall call = {.url = field_string_or(source, "url", NULL),
                     .timeout_ms = 10 * SECOND_MS,
                     .avoids_proxy = true};
    if (!call.url || field_get(source, "environment_id")) {
        return BAD_REQUEST(arena, "its credential_source must be a file or a URL; Amazon's and "
                                  "programs are not supported");
    }
    const char *name;
    json_t *value;
    json_object_foreach (field_get(source, "headers"), name, value) {
        LIST_PUSH(arena, &call.headers,
                  (NameValue){name, json_is_string(value) ? json_string_value(value) : ""});
    }
    HttpReply reply;
    TRY(http_client_call(arena, http, &call, &reply));
    *out = text_trim(arena, reply.body.data);
    return http_reply_is_success(&reply)
               ? NULL
               : BAD_REQUEST(arena, "its credential_source answered %d", reply.status);
}

/* The token that another system, such as Kubernetes, has given this workload. */
static Error *read_subject(Arena *arena, HttpClient *http, const json_t *source, const char **out)
{
    const char *file = field_string_or(source, "file", NULL);
    TRY(file ? token_file_read(arena, file, out) : fetch_subject(arena, http, source, out));
    const json_t *format = field_get(source, "format");
    if (!text_equal(field_string_or(format, "type", NULL), "json")) {
        return NULL;
    }
    json_t *wrapped;
    if (json_parse_object(arena, bytes_of(*out), &wrapped)) {
        return BAD_REQUEST(arena, "its credential_source gave no JSON object");
    }
    return field_string(arena, wrapped, field_string_or(format, "subject_token_field_name", ""),
                        out);
}

static Error *from_federation(Arena *arena, HttpClient *http, const json_t *credentials,
                              AccessToken *out)
{
    json_t *source;
    const char *subject = NULL;
    TRY(field_object(arena, credentials, "credential_source", &source));
    TRY(read_subject(arena, http, source, &subject));
    NameValue form[] = {
        {"grant_type", TOKEN_EXCHANGE},
        {"audience", field_string_or(credentials, "audience", NULL)},
        {"scope", SCOPE},
        {"requested_token_type", ACCESS_TOKEN_TYPE},
        {"subject_token_type", field_string_or(credentials, "subject_token_type", NULL)},
        {"subject_token", subject}};
    const char *url =
        field_string_or(credentials, "token_url", "https://sts.googleapis.com/v1/token");
    TRY(oauth_request_token(arena, http, url, form, COUNT_OF(form), out));
    return impersonate(arena, http, credentials, out);
}

static const struct {
    const char *type;
    TokenGetter *get;
} credential_types[] = {
    {"service_account", from_service_account},
    {"authorized_user", from_user},
    {"external_account", from_federation},
    {"impersonated_service_account", from_impersonation},
};

static Error *from_credentials(Arena *arena, HttpClient *http, const json_t *credentials,
                               AccessToken *out)
{
    const char *type = field_string_or(credentials, "type", "");
    for (size_t i = 0; i < COUNT_OF(credential_types); i++) {
        if (text_equal(type, credential_types[i].type)) {
            return credential_types[i].get(arena, http, credentials, out);
        }
    }
    return BAD_REQUEST(arena, "its \"type\" must be service_account, external_account, "
                              "authorized_user or impersonated_service_account");
}

/* It is read for each token, so that a key can be rotated on disk. */
static Error *from_file(Arena *arena, HttpClient *http, const char *path, bool may_be_absent,
                        AccessToken *out)
{
    const char *text = NULL;
    Error *error = files_absolute_path(arena, path, &path);
    error = error ? error : token_file_read(arena, path, &text);
    if (error) {
        return may_be_absent ? NULL : error;
    }
    json_t *credentials;
    /* The parser's own message quotes the text, which holds a key. */
    if (json_parse_object(arena, bytes_of(text), &credentials)) {
        return BAD_REQUEST(arena, "the file is not a JSON object");
    }
    return from_credentials(arena, http, credentials, out);
}

static Error *from_metadata_server(Arena *arena, const Context *context, AccessToken *out)
{
    if (context->options.avoids_metadata_service ||
        text_equal_ignoring_case(environment_text(arena, "NO_GCE_CHECK"), "true")) {
        return NULL;
    }
    const char *host = environment_text(arena, "GCE_METADATA_HOST");
    HttpCall call = {
        .url = arena_printf(arena,
                            "http://%s/computeMetadata/v1/instance/service-accounts/default/token",
                            host ? host : "metadata.google.internal")};
    LIST_PUSH(arena, &call.headers, (NameValue){"Metadata-Flavor", "Google"});
    HttpReply reply;
    if (!metadata_service_call(arena, context->http, call, &reply) || reply.status == 404 ||
        !text_equal(http_reply_header(&reply, "Metadata-Flavor"), "Google")) {
        return NULL;
    }
    return oauth_read_token(arena, &reply, NULL, out);
}

static Error *get_token(Arena *arena, const Context *context, AccessToken *out)
{
    const char *given = context->options.credentials_file;
    const char *path = given ? given : environment_text(arena, "GOOGLE_APPLICATION_CREDENTIALS");
    if (path) {
        out->source = given ? "--gcs-credentials-file" : "GOOGLE_APPLICATION_CREDENTIALS";
        /* The whole key, pasted in place of its path, must not be quoted as a file's name. */
        return strpbrk(path, "{\n") || strlen(path) > LOCATION_MAX_BYTES
                   ? BAD_REQUEST(arena, "give the path of the file, not its content")
                   : from_file(arena, context->http, path, false, out);
    }
    const char *folder = environment_text(arena, "CLOUDSDK_CONFIG");
    path = arena_printf(arena, "%s/application_default_credentials.json",
                        folder ? folder : "~/.config/gcloud");
    out->source = "gcloud's application default credentials";
    TRY(from_file(arena, context->http, path, true, out));
    if (out->text) {
        return NULL;
    }
    out->source = "the metadata server";
    return from_metadata_server(arena, context, out);
}

static Error *fetch(Arena *arena, const void *context, Expiring *out)
{
    AccessToken token = {0};
    TRY_IN(arena, get_token(arena, context, &token), "could not get a token for Google from %s",
           token.source);
    *out = token_expiring(arena, token);
    return NULL;
}

Renewer *gcs_tokens_new(Arena *arena, HttpClient *http, const GcsOptions *options,
                        bool renews_early)
{
    Context *context = ARENA_NEW(arena, Context);
    *context = (Context){http, *options};
    return renewer_new(
        arena,
        (RenewerOptions){fetch, context,
                         "found no Google credentials; set GOOGLE_APPLICATION_CREDENTIALS, or "
                         "run with a workload identity or a service account",
                         renews_early});
}
