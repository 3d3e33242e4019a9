import os
from functools import partial
from importlib.resources import files

import duckdb
import pytest

from engines import manual
from engines.flink import start_flink
from engines.guarded import start_guarded
from engines.lake import PATIENCE_SECONDS, WAREHOUSES, Lake
from engines.spark import start_spark
from engines.trino import start_trino
from engines.valve import Valve
from harness import Server, wait_until
from harness.storage import config_file


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory, postgres, minio):
    """The named warehouses also show that each set-up of the manual still finds the default."""
    folder = tmp_path_factory.mktemp("server")
    store = {"s3-endpoint": minio.endpoint, "s3-region": minio.region}
    named = {name: {"warehouse": f"s3://{minio.new_bucket()}", **store} for name in WAREHOUSES}
    with Server(
        folder,
        config_file(folder, **named),
        *minio.server_flags,
        f"--allow-location={tmp_path_factory.getbasetemp()}",
        "--purge-after=1s",
        database=postgres.new_database(),
        warehouse=f"s3://{minio.new_bucket()}/warehouse",
        env=minio.server_environment,
    ) as server:
        yield server


@pytest.fixture(scope="session")
def lake(s3_server, minio):
    return Lake(s3_server.url, minio.endpoint, minio.access_key, minio.secret_key)


@pytest.fixture(scope="session")
def guarded(tmp_path_factory, postgres, minio):
    with start_guarded(tmp_path_factory.mktemp("guarded"), postgres, minio) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def flink(lake, tmp_path_factory):
    with start_flink(lake, tmp_path_factory.mktemp("flink")) as session:
        yield session


@pytest.fixture(scope="session")
def spark(lake, tmp_path_factory):
    with start_spark(lake, tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture(scope="session")
def duck(lake, tmp_path_factory):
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
        yield connection


@pytest.fixture(scope="session")
def valve(minio):
    with Valve(minio.endpoint) as running:
        yield running


@pytest.fixture(scope="session")
def trino_writer(guarded):
    return guarded.new_writer()


@pytest.fixture(scope="session")
def trino(lake, trino_writer, valve, tmp_path_factory):
    """`guarded` and `provided` sign in, and `maintained` is the lake through the valve."""
    catalog = lake.set_up("Trino", "properties")
    signed_in = trino_writer.set_up("Trino", "properties")
    signed_in += trino_writer.set_up("Trino with a credential", "properties")
    provided = trino_writer.set_up("Trino", "properties")
    provided += trino_writer.set_up("Through an identity provider", "properties")
    others = {
        "guarded": signed_in,
        "provided": provided,
        "maintained": maintained_catalog(catalog, valve),
        **{name: f"{catalog}iceberg.rest-catalog.warehouse={name}\n" for name in WAREHOUSES},
    }
    folder = tmp_path_factory.mktemp("trino")
    with start_trino(catalog, folder, lake.environment(), **others) as client:
        # The catalog's statements would fail until Trino has found its own node.
        nodes = "SELECT * FROM system.runtime.nodes WHERE state = 'active'"
        wait_until(lambda: client.sql(nodes), "a node", PATIENCE_SECONDS)
        yield client


def maintained_catalog(catalog, valve):
    nesting = "iceberg.rest-catalog.nested-namespace-enabled=true\n"
    more_partitions = manual.code_block("On Trino", "properties", "maintain/running-maintenance.md")
    return catalog.replace(valve.endpoint, valve.url) + nesting + more_partitions


@pytest.fixture(scope="session")
def new_replica(s3_server, tmp_path_factory):
    """Makes another server of the lake, which runs maintenance on a Trino."""

    def make(trino_url):
        flags = [*s3_server.flags, f"--trino-url={trino_url}", "--trino-catalog=maintained"]
        shared = {"database": s3_server.database, "warehouse": s3_server.warehouse}
        return Server(tmp_path_factory.mktemp("replica"), *flags, env=s3_server.env, **shared)

    return make


@pytest.fixture(scope="session")
def recipe(lake):
    """Gives a block of the watermark recipes, and makes the namespace that they use."""
    lake.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    lake.set_namespace_policy("sales")
    return partial(manual.code_block, page="freshness/watermarks.md")


@pytest.fixture(scope="session")
def stored_files(minio):
    """Lists the keys under an s3:// location."""
    client = minio.client()

    def keys(location):
        bucket, _, prefix = location.removeprefix("s3://").partition("/")
        listing = client.list_objects_v2(Bucket=bucket, Prefix=f"{prefix}/")
        return [item["Key"] for item in listing.get("Contents", [])]

    return keys


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: runs only with FRESHBERG_TEST_THOROUGH=1")


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("FRESHBERG_TEST_THOROUGH"):
        left_out = [item for item in items if item.get_closest_marker("thorough")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    """Prints what tests gave to `record_property`, such as the compatibility kit's counts."""
    for outcome in ["passed", "failed"]:
        for report in terminalreporter.stats.get(outcome, []):
            for name, value in report.user_properties:
                terminalreporter.write_line(f"{name}: {value}")
