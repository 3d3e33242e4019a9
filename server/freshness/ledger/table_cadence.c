#include "freshness/ledger/table_cadence.h"

#include <stdlib.h>

#include "base/time/calendar.h"
#include "iceberg/id_map.h"

#define WEEK_MS (7 * DAY_MS)
/* A restart or a deployment holds up any writer for some minutes. */
#define LEAST_MARGIN_MS (15 * MINUTE_MS)
/* Jobs go by local time, and the table's zone is seldom set. So twice a year, all is an hour off.
 */
#define CLOCK_CHANGE_MS (90 * MINUTE_MS)
/* Commits within so long are steps of one job. */
#define LONGEST_JOB_MS (3 * HOUR_MS)
/* A longer pause is a weekend or an outage, and says nothing of the other days. */
#define LONGEST_DAILY_PAUSE_MS (36 * HOUR_MS)
#define PAUSES_KEPT_MS (10 * WEEK_MS)

enum {
    TRUSTED_FROM_HOURS = 20,
    TRUSTED_FROM_PAUSES = 3,
    DAYS_KEPT = 40,
    FEW_DAYS = 10,
    FEWEST_PAUSES_KEPT = 24,
    MOST_PAUSES_KEPT = 160,
    PERIODS_COMPARED = 6,
};

const RecordField table_cadence_fields[] = {
    RECORD_FIELD(TableCadence, first_ms, "first", RECORD_MS),
    RECORD_FIELD(TableCadence, last_ms, "last", RECORD_MS),
    RECORD_FIELD(TableCadence, busy_hours, "hours", RECORD_NUMBER),
    RECORD_FIELD(TableCadence, is_trusted, "trusted", RECORD_FLAG),
    RECORD_FIELD(TableCadence, pauses, "pauses", RECORD_NUMBERS),
    RECORD_FIELD(TableCadence, days, "days", RECORD_NUMBERS),
    RECORD_FIELD(TableCadence, longest_gaps, "gaps", RECORD_NUMBERS),
    RECORD_FIELD(TableCadence, is_monthly, "monthly", RECORD_FLAG),
    RECORD_FIELD(TableCadence, overrun_ms, "overrun", RECORD_NUMBER),
    {0},
};

typedef enum {
    BY_DAY,
    BY_WEEK,
    BY_MONTH,
} Period;

typedef struct {
    int64_t start_ms;
    int64_t end_ms;
} Pause;

static size_t pause_count(const TableCadence *cadence)
{
    return cadence->pauses.count / 2;
}

static Pause pause_at(const TableCadence *cadence, size_t index)
{
    const int64_t *minutes = cadence->pauses.items + 2 * index;
    return (Pause){minutes[0] * MINUTE_MS, minutes[1] * MINUTE_MS};
}

static int64_t length_ms(Pause pause)
{
    return pause.end_ms - pause.start_ms;
}

/* Late in a month, the same day is the one that is as far from the end. */
static int64_t same_time_before(int64_t at_ms, Period period, int count)
{
    if (period != BY_MONTH) {
        return at_ms - count * (period == BY_DAY ? DAY_MS : WEEK_MS);
    }
    int64_t day = floor_divide(at_ms, DAY_MS);
    Date date = calendar_date(day);
    int months = date.year * 12 + date.month - 1 - count;
    Date then = {months / 12, months % 12 + 1, date.day};
    if (date.day > 20) {
        then.day += calendar_month_length(then.year, then.month) -
                    calendar_month_length(date.year, date.month);
    }
    return at_ms + (calendar_day_number(then) - day) * DAY_MS;
}

/* From when a commit may be the last before this pause. A job that runs early is still that run. */
static int64_t earliest_start_ms(const TableCadence *cadence, size_t index, Period period)
{
    Pause pause = pause_at(cadence, index);
    int64_t slack_ms = period == BY_MONTH ? length_ms(pause) / 8 : 0;
    int64_t earliest_ms = pause.start_ms - MAX(CLOCK_CHANGE_MS, slack_ms);
    Pause before = index > 0 ? pause_at(cadence, index - 1)
                             : (Pause){cadence->first_ms - length_ms(pause), cadence->first_ms};
    if (pause.start_ms - before.end_ms > LONGEST_JOB_MS) {
        return earliest_ms;
    }
    return MIN(earliest_ms, before.end_ms - MIN(length_ms(before), length_ms(pause)) / 3);
}

