/* What a table is made from, and what is made from it, for people. */
#pragma once

#include "base/buffer.h"
#include "base/json/json.h"

/* Each takes its route's answer. `name` is the table's, as it is to be shown. */
void lineage_write_upstreams(Buffer *page, const char *name, const json_t *answer);
void lineage_write_downstream(Buffer *page, const char *name, const json_t *answer);

/* The name in an object's `key`, as SQL writes it. NULL if there is none. */
const char *lineage_name_in(Arena *arena, const json_t *object, const char *key);
