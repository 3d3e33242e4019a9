/* Brings one namespace, table or view over, unless that could lose a commit. */
#pragma once

#include "remote/listing.h"

typedef enum {
    IMPORT_ADDED,
    IMPORT_UPDATED,
    IMPORT_UNCHANGED,
    /* It has had commits here and none at the source: its writers have moved. */
    IMPORT_AHEAD,
    IMPORT_CONFLICT,
    IMPORT_FAILED,
    IMPORT_OUTCOME_COUNT,
} ImportOutcome;

typedef struct {
    ImportOutcome outcome;
    const char *detail; /* May be NULL. */
} ImportResult;

typedef struct {
    Arena *arena; /* Lasts for the whole import. */
    RestClient *source;
    RestClient *target;
    bool is_dry_run;
    json_t *names_by_uuid; /* Of what the target holds. NULL until it is first needed. */
} Importer;

FALLIBLE Error *import_namespace(Arena *arena, Importer *importer, const TextList *levels,
                                 ImportResult *out);
FALLIBLE Error *import_object(Arena *arena, Importer *importer, const ListedNamespace *namespace,
                              const ObjectName *object, ImportResult *out);
