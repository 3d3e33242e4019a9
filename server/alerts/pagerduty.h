/* The format `pagerduty`: events of the Events API v2. */
#pragma once

#include "alerts/paging.h"

/* Triggers the alert or resolves it. `site` is the server's public address. */
Bytes pagerduty_message(Arena *arena, const Paging *paging, const Alert *alert, const char *site);
Bytes pagerduty_test(Arena *arena, const Webhook *webhook, const char *site, bool resolves);
