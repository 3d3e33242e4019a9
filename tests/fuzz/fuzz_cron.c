/* Reads `schedule|zone|time`, where the schedule is a cron, a daily window, active hours or
 * holidays. The zone is picked by
 * one byte. If the time is no time, the last bytes give one. */
#include <stdlib.h>
#include <time.h>

#include "base/buffer.h"
#include "base/system/tzdata.h"
#include "base/time/active_time.h"
#include "base/time/calendar.h"
#include "base/time/cron.h"
#include "base/time/daily_window.h"
#include "support.h"

/* Their clocks change by half an hour, two hours or a day, at midnight, or backwards in winter. */
static const char *const zone_names[] = {
    "UTC",          "+05:45",         "Europe/Berlin",    "Australia/Lord_Howe",
    "Pacific/Apia", "America/Havana", "Antarctica/Troll", "Europe/Dublin",
};

static const TimeZone *zone_for(unsigned char choice)
{
    static Arena *arena;
    static const TimeZone *zones[COUNT_OF(zone_names)];
    size_t index = choice % COUNT_OF(zones);
    if (!zones[index]) {
        arena = arena ? arena : arena_new();
        REQUIRE_OK(timezone_find(arena, tzdata_source(), zone_names[index], &zones[index]));
    }
    return zones[index];
}

static void check_parses_as(Arena *arena, const char *text, const Cron *cron)
{
    Cron again;
    REQUIRE_OK(cron_parse(arena, text, &again));
    REQUIRE(again.minutes == cron->minutes && again.hours == cron->hours);
    REQUIRE(again.on_last_day == cron->on_last_day && again.last_weekdays == cron->last_weekdays);
    REQUIRE(again.days == cron->days && again.months == cron->months);
    REQUIRE(again.weekdays == cron->weekdays && again.either_day_field == cron->either_day_field);
}

static void add_field(Buffer *text, const char *start, uint64_t set)
{
    buffer_add_text(text, start);
    for (; set; set &= set - 1) {
        buffer_add_int(text, __builtin_ctzll(set));
        buffer_add_char(text, set & (set - 1) ? ',' : ' ');
    }
}

/* With every value listed. A step as long as its field adds a star and only the least value. */
static const char *spelled_out(Arena *arena, const Cron *cron)
{
    Buffer text = {.arena = arena};
    add_field(&text, "", cron->minutes);
    add_field(&text, "", cron->hours);
    add_field(&text, !cron->either_day_field && cron->days & 2 ? "*/31," : "", cron->days);
    add_field(&text, "", cron->months);
    add_field(&text, !cron->either_day_field && cron->weekdays & 1 ? "*/8," : "", cron->weekdays);
    return buffer_text(&text);
}

/* By the C library's calendar. */
static bool matches(const Cron *cron, const TimeZone *zone, int64_t utc_ms)
{
    int64_t local_ms = utc_ms + timezone_offset_ms(zone, utc_ms);
    time_t seconds = floor_divide(local_ms, SECOND_MS);
    struct tm civil;
    gmtime_r(&seconds, &civil);
    int days_left = calendar_month_length(civil.tm_year + 1900, civil.tm_mon + 1) - civil.tm_mday;
    bool on_day = (cron->days >> civil.tm_mday & 1) || (cron->on_last_day && days_left == 0);
    bool on_weekday =
        (cron->weekdays | (days_left < 7 ? cron->last_weekdays : 0)) >> civil.tm_wday & 1;
    return local_ms % MINUTE_MS == 0 && cron->minutes >> civil.tm_min & 1 &&
           cron->hours >> civil.tm_hour & 1 && cron->months >> (civil.tm_mon + 1) & 1 &&
           (cron->either_day_field ? on_day || on_weekday : on_day && on_weekday);
}

/* Tries the schedule's first time of day on the days from `from_ms` on, up to two months. */
static void check_none_is_skipped(const Cron *cron, const TimeZone *zone, int64_t from_ms,
                                  int64_t to_ms)
{
    int64_t local_ms = floor_divide(from_ms, DAY_MS) * DAY_MS +
                       __builtin_ctzll(cron->hours) * HOUR_MS +
                       __builtin_ctzll(cron->minutes) * MINUTE_MS;
    for (int day = 0; day < 62 && local_ms < to_ms + DAY_MS; day++, local_ms += DAY_MS) {
        int64_t utc_ms = timezone_to_utc(zone, local_ms);
        bool is_shown = utc_ms + timezone_offset_ms(zone, utc_ms) == local_ms;
        REQUIRE(utc_ms <= from_ms || utc_ms >= to_ms || !is_shown || !matches(cron, zone, utc_ms));
    }
}

