/* Reading the manifests of a snapshot, each only once. */
#pragma once

#include "catalog/relations.h"
#include "catalog/territory.h"
#include "freshness/evidence.h"
#include "freshness/manifest_summary.h"

typedef struct {
    const Catalog *catalog;
    const Loaded *table;
    Territory territory;
    ManifestReading reading;
    const char *column_problem;
    /* Called before each manifest is fetched. An error ends the survey. May be NULL. */
    Error *(*keep_going)(Arena *arena, void *context);
    void *context;
} Surveyor;

FALLIBLE Error *surveyor_open(Arena *arena, const Catalog *catalog, const Loaded *table,
                              const Evidence *evidence, Surveyor *out);

/* Fills in all of the survey but its basis and its partitions, and gives the keys of the manifests.
 * A missing or damaged file is part of the result; a failure of the store is an error. `snapshot`
 * may be NULL. */
FALLIBLE Error *surveyor_read(Arena *arena, const Surveyor *surveyor, const Snapshot *snapshot,
                              Survey *out, IdList *out_keys);

/* Compaction may merge a file that has a usable bound into one that has not, so a snapshot that is
 * maintenance takes the newest event of the one whose rows it has, while that can be read. */
FALLIBLE Error *surveyor_look_behind_maintenance(Arena *arena, const Surveyor *surveyor,
                                                 const TableState *state, Survey *survey);