/* How long the table was away after a commit at about that time, by its first `known` pauses.
 * NO_TIME if that time cannot tell. */
static int64_t wait_from(const TableCadence *cadence, size_t known, Period period, int64_t at_ms)
{
    for (size_t i = known; i > 0 && pause_at(cadence, i - 1).end_ms > at_ms; i--) {
        if (earliest_start_ms(cadence, i - 1, period) <= at_ms) {
            Pause pause = pause_at(cadence, i - 1);
            return period == BY_DAY && length_ms(pause) > LONGEST_DAILY_PAUSE_MS
                       ? NO_TIME
                       : pause.end_ms - at_ms;
        }
    }
    return 0;
}

/* NO_TIME if the table is not a period old. */
static int64_t usual_wait_ms(const TableCadence *cadence, size_t known, Period period,
                             int64_t at_ms)
{
    int64_t waits[PERIODS_COMPARED];
    size_t count = 0;
    int64_t known_from_ms = known > 0
                                ? MIN(cadence->first_ms, earliest_start_ms(cadence, 0, period))
                                : cadence->first_ms;
    for (int back = 1; back <= PERIODS_COMPARED; back++) {
        int64_t then_ms = same_time_before(at_ms, period, back);
        int64_t wait_ms =
            then_ms < known_from_ms ? NO_TIME : wait_from(cadence, known, period, then_ms);
        if (wait_ms != NO_TIME) {
            waits[count++] = wait_ms;
        }
    }
    qsort(waits, count, sizeof *waits, ids_compare);
    return count > 0 ? waits[count / 2] : NO_TIME;
}

/* Any zone's weekend starts on Friday evening at the earliest. */
static bool touches_weekend(int64_t from_ms, int64_t until_ms)
{
    int64_t day = floor_divide(until_ms + 6 * HOUR_MS, DAY_MS);
    int64_t saturday = day - (calendar_weekday(day) + 1) % 7;
    return from_ms < (saturday + 2) * DAY_MS;
}

/* How much later than its forecast the pause ended. NO_TIME if there could be no forecast. */
static int64_t error_ms(const TableCadence *cadence, size_t index, Period period)
{
    Pause pause = pause_at(cadence, index);
    int64_t wait_ms = usual_wait_ms(cadence, index, period, pause.start_ms);
    if (wait_ms == NO_TIME && period == BY_WEEK && !touches_weekend(pause.start_ms, pause.end_ms)) {
        wait_ms = usual_wait_ms(cadence, index, BY_DAY, pause.start_ms);
    }
    return wait_ms == NO_TIME ? NO_TIME : length_ms(pause) - wait_ms;
}

/* What happens on one day in ten is usual. What is rarer is an incident, and teaches nothing. */
static int64_t usual_worst(int64_t *of_each_day, size_t count)
{
    qsort(of_each_day, count, sizeof *of_each_day, ids_compare);
    return count > 0 ? of_each_day[count - 1 - count / 10] : 0;
}

typedef struct {
    int64_t errors_ms[MOST_PAUSES_KEPT]; /* Of each pause. */
} Backtest;

static void backtest(const TableCadence *cadence, Period period, Backtest *out)
{
    for (size_t i = 0; i < pause_count(cadence); i++) {
        out->errors_ms[i] = error_ms(cadence, i, period);
    }
}

