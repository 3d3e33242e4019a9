#include "jobs/trino.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/url.h"

/* Trino answers a poll within about a second. A stop of the server waits for a call under way. */
#define CALL_TIMEOUT_MS (10 * SECOND_MS)
#define CANCEL_TIMEOUT_MS (3 * SECOND_MS)
#define OUTAGE_PATIENCE_MS (10 * SECOND_MS)
#define RETRY_PAUSE_MS 250

struct Trino {
    HttpClient *client;
    const char *origin;
    const char *url;
    const char *ca_file;
    NameValues headers;
};

static Error *add_credentials(Arena *arena, const TrinoOptions *options, const HttpUrl *url,
                              Trino *trino)
{
    if (!options->password && !options->token) {
        return NULL;
    }
    if (options->password && options->token) {
        return BAD_REQUEST(arena, "give a password or a token, not both");
    }
    if (!text_equal(url->scheme, "https") && !url->is_loopback) {
        return BAD_REQUEST(arena, "a password or a token needs an https address");
    }
    const char *value =
        options->token
            ? arena_printf(arena, "Bearer %s", options->token)
            : arena_printf(arena, "Basic %s",
                           text_base64(arena, bytes_of(arena_printf(arena, "%s:%s", options->user,
                                                                    options->password))));
    LIST_PUSH(arena, &trino->headers, (NameValue){"Authorization", value});
    return NULL;
}

Error *trino_new(Arena *arena, const TrinoOptions *options, const Trino **out)
{
    const char *typed = text_strip_trailing(arena, text_trim(arena, options->url), '/');
    HttpUrl url;
    TRY(http_url_parse(arena, typed, &url));
    if (url.has_user || url.has_query) {
        return BAD_REQUEST(arena, "the address must have no user and no query");
    }
    Trino *trino = ARENA_NEW(arena, Trino);
    *trino = (Trino){.client = http_client_new(arena),
                     .origin = arena_printf(arena, "%s://%s", url.scheme, url.authority),
                     .url = typed,
                     .ca_file = options->ca_file};
    LIST_PUSH(arena, &trino->headers, (NameValue){"X-Trino-User", options->user});
    LIST_PUSH(arena, &trino->headers, (NameValue){"X-Trino-Source", "freshberg"});
    *out = trino;
    return add_credentials(arena, options, &url, trino);
}

void trino_cancel(const Trino *trino, const char *query_id)
{
    SCRATCH_ARENA(arena);
    HttpCall call = {
        .method = "DELETE",
        .url = arena_printf(arena, "%s/v1/query/%s", trino->url, url_encode(arena, query_id, "")),
        .headers = trino->headers,
        .timeout_ms = CANCEL_TIMEOUT_MS,
        .ca_file = trino->ca_file};
    HttpReply reply;
    (void)!http_client_call(arena, trino->client, &call, &reply);
}

typedef struct {
    Arena *arena;
    const Trino *trino;
    NameValues headers; /* With the session's properties. */
    TrinoWatcher *watch;
    void *context;
    const char *query_id; /* Of the statement under way, or NULL. */
    const char *next_url; /* NULL once it has ended. */
} Session;

/* Whatever host Trino names, the credentials go only to the one that was configured. */
static const char *on_own_host(Arena *arena, const Trino *trino, const char *url)
{
    const char *authority = strstr(url, "://");
    const char *path = strchr(authority ? authority + strlen("://") : url, '/');
    return arena_printf(arena, "%s%s", trino->origin, path ? path : "/");
}

static Error *take_page(Arena *arena, Session *session, const HttpReply *reply)
{
    json_t *page;
    if (reply->status != 200 || json_parse_object(arena, reply->body, &page) ||
        !field_string_or(page, "id", NULL)) {
        bool is_refusal = reply->status == 401 || reply->status == 403;
        return BAD_REQUEST(arena, "Trino answered with status %d%s", reply->status,
                           is_refusal             ? "; check --trino-user and its password or token"
                           : reply->status == 200 ? ", but not in its protocol; check --trino-url"
                                                  : "");
    }
    Arena *memory = session->arena;
    if (!session->query_id) {
        session->query_id =
            text_shorten(memory, arena_strdup(memory, field_string_or(page, "id", "")), 200);
    }
    LIST_EACH (header, &reply->headers) {
        if (text_equal_ignoring_case(header->name, "X-Trino-Set-Session")) {
            LIST_PUSH(memory, &session->headers,
                      (NameValue){"X-Trino-Session", arena_strdup(memory, header->value)});
        }
    }
    const char *next = field_string_or(page, "nextUri", NULL);
    session->next_url = next ? on_own_host(memory, session->trino, next) : NULL;
    const json_t *error = field_get(page, "error");
    return error ? BAD_REQUEST(arena, "%s: %s", field_string_or(error, "errorName", "error"),
                               field_string_or(error, "message", ""))
                 : NULL;
}

/* ERROR_UNAVAILABLE if it is worth asking again. */
static Error *exchange(Arena *arena, Session *session, const char *statement)
{
    const Trino *trino = session->trino;
    HttpCall call = {.method = statement ? "POST" : "GET",
                     .url = statement ? arena_printf(arena, "%s/v1/statement", trino->url)
                                      : session->next_url,
                     .headers = session->headers,
                     .body = bytes_of(statement ? statement : ""),
                     .timeout_ms = CALL_TIMEOUT_MS,
                     .limit_bytes = 32 * MIB,
                     .ca_file = trino->ca_file};
    HttpReply reply;
    TRY_IN(arena, http_client_call(arena, trino->client, &call, &reply), "could not reach Trino");
    bool is_busy = reply.status == 429 || (reply.status >= 502 && reply.status <= 504);
    return is_busy
               ? error_new(arena, ERROR_UNAVAILABLE, "Trino answered with status %d", reply.status)
               : take_page(arena, session, &reply);
}

static Error *follow(Arena *arena, Session *session)
{
    int64_t heard_at_ms = clock_monotonic_ms();
    while (session->next_url) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, session->watch(scratch, session->context, session->query_id)));
        Error *error = exchange(scratch, session, NULL);
        if (!error) {
            heard_at_ms = clock_monotonic_ms();
        } else if (error->kind == ERROR_UNAVAILABLE &&
                   clock_monotonic_ms() < heard_at_ms + OUTAGE_PATIENCE_MS) {
            clock_sleep_ms(RETRY_PAUSE_MS);
        } else {
            return error_copy(arena, error);
        }
    }
    return NULL;
}

Error *trino_run(Arena *arena, const Trino *trino, const TextList *statements, TrinoWatcher *watch,
                 void *context)
{
    Session session = {.arena = arena, .trino = trino, .watch = watch, .context = context};
    LIST_EACH (header, &trino->headers) {
        LIST_PUSH(arena, &session.headers, *header);
    }
    LIST_PUSH(arena, &session.headers, (NameValue){"Content-Type", "text/plain; charset=utf-8"});
    LIST_EACH (statement, statements) {
        session.query_id = NULL;
        TRY(watch(arena, context, NULL));
        TRY(exchange(arena, &session, *statement));
        Error *error = follow(arena, &session);
        if (error && session.next_url) {
            trino_cancel(trino, session.query_id);
        }
        TRY(error);
    }
    return NULL;
}
