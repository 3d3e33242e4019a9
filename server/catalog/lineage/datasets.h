/* Finds the table or the view that an OpenLineage dataset stands for. */
#pragma once

#include "catalog/services.h"
#include "lineage/dataset_names.h"

/* For the datasets of one run. Match its outputs first. */
typedef struct {
    const Services *services;
    Db *db;
    const Actor *actor;
    const char *host;      /* As the sender addressed us. May be NULL. */
    const char *warehouse; /* That of names which say nothing of theirs. NULL is the default. */
    EngineCatalogs catalogs;
    /* An engine's unknown name for a catalog is taken for ours if an output is found under it. */
    TextList assumed_catalogs;
} Matcher;

/* `out` gets none for a dataset outside this catalog. For one that has been dropped it gets the row
 * as it was left. For a table that dbt is building it gets that table too, after the one that it is
 * to replace. ERROR_FORBIDDEN if it may be one that the actor may not see. */
FALLIBLE Error *dataset_match(Arena *arena, Matcher *matcher, const Dataset *dataset,
                              Relations *out);

/* The name that a table is to have, if dbt is building it under another. Otherwise its own. */
Identifier name_once_built(Arena *arena, Identifier name);