/* An outage may last about a month by chance, but not again and again. */
static bool fits_months(const TableCadence *cadence, const Backtest *weekly,
                        const Backtest *monthly)
{
    int64_t weekly_ms = 0;
    int64_t monthly_ms = 0;
    size_t long_pauses = 0;
    for (size_t i = 0; i < pause_count(cadence); i++) {
        long_pauses += length_ms(pause_at(cadence, i)) > 10 * DAY_MS;
        if (weekly->errors_ms[i] != NO_TIME && monthly->errors_ms[i] != NO_TIME) {
            weekly_ms += llabs(weekly->errors_ms[i]);
            monthly_ms += llabs(monthly->errors_ms[i]);
        }
    }
    return long_pauses >= 2 && monthly_ms < weekly_ms;
}

static int64_t usual_overrun_ms(const TableCadence *cadence, const Backtest *test)
{
    int64_t overruns_ms[DAYS_KEPT] = {0};
    size_t pause = 0;
    for (size_t i = 0; i < cadence->days.count; i++) {
        int64_t day_ms = cadence->days.items[i] * DAY_MS;
        for (; pause < pause_count(cadence) && pause_at(cadence, pause).end_ms < day_ms + DAY_MS;
             pause++) {
            if (pause_at(cadence, pause).end_ms >= day_ms) {
                overruns_ms[i] = MAX(overruns_ms[i], test->errors_ms[pause]);
            }
        }
    }
    return usual_worst(overruns_ms, cadence->days.count);
}

/* A job that seldom runs need not wait for twenty runs, if it comes when it is expected. */
static bool is_punctual(const TableCadence *cadence, const Backtest *test)
{
    size_t wanted = TRUSTED_FROM_PAUSES - cadence->is_monthly;
    for (size_t i = pause_count(cadence); i > 0 && wanted > 0; i--) {
        int64_t error = test->errors_ms[i - 1];
        if (error != NO_TIME && llabs(error) > length_ms(pause_at(cadence, i - 1)) / 6) {
            return false;
        }
        wanted -= error != NO_TIME;
    }
    return wanted == 0;
}

static void fit(TableCadence *cadence)
{
    Backtest weekly;
    Backtest monthly;
    backtest(cadence, BY_WEEK, &weekly);
    backtest(cadence, BY_MONTH, &monthly);
    cadence->is_monthly = fits_months(cadence, &weekly, &monthly);
    const Backtest *best = cadence->is_monthly ? &monthly : &weekly;
    cadence->overrun_ms = usual_overrun_ms(cadence, best);
    cadence->is_trusted |= is_punctual(cadence, best);
}

static void add_pause(Arena *arena, TableCadence *cadence, int64_t end_ms)
{
    LIST_PUSH(arena, &cadence->pauses, floor_divide(cadence->last_ms, MINUTE_MS));
    LIST_PUSH(arena, &cadence->pauses, floor_divide(end_ms, MINUTE_MS));
    while (pause_count(cadence) > MOST_PAUSES_KEPT ||
           (pause_count(cadence) > FEWEST_PAUSES_KEPT &&
            pause_at(cadence, 0).end_ms < end_ms - PAUSES_KEPT_MS)) {
        cadence->first_ms = pause_at(cadence, 0).end_ms;
        ids_keep_last(&cadence->pauses, cadence->pauses.count - 2);
    }
}

void table_cadence_add(Arena *arena, TableCadence *cadence, int64_t at_ms)
{
    if (at_ms <= cadence->last_ms) {
        return;
    }
    if (cadence->last_ms == NO_TIME) {
        cadence->first_ms = at_ms;
    }
    int64_t gap_ms = cadence->last_ms == NO_TIME ? 0 : at_ms - cadence->last_ms;
    int64_t day = floor_divide(at_ms, DAY_MS);
    bool is_new_day = cadence->days.count == 0 || day != floor_divide(cadence->last_ms, DAY_MS);
    if (is_new_day) {
        LIST_PUSH(arena, &cadence->days, day);
        LIST_PUSH(arena, &cadence->longest_gaps, 0);
        ids_keep_last(&cadence->days, DAYS_KEPT);
        ids_keep_last(&cadence->longest_gaps, DAYS_KEPT);
    }
    if (gap_ms >= SHORTEST_PAUSE_MS) {
        add_pause(arena, cadence, at_ms);
    } else {
        int64_t *longest = &cadence->longest_gaps.items[cadence->longest_gaps.count - 1];
        *longest = MAX(*longest, gap_ms / SECOND_MS);
    }
    if (!cadence->is_trusted) {
        cadence->busy_hours += is_new_day || at_ms / HOUR_MS != cadence->last_ms / HOUR_MS;
        cadence->is_trusted =
            cadence->busy_hours > TRUSTED_FROM_HOURS && at_ms - cadence->first_ms >= DAY_MS;
    }
    cadence->last_ms = at_ms;
    if (is_new_day || gap_ms >= SHORTEST_PAUSE_MS) {
        fit(cadence);
    }
}

