/* The contracts of many tables, worst first. */
#include <stdlib.h>

#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "catalog/judge.h"
#include "catalog/relations.h"
#include "freshness/render.h"

enum {
    SCAN_BATCH = 500
};

typedef struct {
    const char *key; /* Sorts in the order of the answer. */
    const char *json;
} Item;

typedef struct {
    unsigned statuses;
    unsigned healths;
    const char *namespace_name;
    const char *owner;
    Page page;
    /* Of every table in the namespace and of the owner, whatever the other filters. */
    int64_t status_counts[STATUS_COUNT];
    Arena *memory; /* Holds the items. */
    LIST_OF(Item) items;
    const char *cutoff; /* No key past this one can be on the page. May be NULL. */
} Overview;

static int compare_items(const void *a, const void *b)
{
    return strcmp(((const Item *)a)->key, ((const Item *)b)->key);
}

/* Keeps the page and one more, so that memory follows the page and not the catalog. */
static void keep_first_items(Overview *overview)
{
    Overview before = *overview;
    if (before.items.count == 0) {
        return;
    }
    qsort(before.items.items, before.items.count, sizeof(Item), compare_items);
    size_t limit = (size_t)overview->page.size + 1;
    Arena *memory = arena_new();
    memset(&overview->items, 0, sizeof overview->items);
    for (size_t i = 0; i < MIN(before.items.count, limit); i++) {
        Item item = before.items.items[i];
        item = (Item){arena_strdup(memory, item.key), arena_strdup(memory, item.json)};
        LIST_PUSH(memory, &overview->items, item);
        overview->cutoff = i + 1 == limit ? item.key : NULL;
    }
    arena_release(before.memory);
    overview->memory = memory;
}

static void consider(Arena *arena, Overview *overview, Identifier table, const Contract *contract)
{
    if (overview->owner && !text_equal_ignoring_case(overview->owner, contract->owner)) {
        return;
    }
    overview->status_counts[contract->status]++;
    const char *key = arena_printf(arena, "%d%d%s", STATUS_STALE - (int)contract->status,
                                   SEVERITY_CRITICAL - (int)contract->health.status,
                                   identifier_key(arena, table));
    if (!(overview->statuses & 1U << contract->status) ||
        !(overview->healths & 1U << contract->health.status) ||
        (overview->page.after && strcmp(key, overview->page.after) <= 0) ||
        (overview->cutoff && strcmp(key, overview->cutoff) > 0)) {
        return;
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_identifier(&writer, "identifier", table);
    contract_write(&writer, "freshness", contract);
    write_object_end(&writer);
    Arena *memory = overview->memory;
    LIST_PUSH(memory, &overview->items,
              (Item){arena_strdup(memory, key), arena_text(memory, json_written(&writer))});
}

static Error *scan_batch(Arena *arena, const Catalog *catalog, Overview *overview,
                         int64_t *after_id)
{
    Relations tables;
    TRY(catalog_scan_tables(arena, catalog, overview->namespace_name, *after_id, SCAN_BATCH,
                            &tables));
    LIST_EACH (table, &tables) {
        Judgement judgement;
        TRY(judge(arena, catalog, table, &judgement));
        consider(arena, overview, table->identifier, &judgement.contract);
    }
    *after_id = tables.count == SCAN_BATCH ? tables.items[tables.count - 1].id : -1;
    if (*after_id < 0 || overview->items.count > 2 * (size_t)overview->page.size) {
        keep_first_items(overview);
    }
    return NULL;
}

static Error *scan(Arena *arena, const Catalog *catalog, Overview *overview)
{
    for (int64_t after_id = 0; after_id >= 0;) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, scan_batch(scratch, catalog, overview, &after_id)));
    }
    return NULL;
}

static void write_overview(JsonWriter *writer, const Overview *overview)
{
    size_t count = page_count(&overview->page, overview->items.count);
    write_object_start(writer, NULL);
    write_array_start(writer, "tables");
    for (size_t i = 0; i < count; i++) {
        write_raw(writer, NULL, bytes_of(overview->items.items[i].json));
    }
    write_array_end(writer);
    write_object_start(writer, "counts");
    for (int status = STATUS_STALE; status >= 0; status--) {
        write_int(writer, status_name((Status)status), overview->status_counts[status]);
    }
    write_object_end(writer);
    write_page_token(writer,
                     count < overview->items.count ? overview->items.items[count - 1].key : NULL);
    write_object_end(writer);
}

Error *list_contracts(Arena *arena, Call *call)
{
    const char *owner = query_text(call, "owner");
    Overview overview = {
        .statuses = ~0U, .healths = ~0U, .owner = owner && *owner ? text_trim(arena, owner) : NULL};
    TRY(query_statuses(arena, call, "status", &overview.statuses));
    TRY(query_healths(arena, call, "health", &overview.healths));
    TRY(query_namespace(arena, call, "namespace", &overview.namespace_name));
    TRY(query_page(arena, call, &overview.page));
    overview.memory = arena_new();
    Error *error = scan(arena, call->catalog, &overview);
    arena_keep(arena, overview.memory);
    arena_release(overview.memory);
    TRY(error);
    JsonWriter writer = json_writer(arena);
    write_overview(&writer, &overview);
    reply_written(arena, call, &writer);
    return NULL;
}
