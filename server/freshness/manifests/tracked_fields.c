#include "freshness/manifests/tracked_fields.h"

#include <string.h>

#include "base/text.h"

static const char *const passing_words[] = {
    "id",    "ids",     "uuid", "guid", "key",    "batch",    "run",    "version", "snapshot",
    "date",  "dt",      "ds",   "ts",   "time",   "hour",     "hr",     "day",     "week",
    "month", "quarter", "year", "ymd",  "yyyymm", "yyyymmdd", "period", "minute",  "timestamp",
};

/* By the words of `event_date`, `tenantId` or `hour-of-day`. */
static bool name_is_meant_to_stop(Arena *arena, const char *name)
{
    while (*name) {
        size_t size = 1;
        while (is_letter(name[size - 1]) && is_letter(name[size]) &&
               !(name[size] <= 'Z' && name[size - 1] >= 'a')) {
            size++;
        }
        const char *word = text_lower(arena, arena_text(arena, (Bytes){name, size}));
        for (size_t i = 0; i < COUNT_OF(passing_words); i++) {
            if (text_equal(word, passing_words[i])) {
                return true;
            }
        }
        name += size;
    }
    return false;
}

bool value_is_meant_to_stop(const char *value)
{
    size_t digits = 0;
    for (const char *at = value; *at; at++) {
        digits += is_digit(*at);
    }
    return digits >= 6;
}

static bool is_by_time(Arena *arena, const Metadata *metadata, const PartitionField *field)
{
    TransformKind transform = field->transform.kind;
    TableColumn source;
    if (transform != TRANSFORM_IDENTITY ||
        !column_find_by_id(arena, metadata, field->source_id, &source)) {
        return transform == TRANSFORM_YEAR || transform == TRANSFORM_MONTH ||
               transform == TRANSFORM_DAY || transform == TRANSFORM_HOUR;
    }
    return type_tells_time(source.type.kind);
}

static PartitionFieldList current_fields(Arena *arena, const Metadata *metadata)
{
    PartitionFieldList fields;
    return partition_fields(arena, metadata, partition_default_spec_id(metadata), &fields)
               ? fields
               : (PartitionFieldList){0};
}

Error *tracked_field_find(Arena *arena, const Metadata *metadata, const char *name,
                          PartitionField *out)
{
    PartitionFieldList fields = current_fields(arena, metadata);
    TextList names = {0};
    const PartitionField *found = NULL;
    LIST_EACH (field, &fields) {
        if (field->transform.kind == TRANSFORM_VOID) {
            continue;
        }
        LIST_PUSH(arena, &names, field->name);
        if (text_equal(field->name, name) ||
            (!found && text_equal_ignoring_case(field->name, name))) {
            found = field;
        }
    }
    if (!found) {
        return BAD_REQUEST(arena, "the table has no partition field \"%s\": %s%s",
                           text_shorten(arena, name, 100),
                           names.count > 0 ? "it is partitioned by " : "it is not partitioned",
                           text_shorten(arena, text_join(arena, &names, ", "), 200));
    }
    *out = *found;
    return is_by_time(arena, metadata, found)
               ? BAD_REQUEST(arena,
                             "\"%s\" partitions the table by time, so each value is meant to stop; "
                             "max-watermark-lag limits how old the newest may be",
                             found->name)
               : NULL;
}

static bool is_watched(Arena *arena, const Metadata *metadata, const PartitionField *field)
{
    TableColumn source;
    if (field->transform.kind != TRANSFORM_IDENTITY || name_is_meant_to_stop(arena, field->name) ||
        !column_find_by_id(arena, metadata, field->source_id, &source)) {
        return false;
    }
    return source.type.kind == TYPE_STRING || source.type.kind == TYPE_INT ||
           source.type.kind == TYPE_LONG;
}

TrackedFields tracked_fields(Arena *arena, const Metadata *metadata, const Policy *policy)
{
    TrackedFields tracked = {0};
    PartitionField promised = {0};
    if (policy->partition_by) {
        Error *error = tracked_field_find(arena, metadata, policy->partition_by, &promised);
        const char *from = policy_setting(policy, "partition-by")->from;
        if (!error) {
            LIST_PUSH(arena, &tracked.list, (TrackedField){promised, true});
        } else if (policy_is_for_table(from)) {
            tracked.problem = error->message;
        }
    }
    PartitionFieldList fields = current_fields(arena, metadata);
    LIST_EACH (field, &fields) {
        if (field->field_id != promised.field_id && tracked.list.count < MAX_TRACKED_FIELDS &&
            is_watched(arena, metadata, field)) {
            LIST_PUSH(arena, &tracked.list, (TrackedField){*field, false});
        }
    }
    return tracked;
}
