"""Upstreams that nobody typed: from Spark's and Trino's views, dbt, and OpenLineage's client."""

import os
import subprocess
from urllib.parse import urlsplit

import pytest
import yaml

from engines.drivers import INSTALLED
from engines.lake import PATIENCE_SECONDS
from harness import unique_name, wait_until
from harness.commands import Commands
from harness.lineage import as_spark_names, edges
from harness.views import RawView

TOOLS = INSTALLED / "dbt" / "bin"

QUERY = """
    WITH rates AS (SELECT id FROM rates /* FROM unread */), "from" AS (SELECT 'FROM unread' AS s)
    SELECT o.id, extract(year FROM current_date) AS y
    FROM {catalog}.{namespace}.orders o -- JOIN unread
    LEFT JOIN rates r ON o.id IS NOT DISTINCT FROM r.id, "from"
    WHERE EXISTS (SELECT 1 FROM {namespace}."returns" x WHERE x.id = o.id)"""

MODELS = {
    "clean": "{{ config(materialized='ephemeral') }} SELECT id FROM {{ source('raw', 'orders') }}",
    "recent": "{{ config(materialized='view') }} SELECT id FROM {{ source('raw', 'rates') }}",
    "revenue": """{{ config(materialized='table', alias='sums') }}
        SELECT id FROM {{ ref('clean') }} UNION ALL SELECT id FROM {{ ref('recent') }}""",
    "totals": """{{ config(materialized='incremental') }} SELECT id FROM {{ ref('revenue') }}
        {% if is_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}""",
}

SENDER = """
import json, sys
from datetime import datetime, timezone
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import dataset_version_dataset
from openlineage.client.uuid import generate_new_uuid

store, path, snapshot, output = sys.argv[1:]
version = dataset_version_dataset.DatasetVersionDatasetFacet(datasetVersion=snapshot)
client, run = OpenLineageClient(), Run(str(generate_new_uuid()))
for state, datasets in [
    (RunState.START, {"inputs": [InputDataset(store, path, facets={"version": version})]}),
    (RunState.COMPLETE, {"outputs": [OutputDataset("lake", output)]}),
]:
    now = datetime.now(timezone.utc).isoformat()
    client.emit(RunEvent(eventType=state, eventTime=now, run=run, job=Job("a", "b"), **datasets))
"""


@pytest.fixture
def namespace(lake):
    name = unique_name("lineage")
    lake.rest.post("/v1/namespaces", {"namespace": [name]})
    lake.set_namespace_policy(name)
    return name


