#include "lineage/engine_catalogs.h"

#include "base/text.h"

const EngineCatalog *engine_catalog_find(const EngineCatalogs *catalogs, Dialect dialect,
                                         const char *name, const char *home)
{
    const EngineCatalog *found = NULL;
    LIST_EACH (catalog, catalogs) {
        if ((dialect == DIALECT_COUNT || catalog->dialect == dialect) &&
            text_equal_ignoring_case(catalog->name, name) &&
            (!found || text_equal(catalog->warehouse, home))) {
            found = catalog;
        }
    }
    return found;
}

bool engine_catalog_is_set(const EngineCatalogs *catalogs, Dialect dialect, const char *warehouse)
{
    LIST_EACH (catalog, catalogs) {
        if (catalog->dialect == dialect && text_equal(catalog->warehouse, warehouse)) {
            return catalog->is_set;
        }
    }
    return false;
}

Error *engine_table_name(Arena *arena, const char *warehouse, const TextList *parts, size_t skipped,
                         Identifier *out)
{
    const char *name = parts->items[parts->count - 1];
    TRY(name_check(arena, "table", name));
    if (parts->count < skipped + 2) {
        return BAD_REQUEST(arena, "table \"%s\" has no namespace", name);
    }
    TextList levels = {0};
    if (warehouse) {
        LIST_PUSH(arena, &levels, warehouse);
    }
    for (size_t i = skipped; i + 1 < parts->count; i++) {
        TRY(name_check(arena, "namespace", parts->items[i]));
        LIST_PUSH(arena, &levels, parts->items[i]);
    }
    *out = (Identifier){text_join(arena, &levels, NAMESPACE_SEPARATOR), name};
    return namespace_check(arena, out->namespace_name);
}
