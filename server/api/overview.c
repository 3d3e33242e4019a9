/* The contracts of many tables, worst first. */
#include "api/handlers.h"
#include "api/query.h"
#include "api/scan.h"
#include "base/text.h"
#include "freshness/render.h"
#include "store/ranks.h"

typedef struct {
    unsigned statuses;
    unsigned healths;
    const char *owner;
    Page page;
    /* Of every table in the namespace and of the owner, whatever the other filters. */
    int64_t status_counts[STATUS_COUNT];
    Ranking *ranking;    /* The page and one more, as JSON. */
    const char *horizon; /* Tables past this rank have not all been seen. May be NULL. */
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
        (overview->horizon && strcmp(rank, overview->horizon) > 0) ||
        !ranking_wants(overview->ranking, rank)) {
        return;
    }
    JsonWriter writer = json_writer(arena);
    buffer_reserve(&writer.buffer, 2 * KIB);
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
    size_t size_bytes = 4 * KIB;
    LIST_EACH (table, &tables) {
        size_bytes += table->value.size + 1;
    }
    buffer_reserve(&writer->buffer, size_bytes);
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
    write_page_token(writer,
                     count < tables.count ? tables.items[count - 1].rank : overview->horizon);
    write_object_end(writer);
}

/* Every contract in the answer is judged now. The others are only counted, by their verdicts. */
static Error *scan_shortlist(Arena *arena, const Catalog *catalog, const char *namespace_name,
                             Overview *overview)
{
    RankFilter filter = {.sight = access_sight(arena, catalog->access, PRIVILEGE_MONITOR),
                         .namespace_name = namespace_name,
                         .after_rank = overview->page.after,
                         .limit = overview->page.size + 1};
    for (Status status = 0; status < STATUS_COUNT; status++) {
        for (Severity health = 0; health < SEVERITY_COUNT; health++) {
            if (overview->statuses & 1U << status && overview->healths & 1U << health) {
                LIST_PUSH(arena, &filter.rank_prefixes, rank_prefix(arena, status, health));
            }
        }
    }
    Shortlist shortlist;
    TRY(store_read_shortlist(arena, catalog->store, &filter, &shortlist));
    memcpy(overview->status_counts, shortlist.other_counts, sizeof shortlist.other_counts);
    overview->horizon = shortlist.horizon;
    return scan_listed_contracts(arena, catalog, namespace_name, &shortlist.ids, consider,
                                 overview);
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
    TRY(overview.owner ? scan_contracts(arena, call->catalog, namespace_name, consider, &overview)
                       : scan_shortlist(arena, call->catalog, namespace_name, &overview));
    JsonWriter writer = json_writer(arena);
    write_overview(&writer, &overview);
    reply_written(arena, call, &writer);
    return NULL;
}
