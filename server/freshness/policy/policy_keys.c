#include "freshness/policy/policy_keys.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "base/time/duration.h"

enum {
    VALUE_MAX_BYTES = 16384,
    TEXT_MAX_BYTES = 500,
};

/* These words cancel a limit that would be inherited. */
static bool means_off(const char *value)
{
    return text_equal_ignoring_case(value, "never") || text_equal_ignoring_case(value, "off") ||
           text_equal_ignoring_case(value, "none");
}

static Error *read_duration(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    int64_t duration_ms;
    TRY(duration_parse(arena, value, &duration_ms));
    *(int64_t *)member = duration_ms;
    return NULL;
}

static Error *read_limit(Arena *arena, const char *value, Policy *policy, void *member)
{
    int64_t limit_ms = NO_TIME;
    TRY(means_off(value) ? NULL : read_duration(arena, value, policy, &limit_ms));
    if (limit_ms == 0) {
        return BAD_REQUEST(arena, "no table can meet a limit of zero; for no limit, write never");
    }
    *(int64_t *)member = limit_ms;
    return NULL;
}

static Error *read_stale_after(Arena *arena, const char *value, Policy *policy, void *member)
{
    TRY(read_limit(arena, value, policy, member));
    policy->is_static = text_equal_ignoring_case(value, "never");
    return NULL;
}

static Error *read_lateness(Arena *arena, const char *value, Policy *policy, void *member)
{
    TRY(read_duration(arena, value, policy, member));
    policy->has_allowed_lateness = true;
    return NULL;
}

static Error *read_active_hours(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    ActiveHours *hours = means_off(value) ? NULL : ARENA_NEW(arena, ActiveHours);
    TRY(hours ? active_hours_parse(arena, value, hours) : NULL);
    *(const ActiveHours **)member = hours;
    return NULL;
}

static Error *read_holidays(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    IdList days = {0};
    TRY(means_off(value) ? NULL : holidays_parse(arena, value, &days));
    *(IdList *)member = days;
    return NULL;
}

/* Drops the commas of "12,000". Any other comma might be a decimal one, and stays. */
static const char *without_grouping(Arena *arena, const char *value)
{
    TextList groups = text_split(arena, value, ',');
    for (size_t i = 1; i < groups.count; i++) {
        if (strspn(groups.items[i], "0123456789") != 3 || value[0] == '0') {
            return value;
        }
    }
    return text_join(arena, &groups, "");
}

static Error *read_rows(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    int64_t rows = 0;
    if (!means_off(value) && (!text_to_int64(without_grouping(arena, value), &rows) || rows < 1)) {
        return BAD_REQUEST(arena, "it must be a whole number above zero, such as 1000, or off");
    }
    *(int64_t *)member = rows;
    return NULL;
}

static Error *read_deadline(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    Cron *cron = means_off(value) ? NULL : ARENA_NEW(arena, Cron);
    TRY(cron ? cron_parse(arena, value, cron) : NULL);
    *(const Cron **)member = cron;
    return NULL;
}

static Error *read_zone(Arena *arena, const char *value, Policy *policy, void *member)
{
    const TimeZone *zone;
    TRY(timezone_find(arena, policy->zones, value, &zone));
    *(const TimeZone **)member = zone;
    return NULL;
}

static Error *read_flag(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    bool truth;
    TRY(text_to_bool(arena, value, &truth));
    *(bool *)member = truth;
    return NULL;
}

static Error *read_text(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    if (strlen(value) > TEXT_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %d bytes", TEXT_MAX_BYTES);
    }
    *(const char **)member = value;
    return NULL;
}

static Error *read_partition_field(Arena *arena, const char *value, Policy *policy, void *member)
{
    if (strpbrk(value, ",=")) {
        return BAD_REQUEST(arena, "it must be the name of one partition field, such as region");
    }
    TRY(read_text(arena, text_unquote(arena, value), policy, member));
    *(const char **)member = means_off(value) ? NULL : *(const char **)member;
    return NULL;
}

