/* One request to an object store, tried again while that may help. */
#pragma once

#include "base/system/http_client.h"

typedef enum {
    GIVE_UP,
    TRY_AGAIN,
    /* A store takes many seconds to make room for a busy prefix, so attempts are not counted. */
    SLOW_DOWN,
    /* As TRY_AGAIN, once the attempt has rejected its keys. */
    RENEW_KEYS,
} Reaction;

/* `*out_reaction` starts as TRY_AGAIN, and matters only after an error. */
typedef Error *StorageAttempt(Arena *arena, void *context, Reaction *out_reaction);

/* The request must be safe to repeat. Gives the last attempt's error. */
FALLIBLE Error *storage_retry(Arena *arena, HttpClient *http, StorageAttempt *attempt,
                              void *context);

/* `http_client_call` with a store's timeouts. ERROR_TOO_LARGE, or else ERROR_UNAVAILABLE. */
FALLIBLE Error *storage_call(Arena *arena, HttpClient *http, HttpCall call, HttpReply *out,
                             Reaction *out_reaction);

/* What the status alone calls for. */
Reaction reaction_to_status(int status);

/* A store's base URL. It gets no final slash, and may have no query, user name or password. */
FALLIBLE Error *endpoint_parse(Arena *arena, const char *text, HttpUrl *out);
const char *endpoint_text(Arena *arena, const HttpUrl *endpoint);
