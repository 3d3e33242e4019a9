/* What is needed to learn from the past of tables. */
#pragma once

#include "db/db.h"
#include "db/visibility.h"
#include "freshness/ledger/volume.h"
#include "iceberg/identifier.h"

/* The commits that brought new data between the two times, oldest first, among its last 200,000
 * entries. Of each minute it gives the first and the last. Their rows are what their summaries say,
 * or 0. */
FALLIBLE Error *db_read_loads(Arena *arena, Db *db, int64_t table_id, int64_t from_ms,
                              int64_t before_ms, Loads *out);

/* By name. `namespace_name` may be NULL. */
FALLIBLE Error *db_list_tables_under(Arena *arena, Db *db, const Visibility *visibility,
                                     const char *namespace_name, Identifier after, int64_t limit,
                                     IdentifierList *out);
