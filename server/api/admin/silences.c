#include "catalog/alerts/silences.h"

#include <inttypes.h>

#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "base/time/duration.h"

static void write_silence(JsonWriter *writer, const Silence *silence)
{
    write_object_start(writer, NULL);
    write_id(writer, "id", silence->id);
    write_namespace(writer, "namespace", silence->target.namespace_name);
    write_string(writer, "table", silence->target.name);
    write_string(writer, "reason", silence->reason);
    write_string(writer, "principal", silence->principal);
    write_time(writer, "starts-at", silence->starts_ms);
    write_time(writer, "ends-at", silence->ends_ms);
    write_object_end(writer);
}

/* The audit log is all that is left of a silence once it has ended. */
static const char *describe(Arena *arena, const Silence *silence, int64_t duration_ms)
{
    return arena_printf(arena, "%s for %s: %s",
                        target_display(arena, target_named(silence->target)),
                        duration_format(arena, duration_ms), silence->reason);
}

Error *create_silence(Arena *arena, Call *call)
{
    Silence silence;
    int64_t duration_ms;
    TRY(silence_read(arena, call->body, &silence, &duration_ms));
    call->subject = describe(arena, &silence, duration_ms);
    TRY(catalog_add_silence(arena, call->db, &call->actor, duration_ms, &silence));
    JsonWriter writer = json_writer(arena);
    write_silence(&writer, &silence);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *list_silences(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    int64_t after_id = 0;
    TRY(page_numbers(arena, &page, &after_id, 1));
    Silences found;
    TRY(catalog_list_silences(arena, call->db, &call->actor, &found));
    size_t start = 0;
    while (start < found.count && found.items[start].id <= after_id) {
        start++;
    }
    size_t end = start + page_count(&page, found.count - start);
    JsonWriter writer = page_writer(arena, "silences");
    for (size_t i = start; i < end; i++) {
        write_silence(&writer, &found.items[i]);
    }
    reply_page(arena, call, &writer,
               end < found.count ? arena_printf(arena, "%" PRId64, found.items[end - 1].id) : NULL);
    return NULL;
}

Error *end_silence(Arena *arena, Call *call)
{
    int64_t id;
    if (!text_to_int64(call->item, &id)) {
        return BAD_REQUEST(arena,
                           "a silence's id is a number; GET /v1/freshness/silences lists them");
    }
    Silence silence;
    TRY(catalog_end_silence(arena, call->db, &call->actor, id, &silence));
    call->subject = describe(arena, &silence, silence.ends_ms - silence.starts_ms);
    return NULL;
}
