#include "http/server.h"

#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "http/listener.h"
#include "http/response.h"

enum {
    MOST_CONNECTIONS = 4096,
    /* Longer than the usual 60 s of a load balancer, which must be the one to close. */
    IDLE_TIMEOUT_SECONDS = 120,
    /* Holds a request's line and headers. The library clears it after every request. */
    CONNECTION_MEMORY_BYTES = 64 * 1024,
    LONGEST_REQUEST_ID = 128,
    STOP_POLL_MS = 5,
};

struct HttpServer {
    Listener listener;
    HttpOptions options;
    struct MHD_Daemon *daemon;
    uint32_t id_prefix; /* Random, so that ids differ between replicas and restarts. */
    atomic_uint_fast64_t requests_seen;
    atomic_int requests_in_flight;
    atomic_bool is_stopping;
};

/* One request, from its first line to the last byte of its response. */
typedef struct {
    Arena *arena;
    HttpServer *server;
    struct MHD_Connection *connection;
    HttpRequest request;
    Buffer body;
    int socket;
    bool is_in_flight;
} Exchange;

/* What a connection owns. The library does not report the end of every request that it announced
 * (one whose query fills the connection's memory, for example), so the connection cleans up too. */
typedef struct {
    Arena *arena;
    const char *address;
    bool is_secure;
    Exchange *current;
} Peer;

const char *http_header(const HttpRequest *request, const char *name)
{
    LIST_EACH (header, &request->headers) {
        if (text_equal_ignoring_case(header->name, name)) {
            return header->value;
        }
    }
    return NULL;
}

bool http_request_is_abandoned(const HttpRequest *request)
{
    const Exchange *exchange = request->connection;
    char next = 0;
    ssize_t count = recv(exchange->socket, &next, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

static Peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void end_exchange(Peer *peer)
{
    Exchange *exchange = peer->current;
    if (!exchange) {
        return;
    }
    if (exchange->is_in_flight) {
        exchange->server->requests_in_flight--;
    }
    arena_release(exchange->arena);
    peer->current = NULL;
}

static void track_connection(void *unused, struct MHD_Connection *connection, void **state,
                             enum MHD_ConnectionNotificationCode event)
{
    (void)unused;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        Arena *arena = arena_new();
        Peer *peer = ARENA_NEW(arena, Peer);
        peer->arena = arena;
        peer->address = listener_peer_text(
            arena,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
        peer->is_secure =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION) != NULL;
        *state = peer;
    } else {
        Peer *peer = *state;
        end_exchange(peer);
        arena_release(peer->arena);
    }
}

/* The library shows the request target undecoded only to this callback. */
static void *open_exchange(void *server, const char *target, struct MHD_Connection *connection)
{
    Arena *arena = arena_new();
    Exchange *exchange = ARENA_NEW(arena, Exchange);
    *exchange = (Exchange){
        .arena = arena, .server = server, .connection = connection, .body = {.arena = arena}};
    Peer *peer = peer_of(connection);
    end_exchange(peer);
    peer->current = exchange;
    target = target ? target : "";
    /* A proxy may send the whole URL. */
    const char *authority = text_after(target, "http://");
    if (authority) {
        target = authority + strcspn(authority, "/?");
    }
    size_t path_size = strcspn(target, "?");
    exchange->request.path = arena_text(arena, (Bytes){target, path_size});
    exchange->request.query = arena_strdup(arena, target[path_size] ? target + path_size + 1 : "");
    exchange->request.peer_address = peer->address;
    exchange->request.is_secure = peer->is_secure;
    exchange->request.connection = exchange;
    return exchange;
}

static void close_exchange(void *unused, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason)
{
    (void)unused;
    (void)reason;
    end_exchange(peer_of(connection));
    *state = NULL;
}

static enum MHD_Result add_header(void *state, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    Exchange *exchange = state;
    LIST_PUSH(exchange->arena, &exchange->request.headers, (HttpField){name, value ? value : ""});
    return MHD_YES;
}

static bool is_sane_id(const char *id)
{
    for (const char *at = id; *at; at++) {
        if (!is_letter(*at) && !is_digit(*at) && !strchr("-_.:", *at)) {
            return false;
        }
    }
    return *id && strlen(id) <= LONGEST_REQUEST_ID;
}

static const char *choose_id(Exchange *exchange)
{
    const char *given = http_header(&exchange->request, "X-Request-Id");
    if (given && is_sane_id(given)) {
        return given;
    }
    uint64_t number = ++exchange->server->requests_seen;
    return arena_printf(exchange->arena, "%08" PRIx32 "-%" PRIx64, exchange->server->id_prefix,
                        number);
}

static HttpResponse run_handler(Exchange *exchange)
{
    const HttpOptions *options = &exchange->server->options;
    HttpResponse response = {.status = MHD_HTTP_OK};
    options->handler(exchange->arena, options->context, &exchange->request, &response);
    LIST_PUSH(exchange->arena, &response.headers,
              (HttpField){"X-Request-Id", exchange->request.id});
    return response;
}

static enum MHD_Result refuse(Exchange *exchange, Error *refusal)
{
    exchange->request.refusal = refusal;
    exchange->request.body = bytes_of("");
    HttpResponse response = run_handler(exchange);
    response_interrupt(exchange->arena, exchange->socket, &response,
                       !text_equal(exchange->request.method, "HEAD"));
    return MHD_NO;
}

static enum MHD_Result refuse_large_body(Exchange *exchange)
{
    Arena *arena = exchange->arena;
    int64_t limit_bytes = (int64_t)exchange->server->options.body_limit_bytes;
    return refuse(exchange, error_new(arena, ERROR_TOO_LARGE,
                                      "cannot take the request: its body is over the limit of %s; "
                                      "send less, or start the server with a larger "
                                      "--max-body-size",
                                      text_from_size(arena, limit_bytes)));
}

static enum MHD_Result take_head(Exchange *exchange, const char *method)
{
    HttpServer *server = exchange->server;
    /* Counted before the flag is read, so that a stop either sees this request or is seen by it. */
    server->requests_in_flight++;
    exchange->is_in_flight = true;
    exchange->socket =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
            ->connect_fd;
    exchange->request.method = method;
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, add_header, exchange);
    exchange->request.id = choose_id(exchange);
    if (server->is_stopping) {
        return refuse(exchange, error_new(exchange->arena, ERROR_UNAVAILABLE,
                                          "could not take the request: the server is stopping"));
    }
    const char *length = http_header(&exchange->request, "Content-Length");
    unsigned long long size_bytes = length ? strtoull(length, NULL, 10) : 0;
    if (size_bytes > server->options.body_limit_bytes) {
        return refuse_large_body(exchange);
    }
    if (size_bytes > 0) {
        buffer_reserve(&exchange->body, (size_t)size_bytes);
    }
    return MHD_YES;
}

