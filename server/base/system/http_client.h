/* Outgoing HTTP and HTTPS. Connections are reused, certificates are checked, and redirects are
 * never followed. The usual proxy variables apply, except to loopback. Thread-safe. */
#pragma once

#include "base/error.h"
#include "base/name_values.h"

typedef struct HttpClient HttpClient;

/* A limit left at zero takes the default named here. */
typedef struct {
    const char *method; /* NULL is GET. */
    const char *url;    /* Its path is sent as given, so it must be percent-encoded. */
    NameValues headers;
    Bytes body;
    int64_t connect_timeout_ms; /* 5 s. */
    int64_t timeout_ms;         /* 30 s, for the whole call. */
    int64_t stall_timeout_ms;   /* None. How long the call may go on with no byte moving. */
    size_t limit_bytes;         /* 1 MiB, for the body of a 2xx reply. */
    bool may_cut_body;          /* A body past the limit is cut instead of being an error. */
    bool avoids_proxy;
    const char *ca_file; /* Certificates to trust in place of the system's. */
    /* Called at least once a second while the call waits. False cancels it. May be NULL. */
    bool (*may_go_on)(void *context);
    void *context;
} HttpCall;

typedef struct {
    int status;
    NameValues headers;
    Bytes body; /* A NUL follows it. Unless the status is 2xx, it is cut at 64 KiB. */
} HttpReply;

typedef struct {
    const char *scheme;    /* "http" or "https". */
    const char *host;      /* In lower case; an IPv6 address keeps its brackets. */
    const char *authority; /* The host, and the port unless it is the scheme's own. */
    const char *path;      /* Starts with a slash. */
    bool has_query;
    bool has_user;
    bool is_loopback;
} HttpUrl;

/* ERROR_BAD_REQUEST unless it is a whole http or https URL. The message does not repeat the URL,
 * which may hold a secret. */
FALLIBLE Error *http_url_parse(Arena *arena, const char *text, HttpUrl *out);

/* Ends with `arena`, by when no call may be under way. */
NEVER_NULL HttpClient *http_client_new(Arena *arena);

/* Any status is a success here. ERROR_UNAVAILABLE if no whole reply came, in which case the other
 * side may still have acted; ERROR_TOO_LARGE past the limit; ERROR_BAD_REQUEST for a bad URL or
 * header. Messages name the host, never the path. */
FALLIBLE Error *http_client_call(Arena *arena, HttpClient *client, const HttpCall *call,
                                 HttpReply *out);

/* For shutdown: calls under way fail within about a second, and later ones at once. */
void http_client_cancel(HttpClient *client);
/* Waits between two attempts. False, at once, if the client is cancelled. */
bool http_client_pause(HttpClient *client, int64_t duration_ms);

/* The time in a header such as Retry-After, or a negative number if it is none. */
int64_t http_date_ms(const char *text);

/* The first header of that name, in any case, or NULL. */
const char *http_reply_header(const HttpReply *reply, const char *name);

static inline bool http_reply_is_success(const HttpReply *reply)
{
    return reply->status >= 200 && reply->status < 300;
}
