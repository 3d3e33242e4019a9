#include "alerts/pagerduty.h"

#include <inttypes.h>

#include "alerts/words.h"
#include "base/digest.h"

enum {
    /* PagerDuty takes 1,024 characters here, and 512 KB in all. */
    SUMMARY_MAX_BYTES = 1000,
    DETAIL_MAX_BYTES = 500,
    MOST_DETAILED_TABLES = 50,
};

/* A digest, since a name may be longer than the 255 characters that a key may have. */
static const char *dedup_key(Arena *arena, const Webhook *webhook, const char *about)
{
    const char *identity = arena_printf(arena, "%s %s", webhook->alert_prefix, about);
    Bytes digest = digest_sha256(arena, bytes_of(identity));
    return arena_printf(arena, "freshberg-%s", text_hex(arena, (Bytes){digest.data, 16}));
}

static JsonWriter open_event(Arena *arena, const Webhook *webhook, const char *about, bool resolves)
{
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "routing_key", webhook->destination.routing_key);
    write_string(&writer, "event_action", resolves ? "resolve" : "trigger");
    write_string(&writer, "dedup_key", dedup_key(arena, webhook, about));
    return writer;
}

/* Leaves the payload open. */
static void write_trigger(JsonWriter *writer, const char *link, const char *summary,
                          const char *severity)
{
    write_string(writer, "client", "Freshberg");
    write_string(writer, "client_url", link);
    write_array_start(writer, "links");
    write_object_start(writer, NULL);
    write_string(writer, "href", link);
    write_string(writer, "text", "Open in Freshberg");
    write_object_end(writer);
    write_array_end(writer);
    write_object_start(writer, "payload");
    write_string(writer, "summary", words_line(writer->buffer.arena, summary, SUMMARY_MAX_BYTES));
    write_string(writer, "severity", severity);
    write_string(writer, "source", "freshberg");
}

/* The table that an alert is about, if it has one that the webhook may name. */
static const Identifier *named_subject(const Paging *paging, const Alert *alert)
{
    if (alert->tables.count == 1) {
        return &alert->tables.items[0];
    }
    const Filter *filter = &paging->webhook->filter;
    return alert->subject.name &&
                   (!filter->is_confined || filter_covers(filter, alert->subject.namespace_name))
               ? &alert->subject
               : NULL;
}

static const char *summarize(Arena *arena, const Paging *paging, const Alert *alert)
{
    const Identifier *subject = named_subject(paging, alert);
    IdentifierList others = {0};
    const char *status = alert->status;
    LIST_EACH (table, &alert->tables) {
        const Trouble *trouble = paging_trouble(paging, *table);
        status = trouble && !text_equal(trouble->status, alert->status) ? "not fresh" : status;
        if (!subject || !identifier_equal(*table, *subject)) {
            LIST_PUSH(arena, &others, *table);
        }
    }
    if (!subject) {
        return arena_printf(arena, "%s are %s: %s", words_tables(arena, others.count), status,
                            words_names(arena, &others));
    }
    if (others.count > 0) {
        return arena_printf(arena, "%s, and spoils %s: %s",
                            alert_headline(arena, *subject, "stale"),
                            words_tables(arena, others.count), words_names(arena, &others));
    }
    const Trouble *trouble = paging_trouble(paging, *subject);
    return arena_printf(arena, "%s. %s",
                        alert_headline(arena, *subject, trouble ? trouble->status : alert->status),
                        trouble && trouble->warning ? trouble->warning : "");
}

static void write_detail(JsonWriter *writer, const char *key, const char *text)
{
    if (text) {
        write_string(writer, key, words_line(writer->buffer.arena, text, DETAIL_MAX_BYTES));
    }
}

static void write_details(JsonWriter *writer, const Paging *paging, const Alert *alert)
{
    write_object_start(writer, "custom_details");
    write_int(writer, "count", (int64_t)alert->tables.count);
    write_array_start(writer, "tables");
    IdentifierList first = alert->tables;
    first.count = MIN(first.count, MOST_DETAILED_TABLES);
    LIST_EACH (table, &first) {
        const Trouble *trouble = paging_trouble(paging, *table);
        write_object_start(writer, NULL);
        write_detail(writer, "table", identifier_display(writer->buffer.arena, *table));
        if (trouble) {
            write_detail(writer, "status", trouble->status);
            write_detail(writer, "owner", trouble->owner);
            write_detail(writer, "reasons", trouble->reasons);
            write_detail(writer, "warning", trouble->warning);
        }
        write_object_end(writer);
    }
    write_array_end(writer);
    write_object_end(writer);
}

Bytes pagerduty_message(Arena *arena, const Paging *paging, const Alert *alert, const char *site)
{
    const Webhook *webhook = paging->webhook;
    const char *about =
        alert->subject.name
            ? arena_printf(arena, "%s %s", alert->status, identifier_key(arena, alert->subject))
            : arena_printf(arena, "storm %s %" PRId64, alert->status, alert->opened_ms);
    JsonWriter writer = open_event(arena, webhook, about, !alert_is_open(alert));
    if (alert_is_open(alert)) {
        const Identifier *subject = named_subject(paging, alert);
        write_trigger(&writer,
                      subject ? words_table_link(arena, site, *subject)
                              : words_list_link(arena, site, &webhook->filter),
                      summarize(arena, paging, alert), alert_severity(alert));
        write_time(&writer, "timestamp", alert->opened_ms);
        write_detail(&writer, "component", subject ? identifier_display(arena, *subject) : NULL);
        write_detail(&writer, "group", subject ? alert->owner : webhook->filter.owner);
        write_string(&writer, "class", alert->status);
        write_details(&writer, paging, alert);
        write_object_end(&writer);
    }
    write_object_end(&writer);
    return json_written(&writer);
}

Bytes pagerduty_test(Arena *arena, const Webhook *webhook, const char *site, bool resolves)
{
    JsonWriter writer = open_event(arena, webhook, "test", resolves);
    if (!resolves) {
        write_trigger(&writer, words_list_link(arena, site, &webhook->filter),
                      words_test(arena, webhook), "info");
        write_object_end(&writer);
    }
    write_object_end(&writer);
    return json_written(&writer);
}
