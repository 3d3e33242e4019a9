#include "freshness/ledger/event_time.h"

#include "base/digest.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "iceberg/metadata/columns.h"

#define COLUMN_KEY POLICY_PREFIX "event-time-column"
#define CHANGE_STRUCT "_cdc"
#define HEARTBEAT_COLUMN "__heartbeat"
/* Raise it to have every manifest read again, when its stats must hold more. */
#define STATS_EDITION 3

/* When a change was made in the source database: as Debezium's `add.fields` names it, and as its
 * own envelope does. */
static const struct {
    const char *name;
    const char *unit;
} debezium_columns[] = {
    {"__source_ts_ms", "ms"},
    {"__source_ts_us", "us"},
    {"__source_ts_ns", "ns"},
    {"source.ts_ms", "ms"},
};

static bool tells_time_without_unit(const TableColumn *column)
{
    BoundType type;
    return bound_type_of(column->type.name, &type) && type != BOUND_INTEGER && type != BOUND_STRING;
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

static bool is_processing_time(Arena *arena, const Metadata *metadata, int32_t field_id)
{
    TableColumn column;
    return event_time_is_change_feed(metadata) &&
           column_find_by_id(arena, metadata, field_id, &column) &&
           text_after(column.name, CHANGE_STRUCT ".");
}

static int32_t partition_column_id(Arena *arena, const Metadata *metadata)
{
    PartitionFieldList fields;
    if (!partition_fields(arena, metadata, partition_default_spec_id(metadata), &fields)) {
        return 0;
    }
    int32_t best_id = 0;
    int best_rank = 0;
    LIST_EACH (field, &fields) {
        int rank = rank_partition(arena, metadata, field);
        if (rank > best_rank && !is_processing_time(arena, metadata, field->source_id)) {
            best_id = field->source_id;
            best_rank = rank;
        }
    }
    return best_id;
}

/* The unit that the column's name gives, or NULL if it is none of Debezium's. */
static const char *debezium_unit(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(debezium_columns); i++) {
        if (text_equal(name, debezium_columns[i].name)) {
            return debezium_columns[i].unit;
        }
    }
    return NULL;
}

int32_t event_time_default_column_id(Arena *arena, const Metadata *metadata)
{
    for (size_t i = 0; i < COUNT_OF(debezium_columns); i++) {
        const char *name = debezium_columns[i].name;
        const char *top = arena_text(arena, (Bytes){name, strcspn(name, ".")});
        TableColumn column;
        BoundType type;
        if (column_at_top(metadata, top) && !column_find(arena, metadata, name, &column) &&
            text_equal(column.name, name) && bound_type_of(column.type.name, &type)) {
            return column.field_id;
        }
    }
    return partition_column_id(arena, metadata);
}

bool event_time_is_change_feed(const Metadata *metadata)
{
    return json_is_object(field_get(column_at_top(metadata, CHANGE_STRUCT), "type"));
}

bool event_time_is_source_time(const char *column)
{
    return debezium_unit(column) != NULL;
}

bool event_time_has_heartbeat_rows(const Metadata *metadata)
{
    return column_at_top(metadata, HEARTBEAT_COLUMN) != NULL;
}

