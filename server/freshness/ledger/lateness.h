/* Learns how far behind a table's newest event its rows arrive, so that the watermark can stay that
 * far back. One stray row or one backfill must not do that, so it goes by what has come twice. */
#pragma once

#include "base/json/record.h"

typedef struct {
    int64_t at_ms;
    int64_t load; /* Its number. */
    int64_t lateness_ms;
    bool is_backfill; /* It brought no newer event. */
} LateLoad;

/* Rows that arrived behind the watermark. */
typedef struct {
    int64_t at_ms; /* NO_TIME if none have. */
    int64_t oldest_event_ms;
    int64_t watermark_ms;
    bool is_usual; /* The table has had rows nearly this late before. */
} LateData;

extern const RecordField late_data_fields[];

#define LATE_DATA_LIFETIME_MS DAY_MS

typedef struct {
    int64_t last_ms; /* Of the last load, or NO_TIME. */
    int64_t load_count;
    LIST_OF(LateLoad) late_loads; /* The recent ones, but those that two later ones exceed. */
    LateData late_data;
    /* What the watermark allows for now, and the newest event that it was taken from. */
    int64_t allowed_ms;
    int64_t newest_event_ms;
} Lateness;

extern const RecordField lateness_fields[];

#define NO_LATENESS                                                       \
    ((Lateness){NO_TIME, .late_data = {NO_TIME, NO_TIME, NO_TIME, false}, \
                .newest_event_ms = NO_TIME})

/* A commit that only added rows. */
typedef struct {
    int64_t at_ms;
    int64_t oldest_event_ms; /* Of those rows. */
    bool has_newer_event;
    /* The table's before it, or those of the value of `partition-by` that it is latest in. */
    int64_t newest_event_ms;
    int64_t watermark_ms;
    bool is_watermark_promised; /* By a writer, or by `allowed-lateness`. */
} Append;

/* One that is not later than the last is passed over. */
void lateness_add(Arena *arena, Lateness *lateness, Append append);

/* Gives what the watermark is to allow for, now that this is the newest event. That grows no faster
 * than the events advance, so a watermark that has been given out is never taken back. */
int64_t lateness_follow(Lateness *lateness, int64_t newest_event_ms);
