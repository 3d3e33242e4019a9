/* Where tables keep their files, and with whose keys.
 *
 * A server has a default warehouse, and any number of named ones. A named one is a top-level
 * namespace, so a table's name says which warehouse it is in, and nothing else needs to. A followed
 * warehouse is a read-only copy of another catalog, which is its source. */
#pragma once

#include "lineage/engine_catalogs.h"
#include "storage/storage.h"

typedef struct CredentialIssuer CredentialIssuer;
typedef struct S3Signer S3Signer;
typedef struct Source Source;

typedef struct Warehouse {
    const char *name; /* NULL for the default one. */
    const char *root; /* New tables go under it. NULL if none can be made. */
    const Storage *storage;
    const CredentialIssuer *issuer;             /* NULL unless clients are given storage keys. */
    const S3Signer *signer;                     /* NULL unless clients' requests are signed. */
    json_t *client_defaults;                    /* Settings that `/v1/config` offers to clients. */
    const char *engine_catalogs[DIALECT_COUNT]; /* What each engine calls it. */
    bool is_engine_catalog_set[DIALECT_COUNT];  /* Otherwise that is the default. */
    bool is_followed;
    Source *source; /* Of a followed one, unless it is absent. */
    /* The database knows it, but this server's configuration does not. Its storage always fails. */
    bool is_absent;
    const struct Warehouse *next;
} Warehouse;

/* One thread may add to it while any number read. It ends with `arena`. */
typedef struct NamedWarehouses NamedWarehouses;

NamedWarehouses *named_warehouses_new(Arena *arena);
void named_warehouses_add(NamedWarehouses *named, Warehouse *warehouse);
void named_warehouses_add_absent(NamedWarehouses *named, const char *name, bool is_followed);
/* The name is free again. Only for an absent one. */
void named_warehouses_remove(NamedWarehouses *named, const Warehouse *warehouse);
const Warehouse *named_warehouses_first(const NamedWarehouses *named);
/* The one that is the namespace's first level, or NULL. */
const Warehouse *named_warehouses_find(const NamedWarehouses *named, const char *namespace_name);

#define WAREHOUSES_EACH(warehouse, named)                                           \
    for (const Warehouse *(warehouse) = named_warehouses_first(named); (warehouse); \
         (warehouse) = (warehouse)->next)

/* What the engines call all of them. */
EngineCatalogs warehouses_engine_catalogs(Arena *arena, const Warehouse *default_warehouse,
                                          const NamedWarehouses *named);

/* From the name that an engine uses to the whole one, and back. NULL is the warehouse's top. */
const char *warehouse_qualify(Arena *arena, const Warehouse *warehouse, const char *namespace_name);
const char *warehouse_local_name(const Warehouse *warehouse, const char *namespace_name);

/* ERROR_FORBIDDEN, which names the source, for a followed one. ERROR_UNAVAILABLE for an absent one.
 * `what` is the thing that would change. */
FALLIBLE Error *warehouse_check_writable(Arena *arena, const Warehouse *warehouse,
                                         const char *what);
/* ERROR_BAD_REQUEST unless they are the same. */
FALLIBLE Error *warehouses_check_same(Arena *arena, const Warehouse *first, const Warehouse *second,
                                      const char *action);
