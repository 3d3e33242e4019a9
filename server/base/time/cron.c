#include "base/time/cron.h"

#include "base/text.h"
#include "base/time/calendar.h"

enum {
    CRON_MAX_BYTES = 512,
    DAY_MINUTES = 24 * 60,
};

typedef struct {
    const char *name;
    int least;
    int most;
    const char *const *value_names; /* From `least` on, ending in NULL. */
} Field;

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};
static const char *const weekday_names[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                            "thursday", "friday", "saturday", NULL};

static const Field fields[] = {
    {"minute", 0, 59, NULL},
    {"hour", 0, 23, NULL},
    {"day of month", 1, 31, NULL},
    {"month", 1, 12, month_names},
    {"day of week", 0, 7, weekday_names},
};

static const char *const shorthands[][2] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

static bool has(uint64_t set, int value)
{
    return set >> value & 1;
}

static Error *parse_value(Arena *arena, const Field *field, const char *text, int *out)
{
    int64_t number;
    if (is_digit(*text) && text_to_int64(text, &number) && number >= field->least &&
        number <= field->most) {
        *out = (int)number;
        return NULL;
    }
    for (int i = 0; field->value_names && field->value_names[i]; i++) {
        if (strlen(text) >= 3 && text_after(field->value_names[i], text)) {
            *out = field->least + i;
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "the %s must be %d to %d%s, not \"%s\"", field->name, field->least,
                       field->most, field->value_names ? " or a name" : "", text);
}

static Error *parse_range(Arena *arena, const Field *field, const char *text, bool has_step,
                          int *out_first, int *out_last)
{
    *out_first = field->least;
    *out_last = field->most;
    if (text_equal(text, "*") || text_equal(text, "?")) {
        return NULL;
    }
    const char *dash = strchr(text, '-');
    if (!dash) {
        TRY(parse_value(arena, field, text, out_first));
        *out_last = has_step ? field->most : *out_first;
        return NULL;
    }
    const char *first = arena_text(arena, (Bytes){text, (size_t)(dash - text)});
    TRY(parse_value(arena, field, first, out_first));
    TRY(parse_value(arena, field, dash + 1, out_last));
    if (field->value_names == weekday_names && *out_last == 0 && *out_first > 0) {
        *out_last = 7;
    }
    if (*out_first > *out_last) {
        return BAD_REQUEST(arena, "the %s range \"%s\" runs backwards; write it as %d-%d,%d-%d",
                           field->name, text, *out_first, field->most, field->least, *out_last);
    }
    return NULL;
}

/* Quartz writes the last Friday as `5L`, and croniter as `L5`. NULL if the item is neither. */
static const char *last_weekday_of(Arena *arena, const char *item)
{
    return text_ends_with(item, "l") ? text_strip_trailing(arena, item, 'l')
                                     : text_after(item, "l");
}

static Error *parse_last_weekday(Arena *arena, const Field *field, const char *text, Cron *cron)
{
    if (!*text) {
        return BAD_REQUEST(arena,
                           "an L alone is ambiguous as the day of week; write 5L for the last "
                           "Friday, or put L as the day of month");
    }
    int weekday = 0;
    TRY(parse_value(arena, field, text, &weekday));
    cron->last_weekdays |= UINT64_C(1) << weekday % 7;
    return NULL;
}

static Error *parse_field(Arena *arena, const Field *field, const char *text, Cron *cron,
                          uint64_t *out)
{
    TextList items = text_split(arena, text, ',');
    LIST_EACH (item, &items) {
        if (out == &cron->days && text_equal(*item, "l")) {
            cron->on_last_day = true;
            continue;
        }
        if (out == &cron->weekdays && last_weekday_of(arena, *item)) {
            TRY(parse_last_weekday(arena, field, last_weekday_of(arena, *item), cron));
            continue;
        }
        const char *slash = strchr(*item, '/');
        int64_t step = 1;
        if (slash && (!text_to_int64(slash + 1, &step) || step < 1 ||
                      step > field->most - field->least + 1)) {
            return BAD_REQUEST(arena, "a step of the %s must be 1 to %d, not \"%s\"", field->name,
                               field->most - field->least + 1, slash + 1);
        }
        int first;
        int last;
        const char *range = arena_text(arena, (Bytes){*item, strcspn(*item, "/")});
        TRY(parse_range(arena, field, range, slash != NULL, &first, &last));
        for (int value = 0; value <= last; value++) {
            *out |= (uint64_t)(value >= first && (value - first) % step == 0) << value;
        }
    }
    return NULL;
}

/* A space after a comma stays within its field. */
static TextList split_fields(Arena *arena, const char *at)
{
    TextList words = {0};
    while (*at) {
        size_t length = strcspn(at, " \t");
        const char *word = arena_text(arena, (Bytes){at, length});
        if (words.count > 0 && text_ends_with(words.items[words.count - 1], ",")) {
            word = arena_printf(arena, "%s%s", words.items[--words.count], word);
        }
        LIST_PUSH(arena, &words, word);
        at += length + strspn(at + length, " \t");
    }
    return words;
}

static bool ever_fires(const Cron *cron)
{
    const int leap_year = 2000;
    for (int month = 1; month <= 12; month++) {
        int length = calendar_month_length(leap_year, month);
        /* A last Friday can fall only in the last week. */
        for (int day = cron->weekdays ? 1 : length - 6; day <= length; day++) {
            if (has(cron->months, month) && has(cron->days, day)) {
                return true;
            }
        }
    }
    return cron->on_last_day || cron->either_day_field;
}

static Error *parse(Arena *arena, const char *text, Cron *out)
{
    if (strlen(text) > CRON_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %d bytes", CRON_MAX_BYTES);
    }
    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        text = text_equal(text, shorthands[i][0]) ? shorthands[i][1] : text;
    }
    if (*text == '@') {
        return BAD_REQUEST(arena,
                           "the shorthands are @hourly, @daily, @weekly, @monthly and @yearly");
    }
    TextList words = split_fields(arena, text);
    if (words.count != COUNT_OF(fields)) {
        return BAD_REQUEST(
            arena,
            "it has %zu field%s, not five (minute, hour, day of month, month, day of "
            "week, as in \"0 6 * * 1-5\")%s",
            words.count, words.count == 1 ? "" : "s",
            words.count > COUNT_OF(fields) ? "; leave out seconds and years" : "");
    }
    *out = (Cron){.either_day_field =
                      !strchr("*?", *words.items[2]) && !strchr("*?", *words.items[4])};
    uint64_t *sets[] = {&out->minutes, &out->hours, &out->days, &out->months, &out->weekdays};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        TRY(parse_field(arena, &fields[i], words.items[i], out, sets[i]));
    }
    out->weekdays = (out->weekdays | out->weekdays >> 7) & 0x7F;
    return ever_fires(out)
               ? NULL
               : BAD_REQUEST(arena, "it never fires: none of its months has such a day");
}

