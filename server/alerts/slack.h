/* The format `slack`, for an incoming webhook: one message for any number of events. */
#pragma once

#include "alerts/webhook.h"

/* Slack splits a longer text into several messages. */
enum {
    SLACK_TEXT_MAX_BYTES = 4000
};

/* `site` is the server's public address. */
Bytes slack_message(Arena *arena, const Webhook *webhook, const char *site,
                    const Deliveries *deliveries);
Bytes slack_test(Arena *arena, const Webhook *webhook, const char *site);
