"""The dbt package on the engines that read the SQL view. tests/python runs it on DuckDB."""

import re
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

from engines import manual
from engines.drivers import INSTALLED
from engines.spark import SMALL_SESSION
from harness import instant, open_catalog, unique_name
from python.dbt_project import PAGE, DbtProject

pytestmark = pytest.mark.thorough


@pytest.fixture
def new_project(trino, tmp_path):
    """Its tables are dropped afterwards, since other tests expect these catalogs to be empty."""
    schemas = []

    def create(catalog, namespace):
        address = {"host": "127.0.0.1", "port": urlsplit(trino.url).port, "user": "tests"}
        place = {"database": catalog, "schema": namespace}
        target = {"type": "trino", "threads": 1, **address, **place}
        project = DbtProject(INSTALLED / "dbt" / "bin" / "dbt", tmp_path, target)
        project.source.update(place)
        schemas.append(f"{catalog}.{namespace}")
        for name in ("orders", "refunds"):
            trino.sql(f"CREATE TABLE {catalog}.{namespace}.{name} AS SELECT 1 AS id")
        return project

    yield create
    for schema in schemas:
        for [name] in trino.sql(f"SHOW TABLES FROM {schema}"):
            trino.sql(f"DROP TABLE {schema}.{name}")


@pytest.fixture
def schema_in_prod(trino):
    name = unique_name("dbt")
    trino.sql(f"CREATE SCHEMA prod.{name}")
    yield name
    trino.sql(f"DROP SCHEMA prod.{name}")


def test_dbt_on_trino_with_authentication(trino_writer, new_project):
    project = new_project("guarded", trino_writer.namespace)
    orders, refunds = (trino_writer.table(name) for name in ("orders", "refunds"))
    for table in orders, refunds:
        table.set_properties({"freshness.stale-after": "1h"})
    with orders.stale() as warning:
        assert project.build(code=1) == {"invoices": "skipped", "credits": "success"}
        assert re.search(warning, project.output)
    assert project.build() == {"invoices": "success", "credits": "success"}

    project.source["tables"].append({"name": "absent", "identifier": "it's absent"})
    results = project.freshness(code=1)
    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == {"orders": "pass", "refunds": "pass", "absent": "error"}
    assert "has no row for it" in project.output
    as_of = orders.contract()["as-of"]["committed-at"]
    assert instant(results["orders"]["max_loaded_at"]) == instant(as_of)


def test_dbt_in_a_named_warehouse_goes_by_that_warehouses_tables(
    trino, lake, schema_in_prod, new_project, tmp_path
):
    namespace = schema_in_prod
    trino.sql(f"CREATE SCHEMA freshberg.{namespace}")
    lake.set_namespace_policy(namespace)
    trino.sql(f"CREATE TABLE freshberg.{namespace}.orders AS SELECT 1 AS id")
    project = new_project("prod", namespace)
    refunds = f"/v1/prod/namespaces/{namespace}/tables/refunds/freshness/policy"
    lake.rest.put(refunds, {"stale-after": "1h"})
    assert project.build(code=1) == {"invoices": "skipped", "credits": "skipped"}
    assert "the var freshberg_warehouse" in project.output

    with (tmp_path / "dbt_project.yml").open("a") as file:
        file.write(manual.code_block("Adapters", "yaml", PAGE))
    # Only the default warehouse's `orders` has a limit, and so is fresh.
    assert project.build(code=1) == {"invoices": "skipped", "credits": "success"}


def test_dbt_on_spark_with_authentication(guarded, minio, tmp_path):
    writer = guarded.new_writer()
    settings = manual.properties(
        writer.set_up("Spark", "properties")
        + writer.set_up("Spark with a credential", "properties")
    )
    del settings["spark.jars.packages"]
    settings |= SMALL_SESSION | {"spark.driver.extraJavaOptions": f"-Djava.io.tmpdir={tmp_path}"}
    home = INSTALLED / "pyspark" / "home"
    jars = (INSTALLED / "spark" / "classpath").read_text().strip().split(":")
    target = {"type": "spark", "method": "session", "host": "unused", "schema": writer.namespace}
    project = DbtProject(
        INSTALLED / "dbt" / "bin" / "dbt",
        tmp_path,
        target | {"server_side_parameters": settings},
        **guarded.lake.environment_texts,
        PYTHONPATH=":".join(map(str, home.glob("python/lib/*.zip"))),
        SPARK_HOME=str(home),
        SPARK_DIST_CLASSPATH=":".join(jar for jar in jars if "/org/apache/iceberg/" in jar),
        SPARK_LOCAL_IP="127.0.0.1",
        TZ="UTC",
    )
    del project.source["database"]
    project.source["schema"] = writer.namespace
    store = {"s3.endpoint": minio.endpoint, "s3.region": minio.region}
    keys = {"s3.access-key-id": minio.access_key, "s3.secret-access-key": minio.secret_key}
    catalog = open_catalog(guarded.server.url, {"token": guarded.admin.token, **store, **keys})
    rows = pa.table({"id": [1]})
    for name in ("orders", "refunds"):
        limit = {"freshness.stale-after": "1h"}
        catalog.create_table((writer.namespace, name), rows.schema, properties=limit).append(rows)
    orders = writer.table("orders")
    with orders.stale() as warning:
        assert project.build(code=1) == {"invoices": "skipped", "credits": "success"}
        assert re.search(warning, project.output)

    project.source["tables"].append({"name": "absent", "identifier": "it's absent\\"})
    results = project.freshness(code=1)
    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == {"orders": "pass", "refunds": "pass", "absent": "error"}
    as_of = orders.contract()["as-of"]["committed-at"]
    assert instant(results["orders"]["max_loaded_at"]) == instant(as_of)
