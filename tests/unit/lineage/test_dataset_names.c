#include "lineage/dataset_names.h"
#include "names.h"
#include "support.h"

static const char *const locations[][3] = {
    {"file", "/data/t", "file:/data/t"},
    {"file://localhost", "/data/t", "file:/data/t"},
    {"file:/data", "t", "file:/data/t"},
    {"s3://bucket", "w/t", "s3://bucket/w/t"},
    {"s3a://bucket/", "/w/t", "s3a://bucket/w/t"},
    {"s3://bucket", "s3://bucket/w/t", "s3://bucket/w/t"},
    {"trino://host:8080", "a.b.c", NULL},
};

START_TEST(a_store_and_a_path_make_a_location)
{
    DatasetName id = {locations[_i][0], locations[_i][1]};
    ck_assert_pstr_eq(dataset_location(arena, id), locations[_i][2]);
}
END_TEST

/* The namespace, the name, the warehouse that is meant, and the candidates. */
static const char *const names[][4] = {
    {"lake", "raw.a", NULL, "raw/a"},
    {"lake", "raw.a", "eu", "eu/raw/a"},
    {"spark://host", "raw.`a.b`", NULL, "raw/a.b"},
    {"trino://host", "Raw.A", NULL, "Raw/A raw/a"},
    {"trino://host", "freshberg.raw.a", NULL, "raw/a freshberg/raw/a"},
    {"trino://host", "europe.raw.a", NULL, "eu/raw/a europe/raw/a"},
    {"trino://host", "iceberg.raw.a", NULL, "iceberg/raw/a raw/a"},
    {"trino://host", "iceberg.raw.a", "eu", "eu/iceberg/raw/a"},
    {"https://catalog", "x.raw.a", NULL, "x/raw/a"},
    {"postgres://host:5432", "raw.a", NULL, ""},
    {"bigquery", "raw.a", NULL, ""},
    {"file", "raw.a", NULL, ""},
    {"lake", "a", NULL, ""},
    {"lake", "raw.a, raw.b", NULL, ""},
};

START_TEST(only_systems_that_may_hold_our_tables_have_candidates)
{
    EngineCatalogs catalogs = test_catalogs();
    Candidates candidates = dataset_candidates(arena, (DatasetName){names[_i][0], names[_i][1]},
                                               &catalogs, names[_i][2]);
    IdentifierList tables = {0};
    LIST_EACH (candidate, &candidates) {
        LIST_PUSH(arena, &tables, candidate->table);
    }
    ck_assert_str_eq(names_shown(&tables), names[_i][3]);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_store_and_a_path_make_a_location, locations);
    ADD_ROWS(tests, only_systems_that_may_hold_our_tables_have_candidates, names);
}
