#include "wire.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 256 * 1024
};

Wire wire_open(Arena *arena, const struct addrinfo *address)
{
    Wire wire = {socket(address->ai_family, SOCK_STREAM, 0), {.arena = arena}};
    int on = 1;
    if (wire.socket < 0 || connect(wire.socket, address->ai_addr, address->ai_addrlen) != 0 ||
        setsockopt(wire.socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0) {
        BUG("cannot connect to the server");
    }
    return wire;
}

static void read_until(Wire *wire, size_t size)
{
    Buffer *input = &wire->input;
    while (input->size < size) {
        size_t room = MAX(size - input->size, input->size > 0 ? READ_BYTES : 16 * KIB);
        ssize_t count = recv(wire->socket, buffer_reserve(input, room), room, 0);
        if (count <= 0) {
            BUG("the server closed the connection");
        }
        input->size += (size_t)count;
    }
}

/* The offset just past the next `mark` at or after `from`. */
static size_t read_past(Wire *wire, size_t from, const char *mark)
{
    for (;;) {
        const Buffer *input = &wire->input;
        const char *found = input->size > from
                                ? memmem(input->data + from, input->size - from, mark, strlen(mark))
                                : NULL;
        if (found) {
            return (size_t)(found - input->data) + strlen(mark);
        }
        read_until(wire, input->size + 1);
    }
}

static size_t read_chunks(Wire *wire, size_t start)
{
    size_t joined = 0;
    for (size_t at = start;;) {
        size_t data = read_past(wire, at, "\r\n");
        size_t size = strtoul(wire->input.data + at, NULL, 16);
        at = data + size + 2;
        read_until(wire, at);
        if (size == 0) {
            return joined;
        }
        memmove(wire->input.data + start + joined, wire->input.data + data, size);
        joined += size;
    }
}

WireReply wire_call(Wire *wire, Bytes request)
{
    if (send(wire->socket, request.data, request.size, MSG_NOSIGNAL) != (ssize_t)request.size) {
        BUG("cannot send a request");
    }
    wire->input.size = 0;
    size_t start = read_past(wire, 0, "\r\n\r\n");
    char *head = wire->input.data;
    head[start - 1] = '\0';
    int status = (int)strtol(head + strlen("HTTP/1.1 "), NULL, 10);
    const char *length = strcasestr(head, "\ncontent-length:");
    size_t size = length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;
    if (!length && strcasestr(head, "\ntransfer-encoding: chunked")) {
        size = read_chunks(wire, start);
    }
    read_until(wire, start + size);
    return (WireReply){status, {wire->input.data + start, size}};
}
