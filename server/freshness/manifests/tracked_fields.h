/* The partition fields whose values each have a freshness of their own: the one that `partition-by`
 * names, and with no setting, the identity partitions that are not by date or id. */
#pragma once

#include "freshness/policy/policy.h"
#include "iceberg/metadata/columns.h"

enum {
    MAX_PROMISED_VALUES = 10000,
    /* A field with more is hardly a list of regions, and is let go. */
    MAX_WATCHED_VALUES = 200,
    MAX_TRACKED_FIELDS = 4,
};

typedef struct {
    PartitionField field;
    bool is_promised; /* By `partition-by`. */
} TrackedField;

typedef struct {
    LIST_OF(TrackedField) list; /* The promised one first. */
    const char *problem;        /* Why the table's own `partition-by` cannot be used, or NULL. */
} TrackedFields;

/* An inherited `partition-by` means nothing to a table that lacks the field. */
TrackedFields tracked_fields(Arena *arena, const Metadata *metadata, const Policy *policy);

/* ERROR_BAD_REQUEST says why the table cannot be followed by this field. */
FALLIBLE Error *tracked_field_find(Arena *arena, const Metadata *metadata, const char *name,
                                   PartitionField *out);

/* Whether a value such as `2026-12-25` gives its field away as a date or an id. */
bool value_is_meant_to_stop(const char *value);

static inline bool type_tells_time(TypeKind type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ ||
           type == TYPE_TIMESTAMP_NS || type == TYPE_TIMESTAMPTZ_NS;
}
