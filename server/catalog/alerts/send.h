/* One message to one receiver. */
#pragma once

#include "alerts/webhook.h"
#include "base/system/http_client.h"

/* How long a receiver has to answer. */
#define WEBHOOK_TIMEOUT_MS (10 * SECOND_MS)

/* What a server sends its messages with. */
typedef struct {
    HttpClient *client;
    const char *public_url; /* For links to the dashboard. It has no final slash. */
} Messenger;

typedef struct {
    int status;            /* 0 if no answer came. */
    const char *error;     /* NULL if it was delivered. It never holds the URL's path. */
    int64_t retry_after_s; /* What the receiver asked for, or 0. */
} SendOutcome;

SendOutcome webhook_send(Arena *arena, HttpClient *client, const Destination *destination,
                         Bytes body);

/* It leaves no alert open. */
SendOutcome webhook_send_test(Arena *arena, const Messenger *messenger, const Webhook *webhook);
