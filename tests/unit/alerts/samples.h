/* Webhooks, events and troubles to test the rules with. Tables are written as `namespace.name`. */
#pragma once

#include "alerts/webhook.h"
#include "support.h"

#define SITE "https://lake.example.com"

/* NULL has no name. */
Identifier sample_name(const char *dotted);
/* `fields` are those of a request's filter, in single quotes. */
Webhook sample_webhook(const char *format, const char *fields);
/* `upstream` is the stale table behind it. It and `owner` may be NULL. */
Event sample_event(const char *table, const char *to, const char *owner, const char *upstream);
Trouble sample_trouble(const char *table, const char *status, const char *owner,
                       const char *upstream);
/* A name with no dot is a namespace. */
Silences sample_silence(const char *name);
