#include "base/time/active_time.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/time/calendar.h"
#include "base/time/daily_window.h"

enum {
    HOURS_MAX_BYTES = 500,
    MOST_DAYS_WALKED = 3660,
    EVERY_DAY = 0x7F,
};

static const char *const weekday_names[] = {"sunday",   "monday", "tuesday", "wednesday",
                                            "thursday", "friday", "saturday"};

static const struct {
    const char *word;
    unsigned days;
} day_words[] = {
    {"weekdays", 0x3E}, {"weekday", 0x3E}, {"weekends", 0x41}, {"weekend", 0x41}, {"daily", 0x7F},
};

static const char *take_word(Arena *arena, const char **cursor)
{
    size_t size = strspn(*cursor, "abcdefghijklmnopqrstuvwxyz");
    const char *word = arena_text(arena, (Bytes){*cursor, size});
    *cursor += size + strspn(*cursor + size, " .:");
    return word;
}

static Error *read_weekday(Arena *arena, const char *word, int *out)
{
    for (int day = 0; day < 7; day++) {
        if (strlen(word) >= 2 && text_after(weekday_names[day], word)) {
            *out = day;
            return NULL;
        }
    }
    return BAD_REQUEST(arena,
                       "\"%s\" is not a day of the week; write it as Mon-Fri 08:00-18:00, and set "
                       "the zone in freshness.time-zone",
                       word);
}

static bool take_dash(const char **cursor)
{
    static const char *const dashes[] = {"-", "–", "—", "to ", "through "};
    for (size_t i = 0; i < COUNT_OF(dashes); i++) {
        const char *rest = text_after(*cursor, dashes[i]);
        if (rest) {
            *cursor = rest + strspn(rest, " ");
            return true;
        }
    }
    return false;
}

/* Adds one day, or a range of them, to a set in which Sunday is the lowest bit. */
static Error *take_days(Arena *arena, const char **cursor, unsigned *days)
{
    const char *word = take_word(arena, cursor);
    for (size_t i = 0; i < COUNT_OF(day_words); i++) {
        if (text_equal(word, day_words[i].word)) {
            *days |= day_words[i].days;
            return NULL;
        }
    }
    int day = 0;
    TRY(read_weekday(arena, word, &day));
    int last = day;
    TRY(take_dash(cursor) ? read_weekday(arena, take_word(arena, cursor), &last) : NULL);
    for (*days |= 1U << last; day != last; day = (day + 1) % 7) {
        *days |= 1U << day;
    }
    return NULL;
}

static void add_window(Arena *arena, ActiveHours *hours, unsigned days, DailyWindow window)
{
    bool spans_midnight = window.closes_ms <= window.opens_ms;
    for (int day = 0; day < 7; day++) {
        if (!(days >> day & 1)) {
            continue;
        }
        LIST_PUSH(arena, &hours->days[day],
                  (DayPart){window.opens_ms, spans_midnight ? DAY_MS : window.closes_ms});
        if (spans_midnight && window.closes_ms > 0) {
            LIST_PUSH(arena, &hours->days[(day + 1) % 7], (DayPart){0, window.closes_ms});
        }
    }
}

static Error *read_window(Arena *arena, const char *text, DailyWindow *out)
{
    *out = (DailyWindow){0};
    if (text_equal(text, "00:00-24:00") || text_equal(text, "0-24")) {
        return NULL;
    }
    TRY_IN(arena, daily_window_parse(arena, text, out), "cannot read the hours \"%s\"", text);
    /* Whoever writes `9-5` hardly means twenty hours. */
    if (!strpbrk(text, ":m") && out->closes_ms < out->opens_ms && out->opens_ms <= DAY_MS / 2 &&
        out->closes_ms > 0) {
        return BAD_REQUEST(arena, "the hours \"%s\" are ambiguous; write them as 09:00-17:00",
                           text);
    }
    return NULL;
}

