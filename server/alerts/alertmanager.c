#include "alerts/alertmanager.h"

#include "alerts/words.h"

/* An alert that is not sent again ends by itself. That must not pass for a recovery while the
 * catalog is down, so it is given long enough for any repair. */
#define LIFETIME_MS DAY_MS
/* An end that is still ahead by Alertmanager's clock would lose to the later one that it has. */
#define CLOCK_SKEW_MS (5 * MINUTE_MS)
/* Longer than Alertmanager usually waits before it notifies. */
#define TEST_LIFETIME_MS (2 * MINUTE_MS)

enum {
    TEXT_MAX_BYTES = 1000
};

static void write_if_any(JsonWriter *writer, const char *key, const char *text)
{
    if (text && *text) {
        write_string(writer, key, text);
    }
}

/* Leaves the labels open. */
static void open_alert(JsonWriter *writer, const Webhook *webhook, const char *name,
                       const char *severity)
{
    write_object_start(writer, NULL);
    write_object_start(writer, "labels");
    write_string(writer, "alertname", name);
    write_string(writer, "severity", severity);
    write_string(writer, "catalog", webhook->catalog_id);
}

static void close_alert(JsonWriter *writer, const char *link, int64_t starts_ms, int64_t ends_ms)
{
    write_time(writer, "startsAt", MIN(starts_ms, ends_ms));
    write_time(writer, "endsAt", ends_ms);
    write_string(writer, "generatorURL", link);
    write_object_end(writer);
}

static void write_annotations(JsonWriter *writer, const Paging *paging, const Alert *alert)
{
    Arena *arena = writer->buffer.arena;
    const Trouble *trouble = alert_is_open(alert) ? paging_trouble(paging, alert->subject) : NULL;
    write_object_start(writer, "annotations");
    write_string(writer, "summary",
                 alert_headline(arena, alert->subject, trouble ? trouble->status : alert->status));
    if (trouble && trouble->warning) {
        write_string(writer, "description", words_line(arena, trouble->warning, TEXT_MAX_BYTES));
    }
    if (trouble && trouble->upstream.name) {
        write_string(writer, "stale_upstream", identifier_display(arena, trouble->upstream));
    }
    write_if_any(writer, "reasons", trouble ? trouble->reasons : NULL);
    write_object_end(writer);
}

Bytes alertmanager_message(Arena *arena, const Paging *paging, const char *site, int64_t wall_ms)
{
    JsonWriter writer = json_writer(arena);
    write_array_start(&writer, NULL);
    LIST_EACH (each, &paging->to_send) {
        const Alert *alert = *each;
        Identifier table = alert->subject;
        open_alert(&writer, paging->webhook,
                   *table.name ? "FreshbergTableNotFresh" : "FreshbergSourceNotSeen",
                   alert_severity(alert));
        write_string(&writer, "namespace", dotted_name_format(arena, table.namespace_name));
        write_if_any(&writer, "table", table.name);
        write_string(&writer, "status", alert->status);
        write_if_any(&writer, "owner", alert->owner);
        write_object_end(&writer);
        write_annotations(&writer, paging, alert);
        close_alert(&writer, words_table_link(arena, site, table), MIN(alert->opened_ms, wall_ms),
                    alert_is_open(alert) ? wall_ms + LIFETIME_MS : wall_ms - CLOCK_SKEW_MS);
    }
    write_array_end(&writer);
    return json_written(&writer);
}

Bytes alertmanager_test(Arena *arena, const Webhook *webhook, const char *site, int64_t wall_ms)
{
    JsonWriter writer = json_writer(arena);
    write_array_start(&writer, NULL);
    open_alert(&writer, webhook, "FreshbergTest", "info");
    write_if_any(&writer, "owner", webhook->filter.owner);
    write_object_end(&writer);
    write_object_start(&writer, "annotations");
    write_string(&writer, "summary", words_test(arena, webhook));
    write_object_end(&writer);
    close_alert(&writer, words_list_link(arena, site, &webhook->filter), wall_ms,
                wall_ms + TEST_LIFETIME_MS);
    write_array_end(&writer);
    return json_written(&writer);
}
