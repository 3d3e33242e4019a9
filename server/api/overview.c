/* The contracts of many tables, worst first. */
#include "api/handlers.h"
#include "api/query.h"
#include "api/scan.h"
#include "base/text.h"
#include "freshness/render.h"

typedef struct {
    unsigned statuses;
    unsigned healths;
    const char *owner;
    Page page;
    /* Of every table in the namespace and of the owner, whatever the other filters. */
    int64_t status_counts[STATUS_COUNT];
    Ranking *ranking; /* The page and one more, as JSON. */
} Overview;

static void consider(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    Overview *overview = context;
    if (overview->owner && !text_equal_ignoring_case(overview->owner, contract->owner)) {
        return;
    }
    overview->status_counts[contract->status]++;
    const char *rank = rank_of(arena, table, contract);
    if (!(overview->statuses & 1U << contract->status) ||
        !(overview->healths & 1U << contract->health.status) ||
        (overview->page.after && strcmp(rank, overview->page.after) <= 0) ||
        !ranking_wants(overview->ranking, rank)) {
        return;
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_identifier(&writer, "identifier", table);
    contract_write(&writer, "freshness", contract);
    write_object_end(&writer);
    ranking_add(overview->ranking, rank, json_written(&writer));
}

static void write_overview(JsonWriter *writer, const Overview *overview)
{
    RankedList tables = ranking_items(overview->ranking);
    size_t count = page_count(&overview->page, tables.count);
    write_object_start(writer, NULL);
    write_array_start(writer, "tables");
    for (size_t i = 0; i < count; i++) {
        write_raw(writer, NULL, tables.items[i].value);
    }
    write_array_end(writer);
    write_object_start(writer, "counts");
    for (int status = STATUS_STALE; status >= 0; status--) {
        write_int(writer, status_name((Status)status), overview->status_counts[status]);
    }
    write_object_end(writer);
    write_page_token(writer, count < tables.count ? tables.items[count - 1].rank : NULL);
    write_object_end(writer);
}

Error *list_contracts(Arena *arena, Call *call)
{
    const char *owner = query_text(call, "owner");
    Overview overview = {
        .statuses = ~0U, .healths = ~0U, .owner = owner && *owner ? text_trim(arena, owner) : NULL};
    TRY(query_statuses(arena, call, "status", &overview.statuses));
    TRY(query_healths(arena, call, "health", &overview.healths));
    const char *namespace_name = NULL;
    TRY(query_namespace(arena, call, "namespace", &namespace_name));
    TRY(query_page(arena, call, &overview.page));
    overview.ranking = ranking_new(arena, (size_t)overview.page.size + 1);
    TRY(scan_contracts(arena, call->catalog, namespace_name, consider, &overview));
    JsonWriter writer = json_writer(arena);
    write_overview(&writer, &overview);
    reply_written(arena, call, &writer);
    return NULL;
}
