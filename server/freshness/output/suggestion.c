#include "freshness/output/suggestion.h"

#include <inttypes.h>

#include "base/json/yaml_writer.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "freshness/contract/deadline.h"
#include "freshness/output/habits.h"

enum {
    MOST_DATES_SHOWN = 10
};

static void add_setting(Arena *arena, Suggestion *suggestion, const char *key, const char *value,
                        const char *reason)
{
    LIST_PUSH(arena, &suggestion->settings, (SuggestedSetting){key, value, reason});
}

/* The next that people would choose, as they would type it. */
static const char *round_limit(Arena *arena, int64_t limit_ms)
{
    static const int64_t minutes[] = {15,  20,  30,  45,  60,   90,   120, 180,
                                      240, 360, 480, 720, 1080, 1440, 2160};
    for (size_t i = 0; i < COUNT_OF(minutes); i++) {
        if (limit_ms <= minutes[i] * MINUTE_MS) {
            return minutes[i] % 60 ? arena_printf(arena, "%" PRId64 "m", minutes[i])
                                   : arena_printf(arena, "%" PRId64 "h", minutes[i] / 60);
        }
    }
    return arena_printf(arena, "%" PRId64 "d", (limit_ms + DAY_MS - 1) / DAY_MS);
}

static void suggest_age(Arena *arena, const Habits *habits, Suggestion *suggestion)
{
    add_setting(arena, suggestion, "stale-after", round_limit(arena, habits->limit_ms),
                arena_printf(arena, "On four days in five, it waits at most %s for data%s.",
                             duration_format(arena, habits->usual_gap_ms),
                             habits->active_hours ? " in its active hours" : ""));
}

static void backtest(Arena *arena, const Policy *current, const Loads *loads, int64_t now_ms,
                     Suggestion *suggestion)
{
    json_t *properties = JSON_OBJECT_IN(arena);
    LIST_EACH (setting, &suggestion->settings) {
        json_put_string(properties, arena_printf(arena, POLICY_PREFIX "%s", setting->key),
                        setting->value);
    }
    PolicyLayers layers = policy_own_layers(arena, properties, NULL);
    LIST_EACH (layer, &current->layers) {
        LIST_PUSH(arena, &layers, *layer);
    }
    Policy policy = policy_resolve(arena, current->zones, &layers);
    ActiveTime active = policy_active_time(&policy);
    suggestion->tested_from_ms = MAX(now_ms - BACKTEST_MS, loads->items[0].at_ms);
    LIST_EACH (load, loads) {
        int64_t next_ms = load + 1 < loads->items + loads->count ? load[1].at_ms : now_ms;
        if (next_ms <= suggestion->tested_from_ms) {
            continue;
        }
        int64_t stale_at_ms =
            policy.deadline ? deadline_unserved_ms(&policy, load->at_ms) : INT64_MAX;
        if (policy.stale_after_ms != NO_TIME) {
            stale_at_ms =
                MIN(stale_at_ms, active_time_add(&active, load->at_ms, policy.stale_after_ms));
        }
        if (stale_at_ms < next_ms) {
            LIST_PUSH(arena, &suggestion->alerts_ms, stale_at_ms);
        }
    }
}

static bool has_own_limit(const Policy *policy)
{
    return policy->is_static || policy_is_for_table(policy->from);
}

/* What it inherits would go on applying beside the proposal. */
static void cancel_inherited(Arena *arena, const Policy *policy, const char *key, bool is_in_force,
                             Suggestion *suggestion)
{
    if (is_in_force) {
        add_setting(arena, suggestion, key, "off",
                    arena_printf(arena, "It would otherwise keep the %s of %s.", key,
                                 policy_setting(policy, key)->from));
    }
}

