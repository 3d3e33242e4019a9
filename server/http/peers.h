/* The open connections, and a thread that ends those whose clients dawdle. The library's own
 * timeout would not do: any single byte resets it. */
#pragma once

#include "base/error.h"
#include "http/channel.h"

typedef struct Peers Peers;
typedef struct Peer Peer;

typedef struct {
    size_t connections;
    size_t held_bytes; /* What slow transfers may hold together before they lose their time. */
    int64_t idle_timeout_ms;
    int64_t client_timeout_ms;
} PeerLimits;

typedef enum {
    PEER_IDLE, /* Until a request's first line is whole. */
    PEER_SENDING_REQUEST,
    PEER_BEING_SERVED, /* The only phase with no limit. */
    PEER_READING_RESPONSE,
} PeerPhase;

/* The thread ends with `arena`, by when every peer must have been removed. */
FALLIBLE Error *peers_start(Arena *arena, PeerLimits limits, Peers **out);
size_t peers_count(const Peers *peers);
/* Whether so few connections are left that none should be kept open for later. */
bool peers_are_crowded(const Peers *peers);
uint64_t peers_cut_for_slowness(const Peers *peers);

/* It lives in `arena`. Remove it before its socket is closed. */
Peer *peer_add(Arena *arena, Peers *peers, const Channel *channel);
void peer_remove(Peer *peer);

void peer_enter(Peer *peer, PeerPhase phase);
/* Says how much memory the present phase ties up. */
void peer_hold(Peer *peer, size_t size_bytes);
/* Whether its time ran out. Its socket then reads as ended, and may still take a refusal. */
bool peer_is_cut(const Peer *peer);
