#include "cli/serve/service_warehouses.h"

#include "base/system/files.h"
#include "base/system/log.h"
#include "base/text.h"
#include "cli/serve/service_storage.h"
#include "db/follow/warehouses.h"

enum {
    NAME_MAX_CHARACTERS = 63,
    MOST_WAREHOUSES = 100,
};

static const Setting named_settings[] = {
    WAREHOUSE_SETTINGS(0),
    {.name = "follow", .placeholder = "URL", .offset = offsetof(WarehouseOptions, source.rest.url)},
    {0},
};

/* Clients paste it into paths as it is. */
static Error *check_name(Arena *arena, const WarehousePlans *earlier, const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (size == 0 || size > NAME_MAX_CHARACTERS || name[size]) {
        return BAD_REQUEST(arena, "a warehouse's name is up to %d letters, digits, - and _",
                           NAME_MAX_CHARACTERS);
    }
    if (text_equal(name, "default") || text_equal(name, "namespaces") ||
        text_equal(name, RESERVED_NAMESPACE)) {
        return BAD_REQUEST(arena, "the name \"%s\" is reserved; choose another", name);
    }
    LIST_EACH (other, earlier) {
        if (text_equal(other->warehouse.name, name)) {
            return BAD_REQUEST(arena, "warehouse \"%s\" is already set up by %s", name,
                               other->origin);
        }
    }
    return earlier->count < MOST_WAREHOUSES
               ? NULL
               : BAD_REQUEST(arena, "there may be at most %d warehouses", MOST_WAREHOUSES);
}

static Error *add_plan(Arena *arena, const char *origin, const char *name,
                       const WarehouseOptions *options, WarehousePlans *plans)
{
    TRY_IN(arena, check_name(arena, plans, name), "%s", origin);
    WarehousePlan plan = {
        origin, *options, {.name = name, .is_followed = options->source.rest.url != NULL}};
    LIST_PUSH(arena, plans, plan);
    return NULL;
}

static bool has_source_settings(const WarehouseOptions *options)
{
    const RestOptions *rest = &options->source.rest;
    return rest->token || rest->credential || rest->oauth_url || rest->warehouse ||
           rest->signing.service || rest->ca_file || options->source.namespaces.count > 0;
}

/* Each takes the server's own storage settings and allowed locations, but not its warehouse. */
static Error *plan_flags(Arena *arena, const ServeOptions *serve, WarehousePlans *plans)
{
    WarehouseOptions options = serve->default_warehouse;
    if (has_source_settings(&options) && serve->follows.count != 1) {
        return BAD_REQUEST(arena, serve->follows.count == 0
                                      ? "the other --follow flags need --follow NAME=URL"
                                      : "the other --follow flags, credentials among them, would "
                                        "go to each of several catalogs; "
                                        "give each its own under \"warehouses\" in --config");
    }
    options.spark_catalog = NULL;
    options.trino_catalog = NULL;
    LIST_EACH (typed, &serve->follows) {
        const char *equals = strchr(*typed, '=');
        if (!equals || memchr(*typed, '/', (size_t)(equals - *typed))) {
            return BAD_REQUEST(
                arena,
                "--follow: write a name before the URL, as in prod=https://catalog.example.com");
        }
        options.source.rest.url = text_unquote(arena, equals + 1);
        const char *name =
            text_trim(arena, arena_text(arena, (Bytes){*typed, (size_t)(equals - *typed)}));
        TRY(add_plan(arena, "--follow", name, &options, plans));
    }
    return NULL;
}

static Error *check_kind(Arena *arena, const WarehouseOptions *options)
{
    if (!options->root == !options->source.rest.url) {
        return BAD_REQUEST(
            arena,
            "give it either \"warehouse\", where its tables go, or \"follow\", a catalog's URL");
    }
    if (options->root) {
        return has_source_settings(options) ? BAD_REQUEST(arena, "the follow- keys need \"follow\"")
                                            : NULL;
    }
    return options->vends_credentials || options->signs_requests
               ? BAD_REQUEST(
                     arena,
                     "no keys are vended for another catalog's tables, and no requests signed")
               : NULL;
}

static Error *plan_file(Arena *arena, const ConfigEntry *section, WarehousePlans *plans)
{
    if (!section->is_map && (section->is_list || section->values.count > 0)) {
        return BAD_REQUEST(arena, "%s: \"warehouses\" maps each name to its settings",
                           section->place);
    }
    LIST_EACH (entry, &section->entries) {
        const char *origin = arena_printf(arena, "%s: warehouse %s", entry->place,
                                          text_shorten(arena, entry->key, 80));
        WarehouseOptions options = {0};
        TRY(settings_parse_map(arena, named_settings, entry, &options));
        TRY_IN(arena, check_kind(arena, &options), "%s", origin);
        TRY(add_plan(arena, origin, entry->key, &options, plans));
    }
    return NULL;
}

