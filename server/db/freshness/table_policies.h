/* The tables' entries of policy files, and the other reads that exporting and applying one need. */
#pragma once

#include "db/db.h"
#include "freshness/policy/policy_file.h"

/* Which of the buckets holds the entry of this name. */
int table_policy_bucket(Arena *arena, Identifier table);

FALLIBLE Error *db_count_table_policies(Arena *arena, Db *db, int64_t *out);
/* A JSON object that maps the key of each name to the text of its properties. */
FALLIBLE Error *db_read_policy_bucket(Arena *arena, Db *db, int bucket, json_t **out);

/* Nobody else applies a file until the transaction ends. */
FALLIBLE Error *db_lock_policy_files(Arena *arena, Db *transaction);

/* These three append what lies in the namespace and under it, or with NULL all. */
FALLIBLE Error *db_read_table_policies(Arena *arena, Db *db, const char *namespace_name,
                                       FileEntries *out);
/* Each namespace, with its `freshness.` properties. */
FALLIBLE Error *db_read_namespace_policies(Arena *arena, Db *db, const char *namespace_name,
                                           FileEntries *out);
/* Each table and view, with the properties that it has itself or has taken over. */
FALLIBLE Error *db_read_own_policies(Arena *arena, Db *db, const char *namespace_name,
                                     FileEntries *out);

typedef struct {
    Identifier table;
    json_t *properties;              /* With none, the entry is removed. */
    const IdentifierList *upstreams; /* NULL if they have no list. */
} TablePolicy;

typedef LIST_OF(TablePolicy) TablePolicies;

FALLIBLE Error *db_put_table_policies(Arena *arena, Db *transaction, const TablePolicies *policies);
