/* Counts of the requests that have been answered. Thread-safe, with no lock. */
#pragma once

#include "api/exposition.h"

typedef struct Route Route;
typedef struct Traffic Traffic;

typedef struct {
    const Route *route; /* NULL if it has none. */
    bool is_head;
    int status;
    bool is_conflict;
    bool is_timed;
    int64_t duration_us;
} Answered;

/* Ends with `arena`. */
Traffic *traffic_new(Arena *arena);
void traffic_count(Traffic *traffic, const Answered *request);
/* No label holds anything that a client sent, so the number of series is bounded. */
void traffic_expose(Exposition *page, const Traffic *traffic);