Error *cron_parse(Arena *arena, const char *text, Cron *out)
{
    const char *typed = text_trim(arena, text);
    TRY_IN(arena, parse(arena, text_lower(arena, typed), out), "\"%s\" is not a cron schedule",
           text_shorten(arena, typed, 80));
    return NULL;
}

/* The first matching minute of a day, from `minute` on in `direction` (1 or -1); or -1. */
static int matching_minute(const Cron *cron, int minute, int direction)
{
    for (; minute >= 0 && minute < DAY_MINUTES; minute += direction) {
        if (!has(cron->hours, minute / 60)) {
            minute = minute / 60 * 60 + (direction > 0 ? 59 : 0);
        } else if (has(cron->minutes, minute % 60)) {
            return minute;
        }
    }
    return -1;
}

static bool matches_day(const Cron *cron, Date date, int weekday)
{
    int days_left = calendar_month_length(date.year, date.month) - date.day;
    bool by_month = has(cron->days, date.day) || (cron->on_last_day && days_left == 0);
    bool by_week =
        has(cron->weekdays, weekday) || (has(cron->last_weekdays, weekday) && days_left < 7);
    return cron->either_day_field ? by_month || by_week : by_month && by_week;
}

/* The nearest matching local time: after `local_ms`, or with direction -1 at or before it. One
 * always comes, since every date falls on each day of the week within 40 years. */
static int64_t matching_time(const Cron *cron, int64_t local_ms, int direction)
{
    int64_t minutes = floor_divide(local_ms, MINUTE_MS) + (direction > 0);
    int64_t day = floor_divide(minutes, DAY_MINUTES);
    int from_minute = (int)(minutes - day * DAY_MINUTES);
    for (;; day += direction) {
        Date date = calendar_date(day);
        if (!has(cron->months, date.month)) {
            day += (direction > 0 ? calendar_month_length(date.year, date.month) : 1) - date.day;
        } else if (matches_day(cron, date, calendar_weekday(day))) {
            int minute = matching_minute(cron, from_minute, direction);
            if (minute >= 0) {
                return day * DAY_MS + minute * MINUTE_MS;
            }
        }
        from_minute = direction > 0 ? 0 : DAY_MINUTES - 1;
    }
}

/* The latest time that the clocks have shown so far: just after they go back, not the present. */
static int64_t latest_shown(const TimeZone *zone, int64_t utc_ms)
{
    ZonePeriod period = timezone_period(zone, utc_ms);
    int64_t shown_ms = utc_ms + period.offset_ms;
    if (period.start_ms < utc_ms - 2 * DAY_MS) {
        return shown_ms;
    }
    int64_t before_ms = period.start_ms - 1;
    return MAX(shown_ms, before_ms + timezone_offset_ms(zone, before_ms));
}

static int64_t nearest_firing(const Cron *cron, const TimeZone *zone, int64_t utc_ms, int direction)
{
    const uint64_t every_hour = (UINT64_C(1) << 24) - 1;
    utc_ms = MIN(MAX(utc_ms, EARLIEST_TIME_MS), LATEST_TIME_MS);
    if (cron->hours != every_hour) {
        return timezone_to_utc(zone, matching_time(cron, latest_shown(zone, utc_ms), direction));
    }
    for (;;) {
        ZonePeriod period = timezone_period(zone, utc_ms + (direction > 0));
        int64_t found_ms =
            matching_time(cron, utc_ms + period.offset_ms, direction) - period.offset_ms;
        if (found_ms >= period.start_ms && found_ms < period.end_ms) {
            return found_ms;
        }
        utc_ms = (direction > 0 ? period.end_ms : period.start_ms) - 1;
    }
}

int64_t cron_previous(const Cron *cron, const TimeZone *zone, int64_t at_ms)
{
    return nearest_firing(cron, zone, at_ms, -1);
}

int64_t cron_next(const Cron *cron, const TimeZone *zone, int64_t after_ms)
{
    return nearest_firing(cron, zone, after_ms, 1);
}