/* Days, then the hours on those days, and so on, with commas. */
static Error *read_clause(Arena *arena, const char *clause, ActiveHours *hours)
{
    unsigned days = 0;
    bool has_window = false;
    TextList items = text_split(arena, clause, ',');
    LIST_EACH (item, &items) {
        const char *cursor = text_trim(arena, *item);
        while (is_letter(*cursor)) {
            days = has_window ? 0 : days;
            has_window = false;
            TRY(take_days(arena, &cursor, &days));
        }
        if (*cursor) {
            DailyWindow window;
            TRY(read_window(arena, cursor, &window));
            add_window(arena, hours, days ? days : EVERY_DAY, window);
            has_window = true;
        }
    }
    add_window(arena, hours, has_window ? 0 : days, (DailyWindow){0});
    return NULL;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int compare_parts(const void *a, const void *b)
{
    return compare_numbers(&((const DayPart *)a)->opens_ms, &((const DayPart *)b)->opens_ms);
}

static void merge_parts(DayParts *parts)
{
    qsort(parts->items, parts->count, sizeof(DayPart), compare_parts);
    DayPart *last = parts->items;
    LIST_EACH (part, parts) {
        if (part->opens_ms > last->closes_ms) {
            *++last = *part;
        }
        last->closes_ms = MAX(last->closes_ms, part->closes_ms);
    }
    parts->count = (size_t)(last - parts->items) + 1;
}

Error *active_hours_parse(Arena *arena, const char *text, ActiveHours *out)
{
    if (strlen(text) > HOURS_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %d bytes", HOURS_MAX_BYTES);
    }
    *out = (ActiveHours){0};
    TextList clauses = text_split(arena, text_lower(arena, text_unquote(arena, text)), ';');
    LIST_EACH (clause, &clauses) {
        TRY(read_clause(arena, *clause, out));
    }
    bool has_hours = false;
    for (int day = 0; day < 7; day++) {
        if (out->days[day].count > 0) {
            merge_parts(&out->days[day]);
            has_hours = true;
        }
    }
    return has_hours ? NULL : BAD_REQUEST(arena, "it names no hours; write Mon-Fri 08:00-18:00");
}

Error *holidays_parse(Arena *arena, const char *text, IdList *out)
{
    *out = (IdList){0};
    for (const char *at = text_trim(arena, text); *at;) {
        size_t size = strcspn(at, ",; ");
        const char *date = text_unquote(arena, arena_text(arena, (Bytes){at, size}));
        at += size + strspn(at + size, ",; ");
        int64_t start_ms = 0;
        if (size == 0) {
            continue;
        }
        if (strlen(date) != strlen("2026-12-25") || date[4] != '-') {
            return BAD_REQUEST(arena, "\"%s\" is not a date as year-month-day, such as 2026-12-25",
                               text_shorten(arena, date, 40));
        }
        TRY(timestamp_parse(arena, date, &start_ms));
        if (out->count == MAX_HOLIDAYS) {
            return BAD_REQUEST(arena, "it lists more than the limit of %d dates", MAX_HOLIDAYS);
        }
        LIST_PUSH(arena, out, floor_divide(start_ms, DAY_MS));
    }
    if (out->count == 0) {
        return BAD_REQUEST(arena, "it lists no date; for none, write off");
    }
    qsort(out->items, out->count, sizeof(int64_t), compare_numbers);
    return NULL;
}

static int64_t local_day(const ActiveTime *active, int64_t at_ms)
{
    return floor_divide(at_ms + timezone_offset_ms(active->zone, at_ms), DAY_MS);
}

static bool is_holiday(const ActiveTime *active, int64_t day)
{
    return active->holidays.count > 0 &&
           bsearch(&day, active->holidays.items, active->holidays.count, sizeof day,
                   compare_numbers);
}

bool active_time_is_holiday(const ActiveTime *active, int64_t at_ms)
{
    return is_holiday(active, local_day(active, at_ms));
}

int64_t active_time_add(const ActiveTime *active, int64_t from_ms, int64_t duration_ms)
{
    if (!active_time_ever_stops(active)) {
        return from_ms + duration_ms;
    }
    DayParts whole_day = {&(DayPart){0, DAY_MS}, 1, 1};
    int64_t first_day = local_day(active, from_ms);
    for (int64_t day = first_day; day < first_day + MOST_DAYS_WALKED; day++) {
        if (is_holiday(active, day)) {
            continue;
        }
        const DayParts *parts =
            active->hours ? &active->hours->days[calendar_weekday(day)] : &whole_day;
        LIST_EACH (part, parts) {
            int64_t opens_ms =
                MAX(from_ms, timezone_to_utc(active->zone, day * DAY_MS + part->opens_ms));
            int64_t closes_ms = timezone_to_utc(active->zone, day * DAY_MS + part->closes_ms);
            if (opens_ms + duration_ms < closes_ms) {
                return opens_ms + duration_ms;
            }
            duration_ms -= MAX(closes_ms - opens_ms, 0);
        }
    }
    return from_ms + MOST_DAYS_WALKED * DAY_MS + duration_ms;
}
