/* How complete a table is, in event time. */
#pragma once

#include "freshness/contract/evidence.h"

typedef struct {
    int64_t time_ms;       /* NO_TIME if there is none. */
    const char *kind;      /* "declared", "observed" or "unknown". */
    const char *source;    /* NULL if there is none. */
    const char *writer;    /* The named writer whose declared watermark is the least, or NULL. */
    const char *partition; /* The value of `partition-by` that holds it back, or NULL. */
    int64_t newest_event_ms;
    int64_t lateness_ms; /* What an observed one allows for. */
    bool is_lateness_learned;
    /* What the lag counts from. A date's day must end first. While the table is empty or its head
     * is unread there is no watermark, and this is the last one's. Or NO_TIME. */
    int64_t lag_from_ms;
    bool is_declared;
    bool is_pending;
    const char *reason; /* How to get one. NULL if there is one. */
} Watermark;

Watermark watermark_of(Arena *arena, const Evidence *evidence);
