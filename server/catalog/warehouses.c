#include "catalog/warehouses.h"

#include <stdatomic.h>

#include "base/text.h"
#include "catalog/source.h"

struct NamedWarehouses {
    Arena *memory;
    _Atomic(const Warehouse *) first;
};

NamedWarehouses *named_warehouses_new(Arena *arena)
{
    NamedWarehouses *named = ARENA_NEW(arena, NamedWarehouses);
    named->memory = arena_new_child(arena);
    return named;
}

void named_warehouses_add(NamedWarehouses *named, Warehouse *warehouse)
{
    warehouse->next = named->first;
    named->first = warehouse;
}

static const char *absence_of(Arena *arena, const char *name)
{
    return arena_printf(arena, "this server's configuration lacks warehouse \"%s\"", name);
}

void named_warehouses_add_absent(NamedWarehouses *named, const char *name, bool is_followed)
{
    Arena *arena = named->memory;
    name = arena_strdup(arena, name);
    Warehouse *warehouse = ARENA_NEW(arena, Warehouse);
    *warehouse = (Warehouse){name,
                             .storage = storage_new_closed(arena, absence_of(arena, name)),
                             .client_defaults = JSON_OBJECT_IN(arena),
                             .engine_catalogs = {name, name},
                             .is_followed = is_followed,
                             .is_absent = true};
    named_warehouses_add(named, warehouse);
}

/* Others may be reading the list, so those before it are copied, and not changed. */
static const Warehouse *without(Arena *arena, const Warehouse *list, const Warehouse *removed)
{
    if (list == removed) {
        return list->next;
    }
    Warehouse *copy = ARENA_NEW(arena, Warehouse);
    *copy = *list;
    copy->next = without(arena, list->next, removed);
    return copy;
}

void named_warehouses_remove(NamedWarehouses *named, const Warehouse *warehouse)
{
    named->first = without(named->memory, named->first, warehouse);
}

const Warehouse *named_warehouses_first(const NamedWarehouses *named)
{
    return named->first;
}

const Warehouse *named_warehouses_find(const NamedWarehouses *named, const char *namespace_name)
{
    WAREHOUSES_EACH (warehouse, named) {
        if (namespace_name && namespace_contains(warehouse->name, namespace_name)) {
            return warehouse;
        }
    }
    return NULL;
}

static void add_engine_catalogs(Arena *arena, const Warehouse *warehouse, EngineCatalogs *catalogs)
{
    for (Dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        LIST_PUSH(arena, catalogs,
                  (EngineCatalog){warehouse->name, warehouse->engine_catalogs[dialect], dialect,
                                  warehouse->is_engine_catalog_set[dialect]});
    }
}

EngineCatalogs warehouses_engine_catalogs(Arena *arena, const Warehouse *default_warehouse,
                                          const NamedWarehouses *named)
{
    EngineCatalogs catalogs = {0};
    add_engine_catalogs(arena, default_warehouse, &catalogs);
    WAREHOUSES_EACH (warehouse, named) {
        add_engine_catalogs(arena, warehouse, &catalogs);
    }
    return catalogs;
}

const char *warehouse_qualify(Arena *arena, const Warehouse *warehouse, const char *namespace_name)
{
    if (!warehouse->name || !namespace_name) {
        return namespace_name ? namespace_name : warehouse->name;
    }
    return arena_printf(arena, "%s" NAMESPACE_SEPARATOR "%s", warehouse->name, namespace_name);
}

const char *warehouse_local_name(const Warehouse *warehouse, const char *namespace_name)
{
    if (!warehouse->name || !namespace_contains(warehouse->name, namespace_name)) {
        return namespace_name;
    }
    const char *rest = namespace_name + strlen(warehouse->name);
    return *rest ? rest + 1 : NULL;
}

Error *warehouse_check_writable(Arena *arena, const Warehouse *warehouse, const char *what)
{
    if (warehouse->is_followed) {
        return error_new(
            arena, ERROR_FORBIDDEN,
            "cannot change %s: warehouse \"%s\" follows %s, and is read-only; make the "
            "change there",
            what, warehouse->name,
            warehouse->source ? source_url(warehouse->source) : "another catalog");
    }
    return warehouse->is_absent ? error_new(arena, ERROR_UNAVAILABLE, "could not change %s: %s",
                                            what, absence_of(arena, warehouse->name))
                                : NULL;
}

Error *warehouses_check_same(Arena *arena, const Warehouse *first, const Warehouse *second,
                             const char *action)
{
    return text_equal(first->name, second->name)
               ? NULL
               : BAD_REQUEST(arena, "cannot %s across warehouses (\"%s\" and \"%s\")", action,
                             first->name ? first->name : "default",
                             second->name ? second->name : "default");
}
