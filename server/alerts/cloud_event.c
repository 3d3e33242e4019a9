#include "alerts/cloud_event.h"

#include <inttypes.h>

#include "alerts/words.h"

static JsonWriter open_event(Arena *arena, const Webhook *webhook, const char *id, const char *type,
                             int64_t at_ms)
{
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "specversion", "1.0");
    write_string(&writer, "id", id);
    write_string(&writer, "source", arena_printf(arena, "urn:uuid:%s", webhook->catalog_id));
    write_string(&writer, "type", arena_printf(arena, "freshberg.%s", type));
    write_time(&writer, "time", at_ms);
    write_string(&writer, "datacontenttype", "application/json");
    return writer;
}

Bytes cloud_event_message(Arena *arena, const Webhook *webhook, const Delivery *delivery)
{
    const Event *event = &delivery->event;
    JsonWriter writer = open_event(arena, webhook, arena_printf(arena, "%" PRId64, event->id),
                                   event->type, event->at_ms);
    write_string(&writer, "subject", identifier_display(arena, event->identifier));
    write_int(&writer, "suppressed", delivery->suppressed);
    event_write(&writer, "data", event);
    write_object_end(&writer);
    return json_written(&writer);
}

Bytes cloud_event_test(Arena *arena, const Webhook *webhook, const char *id)
{
    JsonWriter writer = open_event(arena, webhook, id, "test", webhook->now_ms);
    write_object_start(&writer, "data");
    write_string(&writer, "message", words_test(arena, webhook));
    write_object_end(&writer);
    write_object_end(&writer);
    return json_written(&writer);
}
