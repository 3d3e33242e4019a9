/* Where a webhook's messages go, as a request gives it and as an answer may show it. */
#pragma once

#include "alerts/webhook.h"

/* Stands for a secret in an answer. Sent back, it keeps the secret as it is. */
#define MASK "***"

/* The scheme and the host, and a mask for all else. */
const char *destination_masked_url(Arena *arena, const char *url);

/* `old` is what the request replaces, or NULL. `secret` stays NULL if neither has one. */
FALLIBLE Error *destination_read(Arena *arena, const json_t *request, const Destination *old,
                                 Destination *out);

/* Whether an alert that was opened at one can be resolved at the other. */
bool destination_equal(const Destination *a, const Destination *b);
