/* What is remembered of one value of a partition field, such as `region=eu`, and of the field. */
#pragma once

#include "freshness/ledger/arrival.h"
#include "freshness/ledger/table_cadence.h"

typedef struct {
    /* These are columns of its row. The rest is one record. */
    const char *label;
    const char *field;
    bool is_promised;      /* Its field is that of `partition-by`. */
    int64_t manifest_key;  /* While this manifest is the head's, so is the value's newest data. */
    int64_t retired_at_ms; /* NO_TIME unless it has been retired, and has had no data since. */

    Arrival as_of;
    bool is_age_unknown; /* Its data came no later than `as_of`, but may be older. */
    bool is_empty;
    int64_t newest_bound_ms;
    int64_t newest_event_ms;
    int64_t newest_file_rows;

    /* These outlive its rows, so that the same rows do not count twice. */
    int64_t highest_bound_ms;
    int64_t last_added; /* These two are fingerprints of files. */
    int64_t last_counted;
    Arrival highest_as_of;
    int64_t last_file_ms; /* Commits until then have been looked at. */

    /* Its loads, and their numbers among those of the whole field. */
    int64_t first_ms;
    int64_t load_count;
    int64_t first_load;
    int64_t last_load;
    int64_t last_skip; /* Loads of other values between two of its own. */
    int64_t longest_skip;
    bool was_abreast; /* After its last load, its newest event was about the table's. */
    TableCadence cadence;
    int64_t due_ms; /* NO_TIME unless it has a cadence, and keeps pace. */
} ValueState;

typedef LIST_OF(ValueState) ValueStates;

extern const RecordField value_state_fields[];

static inline bool value_is_retired(const ValueState *value)
{
    return value->retired_at_ms != NO_TIME && value->retired_at_ms >= value->as_of.at_ms;
}

/* Whether it has loaded steadily, but not for long enough to have a cadence. */
bool value_is_young_and_steady(const ValueState *value);

/* A value that has been silent for this long has ended. */
#define SILENCE_LIFETIME_MS (30 * DAY_MS)

typedef struct {
    const char *name;
    bool is_promised;
    bool is_unfit; /* It has too many values, or those of a date or an id. None is kept. */
    int64_t value_count;
    int64_t load_count;
    int64_t most_loads; /* Of any one value. */
    int64_t last_load_ms;
    int64_t last_new_value_ms;
} FieldState;

/* Part of the table's history. The values are rows of their own, so a commit touches only its own.
 */
typedef struct {
    int64_t table_id; /* Whose rows they are: the predecessor's, until they have been copied. */
    int64_t column_key;
    LIST_OF(FieldState) fields;
} PartitionHistory;

extern const RecordField partition_history_fields[];

/* The values of the `partition-by` field that decide the table's status. A label is NULL if there
 * is no such value. */
typedef struct {
    const char *field;   /* NULL if the table has no such setting, or it cannot be used. */
    const char *problem; /* Why it cannot, or NULL. */
    const char *oldest;
    Arrival as_of;
    const char *furthest_behind;
    int64_t newest_event_ms;
    const char *empty;
    const char *of_unknown_age;
    const char *silent;
    int64_t silent_since_ms;
} WorstValues;

#define NO_WORST_VALUES \
    ((WorstValues){.as_of = NO_ARRIVAL, .newest_event_ms = NO_TIME, .silent_since_ms = NO_TIME})

extern const RecordField worst_values_fields[];

/* Takes one more value into account, but for whether it is silent. */
void worst_values_add(WorstValues *worst, const ValueState *value);
