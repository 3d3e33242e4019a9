#include "base/time/cron.h"
#include "time_fixture.h"

static Cron schedule(const char *text)
{
    Cron cron;
    assert_ok(cron_parse(arena, text, &cron));
    return cron;
}

static const char *const same_schedules[][2] = {
    {"0 6 * * 1-5", "  00\t06  ?  *  MON-Friday\n"},
    {"0 0 * * 0", "0 0 * * 7"},
    {"0 0 * * 0,5,6", "0 0 * * fri-sun"},
    {"0,20,40 * * * *", "*/20 * * * *"},
    {"5,25,45 * * * *", "5/20 * * * *"},
    {"0 6,18 * * *", "0 6, 18 * * *"},
    {"0 0 1 1,4,7 *", "0 0 1 jan-sept/3 *"},
    {"0 0 * * *", "@Daily"},
};

START_TEST(schedules_are_read_as_people_type_them)
{
    Cron plain = schedule(same_schedules[_i][0]);
    Cron typed = schedule(same_schedules[_i][1]);
    ck_assert(plain.minutes == typed.minutes && plain.hours == typed.hours);
    ck_assert(plain.days == typed.days && plain.months == typed.months);
    ck_assert(plain.weekdays == typed.weekdays && plain.either_day_field == typed.either_day_field);
}
END_TEST

static const char *const bad_schedules[][2] = {
    {"0 0 30 2 *", "never fires"},
    {"0 0 31 apr,jun *", "never fires"},
    {"0 0 6 * * ?", "leave out seconds"},
    {"06:00", "it has 1 field, not five"},
    {"", "it has 0 fields"},
    {"60 * * * *", "the minute must be 0 to 59, not \"60\""},
    {"0 0 LW * *", "the day of month must be 1 to 31"},
    {"0 0 * * L", "write 5L"},
    {"0 0 */31 * 5L", "never fires"},
    {"0 0 * * mo", "or a name"},
    {"0 22-2 * * *", "write it as 22-23,0-2"},
    {"*/0 * * * *", "a step of the minute must be 1 to 60"},
    {"*/90 * * * *", "a step of the minute must be 1 to 60"},
    {"1,,2 * * * *", "the minute must be"},
    {"@reboot", "the shorthands are"},
};

START_TEST(bad_schedules_are_refused_with_the_cause)
{
    Cron cron;
    assert_error(cron_parse(arena, bad_schedules[_i][0], &cron), ERROR_BAD_REQUEST,
                 bad_schedules[_i][1]);
}
END_TEST

static const struct {
    const char *cron;
    const char *zone;
    const char *firings[5]; /* In a row, in UTC. */
} runs[] = {
    {"0 18 L * *",
     "UTC",
     {"2028-01-31T18:00Z", "2028-02-29T18:00Z", "2028-03-31T18:00Z", "2028-04-30T18:00Z"}},
    {"0 0 15,l 2 ?",
     "UTC",
     {"2027-02-15T00:00Z", "2027-02-28T00:00Z", "2028-02-15T00:00Z", "2028-02-29T00:00Z"}},
    {"0 6 * * 5L",
     "UTC",
     {"2026-12-25T06:00Z", "2027-01-29T06:00Z", "2027-02-26T06:00Z", "2027-03-26T06:00Z"}},
    {"0 6 * * L7,FriL",
     "UTC",
     {"2026-12-25T06:00Z", "2026-12-27T06:00Z", "2027-01-29T06:00Z", "2027-01-31T06:00Z"}},
    {"0 6 * * 1-5", "UTC", {"2025-01-02 06:00", "2025-01-03 06:00", "2025-01-06 06:00"}},
    {"0 0 13 * fri", "UTC", {"2025-01-10", "2025-01-13", "2025-01-17"}},
    {"0 0 */2 * fri", "UTC", {"2025-01-03", "2025-01-17", "2025-01-31"}},
    {"0 0 29 2 *", "UTC", {"2092-02-29", "2096-02-29", "2104-02-29"}},
    {"0 0 30 2 mon", "UTC", {"2025-02-17", "2025-02-24", "2026-02-02"}},
    {"59 23 31 12 *", "+01:00", {"1968-12-31 22:59", "1969-12-31 22:59", "1970-12-31 22:59"}},
    {"15,30 2 * * *",
     "America/New_York",
     {"2025-03-08 07:30", "2025-03-09 07:00", "2025-03-10 06:15"}},
    {"15,30 1 * * *",
     "America/New_York",
     {"2025-11-02 05:15", "2025-11-02 05:30", "2025-11-03 06:15"}},
    {"30 * * * *",
     "America/New_York",
     {"2025-03-09 05:30", "2025-03-09 06:30", "2025-03-09 07:30"}},
    {"0 * * * *", "America/New_York", {"2025-11-02 05:00", "2025-11-02 06:00", "2025-11-02 07:00"}},
};

START_TEST(every_moment_lies_between_its_two_firings)
{
    Cron cron = schedule(runs[_i].cron);
    const TimeZone *zone = zone_named(runs[_i].zone);
    for (const char *const *firing = runs[_i].firings; firing[1]; firing++) {
        int64_t start = instant(firing[0]);
        int64_t span = instant(firing[1]) - 1 - start;
        for (int step = 0; step <= 100; step++) {
            assert_instant(cron_previous(&cron, zone, start + span * step / 100), firing[0]);
            assert_instant(cron_next(&cron, zone, start + span * step / 100), firing[1]);
        }
    }
}
END_TEST

START_TEST(extreme_instants_are_held_in_range)
{
    Cron rare = schedule("0 * 29 2 */7");
    const TimeZone *zone = zone_named("Europe/Berlin");
    ck_assert_int_gt(cron_next(&rare, zone, INT64_MAX), LATEST_TIME_MS);
    ck_assert_int_lt(cron_previous(&rare, zone, INT64_MIN), EARLIEST_TIME_MS);
    ck_assert_int_eq(timezone_to_utc(zone, INT64_MAX), LATEST_TIME_MS - HOUR_MS);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, schedules_are_read_as_people_type_them, same_schedules);
    ADD_ROWS(tests, bad_schedules_are_refused_with_the_cause, bad_schedules);
    ADD_ROWS(tests, every_moment_lies_between_its_two_firings, runs);
    tcase_add_test(tests, extreme_instants_are_held_in_range);
}
