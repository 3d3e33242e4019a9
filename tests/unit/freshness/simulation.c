#include "simulation.h"

#include <math.h>

#include "base/digest.h"
#include "base/system/tzdata.h"
#include "base/time/calendar.h"
#include "freshness/manifests/value_data.h"
#include "lake.h"

/* 2026-01-01. */
#define YEAR_START_MS INT64_C(1767225600000)
/* Nothing can be found before it has been learned. False alarms count from the first commit. */
#define FIRST_INCIDENT_MS (35 * DAY_MS)

enum {
    YEAR_DAYS = 365,
    MOST_REGIONS = 6,
};

const char *const table_kind_names[] = {"stream",        "office stream", "hourly",
                                        "office hourly", "daily",         "weekday",
                                        "weekly",        "month end",     "irregular"};

static const TableKind mix[] = {
    TABLE_STREAM, TABLE_DAILY,         TABLE_WEEKDAY,       TABLE_HOURLY, TABLE_OFFICE_STREAM,
    TABLE_STREAM, TABLE_DAILY,         TABLE_WEEKDAY,       TABLE_HOURLY, TABLE_OFFICE_HOURLY,
    TABLE_STREAM, TABLE_DAILY,         TABLE_WEEKDAY,       TABLE_WEEKLY, TABLE_MONTH_END,
    TABLE_DAILY,  TABLE_OFFICE_STREAM, TABLE_OFFICE_HOURLY, TABLE_HOURLY, TABLE_IRREGULAR,
};

/* The jobs go by these clocks. The catalog is not told. */
static const char *const zone_names[] = {
    "UTC",        "Europe/Berlin",   "America/New_York", "America/Los_Angeles",
    "Asia/Tokyo", "Australia/Sydney"};

/* How long each kind of incident lasts, at least and at most, in hours. */
static const double incident_hours[TABLE_KIND_COUNT][INCIDENT_KIND_COUNT][2] = {
    [TABLE_STREAM] = {{1, 48}, {6, 120}, {1, 12}},
    [TABLE_OFFICE_STREAM] = {{2, 72}, {24, 120}, {2, 24}},
    [TABLE_HOURLY] = {{4, 48}, {12, 120}, {0.1, 6}},
    [TABLE_OFFICE_HOURLY] = {{5, 72}, {24, 120}, {0.1, 6}},
    [TABLE_DAILY] = {{12, 96}, {36, 168}, {4, 30}},
    [TABLE_WEEKDAY] = {{12, 96}, {36, 168}, {4, 30}},
    [TABLE_WEEKLY] = {{24, 200}, {200, 400}, {4, 30}},
    [TABLE_MONTH_END] = {{24, 200}, {800, 1000}, {4, 30}},
    [TABLE_IRREGULAR] = {{120, 336}, {240, 480}, {4, 30}},
};
static const double incidents_per_year[INCIDENT_KIND_COUNT] = {3, 2, 2};

typedef struct {
    Arena *arena;
    int64_t random;
    TableKind kind;
    Score *scores;
    int64_t *commit_count;
    const TimeZone *zone;
    int64_t start_ms;

    int64_t period_ms;  /* Of a stream, or the mean of an irregular table. */
    int64_t first_hour; /* Of its job or its office. */
    double run_minutes; /* The median. */
    int64_t steps;      /* Commits in a run. */
    int64_t variant;    /* The weekday of a weekly table, and which day ends a month. */
    double rows;
    double noise;
    double growth; /* In the year. */
    double night_share;
    double weekend_share;
    double month_end_factor;
    size_t region_count; /* The last one is rare. */
    int64_t resumes_ms;  /* After a stream's restart. */

    int64_t next_incident_ms;
    IncidentKind incident;
    int64_t incident_end_ms; /* NO_TIME if there is none. */
    double short_share;
    bool is_found;

    TableCadence cadence;
    Volume volume;
    FieldState field;
    ValueState regions[MOST_REGIONS + 1];
    bool is_silent[MOST_REGIONS + 1];
} Table;

static double uniform(Table *table, double least, double most)
{
    table->random = digest_numbers(table->random, 1);
    return least + (most - least) * (double)((uint64_t)table->random >> 11) / 0x1p53;
}

static int64_t choose(Table *table, int64_t count)
{
    return (int64_t)uniform(table, 0, (double)count);
}

static double log_uniform(Table *table, double least, double most)
{
    return exp(uniform(table, log(least), log(most)));
}

