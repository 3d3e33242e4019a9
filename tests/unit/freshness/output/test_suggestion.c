#include "base/text.h"
#include "base/time/calendar.h"
#include "freshness/output/suggestion.h"
#include "shorthand.h"

#define WEEKDAYS "12345"
#define ALL_DAYS "0123456"

static int64_t at(const char *time)
{
    int64_t time_ms;
    assert_ok(timestamp_parse(arena, time, &time_ms));
    return time_ms;
}

/* On those days of the week from 2027-01-04, every `step` minutes from `first` to `last`. */
static Loads loads_for(int64_t days, const char *weekdays, int first, int last, int step)
{
    Loads loads = {0};
    int64_t monday = at("2027-01-04") / DAY_MS;
    for (int64_t day = monday; day < monday + days; day++) {
        for (int minute = first; minute <= last && strchr(weekdays, '0' + calendar_weekday(day));
             minute += step) {
            LIST_PUSH(arena, &loads, (Load){day * DAY_MS + minute * MINUTE_MS, 100, 0});
        }
    }
    return loads;
}

static int64_t just_after(const Loads *loads)
{
    return loads->count > 0 ? loads->items[loads->count - 1].at_ms + MINUTE_MS : NO_TIME;
}

static Suggestion suggest(const char *properties, const Loads *loads)
{
    return suggest_limits(arena, &table_named("t", properties, 0)->policy, loads,
                          just_after(loads));
}

static const char *settings_of(const Suggestion *suggestion)
{
    TextList pairs = {0};
    LIST_EACH (setting, &suggestion->settings) {
        LIST_PUSH(arena, &pairs, arena_printf(arena, "%s=%s", setting->key, setting->value));
    }
    return text_join(arena, &pairs, " | ");
}

static const struct {
    const char *properties;
    int64_t days;
    const char *weekdays;
    int first;
    int last;
    int step;
    const char *settings;
} habits[] = {
    {NULL, 35, ALL_DAYS, 245, 245, 1, "deadline=30 5 * * *"},
    {NULL, 35, WEEKDAYS, 245, 275, 10, "deadline=30 5 * * Mon-Fri"},
    {NULL, 42, "3", 245, 245, 1, "deadline=30 5 * * Wed"},
    {NULL, 35, WEEKDAYS, 1410, 1410, 1, "deadline=0 1 * * Tue-Sat"},
    {"time-zone=Asia/Tokyo", 35, ALL_DAYS, 245, 245, 1, "deadline=30 14 * * *"},
    {NULL, 14, ALL_DAYS, 0, 1439, 2, "stale-after=15m"},
    {NULL, 14, ALL_DAYS, 10, 1439, 60, "stale-after=3h"},
    {NULL, 14, ALL_DAYS, 10, 1439, 360, "stale-after=8h"},
    {NULL, 21, WEEKDAYS, 480, 1080, 5, "stale-after=15m | active-hours=Mon-Fri 08:00-18:00"},
    {NULL, 21, WEEKDAYS, 0, 1439, 5, "stale-after=15m | active-hours=Mon-Fri"},
    {NULL, 4, ALL_DAYS, 0, 1439, 5, ""},
    {NULL, 21, "3", 245, 245, 1, ""},
    {"stale-after=2d", 35, ALL_DAYS, 245, 245, 1, ""},
};

START_TEST(a_steady_table_gets_a_limit_that_it_would_have_kept)
{
    Loads loads = loads_for(habits[_i].days, habits[_i].weekdays, habits[_i].first, habits[_i].last,
                            habits[_i].step);
    Suggestion suggestion = suggest(habits[_i].properties, &loads);
    ck_assert_str_eq(settings_of(&suggestion), habits[_i].settings);
    ck_assert_int_eq(suggestion.no_limit != NULL, !*habits[_i].settings);
    ck_assert_uint_eq(suggestion.alerts_ms.count, 0);
}
END_TEST

START_TEST(a_month_end_gets_the_last_day)
{
    static const char *const ends[] = {"2026-12-31", "2027-01-31", "2027-02-28", "2027-03-31",
                                       "2027-04-30"};
    Loads loads = {0};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        LIST_PUSH(arena, &loads, (Load){at(ends[i]) + 16 * HOUR_MS + 40 * MINUTE_MS, 100, 0});
    }
    Suggestion suggestion = suggest(NULL, &loads);
    ck_assert_str_eq(settings_of(&suggestion), "deadline=0 18 L * *");
}
END_TEST

START_TEST(the_backtest_finds_an_outage_and_no_holiday)
{
    Loads all = loads_for(35, ALL_DAYS, 245, 245, 1);
    Loads loads = {0};
    for (size_t day = 0; day < all.count; day++) {
        if (day != 2 && day != 20 && day != 21 && day != 30) {
            LIST_PUSH(arena, &loads, all.items[day]);
        }
    }
    Suggestion suggestion = suggest(_i ? "holidays=2027-02-03" : NULL, &loads);
    ck_assert_str_eq(suggestion_backtest(arena, &suggestion, timezone_utc(), just_after(&loads)),
                     _i ? "Would have alerted once in 30 days, on 2027-01-24."
                        : "Would have alerted twice in 30 days, on 2027-01-24 and 2027-02-03.");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_steady_table_gets_a_limit_that_it_would_have_kept, habits);
    tcase_add_test(tests, a_month_end_gets_the_last_day);
    tcase_add_loop_test(tests, the_backtest_finds_an_outage_and_no_holiday, 0, 2);
}