def run_tool(lake, folder, program, *arguments, **variables):
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    places = {"PATH": f"{TOOLS}:{os.environ['PATH']}", "HOME": str(folder)}
    result = subprocess.run(
        [TOOLS / program, *arguments],
        cwd=folder,
        env={**quiet, **places, "OPENLINEAGE_URL": lake.rest.url, **variables},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def check_views(sql, lake, namespace, query):
    """`sql` runs a statement in a session whose namespace is the test's."""
    for name in ("orders", "rates", "returns", "unread"):
        sql(f"CREATE TABLE {name} AS SELECT 1 AS id")
    sql(f"CREATE VIEW joined AS {query}")
    view = RawView(lake.rest, namespace, "joined")
    assert edges(view) == {f"{namespace}.{n}": "view-sql" for n in ("orders", "rates", "returns")}
    with lake.table(f"{namespace}.unread").stale():
        assert view.load()["freshness"]["status"] == "fresh"
        sql("CREATE OR REPLACE VIEW joined AS SELECT id FROM unread")
        assert view.load()["freshness"]["status"] == "stale"


@pytest.fixture
def spark_in_namespace(spark, namespace):
    [[before]] = spark.sql("SELECT current_schema()")
    spark.sql(f"USE {namespace}")
    yield spark
    spark.sql(f"USE {before or 'lake'}")


def test_spark_s_views(spark_in_namespace, lake, namespace):
    query = QUERY.format(catalog="lake", namespace=namespace).replace('"', "`")
    check_views(spark_in_namespace.sql, lake, namespace, query)


def test_spark_s_scans_are_suggested(spark_in_namespace, lake, namespace):
    for name in ("orders", "rates"):
        spark_in_namespace.sql(f"CREATE TABLE {name} AS SELECT 1 AS id")
    spark_in_namespace.sql("CREATE TABLE sums AS SELECT id FROM orders JOIN rates USING (id)")
    sums = lake.table(f"{namespace}.sums")
    path = f"{sums.path}/freshness/upstreams"
    found = wait_until(lambda: lake.rest.get(path)["suggestions"], "the reports")
    assert [one["identifier"]["name"] for one in found] == ["orders", "rates"]
    assert edges(sums) == {}


def test_trino_s_views(trino, lake, namespace):
    query = QUERY.format(catalog="freshberg", namespace=namespace.upper())
    check_views(lambda text: trino.sql(text, schema=namespace), lake, namespace, query)


def test_openlineage_s_own_client(spark, lake, namespace, tmp_path):
    orders, sums = (lake.table(f"{namespace}.{name}") for name in ("orders", "sums"))
    spark.sql(f"CREATE TABLE {orders.dotted} AS SELECT 1 AS id")
    read = orders.contract(require="fresh", wait="30s")["as-of"]
    spark.sql(f"CREATE TABLE {sums.dotted} (id INT)")
    for table in (orders, sums):
        spark.sql(f"INSERT INTO {table.dotted} VALUES (2)")
    place = as_spark_names(orders, lake.rest.url)
    arguments = [place["namespace"], place["name"], read["snapshot-id"], sums.dotted]
    zipped = {
        "OPENLINEAGE__TRANSPORT__TYPE": "http",
        "OPENLINEAGE__TRANSPORT__URL": lake.rest.url,
        "OPENLINEAGE__TRANSPORT__COMPRESSION": "gzip",
    }
    run_tool(lake, tmp_path, "python", "-c", SENDER, *arguments, **zipped)
    assert edges(sums) == {orders.dotted: "openlineage"}
    assert sums.contract()["source-as-of"] == read["committed-at"]


@pytest.fixture
def dbt_project(trino, namespace, tmp_path):
    """Its Trino catalog is `maintained`, a name of which the server has not been told."""
    for name in ("orders", "rates"):
        trino.sql(f"CREATE TABLE {namespace}.{name} AS SELECT 1 AS id")
    place = {"database": "maintained", "schema": namespace}
    address = {"host": "127.0.0.1", "port": urlsplit(trino.url).port, "user": "tests"}
    source = {"name": "raw", **place, "tables": [{"name": "orders"}, {"name": "rates"}]}
    target = {"type": "trino", "threads": 1, **address, **place}
    files = {
        "dbt_project.yml": {"name": "shop", "profile": "shop"},
        "profiles.yml": {"shop": {"target": "lake", "outputs": {"lake": target}}},
        "models/sources.yml": {"version": 2, "sources": [source]},
    }
    (tmp_path / "models").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(yaml.safe_dump(content))
    for name, text in MODELS.items():
        (tmp_path / "models" / f"{name}.sql").write_text(text)
    return tmp_path


def graph(lake, namespace):
    answer = lake.rest.get(f"{lake.table(f'{namespace}.totals').path}/freshness/upstreams")
    return {
        (one["read-by"]["name"], one["identifier"]["name"], one["origin"])
        for one in answer["upstreams"]
    }


def expected_graph(origin):
    tables = [("totals", "sums"), ("sums", "orders"), ("sums", "recent")]
    return {("recent", "rates", "view-sql"), *((*edge, origin) for edge in tables)}


def test_dbt(lake, namespace, dbt_project):
    run_tool(lake, dbt_project, "dbt-ol", "run")
    assert graph(lake, namespace) == expected_graph("openlineage")
    Commands(lake.rest.url)("lineage", "import", f"{dbt_project}/target/manifest.json")
    assert graph(lake, namespace) == expected_graph("dbt")

    # This builds `sums` under another name, and swaps it in.
    run_tool(lake, dbt_project, "dbt", "run")
    assert graph(lake, namespace) == expected_graph("dbt")
    totals = lake.table(f"{namespace}.totals")
    assert totals.contract(require="fresh", wait="30s")["source-as-of"]
    with lake.table(f"{namespace}.rates").stale():
        assert totals.contract()["reasons"] == ["upstream-stale"]
