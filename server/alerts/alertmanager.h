/* The format `alertmanager`: alerts for `POST /api/v2/alerts`. Alertmanager judges their times by
 * its own clock, so `wall_ms` is the real time. `site` is the server's public address. */
#pragma once

#include "alerts/paging.h"

Bytes alertmanager_message(Arena *arena, const Paging *paging, const char *site, int64_t wall_ms);
Bytes alertmanager_test(Arena *arena, const Webhook *webhook, const char *site, int64_t wall_ms);
