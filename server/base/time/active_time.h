/* A clock that runs only in some hours of the week, and not on holidays, by a zone's clocks. */
#pragma once

#include "base/list.h"
#include "base/time/timezone.h"

enum {
    MAX_HOLIDAYS = 1000
};

/* Part of a day. Both count from midnight, and `closes_ms` may be the next one. */
typedef struct {
    int64_t opens_ms;
    int64_t closes_ms;
} DayPart;

typedef LIST_OF(DayPart) DayParts;

typedef struct {
    DayParts days[7]; /* From Sunday. Each day's are in order, and do not overlap. */
} ActiveHours;

/* `Mon-Fri 08:00-18:00`, `Mon-Fri`, `22:00-06:00`, `Mon,Wed 9am-5pm; Sat 10-14`. Hours that span
 * midnight belong to the day on which they open. ERROR_BAD_REQUEST says what is wrong. */
FALLIBLE Error *active_hours_parse(Arena *arena, const char *text, ActiveHours *out);

/* `2026-12-25, 2026-12-26`, as day numbers in order. ERROR_BAD_REQUEST says what is wrong. */
FALLIBLE Error *holidays_parse(Arena *arena, const char *text, IdList *out);

typedef struct {
    const TimeZone *zone;
    const ActiveHours *hours; /* NULL for all. */
    IdList holidays;
} ActiveTime;

static inline bool active_time_ever_stops(const ActiveTime *active)
{
    return active->hours || active->holidays.count > 0;
}

bool active_time_is_holiday(const ActiveTime *active, int64_t at_ms);

/* The last instant at which no more than `duration_ms` of active time has passed since `from_ms`.
 * With a duration of 0, that is when the clock next runs. Past ten years, all time counts. */
int64_t active_time_add(const ActiveTime *active, int64_t from_ms, int64_t duration_ms);
