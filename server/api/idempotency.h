/* `Idempotency-Key`: a repeated request gets its first outcome, and acts no second time. */
#pragma once

#include "api/call.h"

/* What `/v1/config` promises. Receipts are kept for longer. */
#define IDEMPOTENCY_KEY_LIFETIME "PT30M"

/* Runs the handler, and answers a repeat from the receipt instead. */
FALLIBLE Error *idempotency_run(Arena *arena, Call *call, Handler *handler);
