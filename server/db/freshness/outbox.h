/* The events that each webhook has to send, or has sent. */
#pragma once

#include "db/alerts/webhooks.h"

/* These three are for the holder of the evaluator's lock. */

/* Adds each event to the outbox of each webhook that wants it. Past a webhook's burst it is held
 * back, in place of any that is held already. No two may be of one table. */
FALLIBLE Error *db_queue_deliveries(Arena *arena, Db *transaction, const Events *events);
/* Takes back the unsent news of stale and late tables that a new silence covers. */
FALLIBLE Error *db_withdraw_silenced(Arena *arena, Db *transaction, const Silence *silence);
/* Queues the trouble that a silence has held back, and that is not over. */
FALLIBLE Error *db_queue_unsilenced(Arena *arena, Db *transaction, const Silence *ended);

/* Up to `limit` with ids under `before_id`, newest first. */
FALLIBLE Error *db_list_deliveries(Arena *arena, Db *db, const Webhook *webhook, int64_t before_id,
                                   int64_t limit, Deliveries *out);

/* Up to `limit` of those that are due, oldest first. */
FALLIBLE Error *db_read_due_deliveries(Arena *arena, Db *db, const Webhook *webhook, int64_t limit,
                                       Deliveries *out);

typedef struct {
    const char *error;     /* NULL if the message was delivered. */
    Deliveries deliveries; /* Those that it held, each in its new state. */
    int64_t pause_ms;
    int64_t streak;
} SendRecord;

/* Ends the lease, and does nothing if another sender has taken it since. Records an attempt, and
 * pauses the webhook unless it has been replaced meanwhile. */
FALLIBLE Error *db_finish_sending(Arena *arena, Db *db, const WorkLease *lease,
                                  const SendRecord *record);
