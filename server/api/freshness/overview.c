/* The contracts of many tables, worst first. */
#include "api/freshness/selected.h"
#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "freshness/output/render.h"

static Bytes entry_of(Arena *arena, Identifier table, const Contract *contract)
{
    JsonWriter writer = json_writer(arena);
    buffer_reserve(&writer.buffer, 2 * KIB);
    write_object_start(&writer, NULL);
    write_identifier(&writer, "identifier", table);
    contract_write(&writer, "freshness", contract);
    write_object_end(&writer);
    return json_written(&writer);
}

static Error *read_order(Arena *arena, const Call *call, bool *out_goes_by_name)
{
    const char *text = query_text(call, "order");
    const char *order = text ? text_trim(arena, text) : "";
    *out_goes_by_name = text_equal_ignoring_case(order, "name");
    return *out_goes_by_name || !*order || text_equal_ignoring_case(order, "worst")
               ? NULL
               : BAD_REQUEST(arena, "parameter \"order\" must be \"worst\" or \"name\"");
}

Error *list_contracts(Arena *arena, Call *call)
{
    Selection selection = SELECTION_OF_ALL;
    const char *owner = query_text(call, "owner");
    selection.owner = owner && *owner ? text_trim(arena, owner) : NULL;
    selection.search = query_text(call, "search");
    TRY(query_statuses(arena, call, "status", &selection.statuses));
    TRY(query_healths(arena, call, "health", &selection.healths));
    TRY(query_namespace(arena, call, "namespace", &selection.namespace_name));
    TRY(query_time(arena, call, "at", &selection.at_ms));
    TRY(read_order(arena, call, &selection.goes_by_name));
    TRY(query_page(arena, call, &selection.page));
    Selected selected;
    TRY(selection_run(arena, call->services, call->db, &call->actor, &selection, entry_of,
                      &selected));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    selected_write(&writer, &selected);
    write_object_start(&writer, "matching");
    write_int(&writer, "total",
              status_counts_sum(&selected.counts, selection.statuses, selection.healths));
    write_status_counts(&writer, &selected.counts, selection.statuses, selection.healths);
    write_object_end(&writer);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}
