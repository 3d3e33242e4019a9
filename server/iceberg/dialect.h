/* Text as the SQL of each engine spells it, so that it stays text. */
#pragma once

#include "base/buffer.h"

typedef enum {
    DIALECT_SPARK,
    DIALECT_TRINO,
    DIALECT_COUNT,
} Dialect;

/* As a view's representation names it. */
const char *dialect_name(Dialect dialect);

/* A string literal. NULL gives NULL. */
void dialect_add_string(Buffer *sql, Dialect dialect, const char *text);
