#include "freshness/policy/policy.h"

#include <strings.h>

#include "base/text.h"
#include "base/time/duration.h"
#include "freshness/policy/policy_keys.h"

/* A registered file may hold any number of bad keys. */
enum {
    MAX_PROBLEMS = 20
};

/* Near misses count too, so that `Freshness.stale-after` is refused rather than ignored. */
static bool has_prefix(Arena *arena, const char *key)
{
    const char *start = key + strspn(key, " \t");
    return strncasecmp(start, POLICY_PREFIX, strlen(POLICY_PREFIX)) == 0 ||
           policy_key_is_misspelt(arena, key);
}

/* So does a limit whose prefix was forgotten. Our other keys are words that anyone may use. */
static bool is_meant_as_policy(Arena *arena, const char *key)
{
    return has_prefix(arena, key) || policy_key_is_limit(key);
}

const PolicySetting *policy_setting(const Policy *policy, const char *key)
{
    LIST_EACH (setting, &policy->settings) {
        if (text_equal(setting->key, key)) {
            return setting;
        }
    }
    return NULL;
}

static bool is_own_layer(const char *from)
{
    return text_equal(from, POLICY_FROM_TABLE) || text_equal(from, POLICY_FROM_PREDECESSOR);
}

bool policy_is_for_table(const char *from)
{
    return is_own_layer(from) || text_equal(from, POLICY_FROM_FILE);
}

json_t *policy_layer_properties(const Policy *policy, const char *from)
{
    LIST_EACH (layer, &policy->layers) {
        if (text_equal(layer->from, from)) {
            return layer->properties;
        }
    }
    return NULL;
}

static void apply_layer(Arena *arena, const PolicyLayer *layer, size_t index, Policy *policy)
{
    const char *key;
    json_t *value;
    json_object_foreach (layer->properties, key, value) {
        const char *name = text_after(key, POLICY_PREFIX);
        if (!is_meant_as_policy(arena, key) || !json_is_string(value) ||
            policy_setting(policy, name)) {
            continue;
        }
        const char *text = json_string_value(value);
        Error *error =
            policy_key_apply(arena, key, text, !policy_is_for_table(layer->from), policy);
        if (error && text_equal(name, "time-zone") && !policy->zone_problem) {
            policy->zone_problem = error->message;
        }
        if (!error) {
            LIST_PUSH(arena, &policy->settings, (PolicySetting){name, text, layer->from, index});
        } else if (policy->problems.count < MAX_PROBLEMS) {
            LIST_PUSH(arena, &policy->problems,
                      arena_printf(arena, "%s (from %s)", error->message, layer->from));
        }
    }
}

/* A static table escapes the limits that it would inherit, but not those set beside or below it. */
static bool yields_to_static(const Policy *policy, const char *key)
{
    const PolicySetting *setting = policy_setting(policy, key);
    return policy->is_static && setting &&
           setting->layer > policy_setting(policy, "stale-after")->layer;
}

static void settle_limits(Policy *policy)
{
    if (yields_to_static(policy, "deadline")) {
        policy->deadline = NULL;
    }
    const struct {
        const char *key;
        int64_t *limit_ms;
    } limits[] = {
        {"max-source-age", &policy->max_source_age_ms},
        {"max-watermark-lag", &policy->max_watermark_lag_ms},
        {"warn-after", &policy->warn_after_ms},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (yields_to_static(policy, limits[i].key)) {
            *limits[i].limit_ms = NO_TIME;
        }
        if (*limits[i].limit_ms != NO_TIME) {
            policy->from = policy_setting(policy, limits[i].key)->from;
        }
    }
    /* A table that must meet a limit does age, and so does whatever is made from it. */
    policy->is_static &= !policy->deadline && policy->warn_after_ms == NO_TIME &&
                         policy->max_watermark_lag_ms == NO_TIME &&
                         (policy->max_source_age_ms == NO_TIME || policy->upstreams.count == 0);
    if (policy->is_static || policy->stale_after_ms != NO_TIME) {
        policy->from = policy_setting(policy, "stale-after")->from;
    } else if (policy->deadline) {
        policy->from = policy_setting(policy, "deadline")->from;
    }
}