static enum MHD_Result take_body(Exchange *exchange, Bytes piece)
{
    if (piece.size > exchange->server->options.body_limit_bytes - exchange->body.size) {
        return refuse_large_body(exchange);
    }
    buffer_add(&exchange->body, piece);
    return MHD_YES;
}

static enum MHD_Result answer(Exchange *exchange)
{
    exchange->request.body = buffer_bytes(&exchange->body);
    HttpResponse response = run_handler(exchange);
    if (exchange->server->is_stopping) {
        LIST_PUSH(exchange->arena, &response.headers, (HttpField){"Connection", "close"});
    }
    return response_queue(exchange->arena, exchange->connection, &response) ? MHD_YES : MHD_NO;
}

/* Called once for the head, once for each piece of the body, and once more at the end. An answer
 * queued in the first call would make the library close the connection. */
static enum MHD_Result advance_exchange(void *unused, struct MHD_Connection *connection,
                                        const char *decoded_path, const char *method,
                                        const char *version, const char *piece, size_t *piece_size,
                                        void **state)
{
    (void)unused;
    (void)connection;
    (void)decoded_path;
    (void)version;
    Exchange *exchange = *state;
    if (!exchange->is_in_flight) {
        return take_head(exchange, method);
    }
    if (*piece_size == 0) {
        return answer(exchange);
    }
    Bytes taken = {piece, *piece_size};
    *piece_size = 0;
    return take_body(exchange, taken);
}

/* Mostly clients that hang up or speak something else, which is no fault of the server's. */
PRINTF_LIKE(2, 0) static void log_library(void *unused, const char *format, va_list arguments)
{
    (void)unused;
    SCRATCH_ARENA(arena);
    const char *text = text_trim(arena, arena_vprintf(arena, format, arguments));
    LOG(strstr(text, "connection limit") ? LOG_WARN : LOG_DEBUG, "http library",
        LOG_TEXT("detail", text));
}

/* Half of the descriptors stay free for files, the database and the object store. */
static unsigned connection_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) {
        return MOST_CONNECTIONS;
    }
    return (unsigned)MIN(files.rlim_cur / 2, MOST_CONNECTIONS);
}

Error *http_server_bind(Arena *arena, const char *listen, HttpServer **out)
{
    HttpServer *server = ARENA_NEW(arena, HttpServer);
    TRY(listener_open(arena, listen, &server->listener));
    random_fill(&server->id_prefix, sizeof server->id_prefix);
    *out = server;
    return NULL;
}

const char *http_server_url(const HttpServer *server)
{
    return server->listener.url;
}

bool http_server_is_loopback(const HttpServer *server)
{
    return server->listener.is_loopback;
}

Error *http_server_start(Arena *arena, HttpServer *server, const HttpOptions *options)
{
    server->options = *options;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     MHD_USE_ERROR_LOG;
    /* clang-format off */
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, advance_exchange, NULL,
        MHD_OPTION_EXTERNAL_LOGGER, log_library, NULL,
        MHD_OPTION_LISTEN_SOCKET, server->listener.socket,
        MHD_OPTION_NOTIFY_CONNECTION, track_connection, NULL,
        MHD_OPTION_URI_LOG_CALLBACK, open_exchange, server,
        MHD_OPTION_NOTIFY_COMPLETED, close_exchange, NULL,
        MHD_OPTION_CONNECTION_LIMIT, connection_limit(),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon) {
        return error_new(arena, ERROR_UNAVAILABLE, "could not start the HTTP server: %s",
                         errno_text(arena, errno));
    }
    return NULL;
}

void http_server_stop(HttpServer *server, int64_t grace_ms)
{
    if (!server->daemon) {
        return;
    }
    server->is_stopping = true;
    /* The library's thread may still poll the socket, so it cannot be closed yet. Shutting it down
     * refuses new clients at once, where they would otherwise wait in the backlog. */
    MHD_quiesce_daemon(server->daemon);
    shutdown(server->listener.socket, SHUT_RDWR);
    int64_t deadline_ms = clock_monotonic_ms() + grace_ms;
    while (server->requests_in_flight > 0 && clock_monotonic_ms() < deadline_ms) {
        clock_sleep_ms(STOP_POLL_MS);
    }
    int unfinished = server->requests_in_flight;
    if (unfinished > 0) {
        LOG(LOG_WARN, "closing unfinished requests", LOG_INT("count", unfinished));
    }
    MHD_stop_daemon(server->daemon);
    server->daemon = NULL;
}
