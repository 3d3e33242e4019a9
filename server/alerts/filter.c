#include "alerts/filter.h"

#include "base/text.h"

enum {
    MAX_NAMESPACES = 100,
    OWNER_MAX_BYTES = 1024,
};

Error *field_typed_namespace(Arena *arena, const json_t *object, const char *key, const char **out)
{
    const char *dotted = field_string_or(object, key, NULL);
    if (!dotted) {
        TRY(field_namespace(arena, object, key, out));
        return namespace_check(arena, *out);
    }
    TextList names;
    TRY_IN(arena, dotted_names_parse(arena, dotted, &names), "field \"%s\"", key);
    if (names.count != 1) {
        return BAD_REQUEST(arena, "field \"%s\" must name one namespace", key);
    }
    *out = names.items[0];
    return namespace_check(arena, *out);
}

/* One string with commas, or a list of such strings and of lists of levels. */
static Error *read_several(Arena *arena, json_t *value, bool is_item, TextList *out)
{
    TextList names = {0};
    if (json_is_string(value)) {
        TRY(dotted_names_parse(arena, json_string_value(value), &names));
    } else if (!json_is_array(value)) {
        return BAD_REQUEST(arena, "it must list names such as \"sales.eu\", and has %s",
                           json_type_name(value));
    } else if (is_item) {
        json_t *holder = JSON_OBJECT_IN(arena);
        json_put(holder, "namespace", value);
        LIST_PUSH(arena, &names, NULL);
        TRY(field_namespace(arena, holder, "namespace", &names.items[0]));
    }
    for (size_t i = 0; !is_item && i < json_array_size(value); i++) {
        TRY(read_several(arena, json_array_get(value, i), true, out));
    }
    LIST_EACH (name, &names) {
        TRY(namespace_check(arena, *name));
        if (!text_list_contains(out, *name)) {
            LIST_PUSH(arena, out, *name);
        }
        if (out->count > MAX_NAMESPACES) {
            return BAD_REQUEST(arena, "it may list at most %d", MAX_NAMESPACES);
        }
    }
    return NULL;
}

Error *filter_read_namespaces(Arena *arena, const json_t *request, Filter *out)
{
    json_t *several = field_get(request, "namespaces");
    out->names_one_namespace = field_get(request, "namespace") != NULL;
    out->has_namespaces = several || out->names_one_namespace;
    out->namespaces = (TextList){0};
    if (several && out->names_one_namespace) {
        return BAD_REQUEST(arena, "give field \"namespace\" or field \"namespaces\", not both");
    }
    if (out->names_one_namespace) {
        LIST_PUSH(arena, &out->namespaces, NULL);
        return field_typed_namespace(arena, request, "namespace", &out->namespaces.items[0]);
    }
    TRY_IN(arena, several ? read_several(arena, several, false, &out->namespaces) : NULL,
           "field \"namespaces\"");
    return several && out->namespaces.count == 0
               ? BAD_REQUEST(arena, "field \"namespaces\" is empty; for all, leave it out")
               : NULL;
}

/* A list, or one string. NULL if the field is absent. */
static Error *read_words(Arena *arena, const json_t *request, const char *key, const char **out)
{
    *out = field_string_or(request, key, NULL);
    if (!*out && field_get(request, key)) {
        TextList listed;
        TRY(field_strings(arena, request, key, &listed));
        *out = text_join(arena, &listed, ",");
    }
    return NULL;
}

static Error *read_statuses(Arena *arena, const json_t *request, bool pages, Filter *out)
{
    const char *words;
    TRY(read_words(arena, request, "status", &words));
    out->statuses = pages ? 1U << STATUS_STALE : 0;
    TRY_IN(arena, words ? status_set_parse(arena, words, &out->statuses) : NULL,
           "field \"status\"");
    if (pages && out->statuses & 1U << STATUS_FRESH) {
        return BAD_REQUEST(arena, "field \"status\": nobody is paged for \"fresh\"; an alert is "
                                  "resolved without it");
    }
    return NULL;
}

static Error *read_owner(Arena *arena, const json_t *request, Filter *out)
{
    out->owner = NULL;
    TRY(OPTIONAL(field_string, arena, request, "owner", &out->owner));
    out->owner = out->owner ? text_unquote(arena, out->owner) : NULL;
    if (out->owner && (!*out->owner || strlen(out->owner) > OWNER_MAX_BYTES)) {
        return BAD_REQUEST(arena,
                           "field \"owner\" must have from 1 to %d bytes; for all, leave it out",
                           OWNER_MAX_BYTES);
    }
    return NULL;
}

