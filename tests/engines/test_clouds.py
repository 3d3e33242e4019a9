"""Engines with no keys on MinIO, by remote signing, and on Google's and Azure's emulators."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from engines import manual
from engines.drivers import INSTALLED, EngineError
from engines.lake import Lake, Table
from engines.spark import start_spark
from harness import Server, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clouds import azure
from harness.clouds.stores import S3Store, start_store

PAGE = "secure/signing.md"
CATALOG = "spark.sql.catalog.lake"


@contextmanager
def serving(store, folder, postgres, *flags):
    with Server(
        folder,
        *store.flags(),
        *flags,
        "--purge-after=0",
        f"--admin-secret={ADMIN_SECRET}",
        database=postgres.new_database(),
        warehouse=f"{store.new_bucket()}/warehouse",
        env=store.environment,
    ) as server:
        SignedIn(server.url).new_namespace("sales", **{"freshness.stale-after": "1h"})
        yield server


@pytest.fixture(scope="module")
def signer(tmp_path_factory, postgres, minio):
    with serving(
        S3Store(minio), tmp_path_factory.mktemp("s"), postgres, "--sign-requests"
    ) as server:
        yield server


def run_pyiceberg(server, store, properties, **variables):
    client = SignedIn(server.url).new_client("write", "sales")
    own = {"uri": server.url, "token": client.token}
    program = Path(__file__).with_name("pyiceberg_round.py")
    result = subprocess.run(
        [sys.executable, "-P", program, json.dumps(own | properties)],
        env=os.environ | {"PYTHONPATH": str(INSTALLED / "fsspec" / "packages")} | variables,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert result.returncode == 0, result.stderr
    wait_until(lambda: not store.names_in(result.stdout.strip()), "the purge")
    beside = Table(SignedIn(server.url), "sales", "beside_it").settled_contract()
    assert (beside["status"], beside["as-of"]["evidence"]) == ("fresh", "files")


def spark_on(server, minio, folder, settings, library=None):
    """It has no keys. The catalog `lake` is a writer's, and `reader` a reader's."""
    lake = Lake(server.url, minio.endpoint, "", "")
    lake.environment_texts = {}
    settings = manual.properties(lake.set_up("Spark", "properties")) | settings
    catalogs = {}
    for name, privilege in [("lake", "write"), ("reader", "read")]:
        credential = SignedIn(server.url).new_client(privilege, "sales").credential
        catalogs |= {
            key.replace(CATALOG, f"spark.sql.catalog.{name}"): value
            for key, value in (settings | {f"{CATALOG}.credential": credential}).items()
            if key.startswith(CATALOG)
        }
    return start_spark(lake, folder, catalogs, library)


def exercise(spark, server, store):
    spark.sql(
        "CREATE TABLE sales.orders USING iceberg PARTITIONED BY (region)"
        " AS SELECT 1 AS id, 'a+b é/c' AS region"
    )
    spark.sql("INSERT INTO sales.orders VALUES (2, 'eu')")
    spark.sql("DELETE FROM sales.orders WHERE id = 1")
    assert spark.sql("SELECT id FROM reader.sales.orders") == [[2]]
    table = Table(SignedIn(server.url), "sales", "orders")
    assert table.settled_contract()["status"] == "fresh"
    folder = table.metadata()["location"]

    def data_files():
        return [name for name in store.names_in(folder) if name.endswith(".parquet")]

    assert len(data_files()) == 2
    spark.sql("CALL lake.system.expire_snapshots('sales.orders', TIMESTAMP '2999-01-01 00:00:00')")
    assert len(data_files()) == 1
    listed = spark.sql(
        "CALL lake.system.remove_orphan_files(table => 'sales.orders', prefix_listing => true)"
    )
    assert listed == []
    return table


def test_pyiceberg_works_by_remote_signing(signer, minio):
    header = manual.code_block("PyIceberg", "yaml", PAGE).strip().splitlines()[-1]
    variables = manual.properties(
        manual.code_block("PyIceberg", "sh", PAGE).removeprefix("export ")
    )
    run_pyiceberg(signer, S3Store(minio), dict([header.strip().split(": ")]), **variables)


def test_spark_works_by_remote_signing(signer, minio, tmp_path):
    settings = manual.properties(manual.code_block("Spark and Flink", "properties", PAGE))
    settings[f"{CATALOG}.s3.multipart.part-size-bytes"] = str(5 * 2**20)
    with spark_on(signer, minio, tmp_path, settings) as spark:
        exercise(spark, signer, S3Store(minio))
        spark.sql(
            "CREATE TABLE sales.large USING iceberg AS SELECT /*+ COALESCE(1) */"
            " rand() AS a, rand() AS b FROM range(600000)"
        )
        assert spark.sql("SELECT count(a) FROM reader.sales.large WHERE b < 2") == [[600000]]
        assert spark.sql("SELECT max(file_size_in_bytes) FROM sales.large.files")[0][0] > 8 * 2**20
        with pytest.raises(EngineError, match="may only read"):
            spark.sql("INSERT INTO reader.sales.orders VALUES (3, 'eu')")


@pytest.mark.thorough
def test_pyiceberg_works_on_azures_emulator(postgres, tmp_path):
    with (
        start_store("azure-emulator", tmp_path) as store,
        serving(store, tmp_path, postgres) as server,
    ):
        connection = f"AccountName={azure.ACCOUNT};AccountKey={azure.ACCOUNT_KEY};"
        connection += f"DefaultEndpointsProtocol=http;BlobEndpoint={store.endpoint}/{azure.ACCOUNT}"
        run_pyiceberg(server, store, {"adls.connection-string": connection})


@pytest.mark.thorough
def test_pyiceberg_and_spark_work_on_googles_emulator(postgres, minio, tmp_path):
    with (
        start_store("gcs-emulator", tmp_path) as store,
        serving(store, tmp_path, postgres) as server,
    ):
        token = {"gcs.oauth2.token": "any", "gcs.oauth2.token-expires-at": "4102444800000"}
        run_pyiceberg(server, store, token)
        settings = {f"{CATALOG}.{key}": value for key, value in token.items()}
        settings[f"{CATALOG}.gcs.project-id"] = "any"
        with spark_on(server, minio, tmp_path, settings, "google") as spark:
            table = exercise(spark, server, store)
        folder = table.metadata()["location"]
        table.rest.delete(table.path, params={"purgeRequested": "true"})
        wait_until(lambda: not store.names_in(folder), "the purge")
