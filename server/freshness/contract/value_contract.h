/* The contract of one value of a table's `partition-by` field. */
#pragma once

#include "freshness/contract/evidence.h"

/* The table's evidence as if it had only this value, so that the same rules evaluate it. `value` is
 * NULL if the table has never had data for that label. */
const Evidence *evidence_of_value(Arena *arena, const Evidence *table, const char *label,
                                  const ValueState *value, bool is_silent);

/* `region=eu`, from that or from `Region = 'eu'`. ERROR_BAD_REQUEST if it is no such pair. */
FALLIBLE Error *value_label_parse(Arena *arena, const char *text, const char **out_field,
                                  const char **out_label);
