#include "freshness/output/events.h"

#include "base/text.h"
#include "freshness/contract/contract.h"

#define STALE_UPSTREAM "stale-upstream"

void event_write(JsonWriter *writer, const char *key, const Event *event)
{
    write_object_start(writer, key);
    write_id(writer, "id", event->id);
    write_string(writer, "type", event->type);
    write_time(writer, "time", event->at_ms);
    write_identifier(writer, "identifier", event->identifier);
    const char *name;
    json_t *value;
    json_object_foreach (event->details, name, value) {
        write_value(writer, name, value);
    }
    write_object_end(writer);
}

const char *event_describe(Arena *arena, const Event *event)
{
    const char *table = identifier_display(arena, event->identifier);
    const char *from = field_string_or(event->details, "from", "unknown");
    const char *to = field_string_or(event->details, "to", "unknown");
    if (text_equal(event->type, EVENT_STATUS)) {
        const char *warning = field_string_or(event->details, "warning", "");
        return arena_printf(arena, "%s is %s (was %s).%s%s", table, to, from, *warning ? " " : "",
                            warning);
    }
    if (text_equal(event->type, EVENT_HEALTH)) {
        const json_t *worst = json_array_get(field_get(event->details, "findings"), 0);
        return arena_printf(arena, "The health of %s is %s (was %s)%s%s.", table, to, from,
                            worst ? ": " : "", field_string_or(worst, "message", ""));
    }
    if (text_equal(event->type, EVENT_MAINTENANCE)) {
        const json_t *run = field_get(event->details, "run");
        const char *message = field_string_or(run, "message", NULL);
        return arena_printf(arena, "Maintenance of %s, %s: %s%s%s.", table,
                            field_string_or(run, "operation", ""), to, message ? "; " : "",
                            message ? message : "");
    }
    if (text_equal(event->type, EVENT_SOURCE)) {
        const char *cause = field_string_or(event->details, "cause", NULL);
        return arena_printf(arena, "The source of warehouse %s is %s (was %s)%s%s.",
                            event->identifier.namespace_name, to, from, cause ? ": " : "",
                            cause ? cause : "");
    }
    if (text_equal(event->type, EVENT_ROLLBACK)) {
        return arena_printf(arena, "%s was rolled back from snapshot %s to %s.", table, from, to);
    }
    if (text_equal(event->type, EVENT_REPLACED)) {
        return arena_printf(arena, "%s was replaced by another table of that name.", table);
    }
    return arena_printf(arena, "The freshness policy of %s has changed.", table);
}

Identifier event_stale_upstream(Arena *arena, const Event *event)
{
    Identifier upstream;
    return field_get(event->details, STALE_UPSTREAM) &&
                   !field_identifier(arena, event->details, STALE_UPSTREAM, &upstream)
               ? upstream
               : (Identifier){0};
}

void event_set_stale_upstream(Arena *arena, json_t *details, Identifier upstream)
{
    json_t *levels = JSON_ARRAY_IN(arena);
    TextList names = namespace_levels(arena, upstream.namespace_name);
    LIST_EACH (name, &names) {
        json_push_string(levels, *name);
    }
    json_t *identifier = JSON_OBJECT_IN(arena);
    json_put(identifier, "namespace", levels);
    json_put_string(identifier, "name", upstream.name);
    json_put(details, STALE_UPSTREAM, identifier);
}

bool warning_names_upstream(const char *reasons, const char *warning)
{
    /* A doubt about an upstream is passed on under the upstream's own reason. */
    return (reasons && strstr(reasons, "upstream-")) ||
           (warning && strstr(warning, " is made from "));
}

const char *warning_without_upstreams(Arena *arena, Identifier table, const char *status)
{
    return arena_printf(arena, "%s is %s, and a table that it is made from is in trouble.",
                        identifier_display(arena, table), status);
}

void event_conceal_upstreams(Arena *arena, const Event *event)
{
    json_t *reasons = field_get(event->details, "reasons");
    if (reasons && warning_names_upstream(json_to_bytes(arena, reasons).data,
                                          field_string_or(event->details, "warning", NULL))) {
        const char *status = field_string_or(event->details, "to", "unknown");
        json_put_string(event->details, "warning",
                        warning_without_upstreams(arena, event->identifier, status));
        json_object_del(event->details, STALE_UPSTREAM);
    }
}

void events_conceal_upstreams(Arena *arena, const Events *events)
{
    LIST_EACH (event, events) {
        event_conceal_upstreams(arena, event);
    }
}

Error *event_types_parse(Arena *arena, const char *text, TextList *out)
{
    TextList types = text_split(arena, EVENT_TYPES, ' ');
    unsigned set;
    TRY(word_set_parse(arena, text, &types, &set));
    *out = (TextList){0};
    for (size_t i = 0; i < types.count; i++) {
        if (set & 1U << i) {
            LIST_PUSH(arena, out, types.items[i]);
        }
    }
    return NULL;
}
