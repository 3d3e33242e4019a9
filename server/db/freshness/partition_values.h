/* The values of tables' partition fields, each with its own freshness. */
#pragma once

#include "db/db.h"
#include "freshness/manifests/partition_reader.h"

/* As `ValueSource.find`. */
FALLIBLE Error *db_find_values(Arena *arena, Db *db, const ValueQuery *query, ValueStates *out,
                               ValueStates *out_others);

/* What one reading found. */
typedef struct {
    int64_t table_id;
    int64_t retirements; /* Those that it allowed for. */
    const ValueChanges *changes;
} TableValues;

typedef LIST_OF(TableValues) TableValuesList;

/* The caller holds the tables' leases. */
FALLIBLE Error *db_write_values(Arena *arena, Db *transaction, const TableValuesList *tables);

/* By label. It gives one more than the page holds, if there is one. */
FALLIBLE Error *db_list_values(Arena *arena, Db *db, int64_t table_id, const Page *page,
                               ValueStates *out);

/* The one with the first label, else with the second, else those that differ from that in case. */
FALLIBLE Error *db_read_value(Arena *arena, Db *db, int64_t table_id, const char *typed,
                              const char *label, ValueStates *out);

/* What the manifest reader remembers of the table, and of each of its partition fields. */
FALLIBLE Error *db_read_event_history(Arena *arena, Db *db, int64_t table_id, EventHistory *out);

/* Also asks for the table to be read, and gives the number of this retirement. */
FALLIBLE Error *db_retire_value(Arena *arena, Db *db, int64_t table_id, const char *label,
                                int64_t *out_number);

/* Whether the table's stats allow for that retirement. */
FALLIBLE Error *db_is_retirement_read(Arena *arena, Db *db, int64_t table_id, int64_t number,
                                      bool *out);
