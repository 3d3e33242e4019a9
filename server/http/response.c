#include "http/response.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/clock.h"

enum {
    /* Below this, one copy and one write cost less than a gathered write. */
    GATHER_FROM_BYTES = 100 * 1024,
    LINGER_SILENCE_MS = 2000,
    LINGER_TOTAL_MS = 30000,
};

static size_t body_size(const HttpResponse *response)
{
    size_t size = 0;
    LIST_EACH (piece, &response->body) {
        size += piece->size;
    }
    return size;
}

static void add_body(Buffer *buffer, const HttpResponse *response)
{
    buffer_reserve(buffer, body_size(response));
    LIST_EACH (piece, &response->body) {
        buffer_add(buffer, *piece);
    }
}

/* A line break in a value would let its author write headers of their own. */
static const char *printable(Arena *arena, const char *value)
{
    char *copy = arena_strdup(arena, value);
    for (char *at = copy; *at; at++) {
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~') {
            *at = '?';
        }
    }
    return copy;
}

static HttpFields headers_to_send(Arena *arena, const HttpResponse *response)
{
    HttpFields headers = {0};
    if (response->content_type) {
        LIST_PUSH(arena, &headers, (HttpField){"Content-Type", response->content_type});
    }
    LIST_EACH (header, &response->headers) {
        if (header->value && *header->value) {
            LIST_PUSH(arena, &headers, (HttpField){header->name, printable(arena, header->value)});
        }
    }
    return headers;
}

static struct MHD_Response *wrap_body(Arena *arena, const HttpResponse *response)
{
    if (body_size(response) < GATHER_FROM_BYTES) {
        Buffer joined = {.arena = arena};
        add_body(&joined, response);
        return MHD_create_response_from_buffer(joined.size, joined.data, MHD_RESPMEM_PERSISTENT);
    }
    LIST_OF(struct MHD_IoVec) pieces = {0};
    LIST_EACH (piece, &response->body) {
        LIST_PUSH(arena, &pieces, (struct MHD_IoVec){piece->data, piece->size});
    }
    return MHD_create_response_from_iovec(pieces.items, (unsigned)pieces.count, NULL, NULL);
}

bool response_queue(Arena *arena, struct MHD_Connection *connection, const HttpResponse *response)
{
    struct MHD_Response *wrapped = wrap_body(arena, response);
    if (!wrapped) {
        return false;
    }
    HttpFields headers = headers_to_send(arena, response);
    LIST_EACH (header, &headers) {
        MHD_add_response_header(wrapped, header->name, header->value);
    }
    bool is_queued = MHD_queue_response(connection, (unsigned)response->status, wrapped) == MHD_YES;
    MHD_destroy_response(wrapped);
    return is_queued;
}

static bool becomes_ready(int socket, short event, int64_t deadline_ms)
{
    struct pollfd watch = {.fd = socket, .events = event};
    return clock_monotonic_ms() < deadline_ms && poll(&watch, 1, LINGER_SILENCE_MS) > 0;
}

static void send_all(int socket, Bytes content, int64_t deadline_ms)
{
    while (content.size > 0 && becomes_ready(socket, POLLOUT, deadline_ms)) {
        ssize_t count = send(socket, content.data, content.size, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN) {
            return;
        }
        size_t sent = (size_t)MAX(count, 0);
        content = (Bytes){content.data + sent, content.size - sent};
    }
}

/* Closing with unread bytes resets the connection, and most clients read nothing until they have
 * sent everything: they would see a broken pipe and never the answer. */
static void discard_input(Arena *arena, int socket, int64_t deadline_ms)
{
    size_t size = 64 * KIB;
    char *scrap = arena_alloc_raw(arena, size);
    while (becomes_ready(socket, POLLIN, deadline_ms)) {
        ssize_t count = recv(socket, scrap, size, 0);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            return;
        }
    }
}

void response_interrupt(Arena *arena, int socket, const HttpResponse *response, bool with_body)
{
    Buffer message = {.arena = arena};
    buffer_printf(&message, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %zu\r\n",
                  response->status, MHD_get_reason_phrase_for((unsigned)response->status),
                  body_size(response));
    HttpFields headers = headers_to_send(arena, response);
    LIST_EACH (header, &headers) {
        buffer_printf(&message, "%s: %s\r\n", header->name, header->value);
    }
    buffer_add_text(&message, "\r\n");
    if (with_body) {
        add_body(&message, response);
    }
    int64_t deadline_ms = clock_monotonic_ms() + LINGER_TOTAL_MS;
    send_all(socket, buffer_bytes(&message), deadline_ms);
    shutdown(socket, SHUT_WR);
    discard_input(arena, socket, deadline_ms);
}
