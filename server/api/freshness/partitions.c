/* The values of a table's partition fields. */
#include "catalog/operations/partitions.h"
#include "api/handlers.h"
#include "api/query.h"

static void write_listed_value(JsonWriter *writer, const ListedValue *listed)
{
    const ValueState *value = &listed->state;
    bool is_retired = value_is_retired(value);
    const Contract *contract = is_retired ? NULL : listed->contract;
    write_object_start(writer, NULL);
    write_string(writer, "partition", value->label);
    write_string(writer, "status", contract ? status_name(contract->status) : NULL);
    write_strings(writer, "reasons", contract ? &contract->reasons : &(TextList){0});
    write_string(writer, "warning", contract ? contract->warning : NULL);
    write_time(writer, "stale-at", contract ? contract->stale_at_ms : NO_TIME);
    write_time(writer, "as-of",
               value->is_empty || value->is_age_unknown ? NO_TIME : value->as_of.at_ms);
    write_time(writer, "watermark",
               listed->contract ? listed->contract->watermark.time_ms : NO_TIME);
    write_time(writer, "newest-event-at", value->newest_event_ms);
    write_bool(writer, "silent", listed->is_silent);
    write_time(writer, "retired-at", is_retired ? value->retired_at_ms : NO_TIME);
    write_object_end(writer);
}

Error *list_partitions(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    EvaluatedTable table;
    TRY(catalog_find_evaluated(arena, call->services, call->db, &call->actor, call->identifier,
                               &table));
    ListedValues values;
    TRY(catalog_list_values(arena, call->db, &call->actor, &table, &page, &values));
    size_t count = page_count(&page, values.count);
    JsonWriter writer = page_writer(arena, "partitions");
    for (size_t i = 0; i < count; i++) {
        write_listed_value(&writer, &values.items[i]);
    }
    reply_page(arena, call, &writer,
               count < values.count ? values.items[count - 1].state.label : NULL);
    return NULL;
}

Error *retire_partition(Arena *arena, Call *call)
{
    return catalog_retire_value(arena, call->services, call->db, &call->actor, call->identifier,
                                call->item);
}
