/* What has happened: a table's ledger, and the catalog's events. */
#include <inttypes.h>

#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "catalog/judge.h"
#include "catalog/relations.h"
#include "store/events.h"
#include "store/ledger.h"

static void write_optional_id(JsonWriter *writer, const char *key, bool is_known, int64_t id)
{
    if (is_known) {
        write_id(writer, key, id);
    } else {
        write_null(writer, key);
    }
}

static int64_t watermark_ms(const HistoryEntry *item, const Policy *policy)
{
    const DeclaredWatermark *declared = progress_watermark(item->entry.progress);
    if (declared && policy->watermark_source != WATERMARK_OBSERVED) {
        return declared->time_ms;
    }
    return policy->watermark_source == WATERMARK_DECLARED ? NO_TIME : item->observed_watermark_ms;
}

static void write_commit(JsonWriter *writer, const HistoryEntry *item, const Policy *policy)
{
    static const char *const details[] = {
        "operation", "ref",         "principal",  "job",
        "counts",    "duration-ms", "refs-moved", "expired-snapshots"};
    const LedgerEntry *entry = &item->entry;
    write_object_start(writer, NULL);
    write_time(writer, "committed-at", entry->at_ms);
    write_string(writer, "clock", field_string_or(entry->details, "clock", "catalog"));
    write_optional_id(writer, "snapshot-id", entry->has_snapshot, entry->snapshot_id);
    write_optional_id(writer, "parent-snapshot-id", entry->has_parent, entry->parent_id);
    write_string(writer, "kind", entry->kind);
    write_string(writer, "writer", entry->writer);
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        write_value(writer, details[i], field_get(entry->details, details[i]));
    }
    write_time(writer, "watermark", watermark_ms(item, policy));
    write_time(writer, "newest-event-at", item->newest_event_ms);
    write_ms(writer, "event-to-commit-delay-ms", history_delay_ms(item));
    write_object_end(writer);
}

Error *list_history(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    int64_t before[] = {INT64_MAX, 0};
    TRY(page_numbers(arena, &page, before, COUNT_OF(before)));
    Relation table;
    TRY(catalog_find(arena, call->catalog, call->identifier, false, &table));
    const Evidence *evidence;
    TRY(judge_evidence(arena, call->catalog, &table, &evidence));
    History history;
    TRY(store_read_history(arena, call->catalog->store, table.id, before[0], before[1],
                           page.size + 1, &history));
    size_t count = page_count(&page, history.count);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_array_start(&writer, "commits");
    for (size_t i = 0; i < count; i++) {
        write_commit(&writer, &history.items[i], &evidence->policy);
    }
    write_array_end(&writer);
    const HistoryEntry *last = count < history.count ? &history.items[count - 1] : NULL;
    write_page_token(
        &writer,
        last ? arena_printf(arena, "%" PRId64 ".%" PRId64, last->sequence, last->position) : NULL);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

static Error *read_order(Arena *arena, const Call *call, bool *out_is_newest_first)
{
    const char *text = query_text(call, "order");
    const char *order = text ? text_trim(arena, text) : "";
    *out_is_newest_first = text_equal_ignoring_case(order, "newest");
    return *out_is_newest_first || !*order || text_equal_ignoring_case(order, "oldest")
               ? NULL
               : BAD_REQUEST(arena, "parameter \"order\" must be \"oldest\" or \"newest\"");
}

static Error *read_event_filter(Arena *arena, const Call *call, const Page *page, EventFilter *out)
{
    *out = (EventFilter){.before_id = INT64_MAX,
                         .limit = page->size + 1,
                         .sight = access_sight(arena, call->catalog->access, PRIVILEGE_MONITOR)};
    const char *cursor = query_text(call, "cursor");
    if (text_equal(cursor, "now")) {
        TRY(store_read_last_event_id(arena, call->catalog->store, &out->after_id));
    } else if (cursor && *cursor) {
        TRY(query_int64(arena, call, "cursor", &out->after_id));
    }
    TRY(read_order(arena, call, &out->is_newest_first));
    TRY(page_numbers(arena, page, out->is_newest_first ? &out->before_id : &out->after_id, 1));
    const char *types = query_text(call, "type");
    TRY_IN(arena, types ? event_types_parse(arena, types, &out->types) : NULL,
           "parameter \"type\"");
    TRY(query_namespace(arena, call, "namespace", &out->namespace_name));
    out->table_name = query_text(call, "table");
    return NULL;
}

Error *list_events(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    EventFilter filter;
    TRY(read_event_filter(arena, call, &page, &filter));
    /* Read first, so that following the feed from there skips nothing. */
    int64_t newest_id = 0;
    if (filter.is_newest_first) {
        TRY(store_read_last_event_id(arena, call->catalog->store, &newest_id));
        filter.before_id = MIN(filter.before_id, newest_id + 1);
    }
    Events events;
    TRY(store_read_events(arena, call->catalog->store, &filter, &events));
    if (filter.sight) {
        events_conceal_upstreams(arena, &events);
    }
    size_t count = page_count(&page, events.count);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_array_start(&writer, "events");
    for (size_t i = 0; i < count; i++) {
        event_write(&writer, NULL, &events.items[i]);
    }
    write_array_end(&writer);
    int64_t last_id = count > 0 ? events.items[count - 1].id : filter.after_id;
    write_id(&writer, "cursor", filter.is_newest_first ? newest_id : last_id);
    write_page_token(&writer,
                     count < events.count ? arena_printf(arena, "%" PRId64, last_id) : NULL);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}
