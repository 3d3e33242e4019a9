#include "lineage/dataset_names.h"

#include "base/text.h"

static const char *const stores[] = {"file", "s3",   "s3a",   "s3n",  "gs",    "hdfs",
                                     "dbfs", "abfs", "abfss", "wasb", "wasbs", "oss"};
/* A table of any other system may have the name of its copy here, and must not be taken for it. */
static const char *const engines[] = {"http",   "https", "iceberg", "trino",
                                      "presto", "spark", "flink",   "duckdb"};

static bool is_among(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal(word, words[i])) {
            return true;
        }
    }
    return false;
}

static const char *scheme_of(Arena *arena, const char *address)
{
    return text_lower(arena, arena_text(arena, (Bytes){address, strcspn(address, ":")}));
}

const char *dataset_location(Arena *arena, DatasetName id)
{
    const char *scheme = scheme_of(arena, id.namespace_name);
    if (!is_among(scheme, stores, COUNT_OF(stores))) {
        return NULL;
    }
    if (strstr(id.name, ":/")) {
        return id.name;
    }
    const char *root = text_strip_trailing(arena, id.namespace_name + strlen(scheme), '/');
    /* A file's namespace may name the machine. */
    if (text_equal(scheme, "file") && (!*root || (text_after(root, "://") && root[3] != '/'))) {
        root = ":";
    }
    return arena_printf(arena, "%s%s/%s", scheme, root, id.name + strspn(id.name, "/"));
}

const char *dataset_authority(Arena *arena, const char *address)
{
    const char *start = strstr(address, "://");
    return start ? text_lower(arena, arena_text(arena, (Bytes){start + 3, strcspn(start + 3, "/")}))
                 : NULL;
}

/* A namespace with no scheme is one that somebody made up, but for BigQuery's. */
static bool may_hold_our_tables(const char *namespace_name, const char *scheme)
{
    return strchr(namespace_name, ':') ? is_among(scheme, engines, COUNT_OF(engines))
                                       : !text_equal(scheme, "bigquery");
}

static void add_candidate(Arena *arena, const char *warehouse, const TextList *parts,
                          size_t skipped, const char *assumed_catalog, Candidates *candidates)
{
    Identifier table;
    if (!engine_table_name(arena, warehouse, parts, skipped, &table)) {
        LIST_PUSH(arena, candidates, (Candidate){table, assumed_catalog});
    }
}

static void add_candidates(Arena *arena, DatasetName id, const EngineCatalogs *catalogs,
                           const char *home, Candidates *candidates)
{
    TextList keys;
    if (dotted_names_parse(arena, id.name, &keys) || keys.count != 1) {
        return;
    }
    TextList parts = namespace_levels(arena, keys.items[0]);
    const char *scheme = scheme_of(arena, id.namespace_name);
    Dialect dialect = 0;
    while (dialect < DIALECT_COUNT && !text_equal(scheme, dialect_name(dialect))) {
        dialect++;
    }
    const EngineCatalog *known =
        parts.count > 2 ? engine_catalog_find(catalogs, dialect, parts.items[0], home) : NULL;
    if (known) {
        add_candidate(arena, known->warehouse || known->is_set ? known->warehouse : home, &parts, 1,
                      NULL, candidates);
    }
    add_candidate(arena, home, &parts, 0, NULL, candidates);
    /* A catalog's own names have no catalog in them. */
    if (!known && parts.count > 2 && !text_after(scheme, "http") &&
        !engine_catalog_is_set(catalogs, dialect, home)) {
        const char *assumed =
            arena_printf(arena, "%s %s", id.namespace_name, text_lower(arena, parts.items[0]));
        add_candidate(arena, home, &parts, 1, assumed, candidates);
    }
}

Candidates dataset_candidates(Arena *arena, DatasetName id, const EngineCatalogs *catalogs,
                              const char *home)
{
    Candidates candidates = {0};
    if (dataset_location(arena, id) ||
        !may_hold_our_tables(id.namespace_name, scheme_of(arena, id.namespace_name))) {
        return candidates;
    }
    add_candidates(arena, id, catalogs, home, &candidates);
    /* dbt keeps the case of its files, and Trino does not. */
    DatasetName lower = {id.namespace_name, text_lower(arena, id.name)};
    if (!text_equal(lower.name, id.name)) {
        add_candidates(arena, lower, catalogs, home, &candidates);
    }
    return candidates;
}
