/* What an OpenLineage dataset may be called here. Its namespace is the system that holds it: a
 * store such as `s3://bucket`, an engine such as `trino://host:8080`, or a catalog's address. */
#pragma once

#include "lineage/engine_catalogs.h"
#include "lineage/run_event.h"

/* Its location, if the namespace is a store of files. Otherwise NULL. */
const char *dataset_location(Arena *arena, DatasetName id);

/* The host and port of an address, in lower case. NULL if it is none. */
const char *dataset_authority(Arena *arena, const char *address);

typedef struct {
    Identifier table;
    /* Set if this takes the name's first part for what the engine calls us, with no setting to say
     * so. It is that part, with the engine. */
    const char *assumed_catalog;
} Candidate;

typedef LIST_OF(Candidate) Candidates;

/* The names that it may stand for, the likeliest first. There are none in a system that holds no
 * Iceberg tables, such as `postgres://`. `home` is the warehouse of a name that has no catalog. */
Candidates dataset_candidates(Arena *arena, DatasetName id, const EngineCatalogs *catalogs,
                              const char *home);
