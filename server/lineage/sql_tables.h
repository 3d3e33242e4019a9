/* Finds the tables that a query reads.
 *
 * It is no full parser. An engine has accepted the query already, and a table can be named in only
 * a few places: after FROM, JOIN or TABLE, and after a comma in a FROM clause. So it reads those
 * places strictly, and elsewhere only follows the brackets and the names that WITH defines.
 *
 * A table that is left out could make a stale view fresh, whereas a name too many only makes it
 * unknown. So whatever is in doubt counts as a table, or is an error. */
#pragma once

#include "iceberg/dialect.h"

enum {
    SQL_MAX_TABLES = 1000,
    SQL_MAX_NAMED_QUERIES = 500, /* Of WITH, in scope at once. */
};

/* Each name is its parts, without quotes and in the case in which they are written. */
typedef LIST_OF(TextList) SqlNames;

/* Each once, in order. ERROR_BAD_REQUEST says what cannot be understood. */
FALLIBLE Error *sql_tables(Arena *arena, const char *sql, Dialect dialect, SqlNames *out);
