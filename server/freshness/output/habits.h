/* Describes when a table loads in the terms of a policy: as a job with a schedule, or as a flow of
 * commits in some hours of the week. */
#pragma once

#include "base/time/timezone.h"
#include "freshness/ledger/volume.h"

typedef struct {
    /* Of a job that runs at one time of the day. Else these three are NULL. */
    const char *deadline;
    const char *days;       /* "on Mon-Fri". */
    const char *usual_time; /* "06:12". */

    const char *active_hours; /* NULL if it never rests, or at no fixed times. */
    int64_t usual_gap_ms;     /* The longest on four days in five. */
    int64_t limit_ms;
} Habits;

/* `loads` are in order. False if they are too few, or span less than a week. */
bool habits_find(Arena *arena, const TimeZone *zone, const Loads *loads, Habits *out);