static double exponential(Table *table)
{
    return -log(1 - uniform(table, 0, 1));
}

static double log_normal(Table *table, double sigma)
{
    double radius = sqrt(2 * exponential(table));
    return exp(sigma * radius * cos(uniform(table, 0, 2 * acos(-1))));
}

static bool is_stream(const Table *table)
{
    return table->kind == TABLE_STREAM || table->kind == TABLE_OFFICE_STREAM;
}

static bool is_in(const Table *table, IncidentKind kind)
{
    return table->incident_end_ms != NO_TIME && table->incident == kind;
}

static void alarm_for(Table *table, IncidentKind kind, bool is_true)
{
    table->scores[kind].found += is_true && !table->is_found;
    table->is_found |= is_true;
    table->scores[kind].false_alarms += !is_true;
}

static void plan_incident(Table *table, int64_t after_ms)
{
    double rate = incidents_per_year[INCIDENT_OUTAGE] + incidents_per_year[INCIDENT_SHORT_LOAD] +
                  (table->region_count > 0 ? incidents_per_year[INCIDENT_SILENT_REGION] : 0);
    /* A table that loads twelve times a year does not fail five of them. */
    double share = table->kind == TABLE_MONTH_END ? 0.25 : table->kind == TABLE_WEEKLY ? 0.5 : 1;
    table->next_incident_ms =
        after_ms + (int64_t)(exponential(table) / (rate * share) * YEAR_DAYS * DAY_MS);
    double choice = uniform(table, 0, rate);
    table->incident = choice < incidents_per_year[INCIDENT_OUTAGE] ? INCIDENT_OUTAGE
                      : choice < rate - incidents_per_year[INCIDENT_SHORT_LOAD]
                          ? INCIDENT_SILENT_REGION
                          : INCIDENT_SHORT_LOAD;
    table->incident_end_ms = NO_TIME;
}

/* It starts with a commit that it spoils. */
static void start_incident(Table *table, int64_t at_ms)
{
    const double *hours = incident_hours[table->kind][table->incident];
    table->incident_end_ms = at_ms + (int64_t)(log_uniform(table, hours[0], hours[1]) * HOUR_MS);
    table->short_share = log_uniform(table, 0.001, 0.1);
    table->is_found = false;
    table->scores[table->incident].incidents++;
}

static void check_cadence(Table *table, int64_t at_ms)
{
    int64_t last_ms = table->cadence.last_ms;
    ActiveTime always = {timezone_utc(), NULL, {0}};
    /* No limit is under a quarter of an hour, and this spares most of the work. */
    if (last_ms != NO_TIME && at_ms - last_ms > 10 * MINUTE_MS) {
        int64_t late_ms = table_cadence_forecast(&table->cadence, &always, last_ms).late_ms;
        if (late_ms != NO_TIME && at_ms > late_ms) {
            alarm_for(table, INCIDENT_OUTAGE, is_in(table, INCIDENT_OUTAGE));
        }
    }
    table_cadence_add(table->arena, &table->cadence, at_ms);
}

static void check_volume(Table *table, int64_t at_ms, double rows, bool is_short)
{
    bool was_dropped = table->volume.drop.load_at_ms != NO_TIME;
    Load load = {at_ms, MAX(llround(rows * (is_short ? table->short_share : 1)), 1), 0};
    volume_add(table->arena, &table->volume, load, is_stream(table));
    if (table->volume.drop.load_at_ms != NO_TIME && (is_short || !was_dropped)) {
        alarm_for(table, INCIDENT_SHORT_LOAD, is_short);
    }
}

static void check_regions(Table *table, int64_t at_ms, bool lacks_first)
{
    ActiveTime always = {timezone_utc(), NULL, {0}};
    SnapshotEvidence head = {.newest_bound_ms = at_ms};
    for (size_t i = lacks_first; i < table->region_count; i++) {
        ValueState *region = &table->regions[i];
        if (i + 1 < table->region_count || uniform(table, 0, 1) < 0.1) {
            region->as_of = (Arrival){at_ms, .evidence = is_stream(table) ? EVIDENCE_STREAM : NULL};
            region->highest_bound_ms = at_ms;
            value_note_load(table->arena, region, &table->field, &head);
        }
    }
    for (size_t i = 0; i < table->region_count; i++) {
        ValueState *region = &table->regions[i];
        bool is_silent = false;
        if (region->load_count > 0 && at_ms - region->as_of.at_ms > 10 * MINUTE_MS) {
            value_forecast(region, &table->field, &always);
            is_silent = value_is_silent(region, &table->field, &head);
        }
        if (is_silent && !table->is_silent[i]) {
            alarm_for(table, INCIDENT_SILENT_REGION, i == 0 && lacks_first);
        }
        table->is_silent[i] = is_silent;
    }
}

