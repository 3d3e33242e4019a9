/* A table's ledger, as its history. */
#include <inttypes.h>

#include "api/handlers.h"
#include "api/query.h"
#include "catalog/judge.h"
#include "catalog/relations.h"
#include "store/ledger.h"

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
    JsonWriter writer = page_writer(arena, "commits");
    for (size_t i = 0; i < count; i++) {
        write_commit(&writer, &history.items[i], &evidence->policy);
    }
    const HistoryEntry *last = count < history.count ? &history.items[count - 1] : NULL;
    reply_page(arena, call, &writer,
               last ? arena_printf(arena, "%" PRId64 ".%" PRId64, last->sequence, last->position)
                    : NULL);
    return NULL;
}