/* Unless told otherwise, writers keep 16 characters of a string's bounds. */
static size_t kept_characters(Arena *arena, const Metadata *metadata, const char *column)
{
    const char *mode = metadata_property(
        metadata, arena_printf(arena, "write.metadata.metrics.column.%s", column));
    mode = mode ? mode : metadata_property(metadata, "write.metadata.metrics.default");
    const char *length =
        text_after(text_lower(arena, text_trim(arena, mode ? mode : "truncate(16)")), "truncate(");
    int64_t count = 0;
    return length && text_to_int64(text_strip_trailing(arena, length, ')'), &count) && count > 0
               ? (size_t)count
               : 0;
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

static Error *describe(Arena *arena, const Metadata *metadata, const TableColumn *column,
                       const Policy *policy, EventTimeColumn *out)
{
    TypeKind kind = column->type.kind;
    const char *unit = debezium_unit(column->name);
    *out = (EventTimeColumn){
        .field_id = column->field_id,
        .name = column->name,
        .units_per_second = units_per_second(unit ? unit : policy->event_time_unit),
        .kept_characters = kind == TYPE_STRING ? kept_characters(arena, metadata, column->name) : 0,
        .is_zoneless = kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NS ||
                       kind == TYPE_STRING,
        .zone = policy->zone};
    if (!bound_type_of(column->type.name, &out->type)) {
        return BAD_REQUEST(
            arena, "column \"%s\" is of type %s; name a timestamp, a date, a long or a string",
            column->name, column->type.name);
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
        TRY_IN(arena, describe(arena, metadata, &column, policy, out), COLUMN_KEY);
        return NULL;
    }
    *out = (EventTimeColumn){0};
    int32_t field_id = event_time_default_column_id(arena, metadata);
    bool is_found = field_id != 0 && column_find_by_id(arena, metadata, field_id, &column);
    return is_found ? describe(arena, metadata, &column, policy, out) : NULL;
}

int64_t event_time_column_key(const EventTimeColumn *column)
{
    int64_t numbers[] = {STATS_EDITION, column->field_id, column->type, column->units_per_second,
                         (int64_t)column->kept_characters};
    int64_t key = digest_key(0, (Bytes){(const char *)numbers, sizeof numbers});
    return digest_key(key, bytes_of(column->zone ? timezone_name(column->zone) : "")) | 1;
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

#define NO_EVENT_TIME ((EventTime){NO_TIME, NO_TIME, false})

int64_t event_day_end_ms(const TimeZone *zone, int64_t start_ms)
{
    int64_t local_ms = start_ms + timezone_offset_ms(zone, start_ms);
    return timezone_to_utc(zone, (floor_divide(local_ms, DAY_MS) + 1) * DAY_MS);
}

/* Whole by the table's clocks, or by UTC's. */
static int64_t bucket_end_ms(const TimeZone *zone, int64_t time_ms)
{
    if (time_ms % MINUTE_MS != 0) {
        return NO_TIME;
    }
    int64_t local_ms = time_ms + timezone_offset_ms(zone, time_ms);
    if (local_ms % DAY_MS == 0) {
        return event_day_end_ms(zone, time_ms);
    }
    if (time_ms % DAY_MS == 0) {
        return time_ms + DAY_MS;
    }
    return time_ms + (local_ms % HOUR_MS == 0 || time_ms % HOUR_MS == 0 ? HOUR_MS : MINUTE_MS);
}

static EventTime event_time_of(const EventTimeColumn *column, int64_t time_ms, bool is_local,
                               bool is_date)
{
    if (time_ms == NO_TIME) {
        return NO_EVENT_TIME;
    }
    time_ms = is_local ? timezone_to_utc(column->zone, time_ms) : time_ms;
    return (EventTime){time_ms,
                       is_date ? event_day_end_ms(column->zone, time_ms)
                               : bucket_end_ms(column->zone, time_ms),
                       is_date};
}

EventTime event_time_of_bound(const EventTimeColumn *column, Bytes bound, bool is_upper)
{
    if (column->type == BOUND_STRING) {
        TextTime text = bound_text_time(bound, is_upper && bound.size == column->kept_characters);
        return event_time_of(column, text.time_ms, !text.has_offset, text.is_date);
    }
    return event_time_of(column, bound_time_ms(column->type, bound, column->units_per_second),
                         column->is_zoneless, column->type == BOUND_DATE);
}

TimePartition event_time_partition(Arena *arena, const Metadata *metadata, int32_t spec_id,
                                   const EventTimeColumn *column)
{
    static const TransformKind finest_first[] = {TRANSFORM_IDENTITY, TRANSFORM_HOUR, TRANSFORM_DAY,
                                                 TRANSFORM_MONTH, TRANSFORM_YEAR};
    PartitionFieldList fields = {0};
    if (column->field_id != 0 && partition_fields(arena, metadata, spec_id, &fields)) {
        for (size_t i = 0; i < COUNT_OF(finest_first); i++) {
            LIST_EACH (field, &fields) {
                if (field->source_id == column->field_id &&
                    field->transform.kind == finest_first[i]) {
                    return (TimePartition){field->field_id, finest_first[i]};
                }
            }
        }
    }
    return (TimePartition){0};
}

/* The start of the partition with this number, as the column's own values count time. */
static int64_t partition_start_ms(TransformKind transform, int64_t number)
{
    if (transform == TRANSFORM_HOUR || transform == TRANSFORM_DAY) {
        int64_t unit_ms = transform == TRANSFORM_HOUR ? HOUR_MS : DAY_MS;
        return MIN(MAX(number, EARLIEST_TIME_MS / unit_ms), LATEST_TIME_MS / unit_ms) * unit_ms;
    }
    int64_t months = MIN(MAX(number, -100000), 100000) * (transform == TRANSFORM_YEAR ? 12 : 1);
    int64_t years = floor_divide(months, 12);
    Date first = {(int)MIN(MAX(1970 + years, 1), 9999), (int)(months - years * 12) + 1, 1};
    return calendar_day_number(first) * DAY_MS;
}

static EventTime time_of_value(const EventTimeColumn *column, TransformKind transform,
                               const AvroValue *value)
{
    if (transform == TRANSFORM_IDENTITY) {
        unsigned char bytes[sizeof(int64_t)];
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = (unsigned char)((uint64_t)value->integer >> 8 * i);
        }
        Bytes number = {(const char *)bytes, sizeof bytes};
        return event_time_of_bound(column, value->kind == AVRO_LONG ? number : value->bytes, false);
    }
    if (value->kind != AVRO_LONG) {
        return NO_EVENT_TIME;
    }
    int64_t number = MIN(value->integer, INT32_MAX);
    EventTime start =
        event_time_of(column, partition_start_ms(transform, number), column->is_zoneless,
                      column->type == BOUND_DATE && transform == TRANSFORM_DAY);
    start.open_until_ms =
        event_time_of(column, partition_start_ms(transform, number + 1), column->is_zoneless, false)
            .time_ms;
    return start;
}

EventTime event_time_of_partition(const EventTimeColumn *column, TimePartition partition,
                                  const ManifestEntry *entry)
{
    for (size_t i = 0; i < entry->partition_count && partition.field_id != 0; i++) {
        if (entry->partition[i].field_id == partition.field_id) {
            return time_of_value(column, partition.transform, &entry->partition[i].value);
        }
    }
    return NO_EVENT_TIME;
}
