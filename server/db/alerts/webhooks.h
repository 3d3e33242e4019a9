/* The settings of webhooks, and the lease under which one server sends for each. */
#pragma once

#include "alerts/webhook.h"
#include "db/work.h"

enum {
    MAX_WEBHOOKS = 100,
    /* Counted apart, so that the administrators of namespaces cannot use up the others. */
    MAX_WEBHOOKS_WITH_RECEIVER = 400,
};

/* By name. */
FALLIBLE Error *db_list_webhooks(Arena *arena, Db *db, Webhooks *out);
/* Those that pass events on. Their messages are not counted. In a transaction, they cannot be
 * deleted until it ends. */
FALLIBLE Error *db_list_event_webhooks(Arena *arena, Db *db, Webhooks *out);

NEVER_NULL Error *no_such_webhook(Arena *arena, const char *name);
FALLIBLE Error *db_read_webhook(Arena *arena, Db *db, const char *name, Webhook *out);

/* Keeps other requests from changing any webhook until the transaction ends. */
FALLIBLE Error *db_lock_webhooks(Arena *arena, Db *transaction);

/* Adds it, or replaces the one of its name, whose pending messages it then sends at once. */
FALLIBLE Error *db_put_webhook(Arena *arena, Db *transaction, const Webhook *webhook);
FALLIBLE Error *db_delete_webhook(Arena *arena, Db *db, int64_t id);

/* Before a destination goes: hands the alerts that this webhook, or those that have it as receiver,
 * have opened there to copies, which resolve them and then go too. */
FALLIBLE Error *db_hand_over_alerts(Arena *arena, Db *transaction, int64_t id);

/* The webhooks that may have something to send now. */
FALLIBLE Error *db_read_due_webhooks(Arena *arena, Db *db, IdList *out);

/* Gives the webhook as it is now, and keeps other servers off for `lease_ms`. The lease's subject
 * is 0 if the webhook has nothing to do, or is paused or taken. */
FALLIBLE Error *db_take_webhook(Arena *arena, Db *db, int64_t id, int64_t lease_ms,
                                WorkLease *out_lease, Webhook *out);