static Error *read_choice(Arena *arena, const char *value, const char *choices, size_t *out_index,
                          const char **out_choice)
{
    char *typed = arena_strdup(arena, text_lower(arena, value));
    for (char *gap = strpbrk(typed, "_ "); gap; gap = strpbrk(gap, "_ ")) {
        *gap = '-';
    }
    TextList list = text_split(arena, choices, ' ');
    for (size_t i = 0; i < list.count; i++) {
        if (text_equal(typed, list.items[i])) {
            *out_index = i;
            *out_choice = list.items[i];
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "it must be one of %s; the nearest is \"%s\"",
                       text_join(arena, &list, ", "), text_nearest(typed, &list, false));
}

static Error *read_unit(Arena *arena, const char *value, Policy *policy, void *member)
{
    static const char *const spellings[][2] = {
        {"sec", "s"}, {"milli", "ms"}, {"micro", "us"}, {"µs", "us"}, {"μs", "us"}, {"nano", "ns"},
    };
    (void)policy;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        value = text_after(text_lower(arena, value), spellings[i][0]) ? spellings[i][1] : value;
    }
    size_t index;
    return read_choice(arena, value, "s ms us ns", &index, member);
}

static Error *read_authority(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    size_t index;
    return read_choice(arena, value, "system-of-record derived", &index, member);
}

static Error *read_watermark_source(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    size_t index;
    TRY(read_choice(arena, value, "auto declared observed", &index, &value));
    *(WatermarkSource *)member = (WatermarkSource)index;
    return NULL;
}

static Error *read_new_data(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    size_t index;
    TRY(read_choice(arena, value, "newer-events changed-rows", &index, &value));
    *(bool *)member = index == 1;
    return NULL;
}

static Error *read_maintenance(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    size_t index;
    TRY(read_choice(arena, value, "advise run observe", &index, &value));
    *(MaintenanceMode *)member = (MaintenanceMode)index;
    return NULL;
}

static Error *read_engine(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    size_t index;
    TRY(read_choice(arena, value, "any spark trino", &index, &value));
    *(const char **)member = index == 0 ? NULL : value;
    return NULL;
}

static Error *read_window(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    DailyWindow *window = means_off(value) ? NULL : ARENA_NEW(arena, DailyWindow);
    TRY(window ? daily_window_parse(arena, value, window) : NULL);
    *(const DailyWindow **)member = window;
    return NULL;
}

static Error *read_at_least(Arena *arena, const char *value, int64_t least_ms, int64_t *out_ms)
{
    int64_t duration_ms;
    TRY(duration_parse(arena, value, &duration_ms));
    if (duration_ms < least_ms) {
        return BAD_REQUEST(arena, "it must be at least %s", duration_format(arena, least_ms));
    }
    *out_ms = duration_ms;
    return NULL;
}

static Error *read_period(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    return read_at_least(arena, value, SECOND_MS, member);
}

static Error *read_orphan_age(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    return read_at_least(arena, value, LEAST_ORPHAN_AGE_MS, member);
}

static bool is_listed(const IdentifierList *list, Identifier identifier)
{
    LIST_EACH (listed, list) {
        if (identifier_equal(*listed, identifier)) {
            return true;
        }
    }
    return false;
}

/* A line break ends a name, unless it stands beside one of its dots. */
static const char *upstreams_by_line(Arena *arena, const char *value)
{
    char *text = arena_strdup(arena, text_trim_lines(arena, value));
    for (char *gap = strchr(text, '\n'); gap; gap = strchr(gap + 1, '\n')) {
        *gap = gap[-1] == '.' || gap[1] == '.' ? ' ' : '\n';
    }
    return text;
}

