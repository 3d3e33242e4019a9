#include "catalog/operations/scan.h"

#include <stdlib.h>

#include "base/text.h"
#include "catalog/operations/relations.h"
#include "catalog/read/past.h"
#include "catalog/read/shared_upstreams.h"
#include "db/freshness/loads.h"

#define PATIENCE_MS (10 * SECOND_MS)

enum {
    /* Each takes several queries. */
    MOST_PAST_TABLES = 10000,
    /* A page of the usual size, and some tables that have just changed. */
    SCAN_BATCH = 1200
};

struct TopN {
    size_t limit;
    Arena *memory; /* Holds the items. */
    SortedItems items;
    const char *cutoff; /* No sort key past this one can be kept. May be NULL. */
};

Error *scan_take_place(Arena *arena, const Services *services, Share *out)
{
    return share_take(out, services->lists, 1, PATIENCE_MS)
               ? NULL
               : error_new(arena, ERROR_OVERLOADED,
                           "could not list the tables: %zu such lists are being made; ask again",
                           quota_limit(services->lists));
}

static Error *evaluate_with(Arena *arena, SharedUpstreams *shared, size_t index,
                            const Relation *table, const Evidence *evidence, Contract *out)
{
    Upstreams upstreams;
    TRY(shared_upstreams_of(arena, shared, index, &upstreams));
    *out = contract_evaluate(arena, evidence, &upstreams.evidence, relation_now_ms(table));
    return NULL;
}

static Error *visit_all(Arena *arena, const Services *services, Db *db, const Actor *actor,
                        const Relations *tables, ContractVisitor *visit, void *context)
{
    struct Opened {
        const Evidence *evidence;
        Error *error;
    } *opened = ARENA_ARRAY(arena, struct Opened, tables->count);
    IdentifierList *names = ARENA_ARRAY(arena, IdentifierList, tables->count);
    for (size_t i = 0; i < tables->count; i++) {
        opened[i].error =
            evaluate_evidence(arena, services, db, &tables->items[i], &opened[i].evidence);
        TRY(error_is(opened[i].error, ERROR_INTERNAL) ? NULL : opened[i].error);
        names[i] = opened[i].error ? (IdentifierList){0} : opened[i].evidence->policy.upstreams;
    }
    SharedUpstreams *shared =
        shared_upstreams_new(arena, services, db, actor, names, tables->count);
    for (size_t i = 0; i < tables->count; i++) {
        SCRATCH_ARENA(scratch);
        const Relation *table = &tables->items[i];
        Contract contract;
        Error *error = opened[i].error ? opened[i].error
                                       : evaluate_with(scratch, shared, i, table,
                                                       opened[i].evidence, &contract);
        if (error_is(error, ERROR_INTERNAL)) {
            error = evaluate_damaged(scratch, services, db, table, error, &contract);
        }
        TRY(error_copy(arena, error));
        visit(scratch, context, table->identifier, &contract);
    }
    return NULL;
}

static Error *scan_batch(Arena *arena, const Services *services, Db *db, const Actor *actor,
                         const char *namespace_name, ContractVisitor *visit, void *context,
                         int64_t *after_id)
{
    Relations tables;
    TRY(catalog_scan_tables(arena, db, actor, namespace_name, *after_id, SCAN_BATCH, &tables));
    TRY(visit_all(arena, services, db, actor, &tables, visit, context));
    *after_id = tables.count == SCAN_BATCH ? tables.items[tables.count - 1].id : -1;
    return NULL;
}

Error *scan_contracts(Arena *arena, const Services *services, Db *db, const Actor *actor,
                      const char *namespace_name, ContractVisitor *visit, void *context)
{
    for (int64_t after_id = 0; after_id >= 0;) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, scan_batch(scratch, services, db, actor, namespace_name, visit,
                                         context, &after_id)));
    }
    return NULL;
}

