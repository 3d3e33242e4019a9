/* The column that tells when a table's events happened. */
#pragma once

#include "freshness/policy.h"
#include "freshness/state.h"
#include "iceberg/bounds.h"

typedef struct {
    int32_t field_id; /* 0 if the table has no such column. */
    const char *name;
    BoundType type;
    int64_t units_per_second; /* Of an integer. */
    const TimeZone *zone;     /* UTC unless its values have no zone. */
} EventTimeColumn;

/* The source of the current spec's finest time partition, or 0. */
int32_t event_time_partition_column_id(Arena *arena, const Metadata *metadata);

/* The policy's column, else the time partition's. ERROR_BAD_REQUEST if the policy names one that
 * is missing or cannot tell the time. */
FALLIBLE Error *event_time_column(Arena *arena, const Metadata *metadata, const TableState *state,
                                  const Policy *policy, EventTimeColumn *out);

/* Keeps the field id of the policy's column in `state`, so that a rename does not lose it. Call it
 * while `state` still has the properties of `before`, which may be NULL. */
void event_time_follow_column(Arena *arena, TableState *state, const Policy *policy,
                              const Metadata *before, const Metadata *after);

/* NO_TIME if there is no usable bound. */
int64_t event_time_of_bound(const EventTimeColumn *column, Bytes bound);
