#include <math.h>

#include "base/system/files.h"
#include "base/system/tzdata.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "freshness/policy/policy_keys.h"
#include "support.h"

static const char *project_file(const char *path)
{
    const char *text;
    assert_ok(files_read_text(arena, arena_printf(arena, TEST_DATA "/../../%s", path), &text));
    return text;
}

static void require_in(const char *path, const char *part)
{
    ck_assert_msg(strstr(project_file(path), part), "%s lacks: %s", path, part);
}

START_TEST(the_schema_lists_every_key_and_no_other)
{
    json_t *schema;
    assert_ok(json_parse(arena, bytes_of(project_file("schema/policy.json")), &schema));
    const json_t *forms = field_get(field_get(schema, "propertyNames"), "anyOf");
    TextList listed;
    assert_ok(field_strings(arena, json_array_get(forms, 0), "enum", &listed));
    TextList names = policy_key_names(arena);
    LIST_EACH (name, &names) {
        ck_assert_msg(text_list_contains(&listed, *name), "schema/policy.json lacks: %s", *name);
    }
    LIST_EACH (name, &listed) {
        ck_assert_msg(text_list_contains(&names, *name), "schema/policy.json has no key: %s",
                      *name);
    }
}
END_TEST

START_TEST(the_schema_of_files_has_the_help_of_every_key_and_no_other)
{
    json_t *schema;
    assert_ok(json_parse(arena, bytes_of(project_file("schema/policy-file.json")), &schema));
    const json_t *keys = field_get(field_get(field_get(schema, "$defs"), "settings"), "properties");
    for (const PolicyKey *key = policy_keys; key->name; key++) {
        ck_assert_pstr_eq(field_string_or(field_get(keys, key->name), "description", key->name),
                          key->help);
    }
    ck_assert_uint_eq(json_object_size(keys), policy_key_names(arena).count);
}
END_TEST

START_TEST(the_dashboards_form_has_the_help_of_every_key_and_no_other)
{
    static const char path[] = "server/ui/policy-form.js";
    size_t size = 0;
    for (const PolicyKey *key = policy_keys; key->name; key++) {
        const char *quote = strpbrk(key->name, ".-") ? "\"" : "";
        const char *line =
            arena_printf(arena, "  %s%s%s: \"%s\",\n", quote, key->name, quote, key->help);
        require_in(path, line);
        size += strlen(line);
    }
    const char *hints = strstr(project_file(path), "HINTS = {\n") + strlen("HINTS = {\n");
    ck_assert_msg(text_after(hints + size, "};"), "%s has a hint for something that is no key",
                  path);
}
END_TEST

/* The pages on maintenance give its keys without their first part, each with its default. */
static void require_maintenance_row(const PolicyKey *key, const char *short_name)
{
    const char *pages = arena_printf(arena, "%s%s", project_file("docs/maintain/maintenance.md"),
                                     project_file("docs/maintain/running-maintenance.md"));
    const char *start = arena_printf(arena, "\n| `%s` | `", short_name);
    const char *row = strstr(pages, start);
    ck_assert_msg(row || strstr(pages, arena_printf(arena, "`" POLICY_PREFIX "%s`", key->name)),
                  "docs/maintain/ lacks: %s", key->name);
    if (key->default_ms > 0) {
        ck_assert_msg(row, "docs/maintain/ lacks the default of %s", key->name);
        const char *shown = text_split(arena, row + strlen(start), '`').items[0];
        int64_t shown_ms;
        assert_ok(duration_parse(arena, shown, &shown_ms));
        ck_assert_msg(shown_ms == key->default_ms, "the default of %s is not %s", key->name, shown);
    }
}

START_TEST(the_manual_describes_every_key)
{
    for (const PolicyKey *key = policy_keys; key->name; key++) {
        const char *short_name = text_after(key->name, "maintenance.");
        if (short_name) {
            require_maintenance_row(key, short_name);
        } else {
            require_in("docs/freshness/policy.md", arena_printf(arena, "`%s`", key->name));
        }
    }
    for (HealthCheck check = 0; check < CHECK_COUNT; check++) {
        require_in("docs/maintain/health.md",
                   arena_printf(arena, "| `%s` |", health_check_code(check)));
    }
}
END_TEST

static Error *apply(Policy *policy, const char *name, const char *value)
{
    policy->zones = tzdata_source();
    return policy_key_apply(arena, arena_printf(arena, POLICY_PREFIX "%s", name), value, false,
                            policy);
}

static Policy with(const char *name, const char *value)
{
    Policy policy = policy_defaults();
    assert_ok(apply(&policy, name, value));
    return policy;
}

#define AT(member) offsetof(Policy, member)

