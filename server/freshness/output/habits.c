#include "freshness/output/habits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "freshness/ledger/table_cadence.h"
#include "iceberg/id_map.h"

/* Habits change, so only the last weeks are looked at, unless they have too few loads. */
#define RECENT_MS (42 * DAY_MS)
#define LONGEST_JOB_MS (3 * HOUR_MS)
/* An hourly job that commits at ten past is at work in that hour. */
#define HOUR_SLACK_MS (20 * MINUTE_MS)

enum {
    FEWEST_LOADS = 5,
    FEWEST_RECENT_LOADS = 8,
    WEEK_HOURS = 7 * 24,
};

static const char *const day_names[] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};

/* Commits with no pause between them. All times here are local ones. */
typedef struct {
    int64_t start_ms;
    int64_t end_ms;
} Run;

typedef LIST_OF(Run) Runs;

static int64_t percentile(Arena *arena, const IdList *numbers, size_t percent)
{
    int64_t *sorted = ARENA_ARRAY(arena, int64_t, numbers->count + 1);
    for (size_t i = 0; i < numbers->count; i++) {
        sorted[i] = numbers->items[i];
    }
    qsort(sorted, numbers->count, sizeof *sorted, ids_compare);
    return sorted[numbers->count > 0 ? (numbers->count * percent + 99) / 100 - 1 : 0];
}

static int64_t time_of_day_ms(int64_t local_ms)
{
    return local_ms - floor_divide(local_ms, DAY_MS) * DAY_MS;
}

/* From -12 to 12 hours. */
static int64_t offset_from_ms(int64_t local_ms, int64_t time_of_day)
{
    return time_of_day_ms(local_ms - time_of_day + DAY_MS / 2) - DAY_MS / 2;
}

/* Days with the same key, from Monday on, as in `Mon-Wed,Fri`. */
static const char *days_with(Arena *arena, const int64_t keys[static 7], int64_t key)
{
    TextList ranges = {0};
    for (int first = 1; first <= 7; first++) {
        int last = first;
        while (last < 7 && keys[(last + 1) % 7] == keys[first % 7]) {
            last++;
        }
        if (keys[first % 7] == key) {
            LIST_PUSH(arena, &ranges,
                      last == first
                          ? day_names[first % 7]
                          : arena_printf(arena, "%s-%s", day_names[first], day_names[last % 7]));
        }
        first = last;
    }
    return text_join(arena, &ranges, ",");
}

/* The last three fields of the schedule that these deadlines keep. NULL if there is none. */
static const char *schedule_days(Arena *arena, const IdList *days, const char **out_words)
{
    size_t on_last = 0;
    size_t on_same = 0;
    int64_t counts[7] = {0};
    int day_of_month = calendar_date(days->items[days->count - 1]).day;
    LIST_EACH (day, days) {
        Date date = calendar_date(*day);
        on_last += date.day == calendar_month_length(date.year, date.month);
        on_same += date.day == day_of_month;
        counts[calendar_weekday(*day)]++;
    }
    if (on_last == days->count || on_same == days->count) {
        *out_words = on_last == days->count ? "on the last day of the month" : "once a month";
        return on_last == days->count ? "L * *" : arena_printf(arena, "%d * *", day_of_month);
    }
    int64_t is_due[7];
    int64_t kept = 0;
    int64_t due = 0;
    for (int weekday = 0; weekday < 7; weekday++) {
        int64_t chances = 0;
        for (int64_t day = days->items[0]; day <= days->items[days->count - 1]; day++) {
            chances += calendar_weekday(day) == weekday;
        }
        is_due[weekday] = counts[weekday] > 0 && 2 * counts[weekday] >= chances;
        kept += is_due[weekday] ? counts[weekday] : 0;
        due += is_due[weekday] ? chances : 0;
    }
    if (4 * kept < 3 * due || 4 * kept < 3 * (int64_t)days->count) {
        return NULL;
    }
    const char *names = days_with(arena, is_due, true);
    bool is_daily = text_equal(names, "Mon-Sun");
    *out_words = is_daily ? "every day" : arena_printf(arena, "on %s", names);
    return is_daily ? "* * *" : arena_printf(arena, "* * %s", names);
}

static bool find_deadline(Arena *arena, const Runs *runs, Habits *out)
{
    /* Any run will do as the centre, if most others are near it. */
    IdList offsets = {0};
    IdList days = {0};
    int64_t centre_ms = 0;
    for (size_t i = 0; i < MIN(runs->count, 5) && 5 * offsets.count < 4 * runs->count; i++) {
        centre_ms = time_of_day_ms(runs->items[runs->count - 1 - i].start_ms);
        offsets.count = 0;
        days.count = 0;
        LIST_EACH (run, runs) {
            int64_t offset_ms = offset_from_ms(run->start_ms, centre_ms);
            if (llabs(offset_ms) <= 4 * HOUR_MS && run->end_ms - run->start_ms <= LONGEST_JOB_MS) {
                LIST_PUSH(arena, &offsets, offset_ms);
                LIST_PUSH(arena, &days, floor_divide(run->start_ms - offset_ms, DAY_MS));
            }
        }
    }
    if (offsets.count < FEWEST_LOADS - 1 || 5 * offsets.count < 4 * runs->count) {
        return false;
    }
    int64_t usual_ms = centre_ms + percentile(arena, &offsets, 90);
    int64_t spread_ms = usual_ms - centre_ms - percentile(arena, &offsets, 50);
    /* The job may go by other clocks than the table's zone, and so move by an hour. */
    int64_t due_ms = usual_ms + MAX(2 * spread_ms, HOUR_MS);
    due_ms = (floor_divide(due_ms, 30 * MINUTE_MS) + 1) * 30 * MINUTE_MS;
    LIST_EACH (day, &days) {
        *day += floor_divide(due_ms, DAY_MS);
    }
    const char *schedule = schedule_days(arena, &days, &out->days);
    if (schedule) {
        int64_t minute = time_of_day_ms(due_ms) / MINUTE_MS;
        out->deadline =
            arena_printf(arena, "%" PRId64 " %" PRId64 " %s", minute % 60, minute / 60, schedule);
        out->usual_time =
            arena_printf(arena, "%.5s",
                         timestamp_format(arena, time_of_day_ms(usual_ms + MINUTE_MS - 1)) +
                             strlen("1970-01-01T"));
    }
    return schedule != NULL;
}

