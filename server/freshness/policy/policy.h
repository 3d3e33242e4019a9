/* What a table's owner promises, from the `freshness.*` properties of the table, its namespaces and
 * the named policies. A limit that is not set is NO_TIME. */
#pragma once

#include "base/time/active_time.h"
#include "base/time/cron.h"
#include "base/time/daily_window.h"
#include "freshness/policy/thresholds.h"
#include "iceberg/dialect.h"

#define POLICY_PREFIX "freshness."
#define POLICY_FROM_FILE "file" /* The entry of a policy file, which is bound to the name. */
#define POLICY_FROM_TABLE "table"
#define POLICY_FROM_PREDECESSOR "predecessor"
#define POLICY_FROM_SOURCE "source" /* With ":" and a name for one of its namespaces. */

/* A writer may take this long between writing a file and committing it. */
#define LEAST_ORPHAN_AGE_MS (3 * DAY_MS)

enum {
    POLICY_MAX_UPSTREAMS = 100
};

typedef enum {
    WATERMARK_AUTO,
    WATERMARK_DECLARED,
    WATERMARK_OBSERVED,
} WatermarkSource;

typedef enum {
    MAINTENANCE_ADVISE,
    MAINTENANCE_RUN,
    MAINTENANCE_OBSERVE,
} MaintenanceMode;

/* The keys `maintenance.*`. */
typedef struct {
    const char *engine;        /* A dialect's name, or NULL for any. */
    const DailyWindow *window; /* May be NULL. */
    int64_t cooldown_ms;
    int64_t timeout_ms;
    int64_t quiet_period_ms; /* NO_TIME to follow the writers' cadence. */
    int64_t orphan_age_ms;
    int64_t orphan_interval_ms;
    bool removes_orphans;
    bool is_dry_run;
} MaintenancePolicy;

/* One source of settings. */
typedef struct {
    const char *from; /* "file", "table", "predecessor", "namespace:sales" or "policy:gold". */
    json_t *properties;
} PolicyLayer;

/* Each before those that it overrides. */
typedef LIST_OF(PolicyLayer) PolicyLayers;

typedef struct {
    const char *key; /* Without the prefix. */
    const char *value;
    const char *from;
    size_t layer;
} PolicySetting;

typedef struct {
    int64_t stale_after_ms;
    int64_t warn_after_ms;
    const Cron *deadline; /* May be NULL. */
    int64_t deadline_window_ms;
    const TimeZone *zone;
    const char *zone_problem; /* Why `zone` is UTC, and not the one that was set. Or NULL. */
    int64_t max_watermark_lag_ms;
    int64_t max_source_age_ms;
    const ActiveHours *active_hours; /* NULL for all. */
    IdList holidays;
    int64_t min_rows;         /* 0 for no limit. */
    const char *partition_by; /* May be NULL. */
    bool has_allowed_lateness;
    bool is_static;
    bool idle_is_fresh;
    bool overwrite_is_data;
    bool counts_changed_rows;      /* `new-data=changed-rows`. */
    const char *event_time_column; /* Each of these texts may be NULL. */
    const char *event_time_unit;
    const char *watermark_key;
    const char *authority;
    const char *owner;
    const char *from; /* Where the main limit was set. NULL if there is none. */
    int64_t allowed_lateness_ms;
    WatermarkSource watermark_source;
    MaintenanceMode maintenance_mode;
    MaintenancePolicy maintenance;
    IdentifierList upstreams;
    IdentifierList own_upstreams; /* Those that it would have with no policy file. */
    Thresholds thresholds;
    PolicyLayers layers;
    const ZoneSource *zones; /* Kept, like the layers, to resolve an earlier form of the policy. */
    LIST_OF(PolicySetting) settings; /* Those in force. */
    TextList problems;               /* Bad settings, which were passed over. */
} Policy;

/* The time in which its limits run. */
static inline ActiveTime policy_active_time(const Policy *policy)
{
    return (ActiveTime){policy->zone, policy->active_hours, policy->holidays};
}

/* The result borrows from the layers. */
Policy policy_resolve(Arena *arena, const ZoneSource *zones, const PolicyLayers *layers);
/* Of a table that has these properties, and inherits nothing. */
Policy policy_of_table_alone(Arena *arena, const ZoneSource *zones, json_t *properties);
/* Whether a setting from there was made for this one table. `from` may be NULL. */
bool policy_is_for_table(const char *from);
/* NULL if the key, which has no prefix, is not in force. */
const PolicySetting *policy_setting(const Policy *policy, const char *key);

/* Those of a table's properties that bear on its policy. NULL if there are none. */
json_t *policy_properties(Arena *arena, json_t *properties);

/* Refuses each `freshness.` property that `after` sets anew to a bad value, or whose key is
 * unknown, and a `stale-after` below its `warn-after`. Those that it keeps from `before`, which may
 * be NULL, block nothing. */
FALLIBLE Error *policy_check_change(Arena *arena, const ZoneSource *zones, const json_t *before,
                                    json_t *after, bool is_inherited);

/* Reads a request's settings, whose keys may lack the prefix and whose values may be booleans,
 * numbers or a list of upstreams or holidays, as properties. Keys whose value is null go to
 * `out_removals`. */
FALLIBLE Error *policy_read_request(Arena *arena, json_t *settings, json_t **out_properties,
                                    TextList *out_removals);

/* The settings in force, as `{"stale-after": {"value": "5m", "from": "table"}}`, nearest first. */
json_t *policy_settings(Arena *arena, const Policy *policy);
/* In the same form, those that would be in force if the table set none of its own. */
json_t *policy_inherited_settings(Arena *arena, const Policy *policy);

/* The layers of a table's own properties and of those that it took over. Either may be NULL. */
PolicyLayers policy_own_layers(Arena *arena, json_t *properties, json_t *taken_over);
/* Puts a policy file's layer above the others. */
void policy_add_file_layer(Arena *arena, json_t *properties, PolicyLayers *layers);
/* The properties of the layer that is from there, or NULL. */
json_t *policy_layer_properties(const Policy *policy, const char *from);
/* Adds layers of what those settings had from a policy file, namespaces and named policies. */
void policy_add_layers_of_settings(Arena *arena, json_t *settings, PolicyLayers *layers);