static Error *open_one(Arena *arena, Service *service, WarehouseOptions *options,
                       Warehouse *warehouse)
{
    const char **names = warehouse->engine_catalogs;
    const char *spark = warehouse->name ? warehouse->name : "lake";
    const char *trino = warehouse->name ? warehouse->name : "freshberg";
    names[DIALECT_SPARK] = options->spark_catalog ? options->spark_catalog : spark;
    names[DIALECT_TRINO] = options->trino_catalog ? options->trino_catalog : trino;
    warehouse->is_engine_catalog_set[DIALECT_SPARK] = options->spark_catalog != NULL;
    warehouse->is_engine_catalog_set[DIALECT_TRINO] = options->trino_catalog != NULL;
    TRY_IN(arena, name_check(arena, "catalog", names[DIALECT_SPARK]), "--spark-catalog");
    TRY_IN(arena, name_check(arena, "catalog", names[DIALECT_TRINO]), "--trino-catalog");
    RestOptions *rest = &options->source.rest;
    if (warehouse->is_followed) {
        TRY(rest_check_options(arena, rest));
        const char *content;
        TRY(rest->ca_file ? files_absolute_path(arena, rest->ca_file, &rest->ca_file) : NULL);
        TRY_IN(arena, rest->ca_file ? files_read_text(arena, rest->ca_file, &content) : NULL,
               "--follow-ca-file");
    }
    return service_open_storage(arena, service, options, warehouse);
}

/* Followed ones may share places with any, since nothing is written through them. Two stores may
 * each have a bucket of one name, but the record of who owns which folder would take them for one.
 */
static Error *check_apart(Arena *arena, const WarehousePlan *plan, const Warehouse *other)
{
    const Warehouse *warehouse = &plan->warehouse;
    const char *shared = warehouse->is_followed || other->is_followed
                             ? NULL
                             : storage_find_overlap(warehouse->storage, other->storage);
    return shared ? BAD_REQUEST(arena,
                                "%s: \"%s\" overlaps a location of warehouse \"%s\"; each needs "
                                "places of its own",
                                plan->origin, shared, other->name ? other->name : "default")
                  : NULL;
}

Error *service_open_warehouses(Arena *arena, Service *service, WarehousePlans *out)
{
    const ServeOptions *serve = service->options;
    *out = (WarehousePlans){0};
    TRY(plan_flags(arena, serve, out));
    const ConfigEntry *section = config_find(serve->config, "warehouses");
    TRY(section ? plan_file(arena, section, out) : NULL);
    WarehouseOptions options = serve->default_warehouse;
    options.root =
        options.root ? options.root : arena_printf(arena, "%s/warehouse", service->data_folder);
    Warehouse *first = &service->services.default_warehouse;
    TRY(open_one(arena, service, &options, first));
    LIST_EACH (plan, out) {
        TRY_IN(arena, open_one(arena, service, &plan->options, &plan->warehouse), "%s",
               plan->origin);
        TRY(check_apart(arena, plan, first));
        for (const WarehousePlan *earlier = out->items; earlier < plan; earlier++) {
            TRY(check_apart(arena, plan, &earlier->warehouse));
        }
    }
    return NULL;
}

Error *service_record_warehouses(Arena *arena, Service *service, const WarehousePlans *plans)
{
    NamedWarehouses *named = named_warehouses_new(arena);
    service->services.warehouses = named;
    LIST_EACH (plan, plans) {
        Warehouse *warehouse = &plan->warehouse;
        TRY_IN(arena,
               db_record_warehouse(arena, service->db, warehouse->name, warehouse->is_followed),
               "cannot use the name \"%s\" (%s)", warehouse->name, plan->origin);
        if (warehouse->is_followed) {
            TRY(source_new(arena, service->db, warehouse, &plan->options.source,
                           &warehouse->source));
        }
        if (warehouse->is_followed && plan->options.allowed_locations.count == 0 &&
            !text_equal(plan->options.source.rest.signing.service, "s3tables")) {
            LOG(LOG_WARN, "no manifests will be read, so a rebuild will pass for new data",
                LOG_TEXT("warehouse", warehouse->name), LOG_TEXT("missing", "--allow-location"));
        }
        named_warehouses_add(named, warehouse);
    }
    WarehouseRows rows;
    TRY(db_read_warehouses(arena, service->db, &rows));
    LIST_EACH (row, &rows) {
        if (!named_warehouses_find(named, row->name)) {
            named_warehouses_add_absent(named, row->name, row->is_followed);
        }
    }
    return NULL;
}
