/* How long each of many tables has spent in each status, by the recorded events. */
#pragma once

#include "db/db.h"
#include "db/visibility.h"
#include "freshness/contract/contract.h"

typedef struct {
    int64_t status_ms[STATUS_COUNT];
    int64_t breach_count;
} StatusTimes;

typedef struct {
    Identifier table;
    StatusTimes times;
} TableTimes;

typedef LIST_OF(TableTimes) TableTimesList;

/* Of the visible tables in the namespace, or with NULL in all, and of their predecessors. */
FALLIBLE Error *db_read_status_times(Arena *arena, Db *db, const Visibility *visibility,
                                     const char *namespace_name, int64_t from_ms, int64_t until_ms,
                                     TableTimesList *out);
