#include "base/time/active_time.h"
#include "time_fixture.h"

static ActiveTime calendar(const char *hours, const char *holidays, const char *zone)
{
    ActiveTime active = {zone_named(zone), NULL, {0}};
    if (hours) {
        ActiveHours *parsed = ARENA_NEW(arena, ActiveHours);
        assert_ok(active_hours_parse(arena, hours, parsed));
        active.hours = parsed;
    }
    assert_ok(holidays ? holidays_parse(arena, holidays, &active.holidays) : NULL);
    return active;
}

static const char *const same_hours[][2] = {
    {"Mon-Fri 08:00-18:00", "  monday to FRIDAY  8am - 6pm\n"},
    {"Mon-Fri 08:00-18:00", "\"weekdays 8-18\""},
    {"Mon-Fri 08:00-18:00", "Mo–Fr: 08:00–18:00"},
    {"Mon-Fri 08:00-18:00", "Mon, Tue, Wed-Fri 08:00-12:00, 11:00-18:00"},
    {"Mon-Fri 08:00-18:00; Sat 10:00-14:00", "Sat 10-14, Mon-Fri 8-18"},
    {"Fri-Mon", "Sat-Sun 00:00-24:00; Mon; Fri"},
    {"Sat 22:00-06:00", "Sat 22:00-24:00, Sun 00:00-06:00"},
    {"09:00-17:00", "daily 9am-5pm"},
};

START_TEST(hours_are_read_as_people_type_them)
{
    const ActiveHours *plain = calendar(same_hours[_i][0], NULL, "UTC").hours;
    const ActiveHours *typed = calendar(same_hours[_i][1], NULL, "UTC").hours;
    ck_assert(plain && typed);
    for (int day = 0; day < 7; day++) {
        ck_assert_uint_eq(typed->days[day].count, plain->days[day].count);
        for (size_t i = 0; i < plain->days[day].count; i++) {
            ck_assert_mem_eq(&typed->days[day].items[i], &plain->days[day].items[i],
                             sizeof(DayPart));
        }
    }
}
END_TEST

static const char *const bad_hours[][2] = {
    {"Mon-Fry 08:00-18:00", "\"fry\" is not a day of the week"},
    {"Mon-Fri 9-5", "ambiguous"},
    {"Mon-Fri 08:00", "two times of day"},
    {"Mon-Fri 08:00-18:00 CET", "with no zone"},
    {"Mon-", "is not a day of the week"},
    {",;", "names no hours"},
};

START_TEST(bad_hours_are_refused_with_the_cause)
{
    ActiveHours hours;
    assert_error(active_hours_parse(arena, bad_hours[_i][0], &hours), ERROR_BAD_REQUEST,
                 bad_hours[_i][1]);
}
END_TEST

static const char *const bad_holidays[][2] = {
    {"25/12/2026", "year-month-day"}, {"12-25", "year-month-day"}, {"2026-02-30", "2026-02-30"},
    {"Dec 25", "year-month-day"},     {",", "lists no date"},
};

START_TEST(bad_holidays_are_refused_with_the_cause)
{
    IdList days;
    assert_error(holidays_parse(arena, bad_holidays[_i][0], &days), ERROR_BAD_REQUEST,
                 bad_holidays[_i][1]);
}
END_TEST

#define OFFICE "Mon-Fri 08:00-18:00"

/* 2026-12-25 is a Friday, and Berlin's clocks go forward on 2026-03-29. */
static const struct {
    const char *hours;
    const char *holidays;
    const char *zone;
    const char *from;
    int64_t duration_ms;
    const char *until;
} sums[] = {
    {OFFICE, NULL, "UTC", "2026-12-24T10:00Z", HOUR_MS, "2026-12-24T11:00Z"},
    {OFFICE, NULL, "UTC", "2026-12-24T17:30Z", HOUR_MS, "2026-12-25T08:30Z"},
    {OFFICE, NULL, "UTC", "2026-12-24T17:00Z", HOUR_MS, "2026-12-25T08:00Z"},
    {OFFICE, NULL, "UTC", "2026-12-26T12:00Z", 0, "2026-12-28T08:00Z"},
    {OFFICE, "2026-12-28\r\n'2026-12-25',", "UTC", "2026-12-24T17:30Z", HOUR_MS,
     "2026-12-29T08:30Z"},
    {OFFICE, NULL, "Europe/Berlin", "2026-03-27T16:30Z", HOUR_MS, "2026-03-30T06:30Z"},
    {"Sun 01:00-04:00", NULL, "Europe/Berlin", "2026-03-28T00:00Z", 2 * HOUR_MS,
     "2026-04-04T23:00Z"},
    {NULL, "2026-12-25", "Asia/Tokyo", "2026-12-24T14:30Z", HOUR_MS, "2026-12-25T15:30Z"},
    {"Fri 22:00-06:00", NULL, "UTC", "2026-12-25T23:00Z", 6 * HOUR_MS, "2026-12-26T05:00Z"},
    {NULL, NULL, "UTC", "2026-12-25T23:00Z", HOUR_MS, "2026-12-26T00:00Z"},
};

START_TEST(the_clock_stops_outside_the_hours_and_on_holidays)
{
    ActiveTime active = calendar(sums[_i].hours, sums[_i].holidays, sums[_i].zone);
    assert_instant(active_time_add(&active, instant(sums[_i].from), sums[_i].duration_ms),
                   sums[_i].until);
}
END_TEST

START_TEST(a_limit_of_years_in_a_minute_a_week_ends)
{
    ActiveTime active = calendar("Mon 08:00-08:01", NULL, "UTC");
    ck_assert_int_gt(active_time_add(&active, 0, 36500 * DAY_MS), 36500 * DAY_MS);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, hours_are_read_as_people_type_them, same_hours);
    ADD_ROWS(tests, bad_hours_are_refused_with_the_cause, bad_hours);
    ADD_ROWS(tests, bad_holidays_are_refused_with_the_cause, bad_holidays);
    ADD_ROWS(tests, the_clock_stops_outside_the_hours_and_on_holidays, sums);
    tcase_add_test(tests, a_limit_of_years_in_a_minute_a_week_ends);
}