static Error *read_upstreams(Arena *arena, const char *value, Policy *policy, void *member)
{
    (void)policy;
    TextList keys;
    TRY(dotted_names_parse(arena, value, &keys));
    if (keys.count > POLICY_MAX_UPSTREAMS) {
        return BAD_REQUEST(arena, "it lists more than the limit of %d tables",
                           POLICY_MAX_UPSTREAMS);
    }
    IdentifierList upstreams = {0};
    LIST_EACH (key, &keys) {
        Identifier upstream;
        if (!identifier_from_key(arena, *key, &upstream)) {
            return BAD_REQUEST(arena, "\"%s\" has no namespace; write it as namespace.table", *key);
        }
        TRY(namespace_check(arena, upstream.namespace_name));
        TRY(name_check(arena, "table", upstream.name));
        if (!is_listed(&upstreams, upstream)) {
            LIST_PUSH(arena, &upstreams, upstream);
        }
    }
    *(IdentifierList *)member = upstreams;
    return NULL;
}

#define MEMBER(name) offsetof(Policy, name)
const PolicyKey policy_keys[] = {
    {"stale-after", read_stale_after, MEMBER(stale_after_ms), NO_TIME,
     "Stale once the data is older, such as 5m or 1d; never for a static table"},
    {"warn-after", read_limit, MEMBER(warn_after_ms), NO_TIME, "Late once the data is older"},
    {"deadline", read_deadline, MEMBER(deadline), 0,
     "A cron schedule by which data must come, such as 0 6 * * Mon-Fri"},
    {"deadline-window", read_duration, MEMBER(deadline_window_ms), NO_TIME,
     "How long before a deadline a load counts for it"},
    {"time-zone", read_zone, MEMBER(zone), 0,
     "For deadlines, hours and event times, such as Europe/Berlin"},
    {"max-watermark-lag", read_limit, MEMBER(max_watermark_lag_ms), NO_TIME,
     "Stale once the watermark is further behind"},
    {"active-hours", read_active_hours, MEMBER(active_hours), 0,
     "When the limits run, such as Mon-Fri 08:00-18:00"},
    {"holidays", read_holidays, MEMBER(holidays), 0,
     "Days on which they do not, such as 2026-12-25, 2027-01-01"},
    {"min-rows", read_rows, MEMBER(min_rows), 0, "Stale if the last load had fewer rows"},
    {"partition-by", read_partition_field, MEMBER(partition_by), 0,
     "A partition field, each value of which must meet the limits"},
    {"event-time-column", read_text, MEMBER(event_time_column), 0,
     "The column that dates a row, which tells new data and gives a watermark"},
    {"event-time-unit", read_unit, MEMBER(event_time_unit), 0,
     "s, ms, us or ns, for a column of numbers"},
    {"allowed-lateness", read_lateness, MEMBER(allowed_lateness_ms), 0,
     "Taken off the newest event to give the watermark; learned if it is not set"},
    {"watermark-source", read_watermark_source, MEMBER(watermark_source), 0,
     "auto, declared or observed"},
    {"watermark-key", read_text, MEMBER(watermark_key), 0,
     "A key of the snapshot's summary that declares a watermark"},
    {"new-data", read_new_data, MEMBER(counts_changed_rows), 0,
     "newer-events, or changed-rows if updates to old events count as data"},
    {"idle-is-fresh", read_flag, MEMBER(idle_is_fresh), 0,
     "true if empty commits and heartbeats count as data"},
    {"overwrite-is-data", read_flag, MEMBER(overwrite_is_data), 0,
     "true if every overwrite counts as data"},
    {"upstreams", read_upstreams, MEMBER(upstreams), 0,
     "The tables that it is made from, such as raw.orders, raw.rates"},
    {"max-source-age", read_limit, MEMBER(max_source_age_ms), NO_TIME,
     "Stale once its input is older"},
    {"authority", read_authority, MEMBER(authority), 0, "system-of-record or derived"},
    {"owner", read_text, MEMBER(owner), 0, "Who to call"},
    {"maintenance", read_maintenance, MEMBER(maintenance_mode), 0,
     "advise, run or observe; for administrators"},
    {"maintenance.engine", read_engine, MEMBER(maintenance.engine), 0, "any, spark or trino"},
    {"maintenance.window", read_window, MEMBER(maintenance.window), 0,
     "When runs may start, such as 22:00-06:00"},
    {"maintenance.cooldown", read_period, MEMBER(maintenance.cooldown_ms), 15 * MINUTE_MS,
     "The least time between two runs of one operation"},
    {"maintenance.timeout", read_period, MEMBER(maintenance.timeout_ms), HOUR_MS,
     "A run is cancelled after this"},
    {"maintenance.quiet-period", read_duration, MEMBER(maintenance.quiet_period_ms), NO_TIME,
     "How long compaction keeps out of a partition that a stream wrote to"},
    {"maintenance.dry-run", read_flag, MEMBER(maintenance.is_dry_run), 0,
     "true to record runs, but run nothing"},
    {"maintenance.remove-orphans", read_flag, MEMBER(maintenance.removes_orphans), 0,
     "true to delete old files that no snapshot names"},
    {"maintenance.orphan-age", read_orphan_age, MEMBER(maintenance.orphan_age_ms),
     LEAST_ORPHAN_AGE_MS, "Younger orphans stay; 3d at least"},
    {"maintenance.orphan-interval", read_period, MEMBER(maintenance.orphan_interval_ms), 7 * DAY_MS,
     "The time between removals of orphans"},
    {0},
};

