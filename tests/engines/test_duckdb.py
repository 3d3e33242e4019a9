"""DuckDB with its Iceberg extension, on S3."""

from importlib.resources import files

import duckdb
import pyarrow as pa
import pytest


@pytest.fixture(scope="module")
def database(lake, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("duckdb"))
    # Extensions come from their Python packages, so the manual's INSTALL has nothing to download.
    offline = {
        "extension_directory": folder,
        "secret_directory": folder,
        "custom_extension_repository": folder,
        "autoinstall_known_extensions": False,
    }
    with duckdb.connect(config=offline) as connection:
        for name in ["avro", "httpfs", "iceberg"]:
            [extension] = files(f"duckdb_extension_{name}").rglob("*.duckdb_extension")
            connection.install_extension(str(extension))
        connection.execute(lake.set_up("DuckDB", "sql"))
        connection.execute("CREATE SCHEMA freshberg.duck")
        lake.set_namespace_policy("duck")
        yield connection


def rows(database, name):
    return sorted(database.execute(f"SELECT * FROM freshberg.duck.{name}").fetchall())


def test_lists_and_reads_what_pyiceberg_wrote(database, lake):
    data = pa.table({"id": [1, 2], "item": ["a", "b"]})
    lake.pyiceberg().create_table("duck.shared", data.schema).append(data)

    listed = database.execute("SELECT database, schema, name FROM (SHOW ALL TABLES)").fetchall()
    assert ("freshberg", "duck", "shared") in listed
    assert rows(database, "shared") == [(1, "a"), (2, "b")]


def test_create_insert_update_delete_and_drop(database, lake):
    database.execute("CREATE TABLE freshberg.duck.orders (id INTEGER, item VARCHAR)")
    table = lake.table("duck.orders")
    table.assert_has_no_data()

    with table.receiving_data():
        database.execute("INSERT INTO freshberg.duck.orders VALUES (1, 'a'), (2, 'b')")
    with table.receiving_data():
        database.execute("UPDATE freshberg.duck.orders SET item = 'changed' WHERE id = 2")
    with table.keeping_its_age("delete"):
        database.execute("DELETE FROM freshberg.duck.orders WHERE id = 1")
    assert rows(database, "orders") == [(2, "changed")]
    scanned = lake.pyiceberg().load_table("duck.orders").scan().to_arrow()
    assert scanned.to_pylist() == [{"id": 2, "item": "changed"}]

    database.execute("DROP TABLE freshberg.duck.orders")
    assert not table.exists()


def test_one_transaction_commits_to_two_tables_at_one_time(database, lake):
    left, right = lake.table("duck.debits"), lake.table("duck.credits")
    for table in [left, right]:
        with table.receiving_data():
            database.execute(f"CREATE TABLE freshberg.duck.{table.name} AS SELECT 0 AS amount")

    with left.receiving_data(), right.receiving_data():
        database.execute("""
            BEGIN;
            INSERT INTO freshberg.duck.debits VALUES (-5);
            INSERT INTO freshberg.duck.credits VALUES (5);
            COMMIT""")
    assert (rows(database, "debits"), rows(database, "credits")) == ([(-5,), (0,)], [(0,), (5,)])
    right.assert_fresh_as_of(left.contract()["as-of"]["committed-at"])
