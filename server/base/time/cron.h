/* Five-field cron schedules: minute, hour, day of month, month, day of week.
 *
 * When the clocks change, a time that is skipped fires once, as the gap ends, and a time that is
 * repeated fires the first time only. A schedule that names all 24 hours keeps its rhythm instead:
 * it fires whenever the clocks show a matching time. */
#pragma once

#include "base/time/timezone.h"

/* Plain data, which may be copied. Bit N of a set stands for the value N. */
typedef struct {
    uint64_t minutes;
    uint64_t hours;
    uint64_t days;
    uint64_t months;
    uint64_t weekdays;      /* Sunday is 0. */
    bool on_last_day;       /* Of the month. */
    uint64_t last_weekdays; /* Each only the last time that it comes in the month. */
    /* Vixie's rule: if neither day field starts with `*`, a match in one of them is enough. */
    bool either_day_field;
} Cron;

/* Takes ranges, steps, lists, names, 7 for Sunday, `?`, and `@daily` and its kin. `L` is the last
 * day of the month, and `5L` or `L5` its last Friday.
 * ERROR_BAD_REQUEST says what is wrong, also for a schedule that never fires. */
FALLIBLE Error *cron_parse(Arena *arena, const char *text, Cron *out);

/* The latest firing at or before `at_ms`. */
int64_t cron_previous(const Cron *cron, const TimeZone *zone, int64_t at_ms);
/* The first firing after `after_ms`. */
int64_t cron_next(const Cron *cron, const TimeZone *zone, int64_t after_ms);
