#include "freshness/ledger/value_state.h"

#include <string.h>

enum {
    STEADY_FROM_LOADS = 3
};

const RecordField value_state_fields[] = {
    RECORD_NESTED_FIELD(ValueState, as_of, "as-of", arrival_time_fields),
    RECORD_FIELD(ValueState, is_age_unknown, "age-unknown", RECORD_FLAG),
    RECORD_FIELD(ValueState, is_empty, "empty", RECORD_FLAG),
    RECORD_FIELD(ValueState, newest_bound_ms, "bound", RECORD_MS),
    RECORD_FIELD(ValueState, newest_event_ms, "event", RECORD_MS),
    RECORD_FIELD(ValueState, newest_file_rows, "rows", RECORD_NUMBER),
    RECORD_FIELD(ValueState, highest_bound_ms, "highest-bound", RECORD_MS),
    RECORD_FIELD(ValueState, last_added, "added", RECORD_NUMBER),
    RECORD_FIELD(ValueState, last_counted, "counted", RECORD_NUMBER),
    RECORD_NESTED_FIELD(ValueState, highest_as_of, "highest-as-of", arrival_time_fields),
    RECORD_FIELD(ValueState, last_file_ms, "last-file", RECORD_MS),
    RECORD_FIELD(ValueState, first_ms, "first", RECORD_MS),
    RECORD_FIELD(ValueState, load_count, "loads", RECORD_NUMBER),
    RECORD_FIELD(ValueState, first_load, "first-load", RECORD_NUMBER),
    RECORD_FIELD(ValueState, last_load, "last-load", RECORD_NUMBER),
    RECORD_FIELD(ValueState, last_skip, "last-skip", RECORD_NUMBER),
    RECORD_FIELD(ValueState, longest_skip, "longest-skip", RECORD_NUMBER),
    RECORD_FIELD(ValueState, was_abreast, "abreast", RECORD_FLAG),
    RECORD_NESTED_FIELD(ValueState, cadence, "cadence", table_cadence_fields),
    RECORD_FIELD(ValueState, due_ms, "due", RECORD_MS),
    {0},
};

static const RecordField field_state_fields[] = {
    RECORD_FIELD(FieldState, name, "name", RECORD_TEXT),
    RECORD_FIELD(FieldState, is_promised, "promised", RECORD_FLAG),
    RECORD_FIELD(FieldState, is_unfit, "unfit", RECORD_FLAG),
    RECORD_FIELD(FieldState, value_count, "values", RECORD_NUMBER),
    RECORD_FIELD(FieldState, load_count, "loads", RECORD_NUMBER),
    RECORD_FIELD(FieldState, most_loads, "most", RECORD_NUMBER),
    RECORD_FIELD(FieldState, last_load_ms, "last-load", RECORD_MS),
    RECORD_FIELD(FieldState, last_new_value_ms, "last-new", RECORD_MS),
    {0},
};

const RecordField partition_history_fields[] = {
    RECORD_FIELD(PartitionHistory, table_id, "table", RECORD_NUMBER),
    RECORD_FIELD(PartitionHistory, column_key, "column", RECORD_NUMBER),
    RECORD_LIST_FIELD(PartitionHistory, fields, "fields", FieldState, field_state_fields),
    {0},
};

const RecordField worst_values_fields[] = {
    RECORD_FIELD(WorstValues, field, "field", RECORD_TEXT),
    RECORD_FIELD(WorstValues, problem, "problem", RECORD_TEXT),
    RECORD_FIELD(WorstValues, oldest, "oldest", RECORD_TEXT),
    RECORD_NESTED_FIELD(WorstValues, as_of, "as-of", arrival_time_fields),
    RECORD_FIELD(WorstValues, furthest_behind, "behind", RECORD_TEXT),
    RECORD_FIELD(WorstValues, newest_event_ms, "event", RECORD_MS),
    RECORD_FIELD(WorstValues, empty, "empty", RECORD_TEXT),
    RECORD_FIELD(WorstValues, of_unknown_age, "age-unknown", RECORD_TEXT),
    RECORD_FIELD(WorstValues, silent, "silent", RECORD_TEXT),
    RECORD_FIELD(WorstValues, silent_since_ms, "silent-since", RECORD_MS),
    {0},
};

bool value_is_young_and_steady(const ValueState *value)
{
    int64_t steps = value->load_count - 1;
    return value->due_ms == NO_TIME && value->load_count >= STEADY_FROM_LOADS &&
           (value->longest_skip + 1) * steps == value->last_load - value->first_load;
}

/* By label among equals, so that the warning does not name another one each time. */
static bool is_worse(int64_t time_ms, const char *label, int64_t worst_ms, const char *worst)
{
    return !worst || time_ms < worst_ms || (time_ms == worst_ms && strcmp(label, worst) < 0);
}

void worst_values_add(WorstValues *worst, const ValueState *value)
{
    const char *label = value->label;
    if (is_worse(value->as_of.at_ms, label, worst->as_of.at_ms, worst->oldest)) {
        worst->oldest = label;
        worst->as_of = value->as_of;
    }
    if (is_worse(value->newest_event_ms, label, worst->newest_event_ms, worst->furthest_behind)) {
        worst->furthest_behind = label;
        worst->newest_event_ms = value->newest_event_ms;
    }
    if (value->is_empty && is_worse(0, label, 0, worst->empty)) {
        worst->empty = label;
    }
    if (value->is_age_unknown && is_worse(0, label, 0, worst->of_unknown_age)) {
        worst->of_unknown_age = label;
    }
}