static const struct {
    const char *name;
    size_t offset;
    int64_t default_ms;
    const char *value;
    int64_t value_ms;
} durations[] = {
    {"stale-after", AT(stale_after_ms), NO_TIME, " 5 Minutes ", 5 * MINUTE_MS},
    {"stale-after", AT(stale_after_ms), NO_TIME, "Never", NO_TIME},
    {"warn-after", AT(warn_after_ms), NO_TIME, "1h30m", 90 * MINUTE_MS},
    {"warn-after", AT(warn_after_ms), NO_TIME, "off", NO_TIME},
    {"deadline-window", AT(deadline_window_ms), NO_TIME, "PT5M", 5 * MINUTE_MS},
    {"max-watermark-lag", AT(max_watermark_lag_ms), NO_TIME, "1.5h", 90 * MINUTE_MS},
    {"max-source-age", AT(max_source_age_ms), NO_TIME, "1w", 7 * DAY_MS},
    {"allowed-lateness", AT(allowed_lateness_ms), 0, "500ms", 500},
    {"maintenance.cooldown", AT(maintenance.cooldown_ms), 15 * MINUTE_MS, "1s", SECOND_MS},
    {"maintenance.timeout", AT(maintenance.timeout_ms), HOUR_MS, "2h", 2 * HOUR_MS},
    {"maintenance.quiet-period", AT(maintenance.quiet_period_ms), NO_TIME, "0", 0},
    {"maintenance.orphan-age", AT(maintenance.orphan_age_ms), 3 * DAY_MS, "4d", 4 * DAY_MS},
    {"maintenance.orphan-interval", AT(maintenance.orphan_interval_ms), 7 * DAY_MS, "1d", DAY_MS},
};

static int64_t duration_at(Policy policy, size_t offset)
{
    int64_t duration_ms;
    memcpy(&duration_ms, (const char *)&policy + offset, sizeof duration_ms);
    return duration_ms;
}

START_TEST(a_duration_has_its_default_until_it_is_set)
{
    ck_assert_int_eq(duration_at(policy_defaults(), durations[_i].offset),
                     durations[_i].default_ms);
    Policy policy = with(durations[_i].name, durations[_i].value);
    ck_assert_int_eq(duration_at(policy, durations[_i].offset), durations[_i].value_ms);
}
END_TEST

START_TEST(choices_and_flags_ignore_case_and_separators)
{
    ck_assert_str_eq(with("authority", "System of Record").authority, "system-of-record");
    ck_assert_str_eq(with("event-time-unit", "Microseconds").event_time_unit, "us");
    ck_assert_int_eq(with("watermark-source", "OBSERVED").watermark_source, WATERMARK_OBSERVED);
    ck_assert_int_eq(with("watermark-source", "declared").watermark_source, WATERMARK_DECLARED);
    ck_assert(with("new-data", "changed_rows").counts_changed_rows);
    ck_assert(!with("new-data", "newer-events").counts_changed_rows);
    ck_assert_int_eq(with("maintenance", "Run").maintenance_mode, MAINTENANCE_RUN);
    ck_assert_int_eq(with("maintenance", "observe").maintenance_mode, MAINTENANCE_OBSERVE);
    ck_assert_str_eq(with("maintenance.engine", "Trino").maintenance.engine, "trino");
    ck_assert_ptr_null(with("maintenance.engine", "any").maintenance.engine);
    ck_assert(with("idle-is-fresh", "yes").idle_is_fresh);
    ck_assert(with("overwrite-is-data", "TRUE").overwrite_is_data);
    ck_assert(with("maintenance.dry-run", "on").maintenance.is_dry_run);
    ck_assert(with("maintenance.remove-orphans", "1").maintenance.removes_orphans);
}
END_TEST

START_TEST(names_keep_their_case)
{
    ck_assert_str_eq(with("event-time-column", " Sent_At ").event_time_column, "Sent_At");
    ck_assert_str_eq(with("watermark-key", "Job.Upto").watermark_key, "Job.Upto");
    ck_assert_str_eq(with("owner", "Checkout Team").owner, "Checkout Team");
}
END_TEST

START_TEST(schedules_and_zones_are_read_or_turned_off)
{
    ck_assert_uint_eq(with("deadline", "0 6 * * Mon-Fri").deadline->hours, 1U << 6);
    ck_assert_ptr_null(with("deadline", "off").deadline);
    ck_assert_ptr_nonnull(with("maintenance.window", "22:00-06:00").maintenance.window);
    ck_assert_ptr_null(with("maintenance.window", "off").maintenance.window);
    ck_assert_str_eq(timezone_name(policy_defaults().zone), "UTC");
    ck_assert_str_eq(timezone_name(with("time-zone", "america/new york").zone), "America/New_York");
}
END_TEST

static const char *const upstream_lists[][2] = {
    {"raw.orders, raw.rates", "raw/orders raw/rates"},
    {"raw.orders\n raw.rates\n", "raw/orders raw/rates"},
    {"raw.orders, raw.orders", "raw/orders"},
    {"raw.\"eu.rates\"", "raw/eu.rates"},
    {"raw.eu.Rates", "raw.eu/Rates"},
    {"", ""},
};