static int hour_of_week(int64_t hour)
{
    int64_t day = floor_divide(hour, 24);
    return calendar_weekday(day) * 24 + (int)(hour - day * 24);
}

static const char *format_hours(Arena *arena, const int64_t masks[static 7])
{
    TextList clauses = {0};
    for (int day = 1; day <= 7; day++) {
        int64_t mask = masks[day % 7];
        TextList windows = {0};
        for (int opens = 0, closes = 0; opens < 24; opens = closes + 1) {
            for (closes = opens; mask >> closes & 1;) {
                closes++;
            }
            if (closes > opens && closes - opens < 24) {
                LIST_PUSH(arena, &windows, arena_printf(arena, " %02d:00-%02d:00", opens, closes));
            }
        }
        const char *clause = arena_printf(arena, "%s%s", days_with(arena, masks, mask),
                                          text_join(arena, &windows, ","));
        if (mask != 0 && !text_list_contains(&clauses, clause)) {
            LIST_PUSH(arena, &clauses, clause);
        }
    }
    return text_join(arena, &clauses, "; ");
}

/* The hours that lie within a run in most weeks, if the table rests in others week after week. */
static const char *find_active_hours(Arena *arena, const Runs *runs)
{
    int64_t weeks[WEEK_HOURS] = {0};
    int64_t busy[WEEK_HOURS] = {0};
    const Run *run = runs->items;
    for (int64_t hour = floor_divide(run->start_ms, HOUR_MS) + 1;
         (hour + 1) * HOUR_MS <= runs->items[runs->count - 1].end_ms; hour++) {
        while (run->end_ms < (hour + 1) * HOUR_MS - HOUR_SLACK_MS) {
            run++;
        }
        weeks[hour_of_week(hour)]++;
        busy[hour_of_week(hour)] += run->start_ms <= hour * HOUR_MS + HOUR_SLACK_MS;
    }
    int64_t masks[7] = {0};
    int64_t active_hours = 0;
    int64_t resting_hours = 0;
    for (int hour = 0; hour < WEEK_HOURS; hour++) {
        bool is_active = 2 * busy[hour] >= MAX(weeks[hour], 1);
        masks[hour / 24] |= (int64_t)is_active << hour % 24;
        active_hours += is_active;
        resting_hours += busy[hour] == 0;
    }
    return active_hours >= 10 && resting_hours >= 12 ? format_hours(arena, masks) : NULL;
}

static void find_limit(Arena *arena, const IdList *times, Habits *out)
{
    IdList longest = {0};
    for (size_t i = 1; i < times->count; i++) {
        int64_t gap_ms = times->items[i] - times->items[i - 1];
        if (i == 1 ||
            floor_divide(times->items[i], DAY_MS) != floor_divide(times->items[i - 1], DAY_MS)) {
            LIST_PUSH(arena, &longest, 0);
        }
        if (!out->active_hours || gap_ms < SHORTEST_PAUSE_MS) {
            longest.items[longest.count - 1] = MAX(longest.items[longest.count - 1], gap_ms);
        }
    }
    int64_t median_ms = percentile(arena, &longest, 50);
    int64_t common_ms = percentile(arena, &longest, 80);
    out->usual_gap_ms = common_ms;
    out->limit_ms = median_ms < SHORTEST_PAUSE_MS
                        ? 5 * common_ms / 2
                        : MAX(median_ms * 5 / 4, median_ms + 4 * (common_ms - median_ms));
}

bool habits_find(Arena *arena, const TimeZone *zone, const Loads *loads, Habits *out)
{
    *out = (Habits){0};
    size_t count = loads->count;
    if (count < FEWEST_LOADS ||
        loads->items[count - 1].at_ms - loads->items[0].at_ms < 7 * DAY_MS - HOUR_MS) {
        return false;
    }
    IdList times = {0};
    Runs runs = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t at_ms = loads->items[i].at_ms;
        if (at_ms < loads->items[count - 1].at_ms - RECENT_MS && count - i > FEWEST_RECENT_LOADS) {
            continue;
        }
        int64_t local_ms = at_ms + timezone_offset_ms(zone, at_ms);
        LIST_PUSH(arena, &times, local_ms);
        if (runs.count == 0 || local_ms - runs.items[runs.count - 1].end_ms >= SHORTEST_PAUSE_MS) {
            LIST_PUSH(arena, &runs, (Run){local_ms, local_ms});
        }
        runs.items[runs.count - 1].end_ms = MAX(runs.items[runs.count - 1].end_ms, local_ms);
    }
    /* A burst of commits and a straggler are no habit. */
    int64_t busy_ms = 0;
    LIST_EACH (run, &runs) {
        busy_ms += run->end_ms - run->start_ms;
    }
    if (runs.count < FEWEST_LOADS - 1 && busy_ms < DAY_MS) {
        return false;
    }
    if (!find_deadline(arena, &runs, out)) {
        out->active_hours = find_active_hours(arena, &runs);
        find_limit(arena, &times, out);
    }
    return true;
}
