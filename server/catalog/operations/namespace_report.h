/* How much of the time the tables of a namespace were fresh. */
#pragma once

#include "catalog/services.h"
#include "db/freshness/status_times.h"

/* One table, one owner's tables, or all. */
typedef struct {
    Identifier table;  /* Of one table. */
    Status status;     /* Likewise: its status now. */
    const char *owner; /* May be NULL. */
    int64_t table_count;
    StatusTimes times;
} ReportRow;

typedef LIST_OF(ReportRow) ReportRows;

typedef struct {
    int64_t until_ms;
    ReportRow total;
    ReportRows owners; /* Both have the longest stale first. */
    ReportRows tables;
} NamespaceReport;

/* Of the tables that the actor may monitor. `namespace_name` and `owner` may be NULL. */
FALLIBLE Error *catalog_report_namespace(Arena *arena, const Services *services, Db *db,
                                         const Actor *actor, const char *namespace_name,
                                         const char *owner, int64_t window_ms,
                                         NamespaceReport *out);
