#include "base/time/calendar.h"
#include "shorthand.h"

static void set_clock(const char *time)
{
    assert_ok(timestamp_parse(arena, time, &lake->now_ms));
}

/* Loads at those hours of each weekday, from Monday 2027-01-04 until just before that time. */
static void work_until(const char *until, int first_hour, int last_hour)
{
    set_clock(until);
    int64_t until_ms = lake->now_ms;
    set_clock("2027-01-04");
    for (int64_t at_ms = lake->now_ms; at_ms < until_ms; at_ms += HOUR_MS) {
        int64_t hour = at_ms % DAY_MS / HOUR_MS;
        if (calendar_weekday(at_ms / DAY_MS) % 6 != 0 && hour >= first_hour && hour <= last_hour) {
            lake->now_ms = at_ms;
            ck_assert_int_ne(lake_contract(lake).status, STATUS_LATE);
            load();
        }
    }
}

static const struct {
    const char *properties;
    int first_hour;
    int last_hour;
    const char *stops;
    const char *still_fresh;
    const char *late;
} stops[] = {
    {NULL, 6, 6, "2027-01-27", "2027-01-27T07:00", "2027-01-27T12:00"},
    {NULL, 6, 6, "2027-01-30", "2027-02-01T07:00", "2027-02-01T12:00"},
    {NULL, 8, 17, "2027-01-20T11:30", "2027-01-20T13:30", "2027-01-20T14:30"},
    {NULL, 8, 17, "2027-01-21", "2027-01-21T09:00", "2027-01-21T16:00"},
    {NULL, 8, 17, "2027-01-23", "2027-01-25T09:00", "2027-01-25T21:00"},
    {"holidays=2027-01-27", 6, 6, "2027-01-27", "2027-01-28T07:00", "2027-01-28T12:00"},
    {"holidays=2027-01-29", 6, 6, "2027-01-29", "2027-02-01T07:00", "2027-02-01T12:00"},
    {"holidays=2027-02-01", 6, 6, "2027-01-30", "2027-02-02T07:00", "2027-02-02T12:00"},
    {"holidays=2027-01-22", 8, 17, "2027-01-22", "2027-01-25T09:00", "2027-01-25T21:00"},
    {"active-hours=Mon-Fri 13:00-18:00", 6, 6, "2027-01-27", "2027-01-27T13:00",
     "2027-01-27T15:00"},
};

START_TEST(the_limit_follows_the_time_of_day_and_the_day_of_the_week)
{
    create_table((LakeOptions){.properties = stops[_i].properties});
    work_until(stops[_i].stops, stops[_i].first_hour, stops[_i].last_hour);
    set_clock(stops[_i].still_fresh);
    assert_verdict("fresh");
    set_clock(stops[_i].late);
    assert_verdict("late cadence-broken");
}
END_TEST

START_TEST(a_first_weekend_is_unknown_and_neither_fresh_nor_late)
{
    create_table((LakeOptions){0});
    work_until("2027-01-09", 8, 17);
    set_clock("2027-01-10T12:00");
    assert_verdict("unknown no-policy");
    assert_warning("this is its first");
    set_clock("2027-01-12T06:00");
    assert_verdict("late cadence-broken");
}
END_TEST

START_TEST(quick_commits_teach_nothing)
{
    create_table((LakeOptions){0});
    for (int i = 0; i < 22; i++) {
        load();
    }
    pass_time(2 * DAY_MS);
    assert_verdict("unknown no-policy");
    load();
    pass_time(30 * DAY_MS);
    assert_verdict("unknown no-policy");
}
END_TEST

START_TEST(an_outage_in_the_first_week_excuses_no_other)
{
    create_table((LakeOptions){0});
    set_clock("2027-01-04");
    for (int i = 0; i < 24; i++) {
        pass_time(i == 11 ? 50 * HOUR_MS : HOUR_MS);
        load();
    }
    assert_verdict("fresh");
    pass_time(4 * HOUR_MS);
    assert_verdict("late cadence-broken");
}
END_TEST

START_TEST(a_month_end_is_learned_from_four_loads)
{
    static const char *const ends[] = {"2027-01-31", "2027-02-28", "2027-03-31", "2027-04-30"};
    create_table((LakeOptions){0});
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        set_clock(ends[i]);
        load();
    }
    set_clock("2027-06-02");
    assert_verdict("fresh");
    set_clock("2027-06-20");
    assert_verdict("late cadence-broken");
}
END_TEST

START_TEST(a_registered_table_learns_from_the_snapshots_that_it_brings)
{
    create_table((LakeOptions){0});
    work_until("2027-01-27", 6, 6);
    lake = lake_register(lake);
    lake_read(lake);
    assert_verdict("fresh");
    set_clock("2027-01-27T12:00");
    assert_verdict("late cadence-broken");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, the_limit_follows_the_time_of_day_and_the_day_of_the_week, stops);
    tcase_add_test(tests, a_first_weekend_is_unknown_and_neither_fresh_nor_late);
    tcase_add_test(tests, quick_commits_teach_nothing);
    tcase_add_test(tests, an_outage_in_the_first_week_excuses_no_other);
    tcase_add_test(tests, a_month_end_is_learned_from_four_loads);
    tcase_add_test(tests, a_registered_table_learns_from_the_snapshots_that_it_brings);
}
