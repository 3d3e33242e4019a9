/* Webhooks: what the catalog's administrators, and nobody else, ask for, and the messages that
 * receivers get. */
#pragma once

#include "base/system/http_client.h"
#include "catalog/services.h"
#include "db/freshness/outbox.h"

/* How long a receiver has to answer. */
#define WEBHOOK_TIMEOUT_MS (10 * SECOND_MS)

/* Without a `secret` in the request, one that is replaced keeps its own, and a new one gets a
 * random one, which `out_new_secret` then gives. */
FALLIBLE Error *catalog_put_webhook(Arena *arena, Db *db, const Actor *actor, const char *name,
                                    json_t *request, bool may_replace, const char **out_new_secret);

typedef struct {
    int status;            /* 0 if no answer came. */
    const char *error;     /* NULL if it was delivered. It never holds the URL's path. */
    int64_t retry_after_s; /* What the receiver asked for, or 0. */
} SendOutcome;

/* With a NULL delivery it sends a test message. */
SendOutcome webhook_send(Arena *arena, HttpClient *client, const Webhook *webhook,
                         const Delivery *delivery);

FALLIBLE Error *catalog_list_webhooks(Arena *arena, Db *db, const Actor *actor, const Page *page,
                                      Webhooks *out);

FALLIBLE Error *catalog_read_webhook(Arena *arena, Db *db, const Actor *actor, const char *name,
                                     Webhook *out);

FALLIBLE Error *catalog_delete_webhook(Arena *arena, Db *db, const Actor *actor, const char *name);

/* Newest first. */
FALLIBLE Error *catalog_list_deliveries(Arena *arena, Db *db, const Actor *actor, const char *name,
                                        int64_t before_id, int64_t limit, Deliveries *out);

FALLIBLE Error *catalog_test_webhook(Arena *arena, Db *db, const Actor *actor, HttpClient *client,
                                     const char *name, SendOutcome *out);
