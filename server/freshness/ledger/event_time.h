/* The column that tells when a table's events happened. */
#pragma once

#include "freshness/ledger/state.h"
#include "freshness/policy/policy.h"
#include "iceberg/manifest/bounds.h"
#include "iceberg/manifest/manifest.h"

typedef struct {
    int32_t field_id; /* 0 if the table has no such column. */
    const char *name;
    BoundType type;
    int64_t units_per_second; /* Of an integer. */
    size_t kept_characters;   /* Of a string's bound. 0 if it is kept whole. */
    bool is_zoneless;         /* Its values are local times, unless a string gives its offset. */
    const TimeZone *zone;     /* The table's. */
} EventTimeColumn;

/* The column that needs no setting: Debezium's source time, else the source of the current spec's
 * finest time partition. 0 if there is neither. */
int32_t event_time_default_column_id(Arena *arena, const Metadata *metadata);
/* Whether the table holds the change events of Iceberg's Kafka Connect transforms, whose `_cdc.ts`
 * is only the time at which a change was processed. */
bool event_time_is_change_feed(const Metadata *metadata);
/* Whether this is one of Debezium's names for the time of a change. `column` may be NULL. */
bool event_time_is_source_time(const char *column);
/* Whether the table has the column that marks the heartbeat rows of the manual's Debezium recipe.
 */
bool event_time_has_heartbeat_rows(const Metadata *metadata);

/* The policy's column, else the default. ERROR_BAD_REQUEST if the policy names one that is missing
 * or cannot tell the time. */
FALLIBLE Error *event_time_column(Arena *arena, const Metadata *metadata, const TableState *state,
                                  const Policy *policy, EventTimeColumn *out);
/* Differs whenever the same manifests could give other event times. Never 0. */
int64_t event_time_column_key(const EventTimeColumn *column);

/* Keeps the field id of the policy's column in `state`, so that a rename does not lose it. Call it
 * while `state` still has the properties of `before`, which may be NULL. */
void event_time_follow_column(Arena *arena, TableState *state, const Policy *policy,
                              const Metadata *before, const Metadata *after);

typedef struct {
    int64_t time_ms; /* NO_TIME if it cannot be told. */
    /* A whole day, hour or minute may stand for all that happens in it. If so, this is its end. */
    int64_t open_until_ms;
    bool is_date;
} EventTime;

/* The end of the day that starts at this time in the zone. */
int64_t event_day_end_ms(const TimeZone *zone, int64_t start_ms);
EventTime event_time_of_bound(const EventTimeColumn *column, Bytes bound, bool is_upper);

/* The field of a spec that partitions by the column. */
typedef struct {
    int32_t field_id; /* 0 if there is none. */
    TransformKind transform;
} TimePartition;

TimePartition event_time_partition(Arena *arena, const Metadata *metadata, int32_t spec_id,
                                   const EventTimeColumn *column);
/* The start of the file's partition, which is open until its end. */
EventTime event_time_of_partition(const EventTimeColumn *column, TimePartition partition,
                                  const ManifestEntry *entry);
