/* A webhook's settings, and how its delivery is going. Absent times are NO_TIME. */
#pragma once

#include "alerts/filter.h"
#include "base/text.h"

#define FORMAT_CLOUDEVENTS "cloudevents"
#define FORMAT_SLACK "slack"
#define FORMAT_PAGERDUTY "pagerduty"
#define FORMAT_ALERTMANAGER "alertmanager"

/* All of it is secret but the format, the URL's host and the headers' names. */
typedef struct {
    const char *url;
    const char *format;
    const char *secret;
    json_t *headers;         /* Names and values. May be NULL. */
    const char *routing_key; /* Only for PagerDuty. */
} Destination;

typedef struct {
    int64_t id;
    const char *name;
    Destination destination; /* Its receiver's, if it has one. */
    bool is_shared;          /* It sends nothing itself, and others may have it as receiver. */
    const char *receiver;    /* May be NULL. */
    int64_t receiver_id;
    Filter filter;
    int64_t burst;
    int64_t burst_window_ms;

    int64_t pending;  /* Not counted for a sender. */
    int64_t failures; /* In a row. */
    int64_t last_attempt_ms;
    int64_t last_success_ms;
    int64_t paused_until_ms;
    const char *last_error;
    int64_t streak; /* See gathering.h. */

    /* For the formats that page. */
    int64_t open_alerts;
    const char *alert_prefix; /* Tells its alerts from those of any other webhook. */
    int64_t revision;
    int64_t removed_ms; /* Once removed, it only resolves what it had opened. */

    const char *catalog_id;
    int64_t now_ms;
} Webhook;

typedef LIST_OF(Webhook) Webhooks;

/* These keep alerts open at the receiver, where the others pass events on. */
static inline bool format_pages(const char *format)
{
    return text_equal(format, FORMAT_PAGERDUTY) || text_equal(format, FORMAT_ALERTMANAGER);
}

/* A message in the outbox. */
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