/* NULL unless `warn-after` can never take effect. A nearer `stale-after` may well undercut one that
 * was set for many tables. */
static const char *fault_of_limits(Arena *arena, const Policy *policy)
{
    const PolicySetting *warn = policy_setting(policy, "warn-after");
    const PolicySetting *stale = policy_setting(policy, "stale-after");
    if (policy->stale_after_ms == NO_TIME || policy->warn_after_ms <= policy->stale_after_ms ||
        warn->layer > stale->layer) {
        return NULL;
    }
    return arena_printf(arena,
                        POLICY_PREFIX "warn-after (%s) is above " POLICY_PREFIX
                                      "stale-after (%s), so a table is stale before it can be late",
                        duration_format(arena, policy->warn_after_ms),
                        duration_format(arena, policy->stale_after_ms));
}

Policy policy_resolve(Arena *arena, const ZoneSource *zones, const PolicyLayers *layers)
{
    Policy policy = policy_defaults();
    policy.zones = zones;
    policy.layers = *layers;
    for (size_t i = 0; i < layers->count; i++) {
        apply_layer(arena, &layers->items[i], i, &policy);
    }
    settle_limits(&policy);
    const char *fault = fault_of_limits(arena, &policy);
    if (fault) {
        LIST_PUSH(arena, &policy.problems, fault);
    }
    if (!policy.owner) {
        policy.owner =
            field_string_or(policy_layer_properties(&policy, POLICY_FROM_TABLE), "owner", NULL);
    }
    if (!policy.authority && policy.upstreams.count > 0) {
        policy.authority = "derived";
    }
    return policy;
}

Policy policy_of_table_alone(Arena *arena, const ZoneSource *zones, json_t *properties)
{
    PolicyLayers layers = policy_own_layers(arena, properties, NULL);
    return policy_resolve(arena, zones, &layers);
}

json_t *policy_properties(Arena *arena, json_t *properties)
{
    json_t *relevant = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (properties, key, value) {
        if (is_meant_as_policy(arena, key) || text_equal(key, "owner")) {
            json_put(relevant, key, value);
        }
    }
    return json_object_size(relevant) > 0 ? relevant : NULL;
}

static bool sets_anew(const json_t *before, const json_t *after, const char *key)
{
    const char *text = field_string_or(after, key, NULL);
    return text && !text_equal(text, field_string_or(before, key, NULL));
}

static Error *check_order_of_limits(Arena *arena, const ZoneSource *zones, json_t *properties)
{
    Policy alone = policy_of_table_alone(arena, zones, properties);
    const char *fault = fault_of_limits(arena, &alone);
    return fault ? BAD_REQUEST(arena,
                               "cannot set these limits: %s; lower warn-after, or set it to off",
                               fault)
                 : NULL;
}

Error *policy_check_change(Arena *arena, const ZoneSource *zones, const json_t *before,
                           json_t *after, bool is_inherited)
{
    Policy scratch = policy_defaults();
    scratch.zones = zones;
    const char *key;
    json_t *value;
    json_object_foreach (after, key, value) {
        if (is_meant_as_policy(arena, key) && sets_anew(before, after, key)) {
            TRY(policy_key_apply(arena, key, json_string_value(value), is_inherited, &scratch));
        }
    }
    const char *listed = field_string_or(after, POLICY_PREFIX "upstreams", "");
    LIST_EACH (upstream, &scratch.upstreams) {
        TRY_IN(arena, dotted_name_check_listed(arena, identifier_key(arena, *upstream), listed),
               "cannot set " POLICY_PREFIX "upstreams");
    }
    return sets_anew(before, after, POLICY_PREFIX "stale-after") ||
                   sets_anew(before, after, POLICY_PREFIX "warn-after")
               ? check_order_of_limits(arena, zones, after)
               : NULL;
}

