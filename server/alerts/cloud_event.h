/* The format `cloudevents`: one message for each event. */
#pragma once

#include "alerts/webhook.h"

Bytes cloud_event_message(Arena *arena, const Webhook *webhook, const Delivery *delivery);
Bytes cloud_event_test(Arena *arena, const Webhook *webhook, const char *id);
