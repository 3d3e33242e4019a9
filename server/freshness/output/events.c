#include "freshness/output/events.h"

#include "base/text.h"
#include "freshness/contract/contract.h"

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

static bool blames_upstream(const Event *event)
{
    const json_t *reasons = field_get(event->details, "reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const char *reason = json_string_value(json_array_get(reasons, i));
        if (reason && text_after(reason, "upstream-")) {
            return true;
        }
    }
    return false;
}

void events_conceal_upstreams(Arena *arena, const Events *events)
{
    LIST_EACH (event, events) {
        if (blames_upstream(event)) {
            json_put_string(
                event->details, "warning",
                arena_printf(arena, "%s is %s, and a table that it is made from is in trouble.",
                             identifier_display(arena, event->identifier),
                             field_string_or(event->details, "to", "unknown")));
        }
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
