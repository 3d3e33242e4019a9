#include "freshness/policy/thresholds.h"

#include <math.h>

#define NEVER INFINITY

static const struct {
    const char *code;
    SeverityLimits defaults; /* Info, warning, critical. */
} checks[] = {
    [CHECK_SMALL_FILES] = {"small-files", {{NEVER, 100, 1000}}},
    [CHECK_DELETE_FILES] = {"delete-files", {{NEVER, 50, 500}}},
    [CHECK_DELETE_RATIO] = {"delete-ratio", {{NEVER, 0.1, 0.5}}},
    [CHECK_TOO_MANY_SNAPSHOTS] = {"too-many-snapshots", {{NEVER, 500, 5000}}},
    [CHECK_TOO_MANY_MANIFESTS] = {"too-many-manifests", {{NEVER, 200, 2000}}},
    [CHECK_PARTITION_SKEW] = {"partition-skew", {{NEVER, 10, NEVER}}},
    [CHECK_COMMIT_CONFLICTS] = {"commit-conflicts", {{NEVER, 0.25, 0.75}}},
    [CHECK_WRITER_SILENT] = {"writer-silent", {{NEVER, 1, NEVER}}},
    [CHECK_PARTITION_SILENT] = {"partition-silent", {{NEVER, 1, NEVER}}},
    [CHECK_VOLUME_DROP] = {"volume-drop", {{NEVER, 2, NEVER}}},
    [CHECK_LATE_DATA] = {"late-data", {{0.001, 1, NEVER}}},
    [CHECK_FUTURE_EVENT_TIME] = {"future-event-time", {{NEVER, 1, NEVER}}},
    [CHECK_NO_EVENT_TIME_BOUNDS] = {"no-event-time-bounds", {{NEVER, 1, NEVER}}},
    [CHECK_CLOCK_SKEW] = {"clock-skew", {{NEVER, 1, NEVER}}},
    [CHECK_INVALID_POLICY] = {"invalid-policy", {{NEVER, 1, NEVER}}},
    [CHECK_MAINTENANCE_FAILED] = {"maintenance-failed", {{NEVER, 1, NEVER}}},
    [CHECK_CHECKPOINT_EXPIRED] = {"checkpoint-expired", {{NEVER, 1, NEVER}}},
    [CHECK_UNREADABLE_MANIFEST] = {"unreadable-manifest", {{NEVER, NEVER, 1}}},
    [CHECK_IDLE_PARTITION] = {"idle-partition", {{1, NEVER, NEVER}}},
    [CHECK_UNBOUNDED_REFS] = {"unbounded-refs", {{1, NEVER, NEVER}}},
};
_Static_assert(COUNT_OF(checks) == CHECK_COUNT, "each health check needs a code and thresholds");

const char *health_check_code(HealthCheck check)
{
    return checks[check].code;
}

SeverityLimits thresholds_of(const Thresholds *set, HealthCheck check)
{
    SeverityLimits limits = checks[check].defaults;
    LIST_EACH (threshold, set) {
        if (threshold->check != check) {
            continue;
        }
        limits.from[threshold->is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING] =
            threshold->value;
        /* Information has no key of its own, so `off` silences it too. */
        if (!threshold->is_critical && isinf(threshold->value)) {
            limits.from[SEVERITY_INFO] = NEVER;
        }
    }
    return limits;
}
