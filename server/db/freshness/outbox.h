/* Webhooks and their outbox. Absent times are NO_TIME. */
#pragma once

#include "db/work.h"
#include "freshness/output/events.h"

enum {
    MAX_WEBHOOKS = 100
};

typedef struct {
    int64_t id;
    const char *name;
    const char *url;
    const char *secret;
    const char *format;
    TextList types;
    const char *namespace_name; /* May be NULL. */
    int64_t burst;
    int64_t burst_window_ms;

    /* How delivery is going. */
    int64_t pending;  /* Not counted for a sender. */
    int64_t failures; /* In a row. */
    int64_t last_attempt_ms;
    int64_t last_success_ms;
    int64_t paused_until_ms;
    const char *last_error;
    const char *catalog_id;
    int64_t now_ms;
} Webhook;

typedef LIST_OF(Webhook) Webhooks;

/* By name. It may give one past the page. */
FALLIBLE Error *db_list_webhooks(Arena *arena, Db *db, const Page *page, Webhooks *out);

/* Both give ERROR_NO_SUCH_OBJECT if there is none of that name. */
FALLIBLE Error *db_read_webhook(Arena *arena, Db *db, const char *name, Webhook *out);
FALLIBLE Error *db_delete_webhook(Arena *arena, Db *db, const char *name);

/* ERROR_ALREADY_EXISTS unless it may replace another, whose pending messages it then sends at once.
 */
FALLIBLE Error *db_put_webhook(Arena *arena, Db *db, const Webhook *webhook, bool may_replace);

/* Adds each event to the outbox of each webhook that wants it. Past a webhook's burst it is held
 * back, in place of any that is held already. No two may be of one table. */
FALLIBLE Error *db_queue_deliveries(Arena *arena, Db *transaction, const IdList *event_ids);

typedef struct {
    int64_t id;
    Event event;
    const char *state; /* "pending", "delivered" or "failed". */
    int64_t scheduled_ms;
    int64_t suppressed;
    int64_t attempts;
    int64_t last_attempt_ms;
    const char *last_error;
} Delivery;

typedef LIST_OF(Delivery) Deliveries;

/* Up to `limit` with ids under `before_id`, newest first. */
FALLIBLE Error *db_list_deliveries(Arena *arena, Db *db, int64_t webhook_id, int64_t before_id,
                                   int64_t limit, Deliveries *out);

/* The names of the webhooks that have a message to send now. */
FALLIBLE Error *db_read_due_webhooks(Arena *arena, Db *db, TextList *out);

/* Gives the webhook as it is now and its oldest due message, and keeps other servers off for
 * `lease_ms`. The message's id is 0 if there is none, or the webhook is paused or taken. */
FALLIBLE Error *db_take_delivery(Arena *arena, Db *db, const char *name, int64_t lease_ms,
                                 WorkLease *out_lease, Webhook *out_webhook, Delivery *out);

/* Ends the lease, and does nothing if another sender has taken it since. Records an attempt, from
 * the delivery's `state` and `last_error`, and pauses the webhook unless it has been replaced
 * meanwhile. */
FALLIBLE Error *db_finish_delivery(Arena *arena, Db *db, const WorkLease *lease,
                                   const Delivery *delivery, int64_t pause_ms);
