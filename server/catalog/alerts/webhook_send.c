/* The second half of webhooks.h: one message to one receiver. */
#include "catalog/alerts/webhooks.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/system/random.h"
#include "base/text.h"

static const char *test_text(Arena *arena, const Webhook *webhook)
{
    return arena_printf(arena, "This is a test of Freshberg's webhook \"%s\".", webhook->name);
}

static Bytes cloud_event(Arena *arena, const Webhook *webhook, const Delivery *delivery)
{
    const Event *event = delivery ? &delivery->event : NULL;
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "specversion", "1.0");
    write_string(&writer, "id",
                 event ? arena_printf(arena, "%" PRId64, event->id) : random_uuid(arena));
    write_string(&writer, "source", arena_printf(arena, "urn:uuid:%s", webhook->catalog_id));
    write_string(&writer, "type",
                 arena_printf(arena, "freshberg.%s", event ? event->type : "test"));
    write_time(&writer, "time", event ? event->at_ms : webhook->now_ms);
    write_string(&writer, "datacontenttype", "application/json");
    if (event) {
        write_string(&writer, "subject", identifier_display(arena, event->identifier));
        write_int(&writer, "suppressed", delivery->suppressed);
        event_write(&writer, "data", event);
    } else {
        write_object_start(&writer, "data");
        write_string(&writer, "message", test_text(arena, webhook));
        write_object_end(&writer);
    }
    write_object_end(&writer);
    return json_written(&writer);
}

/* Unescaped, a table's name could mention a channel or hide a link. */
static void add_slack_text(Buffer *buffer, const char *text)
{
    for (; *text; text++) {
        if (*text == '&') {
            buffer_add_text(buffer, "&amp;");
        } else if (*text == '<' || *text == '>') {
            buffer_add_text(buffer, *text == '<' ? "&lt;" : "&gt;");
        } else {
            buffer_add_char(buffer, *text);
        }
    }
}

static Bytes slack_message(Arena *arena, const Webhook *webhook, const Delivery *delivery)
{
    Buffer text = {.arena = arena};
    add_slack_text(&text,
                   delivery ? event_describe(arena, &delivery->event) : test_text(arena, webhook));
    const char *owner = delivery ? field_string_or(delivery->event.details, "owner", NULL) : NULL;
    if (owner) {
        add_slack_text(&text, arena_printf(arena, " Owner: %s.", owner));
    }
    if (delivery && delivery->suppressed > 0) {
        buffer_printf(&text, " It is flapping: %" PRId64 " more of its changes went unsent.",
                      delivery->suppressed);
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "text", buffer_text(&text));
    write_bool(&writer, "mrkdwn", false);
    write_object_end(&writer);
    return json_written(&writer);
}

/* The header's other form, a date, counts as none. */
static int64_t retry_after_s(const HttpReply *reply)
{
    const char *header = http_reply_header(reply, "Retry-After");
    int64_t seconds;
    return header && text_to_int64(header, &seconds) ? MAX(seconds, 0) : 0;
}

SendOutcome webhook_send(Arena *arena, HttpClient *client, const Webhook *webhook,
                         const Delivery *delivery)
{
    bool is_slack = text_equal(webhook->format, "slack");
    HttpCall call = {.method = "POST",
                     .url = webhook->url,
                     .body = is_slack ? slack_message(arena, webhook, delivery)
                                      : cloud_event(arena, webhook, delivery),
                     .timeout_ms = WEBHOOK_TIMEOUT_MS,
                     .limit_bytes = 4 * KIB,
                     .may_cut_body = true};
    Bytes signature = digest_hmac_sha256(arena, bytes_of(webhook->secret), call.body);
    LIST_PUSH(arena, &call.headers,
              (NameValue){"Content-Type",
                          is_slack ? "application/json" : "application/cloudevents+json"});
    LIST_PUSH(arena, &call.headers,
              (NameValue){"Freshberg-Signature",
                          arena_printf(arena, "sha256=%s", text_hex(arena, signature))});
    HttpReply reply;
    Error *error = http_client_call(arena, client, &call, &reply);
    if (error) {
        bool is_text = utf8_is_valid(bytes_of(error->message));
        return (SendOutcome){.error =
                                 is_text ? error->message : "the receiver's answer was garbled"};
    }
    if (http_reply_is_success(&reply)) {
        return (SendOutcome){.status = reply.status};
    }
    /* Its body is not passed on, so a webhook cannot be used to read from inside a network. */
    bool is_redirect = reply.status >= 300 && reply.status < 400;
    return (SendOutcome){reply.status,
                         arena_printf(arena, "the receiver answered %d%s", reply.status,
                                      is_redirect ? ", and redirects are not followed" : ""),
                         retry_after_s(&reply)};
}