Error *filter_read_choices(Arena *arena, const json_t *request, bool pages, Filter *out)
{
    TRY(read_statuses(arena, request, pages, out));
    TRY(read_owner(arena, request, out));
    const char *types;
    TRY(read_words(arena, request, "types", &types));
    const char *usual = out->statuses ? EVENT_STATUS : EVENT_STATUS "," EVENT_HEALTH;
    TRY_IN(arena, event_types_parse(arena, types ? types : usual, &out->types), "field \"types\"");
    bool has_status = text_list_contains(&out->types, EVENT_STATUS);
    if (pages && (!has_status || out->types.count > 1)) {
        return BAD_REQUEST(arena, "field \"types\": a format that pages takes only \"status\"");
    }
    return out->statuses && !has_status
               ? BAD_REQUEST(arena, "field \"status\" needs \"status\" among the \"types\"")
               : NULL;
}

TextList filter_status_names(Arena *arena, const Filter *filter)
{
    TextList names = {0};
    for (int status = STATUS_STALE; status >= STATUS_FRESH; status--) {
        if (filter->statuses & 1U << status) {
            LIST_PUSH(arena, &names, status_name((Status)status));
        }
    }
    return names;
}

bool filter_covers(const Filter *filter, const char *namespace_name)
{
    LIST_EACH (chosen, &filter->namespaces) {
        if (namespace_contains(*chosen, namespace_name)) {
            return true;
        }
    }
    return !filter->has_namespaces;
}

bool filter_takes_owner(const Filter *filter, const char *owner)
{
    return !filter->owner || (owner && text_equal_ignoring_case(filter->owner, owner));
}

bool filter_takes_status(const Filter *filter, const char *status)
{
    return filter->statuses == 0 || filter->statuses & 1U << status_named(status);
}

bool filter_takes_source(const Filter *filter, const char *warehouse)
{
    bool has_tables_there = !filter->has_namespaces;
    LIST_EACH (chosen, &filter->namespaces) {
        has_tables_there |= namespace_contains(warehouse, *chosen);
    }
    return has_tables_there && !filter->owner &&
           (text_list_contains(&filter->types, EVENT_STATUS) ||
            text_list_contains(&filter->types, EVENT_SOURCE));
}

static const char *new_state(const Event *event)
{
    return field_string_or(event->details, "to", "");
}

static bool tells_state(const Event *event)
{
    return text_equal(event->type, EVENT_STATUS) || text_equal(event->type, EVENT_HEALTH) ||
           text_equal(event->type, EVENT_SOURCE);
}

bool event_is_recovery(const Event *event)
{
    const char *to = new_state(event);
    return tells_state(event) &&
           (text_equal(to, "fresh") || text_equal(to, "healthy") || text_equal(to, "ok"));
}

bool event_is_trouble(const Event *event)
{
    return tells_state(event) && !event_is_recovery(event);
}

bool filter_passes(Arena *arena, const Filter *filter, const Silences *silences, const Event *event,
                   bool is_announced)
{
    const char *place = event->identifier.namespace_name;
    bool is_source = text_equal(event->type, EVENT_SOURCE);
    if (is_source
            ? !filter_takes_source(filter, place)
            : !filter_covers(filter, place) || !text_list_contains(&filter->types, event->type)) {
        return false;
    }
    if (silences->count > 0 && tells_state(event) &&
        silences_mute(silences, event->identifier, new_state(event),
                      event_stale_upstream(arena, event))) {
        return is_announced && event_is_recovery(event);
    }
    return is_source || is_announced ||
           (filter_takes_owner(filter, field_string_or(event->details, "owner", NULL)) &&
            (!text_equal(event->type, EVENT_STATUS) ||
             filter_takes_status(filter, new_state(event))));
}

void filter_conceal_event(Arena *arena, const Filter *filter, const Event *event)
{
    if (!filter->is_confined) {
        return;
    }
    if (!filter_covers(filter, event->identifier.namespace_name)) {
        json_put(event->details, "cause", json_null());
    }
    Identifier upstream = event_stale_upstream(arena, event);
    event_conceal_upstreams(arena, event);
    if (upstream.name && filter_covers(filter, upstream.namespace_name)) {
        event_set_stale_upstream(arena, event->details, upstream);
    }
}

void filter_conceal_trouble(Arena *arena, const Filter *filter, Trouble *trouble)
{
    if (!filter->is_confined) {
        return;
    }
    if (!filter_covers(filter, trouble->table.namespace_name)) {
        trouble->warning = NULL;
    } else if (warning_names_upstream(trouble->reasons, trouble->warning)) {
        trouble->warning = warning_without_upstreams(arena, trouble->table, trouble->status);
    }
    if (trouble->upstream.name && !filter_covers(filter, trouble->upstream.namespace_name)) {
        trouble->upstream = (Identifier){0};
    }
}
