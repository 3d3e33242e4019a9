#include "freshness/event_time.h"

#include "base/text.h"
#include "iceberg/columns.h"

#define COLUMN_KEY POLICY_PREFIX "event-time-column"

static bool tells_time_without_unit(const TableColumn *column)
{
    BoundType type;
    return bound_type_of(column->type.name, &type) && type != BOUND_INTEGER;
}

/* Higher is better, and 0 is not a time partition. A day that is copied into a column of its own
 * says less than the timestamp behind a transform. */
static int rank_partition(Arena *arena, const Metadata *metadata, const PartitionField *field)
{
    TableColumn column;
    switch (field->transform.kind) {
    case TRANSFORM_HOUR:
        return 5;
    case TRANSFORM_DAY:
        return 4;
    case TRANSFORM_MONTH:
        return 3;
    case TRANSFORM_YEAR:
        return 2;
    case TRANSFORM_IDENTITY:
        return column_find_by_id(arena, metadata, field->source_id, &column) &&
               tells_time_without_unit(&column);
    default:
        return 0;
    }
}

int32_t event_time_partition_column_id(Arena *arena, const Metadata *metadata)
{
    PartitionFieldList fields;
    if (!partition_fields(arena, metadata, partition_default_spec_id(metadata), &fields)) {
        return 0;
    }
    int32_t best_id = 0;
    int best_rank = 0;
    LIST_EACH (field, &fields) {
        int rank = rank_partition(arena, metadata, field);
        if (rank > best_rank) {
            best_id = field->source_id;
            best_rank = rank;
        }
    }
    return best_id;
}

static int64_t units_per_second(const char *unit)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int64_t count = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++, count *= 1000) {
        if (text_equal(unit, units[i])) {
            return count;
        }
    }
    return 0;
}

static Error *describe(Arena *arena, const TableColumn *column, const Policy *policy,
                       EventTimeColumn *out)
{
    TypeKind kind = column->type.kind;
    bool is_zoneless = kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NS;
    *out = (EventTimeColumn){.field_id = column->field_id,
                             .name = column->name,
                             .units_per_second = units_per_second(policy->event_time_unit),
                             .zone = is_zoneless ? policy->zone : timezone_utc()};
    if (!bound_type_of(column->type.name, &out->type)) {
        return BAD_REQUEST(
            arena, "column \"%s\" is of type %s%s; name a timestamp, a date or a long",
            column->name, column->type.name,
            kind == TYPE_STRING ? ", whose bounds are cut short and rounded up" : "");
    }
    if (out->type == BOUND_INTEGER && out->units_per_second == 0) {
        return BAD_REQUEST(arena,
                           "column \"%s\" holds plain numbers; set freshness.event-time-unit to s, "
                           "ms, us or ns with it",
                           column->name);
    }
    return NULL;
}

static Error *find_named(Arena *arena, const Metadata *metadata, const TableState *state,
                         const char *setting, TableColumn *out)
{
    if (text_equal(state->column_setting, setting) &&
        column_find_by_id(arena, metadata, (int32_t)state->column_id, out)) {
        return NULL;
    }
    return column_find(arena, metadata, setting, out);
}

Error *event_time_column(Arena *arena, const Metadata *metadata, const TableState *state,
                         const Policy *policy, EventTimeColumn *out)
{
    TableColumn column;
    if (policy->event_time_column) {
        TRY_IN(arena, find_named(arena, metadata, state, policy->event_time_column, &column),
               COLUMN_KEY);
        TRY_IN(arena, describe(arena, &column, policy, out), COLUMN_KEY);
        return NULL;
    }
    *out = (EventTimeColumn){0};
    int32_t field_id = event_time_partition_column_id(arena, metadata);
    bool is_found = field_id != 0 && column_find_by_id(arena, metadata, field_id, &column);
    return is_found ? describe(arena, &column, policy, out) : NULL;
}

static int64_t find_id(Arena *arena, const Metadata *metadata, const TableState *state,
                       const char *setting)
{
    TableColumn column;
    return find_named(arena, metadata, state, setting, &column) ? 0 : column.field_id;
}

void event_time_follow_column(Arena *arena, TableState *state, const Policy *policy,
                              const Metadata *before, const Metadata *after)
{
    const char *setting = policy->event_time_column;
    if (!setting) {
        state->column_setting = NULL;
        state->column_id = 0;
        return;
    }
    bool is_followed = text_equal(state->column_setting, setting);
    if (is_followed && before &&
        state->shape.schema_id == field_int64_or(after->fields, "current-schema-id", 0)) {
        return;
    }
    /* An inherited setting may have come since the last commit, and this one may be the rename. */
    if (!is_followed && before &&
        text_equal(field_string_or(state->properties, COLUMN_KEY, NULL),
                   metadata_property(after, COLUMN_KEY))) {
        state->column_id = find_id(arena, before, state, setting);
        state->column_setting = setting;
        is_followed = true;
    }
    int64_t column_id = find_id(arena, after, state, setting);
    /* What was read from the former column says nothing of this one. */
    state->removals += is_followed && state->column_id != 0 && column_id != state->column_id;
    state->column_setting = setting;
    state->column_id = column_id;
}

int64_t event_time_of_bound(const EventTimeColumn *column, Bytes bound)
{
    int64_t time_ms = bound_time_ms(column->type, bound, column->units_per_second);
    return time_ms == NO_TIME ? NO_TIME : timezone_to_utc(column->zone, time_ms);
}
