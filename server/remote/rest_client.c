#include "remote/rest_client.h"

#include "auth/secret.h"
#include "base/json/json_writer.h"
#include "base/system/clock.h"
#include "base/system/http_client.h"
#include "base/system/sync.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"

#define REPLY_LIMIT_BYTES (256 * MIB)
#define REQUEST_TIMEOUT_MS (2 * MINUTE_MS)
#define RENEWAL_RETRY_MS (10 * SECOND_MS)
#define LONGEST_PAUSE_MS (30 * SECOND_MS)

enum {
    MAX_ATTEMPTS = 4,
    FIRST_PAUSE_MS = 200,
    MAX_PAGES = 100000,
};

typedef struct {
    pthread_mutex_t mutex;
    Arena **memory;
    const char *text;
} Token;

struct RestClient {
    HttpClient *http;
    RestOptions options;
    const char *base; /* Up to `/v1`, and once the configuration is read, the prefix. */
    Token *token;
    int64_t renewal_ms; /* When to exchange the token, by the monotonic clock. 0 is never. */
    const char *separator;
    TextList endpoints;
};

/* NULL if there is none. */
static const char *token_get(Arena *arena, Token *token)
{
    LOCK(&token->mutex);
    return arena_strdup(arena, token->text);
}

static void token_set(Token *token, const char *text)
{
    LOCK(&token->mutex);
    arena_replace(token->memory);
    token->text = arena_strdup(*token->memory, text);
}

/* Iceberg's shape of error, OAuth's or Amazon's. */
static Error *refusal(Arena *arena, const HttpReply *reply, const json_t *body)
{
    const char *cause = field_string_or(body, "error_description", NULL);
    cause = cause ? cause : field_string_or(body, "error", NULL);
    cause = cause ? cause : field_string_or(body, "message", NULL);
    cause = field_string_or(field_get(body, "error"), "message", cause);
    if (!cause && reply->body.size == 0 && reply->status >= 400) {
        cause = "it gave no reason";
    }
    if (!cause) {
        cause = reply->status / 100 == 3 ? "a redirect, which is not followed"
                                         : "that is not the reply of an Iceberg REST catalog";
    }
    return error_new(arena,
                     reply->status == 401   ? ERROR_UNAUTHORIZED
                     : reply->status == 429 ? ERROR_OVERLOADED
                                            : ERROR_UNAVAILABLE,
                     "the catalog answered %d: %s", reply->status,
                     text_shorten(arena, cause, 1000));
}

static Error *interpret(Arena *arena, const HttpReply *reply, RestReply *out)
{
    out->status = reply->status;
    out->size_bytes = reply->body.size;
    Error *error =
        json_parse_object(arena, reply->status == 204 ? bytes_of("{}") : reply->body, &out->body);
    if (error_is(error, ERROR_TOO_LARGE)) {
        return error;
    }
    return error || !http_reply_is_success(reply) ? refusal(arena, reply, error ? NULL : out->body)
                                                  : NULL;
}

Error *rest_check_success(Arena *arena, const HttpReply *reply)
{
    return http_reply_is_success(reply) ? NULL : interpret(arena, reply, &(RestReply){0});
}

static const char *token_form(Arena *arena, const RestOptions *options)
{
    const char *colon = strchr(options->credential, ':');
    const char *secret = colon ? colon + 1 : options->credential;
    const char *form =
        arena_printf(arena, "grant_type=client_credentials&scope=%s&client_secret=%s",
                     url_encode(arena, options->scope ? options->scope : "catalog", ""),
                     url_encode(arena, secret, ""));
    if (!colon) {
        return form;
    }
    Bytes id = {options->credential, (size_t)(colon - options->credential)};
    return arena_printf(arena, "%s&client_id=%s", form,
                        url_encode(arena, arena_text(arena, id), ""));
}

static Error *request_token(Arena *arena, RestClient *client, const char *form, RestReply *out)
{
    HttpCall call = {.method = "POST",
                     .url = client->options.oauth_url,
                     .ca_file = client->options.ca_file,
                     .timeout_ms = client->options.patience_ms,
                     .body = bytes_of(form)};
    LIST_PUSH(arena, &call.headers,
              (NameValue){"Content-Type", "application/x-www-form-urlencoded"});
    HttpReply reply;
    TRY(http_client_call(arena, client->http, &call, &reply));
    TRY(interpret(arena, &reply, out));
    const char *token = field_string_or(out->body, "access_token", NULL);
    if (!token) {
        return error_new(arena, ERROR_UNAVAILABLE, "the reply holds no token");
    }
    token_set(client->token, token);
    return NULL;
}