static void check_firings(const Cron *cron, const TimeZone *zone, int64_t at_ms)
{
    int64_t previous_ms = cron_previous(cron, zone, at_ms);
    int64_t next_ms = cron_next(cron, zone, at_ms);
    /* Firings can be 40 years apart. Beyond the calendar's ends, it is enough that they return. */
    const int64_t margin_ms = DAY_MS * 366 * 41;
    if (at_ms < EARLIEST_TIME_MS + margin_ms || at_ms > LATEST_TIME_MS - margin_ms) {
        return;
    }
    REQUIRE(previous_ms <= at_ms && at_ms < next_ms);
    REQUIRE(cron_next(cron, zone, previous_ms) == next_ms);
    REQUIRE(cron_previous(cron, zone, next_ms) == next_ms);
    REQUIRE(cron_previous(cron, zone, next_ms - 1) == previous_ms);
    bool ends_a_gap = timezone_offset_ms(zone, next_ms) > timezone_offset_ms(zone, next_ms - 1);
    REQUIRE(matches(cron, zone, next_ms) || ends_a_gap);
    check_none_is_skipped(cron, zone, previous_ms, next_ms);
}

static bool is_open(DailyWindow window, const TimeZone *zone, int64_t utc_ms)
{
    int64_t local_ms = utc_ms + timezone_offset_ms(zone, utc_ms);
    int64_t clock_ms = local_ms - floor_divide(local_ms, DAY_MS) * DAY_MS;
    return window.opens_ms < window.closes_ms
               ? clock_ms >= window.opens_ms && clock_ms < window.closes_ms
               : clock_ms >= window.opens_ms || clock_ms < window.closes_ms;
}

/* A change of the clocks may skip one day's window, but not the next day's too. */
static void check_opening(DailyWindow window, const TimeZone *zone, int64_t at_ms)
{
    int64_t open_ms = daily_window_next_open(window, zone, at_ms);
    REQUIRE(open_ms >= at_ms && open_ms <= at_ms + 2 * DAY_MS && is_open(window, zone, open_ms));
    for (int64_t before_ms = open_ms - 1; before_ms >= at_ms; before_ms -= 20 * MINUTE_MS) {
        REQUIRE(!is_open(window, zone, before_ms));
    }
}

/* Time that is added in two parts comes to the same, and the clock runs where it ends. */
static void check_sums(const ActiveTime *active, int64_t at_ms)
{
    int64_t part_ms = llabs(at_ms) % MINUTE_MS;
    int64_t end_ms = active_time_add(active, at_ms, 2 * part_ms);
    REQUIRE(end_ms >= at_ms + 2 * part_ms && active_time_add(active, end_ms, 0) == end_ms);
    REQUIRE(active_time_add(active, active_time_add(active, at_ms, part_ms), part_ms) == end_ms);
    REQUIRE(!active_time_is_holiday(active, end_ms) || active->zone != timezone_utc());
}

/* Some time within hours of the zone's next change of clocks, if it has one. */
static int64_t near_next_change(const TimeZone *zone, int64_t at_ms)
{
    int64_t change_ms = timezone_period(zone, at_ms).end_ms;
    return change_ms <= LATEST_TIME_MS ? change_ms + at_ms % (3 * HOUR_MS) - HOUR_MS : at_ms;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCRATCH_ARENA(arena);
    TextList parts = text_split(arena, input_text(arena, data, size), '|');
    const char *schedule = parts.items[0];
    const TimeZone *zone = zone_for(parts.count > 1 ? (unsigned char)*parts.items[1] : 0);
    int64_t at_ms;
    if (parts.count < 3 || timestamp_parse(arena, parts.items[2], &at_ms)) {
        at_ms = input_number(data, size) >> size % 32;
    }
    Cron cron;
    if (is_accepted(cron_parse(arena, schedule, &cron), schedule)) {
        check_parses_as(arena, retyped(arena, schedule), &cron);
        if (!cron.on_last_day && !cron.last_weekdays) {
            check_parses_as(arena, spelled_out(arena, &cron), &cron);
        }
        check_firings(&cron, zone, at_ms);
        check_firings(&cron, zone, near_next_change(zone, at_ms));
    }
    DailyWindow window;
    if (is_accepted(daily_window_parse(arena, schedule, &window), schedule)) {
        DailyWindow again;
        REQUIRE_OK(daily_window_parse(arena, retyped(arena, schedule), &again));
        REQUIRE(again.opens_ms == window.opens_ms && again.closes_ms == window.closes_ms);
        /* Within a thousand years of 1970, where a zone's offsets are exact. */
        at_ms %= LATEST_TIME_MS / 8;
        check_opening(window, zone, at_ms);
        check_opening(window, zone, near_next_change(zone, at_ms));
    }
    ActiveHours hours;
    ActiveTime active = {zone, NULL, {0}};
    if (is_accepted(active_hours_parse(arena, schedule, &hours), schedule)) {
        active.hours = &hours;
    } else if (!is_accepted(holidays_parse(arena, schedule, &active.holidays), schedule)) {
        return 0;
    }
    check_sums(&active, near_next_change(zone, at_ms % (LATEST_TIME_MS / 8)));
    return 0;
}