static double usual_rows(Table *table, int64_t at_ms)
{
    int64_t local_ms = at_ms + timezone_offset_ms(table->zone, at_ms);
    int64_t day = local_ms / DAY_MS;
    Date date = calendar_date(day);
    double rows = table->rows * log_normal(table, table->noise) *
                  pow(table->growth, (double)(at_ms - table->start_ms) / (YEAR_DAYS * DAY_MS));
    if (table->kind <= TABLE_OFFICE_HOURLY) {
        double daylight =
            (1 - cos(2 * acos(-1) * (double)(local_ms % DAY_MS - 3 * HOUR_MS) / DAY_MS)) / 2;
        rows *= table->night_share + (1 - table->night_share) * daylight;
    }
    if (table->kind <= TABLE_WEEKDAY) {
        rows *= calendar_weekday(day) % 6 == 0 ? table->weekend_share : 1;
        rows *= calendar_month_length(date.year, date.month) - date.day < 3
                    ? table->month_end_factor
                    : 1;
    }
    return rows;
}

/* The job is due to commit now. */
static void commit_at(Table *table, int64_t at_ms, double share, bool starts_run)
{
    if (at_ms <= table->cadence.last_ms) {
        return;
    }
    if (table->incident_end_ms == NO_TIME && at_ms >= table->next_incident_ms && starts_run) {
        start_incident(table, at_ms);
    }
    bool goes_on = at_ms < table->incident_end_ms;
    if (goes_on && is_in(table, INCIDENT_OUTAGE)) {
        return;
    }
    ++*table->commit_count;
    check_cadence(table, at_ms);
    check_volume(table, at_ms, usual_rows(table, at_ms) * share,
                 goes_on && is_in(table, INCIDENT_SHORT_LOAD));
    check_regions(table, at_ms, goes_on && is_in(table, INCIDENT_SILENT_REGION));
    if (table->incident_end_ms != NO_TIME && !goes_on) {
        plan_incident(table, at_ms);
    }
}

/* A run takes a while, now and then fails once and is tried again, and may commit in steps. */
static void run_job(Table *table, int64_t local_ms)
{
    int64_t at_ms = timezone_to_utc(table->zone, local_ms);
    int64_t attempts = uniform(table, 0, 1) < 0.02 ? 2 : 1;
    at_ms += attempts * (int64_t)(table->run_minutes * log_normal(table, 0.35) * MINUTE_MS);
    for (int64_t step = 0; step < table->steps; step++) {
        commit_at(table, at_ms, 1.0 / (double)(1 + 2 * step), step == 0);
        at_ms += (int64_t)(uniform(table, 0.5, 8) * MINUTE_MS);
    }
}

/* About twice a month it is restarted, which takes some minutes. */
static void run_stream(Table *table, int64_t from_local_ms, int64_t until_local_ms)
{
    int64_t until_ms = timezone_to_utc(table->zone, until_local_ms);
    for (int64_t at_ms = timezone_to_utc(table->zone, from_local_ms); at_ms < until_ms;
         at_ms += table->period_ms) {
        if (uniform(table, 0, 15 * DAY_MS) < (double)table->period_ms) {
            table->resumes_ms = at_ms + (int64_t)(log_uniform(table, 1, 10) * MINUTE_MS);
        }
        if (at_ms >= table->resumes_ms) {
            bool is_partial = at_ms < table->resumes_ms + table->period_ms;
            commit_at(table, at_ms + choose(table, 10 * SECOND_MS),
                      is_partial ? uniform(table, 0.01, 3) : 1, true);
        }
    }
}

static bool ends_month(const Table *table, int64_t day)
{
    Date date = calendar_date(day);
    int days_left = calendar_month_length(date.year, date.month) - date.day;
    int weekday = calendar_weekday(day);
    switch (table->variant % 3) {
    case 0:
        return days_left == 0;
    case 1:
        return date.day == 1;
    default:
        return weekday % 6 != 0 && (days_left == 0 || (weekday == 5 && days_left <= 2));
    }
}

