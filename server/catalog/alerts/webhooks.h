/* Managing webhooks. The catalog's administrators may manage all of them. Whoever administers a
 * namespace may manage those for it that have a receiver, and see the receivers that it may use. */
#pragma once

#include "catalog/alerts/send.h"
#include "catalog/services.h"
#include "db/freshness/outbox.h"

/* Without a `secret` in the request, one that is replaced keeps its own, and a new one gets a
 * random one, which `out_new_secret` then gives. */
FALLIBLE Error *catalog_put_webhook(Arena *arena, Db *transaction, const Actor *actor,
                                    const char *name, json_t *request, bool may_replace,
                                    const char **out_new_secret);

/* By name. Both leave out what the actor may not see: a URL is then NULL. */
FALLIBLE Error *catalog_list_webhooks(Arena *arena, Db *db, const Actor *actor, Webhooks *out);
FALLIBLE Error *catalog_read_webhook(Arena *arena, Db *db, const Actor *actor, const char *name,
                                     Webhook *out);

FALLIBLE Error *catalog_delete_webhook(Arena *arena, Db *transaction, const Actor *actor,
                                       const char *name);

/* Newest first. */
FALLIBLE Error *catalog_list_deliveries(Arena *arena, Db *db, const Actor *actor, const char *name,
                                        int64_t before_id, int64_t limit, Deliveries *out);

FALLIBLE Error *catalog_test_webhook(Arena *arena, Db *db, const Actor *actor,
                                     const Messenger *messenger, const char *name,
                                     SendOutcome *out);
