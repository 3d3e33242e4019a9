/* Exporting and applying a policy file. */
#pragma once

#include "catalog/services.h"
#include "freshness/contract/contract.h"
#include "freshness/policy/policy_file.h"

/* What the actor may read, in the namespace or with NULL in all. */
FALLIBLE Error *catalog_export_policies(Arena *arena, Db *db, const Actor *actor,
                                        const char *namespace_name, json_t **out);

typedef struct {
    json_t *file;
    const char *namespace_name; /* The file may change nothing outside it. May be NULL. */
    bool prunes;
    bool is_dry_run;
} ApplyRequest;

typedef struct {
    Identifier table;
    Status from;
    Status to;
    const char *warning;
} StatusChange;

typedef LIST_OF(StatusChange) StatusChanges;

typedef struct {
    EntryChanges changes;
    EntryChanges unlisted; /* What pruning would remove. */
    FileEntries wanted;
    FileEntries tables; /* Those that exist, with their own settings. Sorted. */
    StatusChanges statuses;
    int64_t reread_count;    /* Tables whose manifests must be read again to tell their status. */
    int64_t unchecked_count; /* Those whose schemas there was no time to look at. */
    FileProblems problems;
} ApplyResult;

/* All or nothing. If the file is at fault, `out->problems` says where, even after the error. */
FALLIBLE Error *catalog_apply_policies(Arena *arena, const Services *services, Db *db,
                                       const Actor *actor, const ApplyRequest *request,
                                       ApplyResult *out);
