/* Reading a table's manifests from storage, for the rules in freshness/manifests/evidence_reader.h.
 */
#pragma once

#include "catalog/read/metadata_file.h"
#include "catalog/read/owned_locations.h"
#include "db/freshness/manifests.h"
#include "freshness/contract/evidence.h"
#include "freshness/manifests/evidence_reader.h"

typedef struct {
    const Services *services;
    Db *db;
    const Loaded *table;
    OwnedLocations owned;
    ManifestReader reader;
    NewManifests unsaved; /* Read, and for the caller to store. Many are stored along the way. */
    Arena **unsaved_memory;
    /* Called before each manifest is fetched. An error ends the reading. May be NULL. */
    Error *(*keep_going)(Arena *arena, void *context);
    void *context;
} StoredManifests;

/* It must stay where it is. `prefixes` are the table's, or NULL to have them read.
 * ERROR_UNAVAILABLE while the event times need a zone that is not known. */
FALLIBLE Error *stored_manifests_open(Arena *arena, const Services *services, Db *db,
                                      const Loaded *table, const Evidence *evidence,
                                      const TextList *prefixes, StoredManifests *out);

/* `counted` are the stats of the manifests that the table's partitions were last counted from. */
ValueSource stored_manifests_values(StoredManifests *stored, const StoredStatsList *counted);

/* Stores the unsaved stats. */
FALLIBLE Error *stored_manifests_save(Arena *arena, StoredManifests *stored);

/* Looks whether the head's manifest list, and up to `limit` of its manifests, are still whole. A
 * fault is an error that `is_fault_of_file` accepts. */
FALLIBLE Error *stored_manifests_probe(Arena *arena, StoredManifests *stored, size_t limit);
