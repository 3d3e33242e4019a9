#include "samples.h"

#define START_MS (20000 * DAY_MS)

Identifier sample_name(const char *dotted)
{
    if (!dotted) {
        return (Identifier){0};
    }
    const char *dot = strchr(dotted, '.');
    return dot ? (Identifier){arena_text(arena, (Bytes){dotted, (size_t)(dot - dotted)}), dot + 1}
               : (Identifier){dotted, NULL};
}

Webhook sample_webhook(const char *format, const char *fields)
{
    Webhook webhook = {.name = "on-call",
                       .destination = {.format = format, .routing_key = "key"},
                       .burst = 6,
                       .burst_window_ms = 5 * MINUTE_MS,
                       .alert_prefix = "prefix",
                       .removed_ms = NO_TIME,
                       .catalog_id = "catalog",
                       .now_ms = START_MS};
    json_t *request = test_json("{%s}", fields);
    assert_ok(filter_read_namespaces(arena, request, &webhook.filter));
    assert_ok(filter_read_choices(arena, request, format_pages(format), &webhook.filter));
    return webhook;
}

Trouble sample_trouble(const char *table, const char *status, const char *owner,
                       const char *upstream)
{
    return (Trouble){sample_name(table),
                     status,
                     owner,
                     upstream ? "upstream-stale" : "data-too-old",
                     upstream ? arena_printf(arena, "It waits for %s.", upstream) : "It is old.",
                     sample_name(upstream),
                     START_MS};
}

Event sample_event(const char *table, const char *to, const char *owner, const char *upstream)
{
    Trouble trouble = sample_trouble(table, to, owner, upstream);
    json_t *details =
        test_json("{'from': 'fresh', 'to': '%s', 'reasons': ['%s']}", to, trouble.reasons);
    json_put_string(details, "owner", owner);
    json_put_string(details, "warning", trouble.warning);
    if (upstream) {
        event_set_stale_upstream(arena, details, trouble.upstream);
    }
    return (Event){
        .at_ms = START_MS, .type = EVENT_STATUS, .identifier = trouble.table, .details = details};
}

Silences sample_silence(const char *name)
{
    Silences silences = {0};
    LIST_PUSH(arena, &silences, (Silence){.target = sample_name(name)});
    return silences;
}
