/* Learns when a table gets data, and so by when the next should come.
 *
 * One limit cannot suit a table that rests at night or at weekends: it is either too short for the
 * rest, or too long for the day. So the long gaps, the pauses, are remembered with their times.
 * After a commit, the table is expected back when it came back from the same time of the last
 * weeks, or of the last months if those fit it better. The median of these is taken, so that one
 * outage excuses no other. To that comes a margin, from how far such forecasts have been out. */
#pragma once

#include "base/json/record.h"
#include "base/time/active_time.h"

/* A shorter gap is no pause. An hourly job that skips a run stays below it. */
#define SHORTEST_PAUSE_MS (150 * MINUTE_MS)

typedef struct {
    int64_t first_ms; /* From when its pauses are known. Both are NO_TIME before any data. */
    int64_t last_ms;
    int64_t busy_hours; /* Those with data, counted until it is trusted. */
    bool is_trusted;
    IdList pauses; /* The start and the end of each, in minutes since 1970. */
    /* The last days with data, and the longest gap of each that was no pause, in seconds. */
    IdList days;
    IdList longest_gaps;
    /* These two follow from the rest, and are worked out again after each pause and each day. */
    bool is_monthly;
    int64_t overrun_ms;
} TableCadence;

extern const RecordField table_cadence_fields[];

/* A time that is not later than the last is passed over. */
void table_cadence_add(Arena *arena, TableCadence *cadence, int64_t at_ms);

typedef struct {
    int64_t due_ms; /* NO_TIME while too little is known. */
    /* Later than that only over the table's first weekend, when it may be resting. */
    int64_t late_ms;
} Forecast;

/* For the data that follows that of `last_ms`. */
Forecast table_cadence_forecast(const TableCadence *cadence, const ActiveTime *active,
                                int64_t last_ms);