static int64_t margin_ms(const TableCadence *cadence, int64_t wait_ms)
{
    int64_t gaps[DAYS_KEPT];
    size_t count = MIN(cadence->longest_gaps.count, DAYS_KEPT);
    for (size_t i = 0; i < count; i++) {
        gaps[i] = cadence->longest_gaps.items[i];
    }
    int64_t margin = MAX(3 * usual_worst(gaps, count) * SECOND_MS, 4 * cadence->overrun_ms);
    if (wait_ms > 0) {
        /* A weekend makes a job no less punctual, but one that seldom runs may slip by days. */
        int64_t period_ms = wait_ms > 5 * DAY_MS ? wait_ms : MIN(wait_ms, DAY_MS);
        margin = MAX(margin + CLOCK_CHANGE_MS, period_ms / (count < FEW_DAYS ? 2 : 8));
    }
    return MAX(margin, LEAST_MARGIN_MS);
}

/* Holidays stop the clock, and may carry a table into its weekend. */
static int64_t past_holidays(const TableCadence *cadence, const ActiveTime *active, int64_t last_ms,
                             int64_t wait_ms, int64_t margin)
{
    ActiveTime holidays = {active->zone, NULL, active->holidays};
    int64_t due_ms = active_time_add(&holidays, last_ms, wait_ms + margin);
    /* As if the last commit had come on the holiday. */
    int64_t from_ms = due_ms - wait_ms - margin;
    int64_t rest_ms = from_ms > last_ms
                          ? usual_wait_ms(cadence, pause_count(cadence), BY_WEEK, from_ms)
                          : NO_TIME;
    return rest_ms > wait_ms ? active_time_add(&holidays, due_ms, rest_ms - wait_ms) : due_ms;
}

/* From Saturday noon to Sunday noon in UTC, it is the weekend in every zone. */
static bool is_weekend_everywhere(int64_t at_ms)
{
    return calendar_weekday(floor_divide(at_ms - 12 * HOUR_MS, DAY_MS)) == 6;
}

Forecast table_cadence_forecast(const TableCadence *cadence, const ActiveTime *active,
                                int64_t last_ms)
{
    if (!cadence->is_trusted || last_ms == NO_TIME) {
        return (Forecast){NO_TIME, NO_TIME};
    }
    size_t known = pause_count(cadence);
    int64_t wait_ms =
        usual_wait_ms(cadence, known, cadence->is_monthly ? BY_MONTH : BY_WEEK, last_ms);
    bool is_first_week = wait_ms == NO_TIME;
    wait_ms = is_first_week ? MAX(usual_wait_ms(cadence, known, BY_DAY, last_ms), 0) : wait_ms;
    int64_t margin = margin_ms(cadence, wait_ms);
    int64_t due_ms = past_holidays(cadence, active, last_ms, wait_ms, margin);
    int64_t resumed_ms = active_time_add(active, due_ms, 0);
    if (resumed_ms > due_ms) {
        due_ms = active_time_add(active, resumed_ms, MIN(margin, CLOCK_CHANGE_MS));
    }
    bool may_rest =
        is_first_week && touches_weekend(last_ms, due_ms) && !is_weekend_everywhere(last_ms);
    return (Forecast){due_ms, due_ms + (may_rest ? 2 * DAY_MS + CLOCK_CHANGE_MS : 0)};
}
