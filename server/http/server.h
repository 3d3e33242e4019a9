/* An HTTP/1.1 server with a thread for each connection. It knows nothing of the routes. */
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct {
    const char *name;
    const char *value;
} HttpField;

typedef LIST_OF(HttpField) HttpFields;

typedef struct HttpServer HttpServer;

typedef struct {
    const char *id; /* For the log; also sent back as `X-Request-Id`. */
    const char *method;
    const char *path;  /* As it was sent: nothing is decoded. */
    const char *query; /* Likewise, without the `?`. Empty if there is none. */
    HttpFields headers;
    Bytes body;
    const char *peer_address; /* The client's, in numbers and with no port. */
    bool is_secure;           /* Whether it came over TLS. */
    /* Set if the request could not be taken in, because its body is over the limit or the server is
     * stopping. The handler must answer with this error and do nothing else. */
    Error *refusal;
    const void *connection; /* For `http_request_is_abandoned`. */
} HttpRequest;

typedef struct {
    int status;
    const char *content_type; /* NULL with no body. */
    HttpFields headers;       /* Bytes that a header cannot hold are replaced. */
    /* Sent one after another. They must live as long as the request's arena. */
    LIST_OF(Bytes) body;
} HttpResponse;

/* Runs on the connection's thread, and may block. `arena` lives until the response is sent. */
typedef void HttpHandler(Arena *arena, void *context, const HttpRequest *request,
                         HttpResponse *response);

typedef struct {
    size_t body_limit_bytes;
    HttpHandler *handler;
    void *context;
} HttpOptions;

/* The first header of that name, in any case, or NULL. */
const char *http_header(const HttpRequest *request, const char *name);
/* Whether the client has hung up, so that a long wait can end early. */
bool http_request_is_abandoned(const HttpRequest *request);

/* Binds HOST:PORT, so that a taken port is reported before slower start-up work. Port 0 takes a
 * free one. */
FALLIBLE Error *http_server_bind(Arena *arena, const char *listen, HttpServer **out);
/* `http://HOST:PORT`, with the port that was bound. */
const char *http_server_url(const HttpServer *server);
/* Whether only this machine can reach it. */
bool http_server_is_loopback(const HttpServer *server);
FALLIBLE Error *http_server_start(Arena *arena, HttpServer *server, const HttpOptions *options);
/* Takes no new request, lets those in flight finish for up to `grace_ms`, and closes. */
void http_server_stop(HttpServer *server, int64_t grace_ms);