Policy policy_defaults(void)
{
    Policy policy = {.zone = timezone_utc()};
    for (const PolicyKey *key = policy_keys; key->name; key++) {
        if (key->default_ms != 0) {
            memcpy((char *)&policy + key->offset, &key->default_ms, sizeof key->default_ms);
        }
    }
    return policy;
}

TextList policy_key_names(Arena *arena)
{
    TextList names = {0};
    for (const PolicyKey *key = policy_keys; key->name; key++) {
        LIST_PUSH(arena, &names, key->name);
    }
    return names;
}

bool policy_key_is_limit(const char *name)
{
    for (const PolicyKey *key = policy_keys; key->name; key++) {
        if ((key->read == read_limit || key->read == read_stale_after) &&
            text_equal(name, key->name)) {
            return true;
        }
    }
    return false;
}

static Error *read_threshold(Arena *arena, const char *value, Threshold threshold, Policy *policy)
{
    const char *cursor = without_grouping(arena, value);
    bool is_number = text_scan_decimal(&cursor, &threshold.value);
    if (is_number && text_equal(text_trim(arena, cursor), "%")) {
        threshold.value /= 100;
    } else if (means_off(value)) {
        threshold.value = INFINITY;
    } else if (!is_number || *cursor != '\0' || threshold.value <= 0) {
        return BAD_REQUEST(arena, "it must be a number above zero, such as 100 or 0.25, or off");
    }
    LIST_PUSH(arena, &policy->thresholds, threshold);
    return NULL;
}

static const char *threshold_key(Arena *arena, const char *code, bool is_critical)
{
    return arena_printf(arena, POLICY_PREFIX "health.%s.%s", code,
                        is_critical ? "critical" : "warning");
}

static Error *refuse_unknown_key(Arena *arena, const char *key)
{
    TextList known = {0};
    for (const PolicyKey *row = policy_keys; row->name; row++) {
        LIST_PUSH(arena, &known, arena_printf(arena, POLICY_PREFIX "%s", row->name));
    }
    for (HealthCheck check = 0; check < CHECK_COUNT; check++) {
        LIST_PUSH(arena, &known, threshold_key(arena, health_check_code(check), false));
        LIST_PUSH(arena, &known, threshold_key(arena, health_check_code(check), true));
    }
    const char *shown = text_shorten(arena, key, 100);
    const char *typed = text_lower(arena, text_trim(arena, shown));
    if (text_equal(typed, POLICY_PREFIX "watermark") || text_equal(typed, POLICY_PREFIX "writer") ||
        text_equal(typed, POLICY_PREFIX "kind") ||
        text_equal(typed, POLICY_PREFIX "source-as-of")) {
        return BAD_REQUEST(arena, "unknown property \"%s\": it belongs in a snapshot's summary",
                           shown);
    }
    return BAD_REQUEST(arena, "unknown property \"%s\": did you mean \"%s\"?", shown,
                       text_nearest(typed, &known, false));
}

