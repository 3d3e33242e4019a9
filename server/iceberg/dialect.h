/* Text as the SQL of each engine spells it, so that it stays text. */
#pragma once

#include "base/buffer.h"
#include "iceberg/identifier.h"

typedef enum {
    DIALECT_SPARK,
    DIALECT_TRINO,
    DIALECT_COUNT,
} Dialect;

/* As a view's representation names it. */
const char *dialect_name(Dialect dialect);

/* A string literal. NULL gives NULL. */
void dialect_add_string(Buffer *sql, Dialect dialect, const char *text);

/* A quoted identifier. Check it with `dialect_can_quote` first. */
void dialect_add_name(Buffer *sql, Dialect dialect, const char *name);
bool dialect_can_quote(Dialect dialect, const char *name);

/* `catalog.namespace.table`, quoted. ERROR_BAD_REQUEST says why the engine would take it for
 * another table, or for none. */
FALLIBLE Error *dialect_table_name(Arena *arena, Dialect dialect, const char *catalog,
                                   Identifier table, const char **out);

/* A literal of an instant, or with `has_zone` false of the same reading on a clock with no zone. */
const char *dialect_timestamp(Arena *arena, Dialect dialect, int64_t time_ms, bool has_zone);