static Error *sign_in(Arena *arena, RestClient *client)
{
    return request_token(arena, client, token_form(arena, &client->options), &(RestReply){0});
}

/* A failure needs no report: the request that follows meets it too, or the old token still works.
 */
static void renew_token_if_due(Arena *arena, RestClient *client)
{
    if (client->renewal_ms == 0 || clock_monotonic_ms() < client->renewal_ms) {
        return;
    }
    const char *form = arena_printf(
        arena, "grant_type=urn:ietf:params:oauth:grant-type:token-exchange&subject_token=%s",
        url_encode(arena, token_get(arena, client->token), ""));
    RestReply reply = {0};
    int64_t pause_ms = RENEWAL_RETRY_MS;
    if (!request_token(arena, client, form, &reply)) {
        int64_t life_s = MIN(field_int64_or(reply.body, "expires_in", 0), DAY_MS / SECOND_MS);
        pause_ms = MAX(life_s, 1) * SECOND_MS / 4;
    }
    client->renewal_ms = clock_monotonic_ms() + pause_ms;
}

typedef struct {
    const char *method;
    const char *path;
    json_t *body;
    NameValue header;
    size_t limit_bytes;
} Request;

static int64_t patience_of(const RestClient *client)
{
    return client->options.patience_ms ? client->options.patience_ms : REQUEST_TIMEOUT_MS;
}

static size_t limit_of(const RestClient *client)
{
    return client->options.limit_bytes ? client->options.limit_bytes : REPLY_LIMIT_BYTES;
}

/* Unlike S3, Amazon's other services sign a path that is encoded twice. */
static Error *sign(Arena *arena, const RestSigning *signing, HttpCall *call)
{
    const char *query = call->url + strcspn(call->url, "?");
    const char *start = arena_text(arena, (Bytes){call->url, (size_t)(query - call->url)});
    NameValues parameters = {0};
    TextList pairs = *query ? text_split(arena, query + 1, '&') : (TextList){0};
    LIST_EACH (pair, &pairs) {
        NameValue parameter = {.name = arena_text(arena, (Bytes){*pair, strcspn(*pair, "=")})};
        TRY(url_decode(arena, strchr(*pair, '=') + 1, &parameter.value));
        LIST_PUSH(arena, &parameters, parameter);
    }
    HttpUrl url;
    TRY(http_url_parse(arena, start, &url));
    const char *path = strchr(strstr(start, "://") + strlen("://"), '/');
    const IssuedKeys *issued;
    TRY(aws_keys_get(arena, signing->credentials, &issued, NULL));
    AwsRequest request = {signing->service,
                          signing->region,
                          call->method,
                          url.authority,
                          url_encode(arena, path, "/"),
                          http_query(arena, &parameters),
                          .body = call->body};
    NameValues headers = aws_sign(arena, &request, &issued->keys, clock_wall_ms());
    LIST_EACH (header, &headers) {
        LIST_PUSH(arena, &call->headers, *header);
    }
    call->url = arena_printf(arena, "%s%s%s", start, *query ? "?" : "", request.query);
    return NULL;
}

/* NO_TIME if the catalog does not say. */
static int64_t asked_pause_ms(const HttpReply *reply)
{
    const char *asked = http_reply_header(reply, "Retry-After");
    int64_t seconds;
    if (asked && text_to_int64(asked, &seconds)) {
        return seconds > 0 ? MIN(seconds, DAY_MS / SECOND_MS) * SECOND_MS : NO_TIME;
    }
    int64_t wait_ms = asked ? http_date_ms(asked) - clock_wall_ms() : 0;
    return wait_ms > 0 ? wait_ms : NO_TIME;
}

static Error *call_once(Arena *arena, const RestClient *client, const Request *request,
                        HttpReply *out)
{
    const RestOptions *options = &client->options;
    const RestPacing *pacing = &options->pacing;
    TRY(pacing->await_turn ? pacing->await_turn(arena, pacing->context) : NULL);
    HttpCall call = {.method = request->method,
                     .url = arena_printf(arena, "%s%s", client->base, request->path),
                     .ca_file = options->ca_file,
                     .timeout_ms = patience_of(client),
                     .limit_bytes = request->limit_bytes};
    if (request->body) {
        call.body = json_to_bytes(arena, request->body);
    }
    const char *token = token_get(arena, client->token);
    TRY(options->find_token ? options->find_token(arena, options->url, &token) : NULL);
    NameValue headers[] = {
        {"Content-Type", request->body ? "application/json" : NULL},
        {"Authorization", token ? arena_printf(arena, "Bearer %s", token) : NULL},
        options->header,
        request->header};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (headers[i].value) {
            LIST_PUSH(arena, &call.headers, headers[i]);
        }
    }
    TRY(options->signing.service ? sign(arena, &options->signing, &call) : NULL);
    TRY(http_client_call(arena, client->http, &call, out));
    bool is_told_to_wait =
        out->status == 429 || (out->status == 503 && asked_pause_ms(out) != NO_TIME);
    return is_told_to_wait && pacing->slow_down
               ? pacing->slow_down(arena, pacing->context, MAX(asked_pause_ms(out), SECOND_MS))
               : NULL;
}