START_TEST(upstreams_are_read_as_people_type_them)
{
    Policy policy = with("upstreams", upstream_lists[_i][0]);
    TextList names = {0};
    LIST_EACH (upstream, &policy.upstreams) {
        LIST_PUSH(arena, &names,
                  arena_printf(arena, "%s/%s", namespace_display(arena, upstream->namespace_name),
                               upstream->name));
    }
    ck_assert_str_eq(text_join(arena, &names, " "), upstream_lists[_i][1]);
}
END_TEST

static const struct {
    const char *typed;
    double value;
} thresholds[] = {{"100", 100}, {"1,000", 1000}, {"0.25", 0.25}, {"25%", 0.25}, {"off", INFINITY}};

START_TEST(a_threshold_moves_one_severity_of_one_check)
{
    Policy policy = with("health.delete-files.critical", thresholds[_i].typed);
    SeverityLimits moved = thresholds_of(&policy.thresholds, CHECK_DELETE_FILES);
    ck_assert(moved.from[SEVERITY_CRITICAL] == thresholds[_i].value);
    ck_assert(moved.from[SEVERITY_WARNING] == 50);
    ck_assert(thresholds_of(&policy.thresholds, CHECK_SMALL_FILES).from[SEVERITY_CRITICAL] == 1000);
}
END_TEST

static const char *const bad_settings[][3] = {
    {"stale_after", "5m", "did you mean \"freshness.stale-after\"?"},
    {"health.smallfiles.warning", "5", "did you mean \"freshness.health.small-files.warning\"?"},
    {"health.small-files.info", "5", "unknown property"},
    {"watermark", "2026-12-25", "it belongs in a snapshot's summary"},
    {"stale-after", "300", "ambiguous"},
    {"stale-after", "0", "for no limit, write never"},
    {"stale-after", " ", "it is empty"},
    {"stale-after", "1,5h", "comma"},
    {"stale-after", "-5m", "negative"},
    {"stale-after", "1 month", "count days"},
    {"warn-after", "5 parsecs", "not a unit"},
    {"max-watermark-lag", "9999999d", "100 years"},
    {"max-source-age", "soon", "not a duration"},
    {"allowed-lateness", "10", "ambiguous"},
    {"allowed-lateness", "off", "cannot set freshness.allowed-lateness"},
    {"deadline", "06:00", "0 6 * * 1-5"},
    {"deadline", "0 0 6 * * *", "leave out seconds"},
    {"deadline", "0 6 30 2 *", "never fires"},
    {"time-zone", "Europe/Berlinn", "\"Europe/Berlin\""},
    {"time-zone", "PST", "America/Los_Angeles"},
    {"idle-is-fresh", "maybe", "true"},
    {"overwrite-is-data", "2", "true"},
    {"watermark-source", "obsreved", "\"observed\""},
    {"maintenance", "observ", "\"observe\""},
    {"authority", "derive", "the nearest is \"derived\""},
    {"event-time-unit", "days", "one of s, ms, us, ns"},
    {"upstreams", "orders", "write it as namespace.table"},
    {"maintenance.cooldown", "0", "at least 1 s"},
    {"maintenance.orphan-age", "71h", "at least 3 d"},
    {"health.delete-ratio.warning", "0,25", "a number above zero"},
    {"health.delete-ratio.warning", "0", "a number above zero"},
};

START_TEST(a_bad_setting_is_refused_with_its_key_and_the_cause)
{
    Policy policy = policy_defaults();
    Error *error = apply(&policy, bad_settings[_i][0], bad_settings[_i][1]);
    assert_error(error, ERROR_BAD_REQUEST, bad_settings[_i][2]);
    assert_contains(error->message, arena_printf(arena, POLICY_PREFIX "%s", bad_settings[_i][0]));
}
END_TEST

START_TEST(a_value_has_a_greatest_length)
{
    Policy policy = policy_defaults();
    assert_ok(apply(&policy, "owner", arena_printf(arena, "%0500d", 0)));
    assert_error(apply(&policy, "owner", arena_printf(arena, "%0501d", 0)), ERROR_BAD_REQUEST,
                 "500 bytes");
    assert_error(apply(&policy, "deadline-window", arena_printf(arena, "%0*d", 20000, 0)),
                 ERROR_BAD_REQUEST, "16384 bytes");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_schema_lists_every_key_and_no_other);
    tcase_add_test(tests, the_schema_of_files_has_the_help_of_every_key_and_no_other);
    tcase_add_test(tests, the_dashboards_form_has_the_help_of_every_key_and_no_other);
    tcase_add_test(tests, the_manual_describes_every_key);
    ADD_ROWS(tests, a_duration_has_its_default_until_it_is_set, durations);
    tcase_add_test(tests, choices_and_flags_ignore_case_and_separators);
    tcase_add_test(tests, names_keep_their_case);
    tcase_add_test(tests, schedules_and_zones_are_read_or_turned_off);
    ADD_ROWS(tests, upstreams_are_read_as_people_type_them, upstream_lists);
    ADD_ROWS(tests, a_threshold_moves_one_severity_of_one_check, thresholds);
    ADD_ROWS(tests, a_bad_setting_is_refused_with_its_key_and_the_cause, bad_settings);
    tcase_add_test(tests, a_value_has_a_greatest_length);
}
