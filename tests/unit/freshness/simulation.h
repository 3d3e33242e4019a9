/* A year of tables that set no policy, with incidents put in, to measure what the learned cadence,
 * `volume-drop` and `partition-silent` find, and how often they cry wolf. It runs the catalog's own
 * rules on each commit's time and size, and leaves out metadata and manifests. */
#pragma once

#include <stdint.h>

typedef enum {
    TABLE_STREAM,
    TABLE_OFFICE_STREAM,
    TABLE_HOURLY,
    TABLE_OFFICE_HOURLY,
    TABLE_DAILY,
    TABLE_WEEKDAY,
    TABLE_WEEKLY,
    TABLE_MONTH_END,
    TABLE_IRREGULAR,
    TABLE_KIND_COUNT,
} TableKind;

typedef enum {
    INCIDENT_OUTAGE,
    INCIDENT_SILENT_REGION,
    INCIDENT_SHORT_LOAD,
    INCIDENT_KIND_COUNT,
} IncidentKind;

typedef struct {
    int64_t incidents;
    int64_t found; /* While they lasted. */
    int64_t false_alarms;
} Score;

typedef struct {
    int64_t tables[TABLE_KIND_COUNT];
    Score scores[TABLE_KIND_COUNT][INCIDENT_KIND_COUNT];
    int64_t commits;
} Scores;

extern const char *const table_kind_names[TABLE_KIND_COUNT];

/* Adds one table's year. Its kind follows from its number, so that 20 in a row have the same mix.
 */
void simulate_table(int64_t seed, int64_t number, Scores *scores);
