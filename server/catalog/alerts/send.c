#include "catalog/alerts/send.h"

#include "alerts/alertmanager.h"
#include "alerts/cloud_event.h"
#include "alerts/pagerduty.h"
#include "alerts/slack.h"
#include "base/digest.h"
#include "base/system/clock.h"
#include "base/system/random.h"

/* The header's other form, a date, counts as none. */
static int64_t retry_after_s(const HttpReply *reply)
{
    const char *header = http_reply_header(reply, "Retry-After");
    int64_t seconds;
    return header && text_to_int64(header, &seconds) ? MAX(seconds, 0) : 0;
}

static NameValues headers_for(Arena *arena, const Destination *destination, Bytes body)
{
    NameValues headers = {0};
    bool is_cloud_event = text_equal(destination->format, FORMAT_CLOUDEVENTS);
    LIST_PUSH(arena, &headers,
              (NameValue){"Content-Type",
                          is_cloud_event ? "application/cloudevents+json" : "application/json"});
    Bytes signature = digest_hmac_sha256(arena, bytes_of(destination->secret), body);
    LIST_PUSH(arena, &headers,
              (NameValue){"Freshberg-Signature",
                          arena_printf(arena, "sha256=%s", text_hex(arena, signature))});
    const char *name;
    json_t *value;
    json_object_foreach (destination->headers, name, value) {
        LIST_PUSH(arena, &headers, (NameValue){name, json_string_value(value)});
    }
    return headers;
}

SendOutcome webhook_send(Arena *arena, HttpClient *client, const Destination *destination,
                         Bytes body)
{
    HttpCall call = {.method = "POST",
                     .url = destination->url,
                     .headers = headers_for(arena, destination, body),
                     .body = body,
                     .timeout_ms = WEBHOOK_TIMEOUT_MS,
                     .limit_bytes = 4 * KIB,
                     .may_cut_body = true};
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

SendOutcome webhook_send_test(Arena *arena, const Messenger *messenger, const Webhook *webhook)
{
    const Destination *destination = &webhook->destination;
    const char *site = messenger->public_url;
    Bytes body;
    if (text_equal(destination->format, FORMAT_PAGERDUTY)) {
        SendOutcome triggered = webhook_send(arena, messenger->client, destination,
                                             pagerduty_test(arena, webhook, site, false));
        if (triggered.error) {
            return triggered;
        }
        body = pagerduty_test(arena, webhook, site, true);
    } else if (text_equal(destination->format, FORMAT_ALERTMANAGER)) {
        body = alertmanager_test(arena, webhook, site, clock_wall_ms());
    } else if (text_equal(destination->format, FORMAT_SLACK)) {
        body = slack_test(arena, webhook, site);
    } else {
        body = cloud_event_test(arena, webhook, random_uuid(arena));
    }
    return webhook_send(arena, messenger->client, destination, body);
}
