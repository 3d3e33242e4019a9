#pragma once

#include <sys/socket.h>

#include "base/error.h"

typedef struct {
    int socket; /* Closed with the arena. */
    const char *url;
    bool is_loopback;
} Listener;

/* Takes `HOST:PORT`, `[IPV6]:PORT`, either as a URL, or a bare port, which means loopback.
 * ERROR_BAD_REQUEST if it is none of these; ERROR_UNAVAILABLE if it cannot be bound. */
FALLIBLE Error *listener_open(Arena *arena, const char *address, bool is_secure, Listener *out);
/* A client's address in numbers, with no port. An IPv4 client of an IPv6 socket is given as IPv4.
 */
const char *listener_peer_text(Arena *arena, const struct sockaddr *address);
