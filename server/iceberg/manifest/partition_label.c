#include "iceberg/manifest/partition_label.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/json/json_writer.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "iceberg/identifier.h"
#include "iceberg/metadata/columns.h"

enum {
    VALUE_MAX_BYTES = 64
};

/* The first `length` characters of the time. */
static const char *time_label(Arena *arena, int64_t count, int64_t unit_ms, int length)
{
    count = MIN(MAX(count, EARLIEST_TIME_MS / unit_ms), LATEST_TIME_MS / unit_ms);
    return arena_printf(arena, "%.*s", length, timestamp_format(arena, count * unit_ms));
}

static const char *identity_label(Arena *arena, TypeKind type, int64_t number)
{
    switch (type) {
    case TYPE_DATE:
        return time_label(arena, number, DAY_MS, 10);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return time_label(arena, floor_divide(number, 1000), 1, 23);
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        return time_label(arena, floor_divide(number, 1000000), 1, 23);
    default:
        return arena_printf(arena, "%" PRId64, number);
    }
}

static const char *number_label(Arena *arena, const Metadata *metadata, const PartitionField *field,
                                int64_t number)
{
    int64_t small = MIN(MAX(number, INT32_MIN), INT32_MAX);
    TableColumn source;
    switch (field ? field->transform.kind : TRANSFORM_UNKNOWN) {
    case TRANSFORM_YEAR:
        return arena_printf(arena, "%" PRId64, 1970 + small);
    case TRANSFORM_MONTH:
        return arena_printf(arena, "%" PRId64 "-%02" PRId64, 1970 + floor_divide(small, 12),
                            small - floor_divide(small, 12) * 12 + 1);
    case TRANSFORM_DAY:
        return time_label(arena, number, DAY_MS, 10);
    case TRANSFORM_HOUR:
        return arena_printf(arena, "%s-%02" PRId64,
                            time_label(arena, floor_divide(small, 24), DAY_MS, 10),
                            small - floor_divide(small, 24) * 24);
    case TRANSFORM_IDENTITY:
        if (column_find_by_id(arena, metadata, field->source_id, &source)) {
            return identity_label(arena, source.type.kind, number);
        }
        break;
    default:
        break;
    }
    return arena_printf(arena, "%" PRId64, number);
}

static const char *value_label(Arena *arena, const Metadata *metadata, const PartitionField *field,
                               const AvroValue *value)
{
    Bytes bytes = value->bytes;
    switch (value->kind) {
    case AVRO_BOOLEAN:
        return value->integer ? "true" : "false";
    case AVRO_LONG:
        return number_label(arena, metadata, field, value->integer);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return arena_printf(arena, "%g", value->real);
    case AVRO_STRING:
    case AVRO_BYTES:
    case AVRO_FIXED:
        if (value->kind == AVRO_STRING && utf8_is_valid(bytes)) {
            bytes.size = MIN(bytes.size, 2 * (size_t)VALUE_MAX_BYTES);
            return text_shorten(arena, arena_text(arena, bytes), VALUE_MAX_BYTES);
        }
        bytes.size = MIN(bytes.size, VALUE_MAX_BYTES / 2);
        return arena_printf(arena, "0x%s", text_hex(arena, bytes));
    default:
        return "null";
    }
}

static const PartitionField *find_field(const PartitionFieldList *fields, int32_t field_id)
{
    LIST_EACH (field, fields) {
        if (field->field_id == field_id) {
            return field;
        }
    }
    return NULL;
}

const char *partition_label(Arena *arena, const Metadata *metadata, int32_t spec_id,
                            const ManifestEntry *entry)
{
    SCRATCH_ARENA(scratch);
    PartitionFieldList fields;
    if (!partition_fields(scratch, metadata, spec_id, &fields)) {
        fields = (PartitionFieldList){0};
    }
    Buffer label = {.arena = scratch};
    for (size_t i = 0; i < entry->partition_count && label.size < KIB; i++) {
        const PartitionValue *value = &entry->partition[i];
        const PartitionField *field = find_field(&fields, value->field_id);
        if (!field || field->transform.kind != TRANSFORM_VOID) {
            buffer_printf(&label, "%s%s=%s", label.size > 0 ? "/" : "",
                          field ? text_shorten(scratch, field->name, VALUE_MAX_BYTES) : "?",
                          value_label(scratch, metadata, field, &value->value));
        }
    }
    return arena_strdup(arena, buffer_text(&label));
}

const char *partition_value_label(Arena *arena, const Metadata *metadata,
                                  const PartitionField *field, const PartitionValue *value)
{
    const char *text = value_label(arena, metadata, field, &value->value);
    Bytes bytes = value->value.bytes;
    bool is_exact = value->value.kind == AVRO_STRING
                        ? bytes_equal(bytes, bytes_of(text)) && !text_equal(text, "null")
                        : bytes.size <= VALUE_MAX_BYTES / 2;
    return is_exact ? arena_printf(arena, "%s=%s", field->name, text)
                    : arena_printf(arena, "%s=%s#%08" PRIx32, field->name, text,
                                   (uint32_t)digest_key(0, bytes));
}

int64_t partition_key(int32_t spec_id, const ManifestEntry *entry)
{
    int64_t key = spec_id;
    for (size_t i = 0; i < entry->partition_count; i++) {
        const AvroValue *value = &entry->partition[i].value;
        Bytes bytes = value->bytes;
        if (value->kind == AVRO_LONG || value->kind == AVRO_BOOLEAN) {
            bytes = (Bytes){(const char *)&value->integer, sizeof value->integer};
        } else if (value->kind == AVRO_FLOAT || value->kind == AVRO_DOUBLE) {
            bytes = (Bytes){(const char *)&value->real, sizeof value->real};
        }
        key = digest_key(value->kind == AVRO_NULL ? ~key : key, bytes);
    }
    return key;
}

const char *partition_values(Arena *arena, const ManifestEntry *entry)
{
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    for (size_t i = 0; i < entry->partition_count && writer.buffer.size < KIB; i++) {
        const AvroValue *value = &entry->partition[i].value;
        const char *key = arena_printf(arena, "%d", entry->partition[i].field_id);
        if (value->kind == AVRO_NULL) {
            write_null(&writer, key);
        } else if (value->kind == AVRO_BOOLEAN) {
            write_bool(&writer, key, value->integer != 0);
        } else if (value->kind == AVRO_LONG) {
            write_int(&writer, key, value->integer);
        } else if (value->kind == AVRO_STRING && value->bytes.size <= NAME_MAX_BYTES &&
                   utf8_is_valid(value->bytes) &&
                   strlen(arena_text(arena, value->bytes)) == value->bytes.size) {
            write_string(&writer, key, arena_text(arena, value->bytes));
        }
    }
    write_object_end(&writer);
    return json_written(&writer).data;
}
