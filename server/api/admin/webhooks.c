#include <inttypes.h>

#include "api/handlers.h"
#include "api/query.h"
#include "base/time/duration.h"
#include "catalog/alerts/destination.h"

static const char *state_of(const Webhook *webhook)
{
    if (webhook->failures > 0) {
        return "failing";
    }
    return webhook->last_success_ms == NO_TIME ? "untried" : "ok";
}

static void write_destination(JsonWriter *writer, const Webhook *webhook)
{
    Destination own = webhook->receiver ? (Destination){0} : webhook->destination;
    write_string(writer, "url",
                 own.url ? destination_masked_url(writer->buffer.arena, own.url) : NULL);
    write_string(writer, "format", webhook->destination.format);
    write_string(writer, "routing-key", own.routing_key ? MASK : NULL);
    json_t *masked = own.url ? JSON_OBJECT_IN(writer->buffer.arena) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach (own.headers, name, value) {
        json_put_string(masked, name, MASK);
    }
    write_value(writer, "headers", masked);
    write_bool(writer, "shared", webhook->is_shared);
    write_string(writer, "receiver", webhook->receiver);
}

static void write_words(JsonWriter *writer, const char *key, bool is_set, const TextList *words)
{
    if (is_set) {
        write_strings(writer, key, words);
    } else {
        write_null(writer, key);
    }
}

/* The namespaces are in the field that gave them, so that a caller can change it and send it back.
 */
static void write_filter(JsonWriter *writer, const Webhook *webhook)
{
    const Filter *filter = &webhook->filter;
    write_words(writer, "types", !webhook->is_shared, &filter->types);
    write_namespace(writer, "namespace",
                    filter->names_one_namespace ? filter->namespaces.items[0] : NULL);
    if (filter->has_namespaces && !filter->names_one_namespace) {
        write_array_start(writer, "namespaces");
        LIST_EACH (name, &filter->namespaces) {
            write_namespace(writer, NULL, *name);
        }
        write_array_end(writer);
    } else {
        write_null(writer, "namespaces");
    }
    write_string(writer, "owner", filter->owner);
    TextList statuses = filter_status_names(writer->buffer.arena, filter);
    write_words(writer, "status", statuses.count > 0, &statuses);
}

/* `secret` is shown only when the server has just made it up. */
static void write_webhook(JsonWriter *writer, const Webhook *webhook, const char *secret)
{
    write_object_start(writer, NULL);
    write_string(writer, "name", webhook->name);
    write_destination(writer, webhook);
    if (secret) {
        write_string(writer, "secret", secret);
    }
    write_filter(writer, webhook);
    write_int(writer, "burst", webhook->burst);
    write_string(writer, "burst-window",
                 duration_format(writer->buffer.arena, webhook->burst_window_ms));
    write_object_start(writer, "delivery");
    write_string(writer, "state", state_of(webhook));
    write_int(writer, "pending", webhook->pending);
    write_int(writer, "open-alerts", webhook->open_alerts);
    write_int(writer, "failures", webhook->failures);
    write_time(writer, "last-attempt-at", webhook->last_attempt_ms);
    write_time(writer, "last-success-at", webhook->last_success_ms);
    write_time(writer, "next-attempt-at",
               webhook->failures > 0 && webhook->pending > 0 ? webhook->paused_until_ms : NO_TIME);
    write_string(writer, "last-error", webhook->last_error);
    write_object_end(writer);
    write_object_end(writer);
}

Error *list_webhooks(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    Webhooks found;
    TRY(catalog_list_webhooks(arena, call->db, &call->actor, &found));
    size_t start = 0;
    while (page.after && start < found.count && strcmp(found.items[start].name, page.after) <= 0) {
        start++;
    }
    size_t end = start + page_count(&page, found.count - start);
    JsonWriter writer = page_writer(arena, "webhooks");
    for (size_t i = start; i < end; i++) {
        write_webhook(&writer, &found.items[i], NULL);
    }
    reply_page(arena, call, &writer, end < found.count ? found.items[end - 1].name : NULL);
    return NULL;
}

static Error *reply_webhook(Arena *arena, Call *call, const char *name, const char *secret)
{
    Webhook webhook;
    TRY(catalog_read_webhook(arena, call->db, &call->actor, name, &webhook));
    JsonWriter writer = json_writer(arena);
    write_webhook(&writer, &webhook, secret);
    reply_written(arena, call, &writer);
    return NULL;
}

static Error *save_webhook(Arena *arena, Call *call, const char *name, bool may_replace)
{
    const char *new_secret;
    TRY(catalog_put_webhook(arena, call->db, &call->actor, name, call->body, may_replace,
                            &new_secret));
    return reply_webhook(arena, call, name, new_secret);
}

Error *create_webhook(Arena *arena, Call *call)
{
    const char *name;
    TRY(field_string(arena, call->body, "name", &name));
    call->subject = name;
    return save_webhook(arena, call, name, false);
}

Error *put_webhook(Arena *arena, Call *call)
{
    TRY(call_check_name(arena, call));
    return save_webhook(arena, call, call->item, true);
}

Error *get_webhook(Arena *arena, Call *call)
{
    return reply_webhook(arena, call, call->item, NULL);
}

Error *delete_webhook(Arena *arena, Call *call)
{
    return catalog_delete_webhook(arena, call->db, &call->actor, call->item);
}

Error *test_webhook(Arena *arena, Call *call)
{
    SendOutcome outcome;
    TRY(catalog_test_webhook(arena, call->db, &call->actor, &call->api->messenger, call->item,
                             &outcome));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_bool(&writer, "delivered", !outcome.error);
    if (outcome.status != 0) {
        write_int(&writer, "status", outcome.status);
    } else {
        write_null(&writer, "status");
    }
    write_string(&writer, "reason", outcome.error);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

static void write_delivery(JsonWriter *writer, const Delivery *delivery)
{
    write_object_start(writer, NULL);
    write_string(writer, "state", delivery->state);
    write_time(writer, "scheduled-at", delivery->scheduled_ms);
    write_int(writer, "suppressed", delivery->suppressed);
    write_int(writer, "attempts", delivery->attempts);
    write_time(writer, "last-attempt-at", delivery->last_attempt_ms);
    write_string(writer, "last-error", delivery->last_error);
    event_write(writer, "event", &delivery->event);
    write_object_end(writer);
}

Error *list_deliveries(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    int64_t before_id = INT64_MAX;
    TRY(page_numbers(arena, &page, &before_id, 1));
    Deliveries found;
    TRY(catalog_list_deliveries(arena, call->db, &call->actor, call->item, before_id, page.size + 1,
                                &found));
    size_t count = page_count(&page, found.count);
    JsonWriter writer = page_writer(arena, "deliveries");
    for (size_t i = 0; i < count; i++) {
        write_delivery(&writer, &found.items[i]);
    }
    reply_page(arena, call, &writer,
               count < found.count ? arena_printf(arena, "%" PRId64, found.items[count - 1].id)
                                   : NULL);
    return NULL;
}
