/* A client's socket, with or without TLS, for what the library cannot do with it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct {
    int socket;
    void *tls_session; /* NULL without TLS. */
} Channel;

/* Whether the client has stopped sending for good. */
bool channel_is_hung_up(const Channel *channel);
/* What has arrived, and what the client has acknowledged, since it connected. Thread-safe. */
uint64_t channel_bytes_moved(const Channel *channel);
/* Sends the last words, and waits a while for the client to hang up. On its own thread only. */
void channel_finish(Arena *arena, const Channel *channel, Bytes message);