static void run_day(Table *table, int64_t day)
{
    int64_t midnight_ms = day * DAY_MS;
    int64_t opens_ms = midnight_ms + (7 + table->first_hour % 3) * HOUR_MS;
    int64_t closes_ms = opens_ms + 10 * HOUR_MS;
    bool is_workday = calendar_weekday(day) % 6 != 0;
    bool runs[TABLE_KIND_COUNT] = {[TABLE_DAILY] = true,
                                   [TABLE_WEEKDAY] = is_workday,
                                   [TABLE_WEEKLY] = calendar_weekday(day) == table->variant,
                                   [TABLE_MONTH_END] = ends_month(table, day)};
    if (runs[table->kind]) {
        run_job(table, midnight_ms + table->first_hour * HOUR_MS);
    } else if (table->kind == TABLE_STREAM) {
        run_stream(table, midnight_ms, midnight_ms + DAY_MS);
    } else if (table->kind == TABLE_OFFICE_STREAM && is_workday) {
        opens_ms += choose(table, 40 * MINUTE_MS);
        run_stream(table, opens_ms, closes_ms + choose(table, HOUR_MS));
    }
    for (int64_t at_ms = midnight_ms; at_ms < midnight_ms + DAY_MS; at_ms += HOUR_MS) {
        bool is_open = is_workday && at_ms >= opens_ms && at_ms <= closes_ms;
        bool is_hourly =
            table->kind == TABLE_HOURLY || (table->kind == TABLE_OFFICE_HOURLY && is_open);
        /* A scheduler skips a run now and then, and nobody wants to hear of it. */
        if (is_hourly && uniform(table, 0, 1) > 0.002) {
            run_job(table, at_ms);
        }
        if (table->kind == TABLE_IRREGULAR &&
            uniform(table, 0, (double)table->period_ms) < HOUR_MS) {
            run_job(table, at_ms);
        }
    }
}

static void choose_habits(Table *table)
{
    static const int64_t stream_minutes[] = {1, 2, 5, 5};
    bool is_frequent = table->kind <= TABLE_OFFICE_HOURLY;
    lake_require(timezone_find(table->arena, tzdata_source(),
                               zone_names[choose(table, COUNT_OF(zone_names))], &table->zone));
    table->start_ms = YEAR_START_MS + choose(table, 28) * DAY_MS;
    table->period_ms = is_stream(table) ? stream_minutes[choose(table, 4)] * MINUTE_MS
                                        : (int64_t)(uniform(table, 6, 24) * HOUR_MS);
    table->first_hour = choose(table, 24);
    table->run_minutes = is_frequent ? uniform(table, 2, 15) : log_uniform(table, 5, 90);
    table->steps = is_frequent || choose(table, 4) > 0 ? 1 : 3;
    table->variant = choose(table, 7);
    table->rows = log_uniform(table, 1e3, 1e7);
    table->noise = table->kind == TABLE_IRREGULAR ? 0.8 : uniform(table, 0.05, 0.35);
    table->growth = log_uniform(table, 0.7, 4);
    table->night_share = log_uniform(table, 0.05, 1);
    table->weekend_share = log_uniform(table, 0.1, 1);
    table->month_end_factor = choose(table, 4) == 0 ? uniform(table, 2, 6) : 1;
    table->region_count = choose(table, 3) == 0 ? (size_t)(4 + choose(table, MOST_REGIONS - 2)) : 0;
}

void simulate_table(int64_t seed, int64_t number, Scores *scores)
{
    SCRATCH_ARENA(arena);
    TableKind kind = mix[(size_t)number % COUNT_OF(mix)];
    Table table = {arena,
                   digest_numbers(seed, number),
                   kind,
                   scores->scores[kind],
                   &scores->commits,
                   .field = {"region", .last_load_ms = NO_TIME, .last_new_value_ms = NO_TIME}};
    record_read(arena, NULL, table_cadence_fields, &table.cadence);
    record_read(arena, NULL, volume_fields, &table.volume);
    for (size_t i = 0; i < COUNT_OF(table.regions); i++) {
        table.regions[i] = value_state_new(arena, "region", "region");
    }
    choose_habits(&table);
    plan_incident(&table, table.start_ms + FIRST_INCIDENT_MS);
    scores->tables[kind]++;
    /* An incident that has begun is seen to its end. */
    for (int64_t day = 0; day < YEAR_DAYS || table.incident_end_ms != NO_TIME; day++) {
        run_day(&table, table.start_ms / DAY_MS + day);
    }
}