static const PolicyKey *find_key(const char *name)
{
    for (const PolicyKey *row = policy_keys; row->name; row++) {
        if (text_equal(name, row->name)) {
            return row;
        }
    }
    return NULL;
}

/* Its letters and digits in lower case, which no choice of separators or quotes changes. */
static const char *bare_letters(Arena *arena, const char *key)
{
    Buffer letters = {.arena = arena};
    for (const char *at = text_lower(arena, text_shorten(arena, key, 100)); *at; at++) {
        if (is_letter(*at) || is_digit(*at)) {
            buffer_add_char(&letters, *at);
        }
    }
    return buffer_text(&letters);
}

/* One slip at most: two lead to other people's words, such as `freshdesk`. */
static bool is_nearly_prefix(const char *word)
{
    return text_edit_distance(word, "freshness") <= 1 || text_edit_distance(word, "freshberg") <= 1;
}

bool policy_key_is_misspelt(Arena *arena, const char *key)
{
    /* Every property of every commit comes by here. */
    const char *start = key + strspn(key, " \t'\"`");
    if (strncasecmp(start, POLICY_PREFIX, strlen("fres")) != 0) {
        return false;
    }
    const char *typed = bare_letters(arena, start);
    for (const PolicyKey *row = policy_keys; row->name; row++) {
        const char *name = bare_letters(arena, row->name);
        if (text_ends_with(typed, name) &&
            is_nearly_prefix(arena_text(arena, (Bytes){typed, strlen(typed) - strlen(name)}))) {
            return true;
        }
    }
    return text_after(typed, "freshnesshealth") &&
           (text_ends_with(typed, "warning") || text_ends_with(typed, "critical"));
}

static bool find_threshold(const char *name, Threshold *out)
{
    const char *rest = name ? text_after(name, "health.") : NULL;
    for (HealthCheck check = 0; rest && check < CHECK_COUNT; check++) {
        const char *level = text_after(rest, health_check_code(check));
        if (text_equal(level, ".warning") || text_equal(level, ".critical")) {
            *out = (Threshold){check, text_equal(level, ".critical"), 0};
            return true;
        }
    }
    return false;
}

static Error *check_size(Arena *arena, const PolicyKey *row, const char *value)
{
    if (strlen(value) > VALUE_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %d bytes", VALUE_MAX_BYTES);
    }
    if (*value == '\0' && !(row && row->read == read_upstreams)) {
        return BAD_REQUEST(arena, "it is empty; to unset the property, remove it");
    }
    return NULL;
}

Error *policy_key_apply(Arena *arena, const char *key, const char *value, bool is_inherited,
                        Policy *policy)
{
    const char *name = text_after(key, POLICY_PREFIX);
    const PolicyKey *row = find_key(name);
    Threshold threshold = {0};
    if (!row && !find_threshold(name, &threshold)) {
        return refuse_unknown_key(arena, key);
    }
    if (row && row->read == read_upstreams && is_inherited) {
        return BAD_REQUEST(arena, "cannot set %s here: it is never inherited; set it on each table",
                           key);
    }
    bool is_list = row && row->read == read_upstreams;
    const char *trimmed = is_list ? upstreams_by_line(arena, value) : text_trim(arena, value);
    Error *error = check_size(arena, row, trimmed);
    if (!error) {
        error = row ? row->read(arena, trimmed, policy, (char *)policy + row->offset)
                    : read_threshold(arena, trimmed, threshold, policy);
    }
    return error ? error_prefixed(arena, error, "cannot set %s to \"%s\"", key,
                                  text_shorten(arena, value, 100))
                 : NULL;
}
