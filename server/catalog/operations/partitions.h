/* The values of a table's partition fields, each with its own freshness. */
#pragma once

#include "catalog/operations/history.h"

typedef struct {
    ValueState state;
    bool is_silent;
    const Contract *contract; /* NULL unless its field is that of `partition-by`. */
} ListedValue;

typedef LIST_OF(ListedValue) ListedValues;

/* By label. It gives one more than the page holds, if there is one. Needs `monitor`. */
FALLIBLE Error *catalog_list_values(Arena *arena, Db *db, const Actor *actor,
                                    const EvaluatedTable *table, const Page *page,
                                    ListedValues *out);

/* Makes the evaluation that of one value, given as `region=eu`. ERROR_BAD_REQUEST unless the
 * table's `partition-by` names that field. Needs `monitor`. */
FALLIBLE Error *catalog_narrow_to_value(Arena *arena, Db *db, const Actor *actor,
                                        const Relation *table, const char *typed,
                                        Evaluation *evaluation);

/* The value no longer counts, until it gets data again. ERROR_NO_SUCH_OBJECT if there is none. */
FALLIBLE Error *catalog_retire_value(Arena *arena, const Services *services, Db *db,
                                     const Actor *actor, Identifier table, const char *typed);