/* A token may expire in the middle of a long run. */
static Error *call_signed_in(Arena *arena, RestClient *client, const Request *request,
                             HttpReply *out)
{
    renew_token_if_due(arena, client);
    TRY(call_once(arena, client, request, out));
    if (!client->options.credential || (out->status != 401 && out->status != 419)) {
        return NULL;
    }
    TRY_IN(arena, sign_in(arena, client), "could not sign in again");
    return call_once(arena, client, request, out);
}

static int64_t pause_after(const HttpReply *reply, int attempts)
{
    int64_t asked_ms = asked_pause_ms(reply);
    return asked_ms == NO_TIME ? (int64_t)FIRST_PAUSE_MS << (attempts - 1)
                               : MIN(asked_ms, LONGEST_PAUSE_MS);
}

Error *rest_fetch(Arena *arena, RestClient *client, const char *path, NameValue header,
                  size_t limit_bytes, HttpReply *out)
{
    return call_signed_in(arena, client, &(Request){"GET", path, NULL, header, limit_bytes}, out);
}

Error *rest_send(Arena *arena, RestClient *client, const char *method, const char *path,
                 json_t *body, RestReply *out)
{
    *out = (RestReply){0};
    int64_t deadline_ms = clock_monotonic_ms() + patience_of(client);
    for (int attempts = 1;; attempts++) {
        HttpReply reply = {0};
        Error *error = call_signed_in(
            arena, client, &(Request){method, path, body, .limit_bytes = limit_of(client)}, &reply);
        bool is_down =
            error ? error->kind == ERROR_UNAVAILABLE : reply.status >= 502 && reply.status <= 504;
        /* A proxy's 503 makes no promise that a change has done nothing, and has no such header. */
        bool is_undone = reply.status == 429 ||
                         (reply.status == 503 && http_reply_header(&reply, "Retry-After"));
        bool is_read = text_equal(method, "GET") || text_equal(method, "HEAD");
        bool may_repeat = is_undone || (is_down && is_read);
        if (!may_repeat || attempts == MAX_ATTEMPTS || client->options.tries_once ||
            clock_monotonic_ms() >= deadline_ms ||
            !http_client_pause(client->http, pause_after(&reply, attempts))) {
            return error ? error : interpret(arena, &reply, out);
        }
    }
}

Error *rest_get(Arena *arena, RestClient *client, const char *path, RestReply *out)
{
    return rest_send(arena, client, "GET", path, NULL, out);
}

Error *rest_post(Arena *arena, RestClient *client, const char *path, json_t *body, RestReply *out)
{
    return rest_send(arena, client, "POST", path, body, out);
}

Error *rest_list(Arena *arena, RestClient *client, const char *path, const char *key,
                 RestReply *out)
{
    json_t *items = JSON_ARRAY_IN(arena);
    json_t *seen_tokens = JSON_OBJECT_IN(arena);
    const char *token = "";
    size_t size_bytes = 0;
    while (!field_get(seen_tokens, token) && json_object_size(seen_tokens) < MAX_PAGES) {
        json_put_bool(seen_tokens, token, true);
        const char *page_path =
            arena_printf(arena, "%s%cpageToken=%s", path, strchr(path, '?') ? '&' : '?',
                         url_encode(arena, token, ""));
        TRY(rest_get(arena, client, page_path, out));
        /* Each page counts for a little more, which bounds a run of empty ones. */
        size_bytes += out->size_bytes + KIB;
        if (size_bytes > limit_of(client)) {
            return error_new(arena, ERROR_TOO_LARGE, "the list is longer than %s",
                             text_from_size(arena, (int64_t)limit_of(client)));
        }
        json_t *page = NULL;
        TRY(OPTIONAL(field_array, arena, out->body, key, &page));
        for (size_t i = 0; i < json_array_size(page); i++) {
            json_push(items, json_array_get(page, i));
        }
        token = field_string_or(out->body, "next-page-token", "");
        if (!*token) {
            out->body = items;
            return NULL;
        }
    }
    return error_new(arena, ERROR_UNAVAILABLE, "the catalog's pages never end");
}

