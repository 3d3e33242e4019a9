/* The least HTTP/1.1 client that can time a server. Anything unexpected ends the program. */
#pragma once

#include <netdb.h>

#include "base/buffer.h"

typedef struct {
    int socket;
    Buffer input;
} Wire;

typedef struct {
    int status;
    Bytes body; /* Until the wire's next call. A chunked one has been joined. */
} WireReply;

Wire wire_open(Arena *arena, const struct addrinfo *address);
WireReply wire_call(Wire *wire, Bytes request);
