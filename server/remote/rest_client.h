/* A client of any Iceberg REST catalog, for commands and the follower. Once it is set up, any
 * number of threads may send requests. */
#pragma once

#include "base/json/json.h"
#include "storage/s3/s3_key_sources.h"

typedef struct RestClient RestClient;

/* For a caller with a budget of requests. */
typedef struct {
    Error *(*await_turn)(Arena *arena, void *context);
    Error *(*slow_down)(Arena *arena, void *context, int64_t pause_ms); /* The catalog has asked. */
    void *context;
} RestPacing;

typedef struct {
    const char *service; /* Such as "glue". NULL if requests are not signed. */
    const char *region;
    Renewer *credentials;
} RestSigning;

/* All but `url` may be NULL. */
typedef struct {
    const char *url;
    const char *warehouse;
    const char *token;
    const char *credential; /* `id:secret` or `secret`, for OAuth2. */
    /* In place of both: asked for the token before each request. It may leave `*out` alone. */
    Error *(*find_token)(Arena *arena, const char *url, const char **out);
    const char *oauth_url; /* NULL is the catalog's own token route. */
    const char *scope;     /* NULL is `catalog`. */
    const char *ca_file;
    int64_t patience_ms; /* How long a request may go unanswered. 0 is two minutes. */
    bool tries_once;
    size_t limit_bytes; /* Of a reply, and of all the pages of a list. 0 is 256 MiB. */
    NameValue header;   /* One more for every request. */
    RestSigning signing;
    RestPacing pacing;
    HttpClient *http;
} RestOptions;

typedef struct {
    int status; /* 0 if no reply came. It is set after a failure too. */
    json_t *body;
    size_t size_bytes;
} RestReply;

/* Signs in and reads the catalog's configuration. ERROR_BAD_REQUEST if the options are wrong in
 * themselves. The client ends with `arena`. */
FALLIBLE Error *rest_connect(Arena *arena, const RestOptions *options, RestClient **out);

/* Up to `/v1`, and the same however the address was typed. */
FALLIBLE Error *rest_base_url(Arena *arena, const char *text, const char **out);

/* What `rest_connect` can tell with no request. */
FALLIBLE Error *rest_check_options(Arena *arena, const RestOptions *options);
/* The same client and token, with another pacing. */
RestClient *rest_with_pacing(Arena *arena, const RestClient *client, RestPacing pacing);

/* Changes `patience_ms` and sets `tries_once`, for a caller that does its own retrying from here
 * on. */
void rest_set_patience(RestClient *client, int64_t patience_ms);

/* From here on, exchanges a Freshberg's own token for a new one before it ends. */
void rest_keep_token_alive(RestClient *client);

/* False if the catalog lists its routes without this one: "GET /v1/{prefix}/namespaces". */
bool rest_may_serve(const RestClient *client, const char *endpoint);
/* The levels of a namespace, as one path segment or query value. */
const char *rest_encode_namespace(Arena *arena, const RestClient *client, const TextList *levels);

/* `path` follows the prefix, as in "/namespaces". Any reply but a 2xx with a JSON object is an
 * error that quotes the catalog. A GET is tried again while the catalog is unavailable. */
FALLIBLE Error *rest_get(Arena *arena, RestClient *client, const char *path, RestReply *out);
FALLIBLE Error *rest_post(Arena *arena, RestClient *client, const char *path, json_t *body,
                          RestReply *out);
/* `body` may be NULL. A reply with no content has an empty object for a body. */
FALLIBLE Error *rest_send(Arena *arena, RestClient *client, const char *method, const char *path,
                          json_t *body, RestReply *out);
/* The body is the array under `key`, joined over all pages. */
FALLIBLE Error *rest_list(Arena *arena, RestClient *client, const char *path, const char *key,
                          RestReply *out);

/* One GET, whatever its status. A `header` with no value is not sent. */
FALLIBLE Error *rest_fetch(Arena *arena, RestClient *client, const char *path, NameValue header,
                           size_t limit_bytes, HttpReply *out);
/* An error that quotes the catalog, unless it is a 2xx. A 429 is ERROR_OVERLOADED. */
FALLIBLE Error *rest_check_success(Arena *arena, const HttpReply *reply);