Suggestion suggest_limits(Arena *arena, const Policy *policy, const Loads *loads, int64_t now_ms)
{
    Suggestion suggestion = {.tested_from_ms = NO_TIME,
                             .file_properties = policy_layer_properties(policy, POLICY_FROM_FILE)};
    Habits habits;
    if (has_own_limit(policy)) {
        suggestion.no_limit = "It already has a limit of its own, or is static.";
    } else if (!habits_find(arena, policy->zone, loads, &habits)) {
        suggestion.no_limit = "Too little is known to propose a limit: that takes five loads, over "
                              "a week or more.";
    } else if (habits.deadline) {
        add_setting(arena, &suggestion, "deadline", habits.deadline,
                    arena_printf(arena, "It loads %s, nine times in ten by %s (%s).", habits.days,
                                 habits.usual_time, timezone_name(policy->zone)));
        cancel_inherited(arena, policy, "stale-after", policy->stale_after_ms != NO_TIME,
                         &suggestion);
        cancel_inherited(arena, policy, "active-hours", policy->active_hours != NULL, &suggestion);
    } else {
        suggest_age(arena, &habits, &suggestion);
        if (habits.active_hours) {
            add_setting(arena, &suggestion, "active-hours", habits.active_hours,
                        arena_printf(arena,
                                     "In most weeks it gets data throughout these hours (%s), "
                                     "and rests outside them.",
                                     timezone_name(policy->zone)));
        }
        cancel_inherited(arena, policy, "deadline", policy->deadline != NULL, &suggestion);
    }
    if (!suggestion.no_limit) {
        backtest(arena, policy, loads, now_ms, &suggestion);
    }
    return suggestion;
}

const char *suggestion_backtest(Arena *arena, const Suggestion *suggestion, const TimeZone *zone,
                                int64_t now_ms)
{
    if (suggestion->no_limit) {
        return NULL;
    }
    int64_t days = (now_ms - suggestion->tested_from_ms) / DAY_MS;
    size_t count = suggestion->alerts_ms.count;
    TextList dates = {0};
    LIST_EACH (at_ms, &suggestion->alerts_ms) {
        const char *date = arena_printf(
            arena, "%.10s", timestamp_format(arena, *at_ms + timezone_offset_ms(zone, *at_ms)));
        if (!text_list_contains(&dates, date)) {
            LIST_PUSH(arena, &dates, date);
        }
    }
    if (dates.count == 0) {
        return arena_printf(arena, "Would not have alerted in %" PRId64 " days.", days);
    }
    const char *last = dates.count > MOST_DATES_SHOWN ? "later" : dates.items[dates.count - 1];
    dates.count = MIN(dates.count - 1, MOST_DATES_SHOWN);
    return arena_printf(arena, "Would have alerted %s in %" PRId64 " days, on %s%s%s.",
                        count == 1   ? "once"
                        : count == 2 ? "twice"
                                     : arena_printf(arena, "%zu times", count),
                        days, text_join(arena, &dates, ", "), dates.count > 0 ? " and " : "", last);
}

static bool proposes(const Suggestion *suggestion, const char *key)
{
    LIST_EACH (setting, &suggestion->settings) {
        if (text_equal(setting->key, key)) {
            return true;
        }
    }
    return false;
}

const char *suggestion_entry(Arena *arena, const Suggestion *suggestion, Identifier table,
                             const char *backtest)
{
    Buffer text = {.arena = arena};
    const char *name = dotted_name_format(arena, identifier_key(arena, table));
    if (suggestion->settings.count == 0) {
        yaml_add_comment(&text, 1, arena_printf(arena, "%s: %s", name, suggestion->no_limit));
        return buffer_text(&text);
    }
    buffer_printf(&text, "  %s:\n", yaml_scalar(arena, name));
    yaml_add_comment(&text, 2, backtest ? backtest : suggestion->no_limit);
    /* An entry that is applied takes the place of the last, so it must keep what that one set. */
    const char *property;
    json_t *value;
    json_object_foreach (suggestion->file_properties, property, value) {
        const char *key = text_after(property, POLICY_PREFIX);
        if (!proposes(suggestion, key)) {
            yaml_add_pair(&text, 2, key, value);
        }
    }
    LIST_EACH (setting, &suggestion->settings) {
        yaml_add_comment(&text, 2, setting->reason);
        buffer_printf(&text, "    %s: %s\n", setting->key, yaml_scalar(arena, setting->value));
    }
    return buffer_text(&text);
}
