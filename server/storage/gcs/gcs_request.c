#include "storage/gcs/gcs_request.h"

#include "base/text.h"

typedef struct {
    const GcsClient *client;
    const NameValues *keys;
    const GcsRequest *request;
    Bytes *out;
} Sending;

typedef struct {
    const char *message;
    const char *reason; /* May be NULL. */
    bool is_json;
} Refusal;

/* A download is refused in plain text, and any other request in JSON. */
static Refusal read_refusal(Arena *arena, const HttpReply *reply)
{
    json_t *answer;
    if (json_parse_object(arena, reply->body, &answer)) {
        return (Refusal){.message = text_trim(arena, reply->body.data)};
    }
    const json_t *error = field_get(answer, "error");
    return (Refusal){field_string_or(error, "message", "it gave no cause"),
                     field_string_or(json_array_get(field_get(error, "errors"), 0), "reason", NULL),
                     json_is_object(error)};
}

static const char *remedy_for(Arena *arena, int status, const Refusal *refusal, const char *source)
{
    if (status == 401) {
        return arena_printf(arena, "; check the credentials from %s", source);
    }
    if (status == 403 && strstr(refusal->message, "scope")) {
        return "; give the machine the access scope cloud-platform";
    }
    if (status == 403 && strstr(refusal->message, "storage.objects.")) {
        return arena_printf(
            arena, "; grant roles/storage.objectUser on the bucket to the account from %s", source);
    }
    if (status == 404) {
        return "; create the bucket, or check its name and --gcs-endpoint";
    }
    return "";
}

static Error *explain_refusal(Arena *arena, const Sending *sending, const HttpReply *reply,
                              const char *token, const char *source, Reaction *out_reaction)
{
    int status = reply->status;
    Refusal refusal = read_refusal(arena, reply);
    bool is_throttled = refusal.reason && text_ends_with(refusal.reason, "ateLimitExceeded");
    *out_reaction = is_throttled ? SLOW_DOWN : reaction_to_status(status);
    if (status == 404 && text_after(refusal.message, "No such object")) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no such file");
    }
    if (status == 412 && text_equal(sending->request->method, "POST")) {
        return error_new(arena, ERROR_ALREADY_EXISTS, "there is another file of that name");
    }
    /* A proxy's 403 says nothing of this file. */
    bool is_denied = status == 403 && !is_throttled && sending->request->tells_denial &&
                     (refusal.is_json || strstr(refusal.message, "storage.objects."));
    bool quotes_token = token && strstr(refusal.message, token);
    return error_new(arena,
                     is_denied       ? ERROR_FORBIDDEN
                     : status == 404 ? ERROR_NO_SUCH_ROUTE
                                     : ERROR_UNAVAILABLE,
                     "%s answered %d (%s)%s", sending->client->authority, status,
                     quotes_token ? "not shown" : text_shorten(arena, refusal.message, 300),
                     remedy_for(arena, status, &refusal, source));
}

static Error *attempt(Arena *arena, void *context, Reaction *out_reaction)
{
    const Sending *sending = context;
    const GcsClient *client = sending->client;
    const GcsRequest *request = sending->request;
    const char *query = http_query(arena, &request->query);
    HttpCall call = {.method = request->method,
                     .url = arena_printf(arena, "%s%s%s%s", client->url, request->path,
                                         *query ? "?" : "", query),
                     .body = request->body,
                     .limit_bytes = request->limit_bytes};
    if (text_equal(request->method, "POST")) {
        LIST_PUSH(arena, &call.headers, (NameValue){"Content-Type", "application/octet-stream"});
    }
    const AccessToken *own = NULL;
    const char *token = sending->keys ? name_values_get(sending->keys, GCS_TOKEN_PROPERTY) : NULL;
    if (token) {
        LIST_PUSH(arena, &call.headers, bearer_header(arena, token));
    } else if (client->tokens) {
        TRY(token_authorize(arena, client->tokens, &call, &own, out_reaction));
        token = own->text;
    }
    HttpReply reply;
    TRY(storage_call(arena, client->http, call, &reply, out_reaction));
    if (http_reply_is_success(&reply)) {
        *sending->out = reply.body;
        return NULL;
    }
    Error *error = explain_refusal(arena, sending, &reply, token,
                                   own ? own->source : "their issuer", out_reaction);
    if (reply.status == 401 && own) {
        renewer_reject(client->tokens, own);
        *out_reaction = RENEW_KEYS;
    }
    return error;
}

Error *gcs_send(Arena *arena, const GcsClient *client, const NameValues *keys,
                const GcsRequest *request, Bytes *out)
{
    return storage_retry(arena, client->http, attempt, &(Sending){client, keys, request, out});
}
