/* What the operations of one server share. Each operation also takes the database, which is the
 * pool or a transaction, and the actor for whom it works. */
#pragma once

#include "auth/access.h"
#include "base/system/cache.h"
#include "base/system/quota.h"
#include "catalog/clock_watch.h"
#include "catalog/request.h"
#include "catalog/table_locks.h"
#include "catalog/warehouses.h"
#include "iceberg/manifest/avro_schema.h"

typedef struct Journal Journal;
typedef struct ManifestWaits ManifestWaits;
typedef struct Recovery Recovery;
typedef struct RunCounts RunCounts;

/* Made at start, and thread-safe. */
typedef struct {
    Warehouse default_warehouse;
    NamedWarehouses *warehouses;
    Db *pool; /* Stands in for storage, for the metadata of followed tables. */

    int64_t purge_after_ms;
    int64_t history_retention_ms;
    int64_t maintenance_run_limit;

    Cache *metadata_cache;
    Cache *evidence_cache; /* Also holds inherited policy. */
    AvroSchemas avro_schemas;

    TableLocks *commits;
    TableLocks *file_reads;

    /* Memory for the files that are being worked on, and so may be in no cache. */
    Budget metadata_reads;
    Budget metadata_changes;
    Budget manifest_reads;
    Budget followed_manifest_reads; /* Apart, since a source says how large its manifests are. */
    Quota *live_metadata; /* What the cache holds, and what only answers under way still do. */
    Quota *lists;         /* Places in which to make a list of contracts. */

    ManifestWaits *manifest_waits;
    ClockWatch *clock;
    Journal *journal;
    Recovery *recovery;
    RunCounts *runs;
} Services;

static inline const Warehouse *warehouse_of(const Services *services, const char *namespace_name)
{
    const Warehouse *named = named_warehouses_find(services->warehouses, namespace_name);
    return named ? named : &services->default_warehouse;
}

static inline EngineCatalogs engine_catalogs_of(Arena *arena, const Services *services)
{
    return warehouses_engine_catalogs(arena, &services->default_warehouse, services->warehouses);
}

static inline const Storage *storage_of(const Services *services, const Relation *relation)
{
    return warehouse_of(services, relation->identifier.namespace_name)->storage;
}