/* People paste the address with or without the `/v1` that every route starts with. */
Error *rest_base_url(Arena *arena, const char *text, const char **out)
{
    HttpUrl url;
    TRY(http_url_parse(arena, text, &url));
    if (url.has_query || url.has_user) {
        return BAD_REQUEST(arena, "the URL must have no query, user name or password");
    }
    static const char *const endings[] = {"/v1", "/v1/config"};
    const char *path = text_strip_trailing(arena, url.path, '/');
    int length = (int)strlen(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        length -= text_ends_with(path, endings[i]) ? (int)strlen(endings[i]) : 0;
    }
    *out = arena_printf(arena, "%s://%s%.*s/v1", url.scheme, url.authority, length, path);
    return NULL;
}

/* The value is pasted into URLs, as Java does, so escapes that it already has are kept. */
static const char *config_value(Arena *arena, const json_t *config, const char *key,
                                const char *fallback)
{
    const char *value = field_string_or(field_get(config, "defaults"), key, fallback);
    return url_encode(arena, field_string_or(field_get(config, "overrides"), key, value), "%/:");
}

static Error *read_config(Arena *arena, RestClient *client)
{
    const char *warehouse = client->options.warehouse;
    const char *path =
        warehouse ? arena_printf(arena, "/config?warehouse=%s", url_encode(arena, warehouse, ""))
                  : "/config";
    RestReply config;
    TRY(rest_get(arena, client, path, &config));
    if (!field_get(config.body, "defaults") && !field_get(config.body, "overrides")) {
        return error_new(arena, ERROR_UNAVAILABLE,
                         "that is not the reply of an Iceberg REST catalog");
    }
    const char *prefix =
        text_strip_trailing(arena, config_value(arena, config.body, "prefix", ""), '/');
    if (*prefix) {
        client->base = arena_printf(arena, "%s/%s", client->base, prefix);
    }
    client->separator = config_value(arena, config.body, "namespace-separator", "%1F");
    return OPTIONAL(field_strings, arena, config.body, "endpoints", &client->endpoints);
}

Error *rest_check_options(Arena *arena, const RestOptions *options)
{
    if (options->token && options->credential) {
        return BAD_REQUEST(arena, "both a token and a credential are given; keep one");
    }
    if (options->signing.service && (options->token || options->credential)) {
        return BAD_REQUEST(arena, "requests that are signed take no token or credential; keep one");
    }
    const char *unused;
    return rest_base_url(arena, options->url, &unused);
}

RestClient *rest_with_pacing(Arena *arena, const RestClient *client, RestPacing pacing)
{
    RestClient *paced = ARENA_NEW(arena, RestClient);
    *paced = *client;
    paced->options.pacing = pacing;
    return paced;
}

Error *rest_connect(Arena *arena, const RestOptions *options, RestClient **out)
{
    TRY(rest_check_options(arena, options));
    RestClient *client = ARENA_NEW(arena, RestClient);
    *client = (RestClient){options->http ? options->http : http_client_new(arena), *options,
                           .token = ARENA_NEW(arena, Token)};
    pthread_mutex_init(&client->token->mutex, NULL);
    client->token->memory = arena_new_replaceable(arena);
    TRY(rest_base_url(arena, options->url, &client->base));
    if (options->token) {
        const char *bare = text_after(options->token, "Bearer ");
        token_set(client->token, bare ? bare : options->token);
    }
    if (!options->oauth_url) {
        client->options.oauth_url = arena_printf(arena, "%s/oauth/tokens", client->base);
    }
    if (options->credential) {
        TRY_IN(arena, sign_in(arena, client), "could not sign in");
    }
    TRY_IN(arena, read_config(arena, client), "could not read %s/config", client->base);
    *out = client;
    return NULL;
}

void rest_set_patience(RestClient *client, int64_t patience_ms)
{
    client->options.patience_ms = patience_ms;
    client->options.tries_once = true;
}

void rest_keep_token_alive(RestClient *client)
{
    if (client->options.token && text_after(client->token->text, TOKEN_PREFIX)) {
        client->renewal_ms = clock_monotonic_ms();
    }
}

bool rest_may_serve(const RestClient *client, const char *endpoint)
{
    return client->endpoints.count == 0 || text_list_contains(&client->endpoints, endpoint);
}

const char *rest_encode_namespace(Arena *arena, const RestClient *client, const TextList *levels)
{
    TextList encoded = {0};
    LIST_EACH (level, levels) {
        LIST_PUSH(arena, &encoded, url_encode(arena, *level, ""));
    }
    return text_join(arena, &encoded, client->separator);
}
