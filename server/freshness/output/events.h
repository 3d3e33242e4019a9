/* Changes to a table's contract, as the feed and the webhooks tell them. schema/event.json
 * describes the JSON. */
#pragma once

#include "iceberg/identifier.h"

#define EVENT_STATUS "status"
#define EVENT_HEALTH "health"
#define EVENT_POLICY "policy"
#define EVENT_ROLLBACK "rollback"
#define EVENT_MAINTENANCE "maintenance"
#define EVENT_REPLACED "replaced"
#define EVENT_SOURCE "source" /* Its identifier is the warehouse, with an empty name. */
#define EVENT_TYPES                                                                         \
    EVENT_STATUS " " EVENT_HEALTH " " EVENT_POLICY " " EVENT_ROLLBACK " " EVENT_MAINTENANCE \
                 " " EVENT_REPLACED " " EVENT_SOURCE

typedef struct {
    int64_t id; /* 0 until it is stored. */
    int64_t table_id;
    int64_t at_ms;
    const char *type;
    Identifier identifier;
    json_t *details; /* `from` and `to`, and what else its type has. */
} Event;

typedef LIST_OF(Event) Events;

void event_write(JsonWriter *writer, const char *key, const Event *event);

/* A sentence or two for people. */
const char *event_describe(Arena *arena, const Event *event);

/* A warning was recorded with the names of all upstreams. This rewrites those that have any. */
void events_conceal_upstreams(Arena *arena, const Events *events);
void event_conceal_upstreams(Arena *arena, const Event *event);
/* The two halves of that. `reasons` is any text that holds them; both may be NULL. */
bool warning_names_upstream(const char *reasons, const char *warning);
const char *warning_without_upstreams(Arena *arena, Identifier table, const char *status);

/* The stale table where a status event's trouble starts. It has no name if there is none. */
Identifier event_stale_upstream(Arena *arena, const Event *event);
void event_set_stale_upstream(Arena *arena, json_t *details, Identifier upstream);

/* From a list such as "status, health". */
FALLIBLE Error *event_types_parse(Arena *arena, const char *text, TextList *out);
