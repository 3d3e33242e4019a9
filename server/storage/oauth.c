#include "storage/oauth.h"

#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/text.h"
#include "base/time/timestamp.h"

Error *oauth_check_url(Arena *arena, const char *url)
{
    HttpUrl parts;
    TRY(http_url_parse(arena, url, &parts));
    return parts.is_loopback || text_equal(parts.scheme, "https")
               ? NULL
               : BAD_REQUEST(arena,
                             "a token would cross the network to \"%s\" in the clear; use https",
                             parts.host);
}

/* OAuth2 has `error` and `error_description`. Google's other APIs have `error.message`. */
static const char *cause_in(Arena *arena, const json_t *answer, const char *secret)
{
    const char *code = field_string_or(answer, "error", "it gave no cause");
    const char *cause = field_string_or(field_get(answer, "error"), "message", code);
    cause = field_string_or(answer, "error_description", cause);
    /* Entra's later lines hold only ids. */
    cause = arena_text(arena, (Bytes){cause, strcspn(cause, "\r\n")});
    return secret && strstr(cause, secret) ? "its message quotes the secret, and is not shown"
                                           : text_shorten(arena, cause, 300);
}

Error *oauth_read_reply(Arena *arena, const HttpReply *reply, const char *secret, json_t **out)
{
    /* The parser's own message quotes the text, which may be a token. */
    if (json_parse_object(arena, reply->body, out)) {
        return error_new(arena, ERROR_UNAVAILABLE, "it answered %d, with no JSON object",
                         reply->status);
    }
    return http_reply_is_success(reply)
               ? NULL
               : error_new(arena, reply->status == 400 ? ERROR_BAD_REQUEST : ERROR_UNAVAILABLE,
                           "it answered %d: %s", reply->status, cause_in(arena, *out, secret));
}

/* Azure's managed identities write numbers as text. 0 if there is none. */
static int64_t seconds_in(const json_t *answer, const char *key)
{
    int64_t seconds;
    if (!text_to_int64(field_string_or(answer, key, ""), &seconds)) {
        seconds = field_int64_or(answer, key, 0);
    }
    return MIN(MAX(seconds, 0), LATEST_TIME_MS / SECOND_MS);
}

Error *oauth_read_token(Arena *arena, const HttpReply *reply, const char *secret, AccessToken *out)
{
    json_t *answer;
    TRY(oauth_read_reply(arena, reply, secret, &answer));
    out->text = field_string_or(answer, "access_token", NULL);
    if (!out->text || !*out->text) {
        return error_new(arena, ERROR_UNAVAILABLE, "its answer holds no access token");
    }
    /* A token from a cache has less left than its `expires_in`. */
    int64_t expires_on = seconds_in(answer, "expires_on");
    int64_t expires_in = seconds_in(answer, "expires_in");
    out->expires_at_ms = expires_on   ? expires_on * SECOND_MS
                         : expires_in ? clock_wall_ms() + expires_in * SECOND_MS
                                      : INT64_MAX;
    return NULL;
}

typedef struct {
    HttpClient *http;
    HttpCall call;
    const char *secret;
    AccessToken *token;
} TokenRequest;

static Error *attempt(Arena *arena, void *context, Reaction *out_reaction)
{
    const TokenRequest *request = context;
    HttpReply reply;
    TRY(http_client_call(arena, request->http, &request->call, &reply));
    /* Callers try again too, so throttling must not keep this one going. */
    *out_reaction = reaction_to_status(reply.status) == GIVE_UP ? GIVE_UP : TRY_AGAIN;
    return oauth_read_token(arena, &reply, request->secret, request->token);
}

Error *oauth_request_token(Arena *arena, HttpClient *http, const char *url, const NameValue *fields,
                           size_t field_count, AccessToken *out)
{
    TRY(oauth_check_url(arena, url));
    NameValues form = name_values_given(arena, fields, field_count);
    TokenRequest request = {http,
                            {.method = "POST",
                             .url = url,
                             .body = bytes_of(http_query(arena, &form)),
                             .timeout_ms = 5 * SECOND_MS},
                            fields[field_count - 1].value,
                            out};
    LIST_PUSH(arena, &request.call.headers,
              (NameValue){"Content-Type", "application/x-www-form-urlencoded"});
    return storage_retry(arena, http, attempt, &request);
}

bool metadata_service_call(Arena *arena, HttpClient *http, HttpCall call, HttpReply *out)
{
    call.connect_timeout_ms = SECOND_MS;
    call.timeout_ms = call.timeout_ms ? call.timeout_ms : 10 * SECOND_MS;
    call.avoids_proxy = true;
    return !http_client_call(arena, http, &call, out);
}

Error *token_file_read(Arena *arena, const char *path, const char **out)
{
    TRY(files_read_text(arena, path, out));
    *out = text_trim(arena, *out);
    return NULL;
}

Expiring token_expiring(Arena *arena, AccessToken token)
{
    AccessToken *kept = ARENA_NEW(arena, AccessToken);
    *kept = token;
    return (Expiring){token.text ? kept : NULL, token.expires_at_ms};
}

Error *token_authorize(Arena *arena, Renewer *tokens, HttpCall *call, const AccessToken **out,
                       Reaction *out_reaction)
{
    const void *token = NULL;
    TRY(renewer_get(arena, tokens, &token, out_reaction));
    *out = token;
    LIST_PUSH(arena, &call->headers, bearer_header(arena, (*out)->text));
    return NULL;
}

NameValue bearer_header(Arena *arena, const char *token)
{
    return (NameValue){"Authorization", arena_printf(arena, "Bearer %s", token)};
}
