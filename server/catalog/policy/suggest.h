/* Proposing a policy for a table. */
#pragma once

#include "catalog/read/evaluate.h"
#include "freshness/output/suggestion.h"

typedef struct {
    Suggestion suggestion;
    const char *backtest; /* NULL if it proposes no limit. */
} TableSuggestion;

/* Needs `monitor`. It proposes a column only to a caller who may read the table's schema. */
FALLIBLE Error *catalog_suggest_policy(Arena *arena, const Services *services, Db *db,
                                       const Actor *actor, Identifier table, TableSuggestion *out);

/* The tables that the caller may see, in the namespace and those under it, or with NULL in all.
 * They come by name, and it gives one more than the page holds, if there is one. */
FALLIBLE Error *catalog_list_tables_under(Arena *arena, Db *db, const Actor *actor,
                                          const char *namespace_name, const Page *page,
                                          IdentifierList *out);
