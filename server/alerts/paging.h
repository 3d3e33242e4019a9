/* Which alerts a webhook keeps open at PagerDuty or Alertmanager.
 *
 * Events would not do for this. A drop, a rename or a new owner is no change of status, and a table
 * may be stale before the webhook exists. So the webhook remembers the alerts that it has opened,
 * compares them with the tables that are in trouble now, and sends the difference.
 *
 * An alert goes by names, so it stays open while a stale table is rebuilt into another stale one.
 */
#pragma once

#include "alerts/webhook.h"
#include "iceberg/name_map.h"

/* Alertmanager forgets its alerts when it restarts, so open ones are sent again this often. */
#define PAGING_REVIEW_MS MINUTE_MS

typedef struct {
    Identifier subject; /* The table, or the stale one behind its tables. A storm has no name. */
    const char *status; /* These two are as when it was opened. */
    const char *owner;
    IdentifierList tables; /* Those still in trouble. */
    int64_t opened_ms;
    int64_t grown_ms;  /* When it last got a table. */
    int64_t closed_ms; /* NO_TIME while it is open. */
    int64_t sent_ms;   /* NO_TIME until the receiver knows it as it is. */
    int64_t attempts;
} Alert;

typedef struct {
    LIST_OF(Alert) alerts; /* Closed ones stay for a while, to tell flapping and storms. */
    /* The tables in trouble that are being gathered. */
    int64_t waiting_count;
    int64_t first_waiting_ms;
    int64_t last_waiting_ms;
} AlertState;

extern const RecordField alert_state_fields[];

typedef struct {
    Troubles troubles;
    Silences silences;
    IdentifierList changing_names; /* Those that are passing from one table to another. */
} Situation;

typedef struct {
    const Webhook *webhook;
    AlertState *state;
    Troubles troubles; /* Those that the webhook may tell of, as it may tell them. */
    NameMap positions;
    LIST_OF(Alert *) to_send; /* What the next message is to hold. */
    int64_t review_at_ms;     /* When to compare again, once all is sent. */
} Paging;

/* Opens and closes the alerts in `state`, as of the webhook's `now_ms`. */
Paging paging_plan(Arena *arena, const Webhook *webhook, const Situation *situation,
                   AlertState *state);

/* Notes how the message with `to_send` has fared. */
void paging_record(const Paging *paging, bool is_delivered);

/* NULL if the table is in no trouble that the webhook may tell of. */
const Trouble *paging_trouble(const Paging *paging, Identifier table);

typedef struct {
    int64_t open;
    int64_t unsent; /* Changes that the receiver has yet to hear of. */
    bool has_due;   /* There is a change or a repeat to send. */
} AlertCounts;

AlertCounts paging_count(const Paging *paging);

static inline bool alert_is_open(const Alert *alert)
{
    return alert->closed_ms == NO_TIME;
}

/* "critical" or "warning". */
const char *alert_severity(const Alert *alert);
/* "sales.orders is stale". */
const char *alert_headline(Arena *arena, Identifier table, const char *status);
