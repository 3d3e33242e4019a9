/* Going through every table's contract, and keeping the worst in bounded memory. */
#pragma once

#include "catalog/services.h"
#include "freshness/output/last_evaluation.h"

/* `arena` and the arguments end soon after the call. */
typedef void ContractVisitor(Arena *arena, void *context, Identifier table,
                             const Contract *contract);

/* Each scan holds a thousand tables or so in memory, so few may run at once. */
FALLIBLE Error *scan_take_place(Arena *arena, const Services *services, Share *out);

/* The tables that the caller may see, in the namespace or with NULL in all, in no special order. */
FALLIBLE Error *scan_contracts(Arena *arena, const Services *services, Db *db, const Actor *actor,
                               const char *namespace_name, ContractVisitor *visit, void *context);

/* The same as they stood then, without those that did not exist yet. */
FALLIBLE Error *scan_past_contracts(Arena *arena, const Services *services, Db *db,
                                    const Actor *actor, const char *namespace_name, int64_t at_ms,
                                    ContractVisitor *visit, void *context);

/* The same, now, among these relations. */
FALLIBLE Error *scan_listed_contracts(Arena *arena, const Services *services, Db *db,
                                      const Actor *actor, const char *namespace_name,
                                      const IdList *ids, ContractVisitor *visit, void *context);

typedef struct {
    const char *sort_key;
    Bytes value; /* Aligned for any type. */
} SortedItem;

typedef LIST_OF(SortedItem) SortedItems;
typedef struct TopN TopN;

/* Keeps the first `limit` of what is added. Ends with `arena`. */
TopN *top_n_new(Arena *arena, size_t limit);
/* False if this cannot be among them, so that its value need not be made. */
bool top_n_wants(const TopN *top, const char *sort_key);
/* Copies both. */
void top_n_add(TopN *top, const char *sort_key, Bytes value);
/* In order. They hold until the next addition. */
SortedItems top_n_items(TopN *top);
