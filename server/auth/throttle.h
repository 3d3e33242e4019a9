/* Limits how often something may fail, by key, in fixed memory. Thread-safe. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct Throttle Throttle;

/* A key may fail `burst` times at once, and then once in each `interval_ms`. */
Throttle *throttle_new(Arena *arena, int64_t burst, int64_t interval_ms);

/* Counts an attempt as failed before it is made, so that many at once get no further than many in
 * turn. Gives 0, or how long to wait if the attempt must not be made. */
int64_t throttle_take(Throttle *throttle, const char *key, int64_t now_ms);

/* The attempt did not fail after all. */
void throttle_refund(Throttle *throttle, const char *key);
