#include "lineage/view_tables.h"

#include "base/digest.h"
#include "base/text.h"
#include "iceberg/json_edit.h"
#include "lineage/learned.h"
#include "lineage/sql_tables.h"

/* Raise it with any change to what is read from a query, and every stored view is read again. */
enum {
    READER_VERSION = 1
};

typedef struct {
    Arena *arena;
    const EngineCatalogs *catalogs;
    const char *home;
    const char *default_catalog; /* May be NULL. */
    TextList default_namespace;
    Dialect dialect;
    bool may_assume_home; /* The default catalog is taken for `home`, if its name is unknown. */
} Scope;

static const EngineCatalog *find_catalog(const Scope *scope, const char *name)
{
    return engine_catalog_find(scope->catalogs, scope->dialect, name, scope->home);
}

/* NULL if the name has none. Spark's namespaces have any number of levels, so there a first part
 * is a catalog only if it is known as one. */
static const char *catalog_of(const Scope *scope, const TextList *parts)
{
    if (parts->count < 3) {
        return NULL;
    }
    const char *first = parts->items[0];
    return scope->dialect == DIALECT_TRINO || find_catalog(scope, first) ||
                   text_equal_ignoring_case(first, "spark_catalog")
               ? first
               : NULL;
}

/* Trino stores the session's catalog with a view, and that is most often the view's own. Spark
 * stores it only if it is another. */
static bool may_assume_home(const Scope *scope, const SqlNames *names)
{
    if (scope->dialect != DIALECT_TRINO || !scope->default_catalog ||
        engine_catalog_is_set(scope->catalogs, DIALECT_TRINO, scope->home)) {
        return false;
    }
    LIST_EACH (parts, names) {
        const char *name = catalog_of(scope, parts);
        const EngineCatalog *known = name ? find_catalog(scope, name) : NULL;
        if (known && text_equal(known->warehouse, scope->home)) {
            return false;
        }
    }
    return true;
}

static Error *find_warehouse(const Scope *scope, const char *catalog, const char **out)
{
    *out = scope->home;
    const EngineCatalog *known = catalog ? find_catalog(scope, catalog) : NULL;
    /* An engine that uses only a named warehouse may well call it by the default one's name. */
    if (known && (known->warehouse || known->is_set || !scope->home)) {
        *out = known->warehouse;
        return NULL;
    }
    if (!catalog || (!known && scope->may_assume_home &&
                     text_equal_ignoring_case(catalog, scope->default_catalog))) {
        return NULL;
    }
    return BAD_REQUEST(scope->arena,
                       "it reads from catalog \"%s\", which is not known to be this one (the "
                       "server's setting %s-catalog says what the engine calls it)",
                       text_shorten(scope->arena, catalog, 80), dialect_name(scope->dialect));
}

/* Trino's names are in lower case, and its schemas have dots between their levels. To it,
 * `orders$files` is a part of `orders`. */
static TextList as_trino_sends(Arena *arena, const TextList *parts)
{
    TextList sent = {0};
    for (size_t i = 0; i + 1 < parts->count; i++) {
        TextList levels = text_split(arena, text_lower(arena, parts->items[i]), '.');
        LIST_EACH (level, &levels) {
            LIST_PUSH(arena, &sent, *level);
        }
    }
    const char *name = text_lower(arena, parts->items[parts->count - 1]);
    LIST_PUSH(arena, &sent, arena_text(arena, (Bytes){name, strcspn(name, "$")}));
    return sent;
}

static Error *resolve(const Scope *scope, TextList parts, Identifier *out)
{
    Arena *arena = scope->arena;
    const char *catalog = catalog_of(scope, &parts);
    const char *warehouse;
    TRY(find_warehouse(scope, catalog ? catalog : scope->default_catalog, &warehouse));
    if (catalog) {
        parts = (TextList){.items = parts.items + 1, .count = parts.count - 1};
    }
    if (scope->dialect == DIALECT_TRINO) {
        parts = as_trino_sends(arena, &parts);
    }
    TextList whole = {0};
    for (size_t i = 0; parts.count == 1 && i < scope->default_namespace.count; i++) {
        LIST_PUSH(arena, &whole, scope->default_namespace.items[i]);
    }
    LIST_EACH (part, &parts) {
        LIST_PUSH(arena, &whole, *part);
    }
    return engine_table_name(arena, warehouse, &whole, 0, out);
}

static Error *add_tables(Scope *scope, const char *sql, IdentifierList *tables)
{
    Arena *arena = scope->arena;
    SqlNames names;
    TRY(sql_tables(arena, sql, scope->dialect, &names));
    scope->may_assume_home = may_assume_home(scope, &names);
    LIST_EACH (parts, &names) {
        Identifier table;
        TRY(resolve(scope, *parts, &table));
        identifiers_add(arena, tables, table);
        if (tables->count > LEARNED_MAX_UPSTREAMS) {
            return BAD_REQUEST(arena, "it reads more than the limit of %d tables",
                               LEARNED_MAX_UPSTREAMS);
        }
    }
    return NULL;
}

/* DIALECT_COUNT if it is none that we read. */
static Dialect dialect_of(const json_t *representation)
{
    const char *name = field_string_or(representation, "dialect", "");
    Dialect dialect = 0;
    while (dialect < DIALECT_COUNT && !text_equal_ignoring_case(name, dialect_name(dialect))) {
        dialect++;
    }
    return text_equal(field_string_or(representation, "type", NULL), "sql") ? dialect
                                                                            : DIALECT_COUNT;
}

Error *view_tables(Arena *arena, const ViewMetadata *view, const EngineCatalogs *catalogs,
                   const char *home, IdentifierList *out)
{
    const json_t *version = json_find_by_id(field_get(view->fields, "versions"), "version-id",
                                            field_int64_or(view->fields, "current-version-id", 0));
    Scope scope = {arena, catalogs, home,
                   .default_catalog = field_string_or(version, "default-catalog", NULL)};
    TRY(field_strings(arena, version, "default-namespace", &scope.default_namespace));
    const json_t *representations = field_get(version, "representations");
    bool is_read = false;
    *out = (IdentifierList){0};
    for (size_t i = 0; i < json_array_size(representations); i++) {
        const json_t *representation = json_array_get(representations, i);
        scope.dialect = dialect_of(representation);
        if (scope.dialect != DIALECT_COUNT) {
            TRY(add_tables(&scope, field_string_or(representation, "sql", ""), out));
            is_read = true;
        }
    }
    return is_read ? NULL : BAD_REQUEST(arena, "it has no SQL in the dialect of Spark or of Trino");
}

Error *query_tables(Arena *arena, const char *sql, Dialect dialect, const EngineCatalogs *catalogs,
                    const char *home, const char *default_namespace, IdentifierList *out)
{
    Scope scope = {arena, catalogs, home, .dialect = dialect};
    if (default_namespace) {
        scope.default_namespace = namespace_levels(arena, default_namespace);
    }
    *out = (IdentifierList){0};
    return add_tables(&scope, sql, out);
}

int64_t view_tables_key(const EngineCatalogs *catalogs)
{
    /* A sum, since servers may have their warehouses in any order. */
    uint64_t sum = (uint64_t)digest_numbers(READER_VERSION, 0);
    LIST_EACH (catalog, catalogs) {
        int64_t names = digest_key(digest_key(0, bytes_of(catalog->name)),
                                   bytes_of(catalog->warehouse ? catalog->warehouse : ""));
        sum += (uint64_t)digest_numbers(names, (int64_t)catalog->dialect * 2 + catalog->is_set);
    }
    return (int64_t)(sum >> 1 | 1);
}