static Error *visit_past(Arena *arena, const Services *services, Db *db, const Actor *actor,
                         Identifier name, int64_t at_ms, ContractVisitor *visit, void *context)
{
    Relation table;
    Error *error = db_read_relation(arena, db, name, false, &table);
    if (error || !access_allows(actor, PRIVILEGE_MONITOR, target_relation(&table))) {
        return error_is(error, ERROR_NO_SUCH_TABLE) ? NULL : error;
    }
    TRY(past_check_time(arena, services, at_ms, table.now_ms));
    Evaluation evaluation;
    error = evaluate_from(arena, services, db, actor, &table, &(Viewpoint){.at_ms = at_ms},
                          &evaluation);
    if (!error) {
        visit(arena, context, name, &evaluation.contract);
    }
    return error_is(error, ERROR_NO_SUCH_OBJECT) ? NULL : error;
}

Error *scan_past_contracts(Arena *arena, const Services *services, Db *db, const Actor *actor,
                           const char *namespace_name, int64_t at_ms, ContractVisitor *visit,
                           void *context)
{
    IdentifierList names;
    TRY(db_list_tables_under(arena, db, access_visibility(arena, actor, PRIVILEGE_MONITOR),
                             namespace_name, (Identifier){"", ""}, MOST_PAST_TABLES + 1, &names));
    if (names.count > MOST_PAST_TABLES) {
        return BAD_REQUEST(arena,
                           "a list for a past time may cover at most %s tables; name a namespace",
                           text_from_count(arena, MOST_PAST_TABLES));
    }
    LIST_EACH (name, &names) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena,
                       visit_past(scratch, services, db, actor, *name, at_ms, visit, context)));
    }
    return NULL;
}

Error *scan_listed_contracts(Arena *arena, const Services *services, Db *db, const Actor *actor,
                             const char *namespace_name, const IdList *ids, ContractVisitor *visit,
                             void *context)
{
    for (size_t at = 0; at < ids->count; at += SCAN_BATCH) {
        SCRATCH_ARENA(scratch);
        IdList batch = {.items = ids->items + at, .count = MIN(ids->count - at, SCAN_BATCH)};
        Relations rows;
        TRY(error_copy(arena, db_read_relations(scratch, db, &batch, &rows)));
        Relations tables = {0};
        LIST_EACH (row, &rows) {
            if (!row->is_view && !row->is_dropped &&
                (!namespace_name ||
                 namespace_contains(namespace_name, row->identifier.namespace_name)) &&
                access_allows(actor, PRIVILEGE_MONITOR, target_relation(row))) {
                LIST_PUSH(scratch, &tables, *row);
            }
        }
        TRY(error_copy(arena, visit_all(scratch, services, db, actor, &tables, visit, context)));
    }
    return NULL;
}

static void release_top_n(void *top)
{
    arena_release(((TopN *)top)->memory);
}

TopN *top_n_new(Arena *arena, size_t limit)
{
    TopN *top = ARENA_NEW(arena, TopN);
    *top = (TopN){.limit = limit, .memory = arena_new()};
    arena_defer(arena, release_top_n, top);
    return top;
}

bool top_n_wants(const TopN *top, const char *sort_key)
{
    return top->limit > 0 && (!top->cutoff || strcmp(sort_key, top->cutoff) < 0);
}

static void push_copy(TopN *top, SortedItem item)
{
    Arena *memory = top->memory;
    Bytes value = {arena_text(memory, item.value), item.value.size};
    LIST_PUSH(memory, &top->items, (SortedItem){arena_strdup(memory, item.sort_key), value});
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const SortedItem *)a)->sort_key, ((const SortedItem *)b)->sort_key);
}

/* Moves the keepers to new memory, so that its size follows the limit and not the catalog. */
SortedItems top_n_items(TopN *top)
{
    TopN before = *top;
    if (before.items.count == 0) {
        return before.items;
    }
    qsort(before.items.items, before.items.count, sizeof(SortedItem), compare_keys);
    *top = (TopN){.limit = before.limit, .memory = arena_new()};
    for (size_t i = 0; i < MIN(before.items.count, before.limit); i++) {
        push_copy(top, before.items.items[i]);
        top->cutoff = i + 1 == before.limit ? top->items.items[i].sort_key : NULL;
    }
    arena_release(before.memory);
    return top->items;
}

void top_n_add(TopN *top, const char *sort_key, Bytes value)
{
    push_copy(top, (SortedItem){sort_key, value});
    if (top->items.count > 2 * top->limit) {
        top_n_items(top);
    }
}
