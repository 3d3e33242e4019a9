#include "names.h"

#include "base/text.h"
#include "support.h"

EngineCatalogs test_catalogs(void)
{
    static EngineCatalog catalogs[] = {
        {NULL, "lake", DIALECT_SPARK, false},
        {NULL, "freshberg", DIALECT_TRINO, false},
        {"eu", "eu", DIALECT_SPARK, false},
        {"eu", "europe", DIALECT_TRINO, true},
    };
    return (EngineCatalogs){.items = catalogs, .count = COUNT_OF(catalogs)};
}

const char *names_shown(const IdentifierList *names)
{
    TextList shown = {0};
    LIST_EACH (name, names) {
        TextList parts = namespace_levels(arena, identifier_key(arena, *name));
        LIST_PUSH(arena, &shown, text_join(arena, &parts, "/"));
    }
    return text_join(arena, &shown, " ");
}
