#include "base/text.h"
#include "lineage/view_tables.h"
#include "names.h"
#include "support.h"

typedef struct {
    const char *home;
    const char *dialect;
    const char *default_catalog;
    const char *from;
    const char *tables; /* NULL if it is refused. */
    const char *cause;
} Case;

static const Case cases[] = {
    {NULL, "spark", NULL, "a, raw.a, lake.raw.b, LAKE.x.y.c", "sales/a raw/a raw/b x/y/c", NULL},
    {NULL, "Spark", NULL, "Raw.Orders, x.y.c, `x.y`.c", "Raw/Orders x/y/c x.y/c", NULL},
    {NULL, "spark", NULL, "a, sales.a, lake.sales.a", "sales/a", NULL},
    {NULL, "spark", "spark_catalog", "lake.raw.a, eu.raw.a", "raw/a eu/raw/a", NULL},
    {NULL, "spark", "spark_catalog", "raw.a", NULL, "catalog \"spark_catalog\""},
    {NULL, "spark", NULL, "a, spark_catalog.raw.a", NULL, "setting spark-catalog"},
    {NULL, "spark", NULL, "a, parquet.``", NULL, "as a table name"},
    {"eu", "spark", NULL, "a, raw.a, eu.raw.b", "eu/sales/a eu/raw/a eu/raw/b", NULL},
    {"eu", "spark", NULL, "lake.raw.a", NULL, "catalog \"lake\""},

    {NULL, "trino", "freshberg", "A, \"Raw\".a, \"x.y\".\"c$files\"", "sales/a raw/a x/y/c", NULL},
    {NULL, "trino", NULL, "freshberg.raw.a, europe.raw.a", "raw/a eu/raw/a", NULL},
    {NULL, "trino", "iceberg", "a, iceberg.raw.a", "sales/a raw/a", NULL},
    {NULL, "trino", "iceberg", "a, pg.raw.a", NULL, "catalog \"pg\""},
    {NULL, "trino", "hive", "a, freshberg.raw.a", NULL, "catalog \"hive\""},
    {NULL, "trino", "europe", "raw.a", "eu/raw/a", NULL},
    {"eu", "trino", "iceberg", "raw.a", NULL, "setting trino-catalog"},

    {NULL, "flink", NULL, "a", NULL, "no SQL in the dialect"},
};

static ViewMetadata view_of(const char *default_catalog, const char *default_namespace)
{
    json_t *fields =
        test_json("{'current-version-id': 2, 'versions': [{'version-id': 1},"
                  " {'version-id': 2, 'default-namespace': [%s], 'representations': []}]}",
                  default_namespace);
    json_put_string(json_array_get(field_get(fields, "versions"), 1), "default-catalog",
                    default_catalog);
    return (ViewMetadata){.fields = fields};
}

static void add_query(const ViewMetadata *view, const char *dialect, const char *from)
{
    json_t *query = test_json("{'type': 'sql', 'dialect': '%s'}", dialect);
    json_put_string(query, "sql", arena_printf(arena, "SELECT 1 FROM %s", from));
    json_push(field_get(json_array_get(field_get(view->fields, "versions"), 1), "representations"),
              query);
}

START_TEST(names_are_resolved_as_the_engine_would)
{
    const Case *row = &cases[_i];
    ViewMetadata view = view_of(row->default_catalog, "'sales'");
    add_query(&view, row->dialect, row->from);
    EngineCatalogs catalogs = test_catalogs();
    IdentifierList tables;
    Error *error = view_tables(arena, &view, &catalogs, row->home, &tables);
    if (row->tables) {
        assert_ok(error);
        ck_assert_str_eq(names_shown(&tables), row->tables);
    } else {
        assert_error(error, ERROR_BAD_REQUEST, row->cause);
    }
}
END_TEST

START_TEST(every_dialect_that_is_known_counts)
{
    ViewMetadata view = view_of(NULL, "");
    add_query(&view, "spark", "raw.a");
    add_query(&view, "flink", "raw.b");
    add_query(&view, "trino", "raw.a, raw.c");
    EngineCatalogs catalogs = test_catalogs();
    IdentifierList tables;
    assert_ok(view_tables(arena, &view, &catalogs, NULL, &tables));
    ck_assert_str_eq(names_shown(&tables), "raw/a raw/c");
    add_query(&view, "spark", "d");
    assert_error(view_tables(arena, &view, &catalogs, "eu", &tables), ERROR_BAD_REQUEST,
                 "\"d\" has no namespace");
}
END_TEST

START_TEST(the_key_follows_the_settings_in_any_order)
{
    EngineCatalog rows[] = {{NULL, "lake", DIALECT_SPARK, false},
                            {"eu", "eu", DIALECT_SPARK, false}};
    EngineCatalog reversed[] = {rows[1], rows[0]};
    int64_t key = view_tables_key(&(EngineCatalogs){.items = rows, .count = 2});
    ck_assert_int_eq(view_tables_key(&(EngineCatalogs){.items = reversed, .count = 2}), key);
    rows[0].is_set = true;
    ck_assert_int_ne(view_tables_key(&(EngineCatalogs){.items = rows, .count = 2}), key);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, names_are_resolved_as_the_engine_would, cases);
    tcase_add_test(tests, every_dialect_that_is_known_counts);
    tcase_add_test(tests, the_key_follows_the_settings_in_any_order);
}
