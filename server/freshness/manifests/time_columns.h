/* Looks for a column that could serve as a table's `event-time-column`. It is only ever proposed to
 * a person: a column that a rebuild stamps with the time would make a dead table look fresh. */
#pragma once

#include "freshness/manifests/snapshot_stats.h"

typedef struct {
    const char *name; /* NULL if none would serve. */
    int64_t newest_ms;
} TimeColumn;

/* By the names of the date and timestamp columns, and by their bounds in the head's newest
 * manifest. `as_of_ms` is when the table last got data. */
FALLIBLE Error *time_column_propose(Arena *arena, ManifestReader *reader, const TimeZone *zone,
                                    int64_t as_of_ms, TimeColumn *out);
