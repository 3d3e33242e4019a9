#include "http/response.h"

#include "base/buffer.h"

enum {
    /* Below this, one copy and one write cost less than a gathered write. */
    GATHER_FROM_BYTES = 100 * 1024,
};

size_t response_size(const HttpResponse *response)
{
    size_t size = 0;
    LIST_EACH (piece, &response->body) {
        size += piece->size;
    }
    return size;
}

static void add_body(Buffer *buffer, const HttpResponse *response)
{
    buffer_reserve(buffer, response_size(response));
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
    if (response_size(response) < GATHER_FROM_BYTES) {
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

void response_interrupt(Arena *arena, const Channel *channel, const HttpResponse *response,
                        bool with_body)
{
    Buffer message = {.arena = arena};
    buffer_printf(&message, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %zu\r\n",
                  response->status, MHD_get_reason_phrase_for((unsigned)response->status),
                  response_size(response));
    HttpFields headers = headers_to_send(arena, response);
    LIST_EACH (header, &headers) {
        buffer_printf(&message, "%s: %s\r\n", header->name, header->value);
    }
    buffer_add_text(&message, "\r\n");
    if (with_body) {
        add_body(&message, response);
    }
    channel_finish(arena, channel, buffer_bytes(&message));
}