Error *policy_read_request(Arena *arena, json_t *settings, json_t **out_properties,
                           TextList *out_removals)
{
    *out_properties = JSON_OBJECT_IN(arena);
    *out_removals = (TextList){0};
    const char *typed;
    json_t *value;
    json_object_foreach (settings, typed, value) {
        const char *key =
            has_prefix(arena, typed) ? typed : arena_printf(arena, POLICY_PREFIX "%s", typed);
        if (json_is_null(value)) {
            LIST_PUSH(arena, out_removals, key);
        } else if (json_is_string(value)) {
            json_put(*out_properties, key, value);
        } else if (json_is_boolean(value) || json_is_number(value)) {
            json_put_string(*out_properties, key, json_to_bytes(arena, value).data);
        } else if (json_is_array(value) && (text_equal(key, POLICY_PREFIX "upstreams") ||
                                            text_equal(key, POLICY_PREFIX "holidays"))) {
            TextList names;
            TRY(field_strings(arena, settings, typed, &names));
            json_put_string(*out_properties, key, text_join(arena, &names, ", "));
        } else {
            return BAD_REQUEST(arena, "field \"%s\" must be a string or null, not %s",
                               text_shorten(arena, typed, 100), json_type_name(value));
        }
    }
    return NULL;
}

static void put_setting(Arena *arena, json_t *settings, const char *key, const char *value,
                        const char *from)
{
    json_t *item = JSON_OBJECT_IN(arena);
    json_put_string(item, "value", value);
    json_put_string(item, "from", from);
    json_put(settings, key, item);
}

json_t *policy_settings(Arena *arena, const Policy *policy)
{
    json_t *settings = JSON_OBJECT_IN(arena);
    LIST_EACH (setting, &policy->settings) {
        put_setting(arena, settings, setting->key, setting->value, setting->from);
    }
    return settings;
}

json_t *policy_inherited_settings(Arena *arena, const Policy *policy)
{
    json_t *settings = JSON_OBJECT_IN(arena);
    LIST_EACH (layer, &policy->layers) {
        const char *key;
        json_t *value;
        json_object_foreach (layer->properties, key, value) {
            const char *name = text_after(key, POLICY_PREFIX);
            if (name && !is_own_layer(layer->from) && !field_get(settings, name)) {
                put_setting(arena, settings, name, json_string_value(value), layer->from);
            }
        }
    }
    return settings;
}

PolicyLayers policy_own_layers(Arena *arena, json_t *properties, json_t *taken_over)
{
    PolicyLayers layers = {0};
    LIST_PUSH(arena, &layers, (PolicyLayer){POLICY_FROM_TABLE, properties});
    if (taken_over) {
        LIST_PUSH(arena, &layers, (PolicyLayer){POLICY_FROM_PREDECESSOR, taken_over});
    }
    return layers;
}

void policy_add_file_layer(Arena *arena, json_t *properties, PolicyLayers *layers)
{
    PolicyLayers all = {0};
    LIST_PUSH(arena, &all, (PolicyLayer){POLICY_FROM_FILE, properties});
    LIST_EACH (layer, layers) {
        LIST_PUSH(arena, &all, *layer);
    }
    *layers = all;
}

void policy_add_layers_of_settings(Arena *arena, json_t *settings, PolicyLayers *layers)
{
    const char *key;
    json_t *setting;
    json_object_foreach (settings, key, setting) {
        const char *from = field_string_or(setting, "from", POLICY_FROM_TABLE);
        if (is_own_layer(from)) {
            continue;
        }
        bool is_from_file = text_equal(from, POLICY_FROM_FILE);
        if (is_from_file && !text_equal(from, layers->items[0].from)) {
            policy_add_file_layer(arena, JSON_OBJECT_IN(arena), layers);
        } else if (!is_from_file && !text_equal(from, layers->items[layers->count - 1].from)) {
            LIST_PUSH(arena, layers, (PolicyLayer){from, JSON_OBJECT_IN(arena)});
        }
        json_put_string(layers->items[is_from_file ? 0 : layers->count - 1].properties,
                        arena_printf(arena, POLICY_PREFIX "%s", key),
                        field_string_or(setting, "value", NULL));
    }
}
