#include "catalog/lineage/datasets.h"

#include "base/text.h"
#include "catalog/source.h"
#include "db/catalog/namespaces.h"
#include "db/freshness/lineage.h"
#include "freshness/contract/successor.h"

Identifier name_once_built(Arena *arena, Identifier name)
{
    const char *suffix = name_is_temporary(name.name) ? strstr(name.name, "__dbt_") : NULL;
    if (suffix && suffix > name.name) {
        name.name = arena_text(arena, (Bytes){name.name, (size_t)(suffix - name.name)});
    }
    return name;
}

static Error *add_if_exists(Arena *arena, Db *db, Identifier name, Relations *found)
{
    Relation row;
    Error *error = db_read_relation(arena, db, name, false, &row);
    if (!error) {
        LIST_PUSH(arena, found, row);
    }
    return error_is(error, ERROR_NO_SUCH_TABLE) ? NULL : error;
}

static Error *add_holders(Arena *arena, Db *db, Identifier name, Relations *found)
{
    Identifier built = name_once_built(arena, name);
    TRY(add_if_exists(arena, db, built, found));
    return identifier_equal(built, name) ? NULL : add_if_exists(arena, db, name, found);
}

/* In the sender's own words, which tell it nothing new. */
static Error *forbidden(Arena *arena, const Dataset *dataset)
{
    return error_new(arena, ERROR_FORBIDDEN,
                     "cannot use dataset \"%s\": that takes the %s privilege on its table",
                     text_shorten(arena, dataset->id.name, 200),
                     dataset->is_output ? "write" : "monitor");
}

static Error *match_location(Arena *arena, const Matcher *matcher, const char *text, Relations *out)
{
    Location location;
    if (location_parse(arena, text, &location)) {
        return NULL;
    }
    Relation row;
    Error *error = db_read_table_at(arena, matcher->db, location.canonical, &row);
    if (error) {
        return error->kind == ERROR_NO_SUCH_OBJECT ? NULL : error;
    }
    TRY(add_holders(arena, matcher->db, row.identifier, out));
    if (out->count == 0) {
        row.identifier = name_once_built(arena, row.identifier);
        LIST_PUSH(arena, out, row);
    }
    return NULL;
}

/* The answer is the same whether or not the table exists, so that it tells of none. */
static Error *check_visible(Arena *arena, const Matcher *matcher, const Dataset *dataset,
                            Identifier name)
{
    if (access_allows(matcher->actor, PRIVILEGE_MONITOR,
                      target_named(name_once_built(arena, name)))) {
        return NULL;
    }
    json_t *properties;
    Error *error = db_read_namespace(arena, matcher->db, name.namespace_name, &properties);
    TRY(error ? NULL : forbidden(arena, dataset));
    return error->kind == ERROR_NO_SUCH_NAMESPACE ? NULL : error;
}

static Error *match_name(Arena *arena, Matcher *matcher, const Dataset *dataset, DatasetName id,
                         const char *home, Relations *out)
{
    Candidates candidates = dataset_candidates(arena, id, &matcher->catalogs, home);
    for (size_t i = 0; i < candidates.count && out->count == 0; i++) {
        const char *assumed = candidates.items[i].assumed_catalog;
        bool is_new = assumed && !text_list_contains(&matcher->assumed_catalogs, assumed);
        if (is_new && !dataset->is_output) {
            continue;
        }
        TRY(check_visible(arena, matcher, dataset, candidates.items[i].table));
        TRY(add_holders(arena, matcher->db, candidates.items[i].table, out));
        if (is_new && out->count > 0) {
            LIST_PUSH(arena, &matcher->assumed_catalogs, assumed);
        }
    }
    return NULL;
}

static bool holds(Arena *arena, const Warehouse *warehouse, const char *text)
{
    Location root;
    Location location;
    return text && warehouse->root && !location_parse(arena, warehouse->root, &root) &&
           !location_parse(arena, text, &location) &&
           location_contains(root.canonical, location.canonical);
}

/* Which warehouse a symlink's name is in. False if it is in another catalog, which may well have
 * tables with the same names. `location` is the dataset's, or NULL. */
static bool find_home(Arena *arena, const Matcher *matcher, const Dataset *dataset,
                      DatasetName symlink, const char *location, const char **out)
{
    const Services *services = matcher->services;
    const char *authority = dataset_authority(arena, symlink.namespace_name);
    bool is_ours = authority && matcher->host && text_equal_ignoring_case(authority, matcher->host);
    *out = matcher->warehouse;
    WAREHOUSES_EACH (warehouse, services->warehouses) {
        bool is_source =
            !is_ours && authority && warehouse->source &&
            text_equal(authority, dataset_authority(arena, source_url(warehouse->source)));
        if (is_source || holds(arena, warehouse, location) ||
            (is_ours && text_equal(dataset->warehouse, warehouse->name))) {
            *out = warehouse->name;
            return true;
        }
    }
    return is_ours || !location || holds(arena, &services->default_warehouse, location);
}

Error *dataset_match(Arena *arena, Matcher *matcher, const Dataset *dataset, Relations *out)
{
    *out = (Relations){0};
    const char *location = dataset_location(arena, dataset->id);
    TRY(location ? match_location(arena, matcher, location, out) : NULL);
    LIST_EACH (symlink, &dataset->symlinks) {
        const char *linked = dataset_location(arena, *symlink);
        const char *home;
        if (out->count == 0 && linked) {
            TRY(match_location(arena, matcher, linked, out));
        } else if (out->count == 0 &&
                   find_home(arena, matcher, dataset, *symlink, location, &home)) {
            TRY(match_name(arena, matcher, dataset, *symlink, home, out));
        }
    }
    TRY(match_name(arena, matcher, dataset, dataset->id, matcher->warehouse, out));
    LIST_EACH (row, out) {
        if (!access_allows(matcher->actor, PRIVILEGE_MONITOR, target_relation(row))) {
            return forbidden(arena, dataset);
        }
    }
    return NULL;
}
