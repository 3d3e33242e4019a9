/* The health checks, and the values from which each raises a finding. A policy moves those with
 * `health.<code>.warning` and `health.<code>.critical`. contract/health.c does the measuring. */
#pragma once

#include "base/list.h"

typedef enum {
    CHECK_SMALL_FILES,
    CHECK_DELETE_FILES,
    CHECK_DELETE_RATIO,
    CHECK_TOO_MANY_SNAPSHOTS,
    CHECK_TOO_MANY_MANIFESTS,
    CHECK_PARTITION_SKEW,
    CHECK_COMMIT_CONFLICTS,
    CHECK_WRITER_SILENT,
    CHECK_PARTITION_SILENT,
    CHECK_VOLUME_DROP,
    CHECK_LATE_DATA,
    CHECK_FUTURE_EVENT_TIME,
    CHECK_NO_EVENT_TIME_BOUNDS,
    CHECK_CLOCK_SKEW,
    CHECK_INVALID_POLICY,
    CHECK_MAINTENANCE_FAILED,
    CHECK_CHECKPOINT_EXPIRED,
    CHECK_UNREADABLE_MANIFEST,
    CHECK_IDLE_PARTITION,
    CHECK_UNBOUNDED_REFS,
    CHECK_COUNT,
} HealthCheck;

/* As a table's health, the first is `healthy`; as a finding's severity, `info`. */
typedef enum {
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL,
    SEVERITY_COUNT,
} Severity;

/* One that a policy sets. */
typedef struct {
    HealthCheck check;
    bool is_critical;
    double value; /* Infinite for `off`. */
} Threshold;

typedef LIST_OF(Threshold) Thresholds;

/* A finding has a severity once its measure reaches that value. One that is off is infinite. */
typedef struct {
    double from[SEVERITY_COUNT];
} SeverityLimits;

/* As in findings and keys: "small-files". */
const char *health_check_code(HealthCheck check);
/* The check's defaults, but for what the policy sets. */
SeverityLimits thresholds_of(const Thresholds *set, HealthCheck check);
