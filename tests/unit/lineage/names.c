#include "names.h"

#include "base/text.h"
#include "support.h"

EngineCatalogs test_catalogs(void)
{
    static EngineCatalog catalogs[] = {
        {NULL, DIALECT_SPARK, "lake", false},
        {NULL, DIALECT_TRINO, "freshberg", false},
        {"eu", DIALECT_SPARK, "eu", false},
        {"eu", DIALECT_TRINO, "europe", true},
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
