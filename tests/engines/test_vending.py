"""Spark and DuckDB on MinIO with no storage keys of their own, set up as the manual says."""

import re
from importlib.resources import files

import duckdb
import pytest

from engines import manual
from engines.drivers import EngineError
from engines.lake import Lake
from engines.spark import start_spark
from harness import Server, table_path
from harness.access import ADMIN_SECRET, SignedIn
from harness.mocks import MockServer, s3_error
from harness.store_proxy import StoreProxy

CATALOG = "spark.sql.catalog.lake"
DENIED = r"Access Denied|Status Code: 403"


class Sts(StoreProxy):
    """MinIO's. Asked to, it gives keys that are of no use and say that they have expired."""

    def __init__(self, endpoint):
        super().__init__(endpoint, self._relay)
        self.spoils_next = False

    def _relay(self, _, forward):
        status, body, _ = forward()
        if self.spoils_next:
            self.spoils_next = False
            body = re.sub(rb"(?<=<Expiration>)\d+", b"2000", body)
            body = re.sub(rb"(?<=<SecretAccessKey>)[^<]+", b"spoilt", body)
        return status, body


@pytest.fixture(scope="module")
def sts(minio):
    with Sts(minio.endpoint) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def server(tmp_path_factory, postgres, minio, sts):
    with Server(
        tmp_path_factory.mktemp("server"),
        *minio.server_flags,
        "--vend-credentials",
        f"--sts-endpoint={sts.url}",
        f"--admin-secret={ADMIN_SECRET}",
        database=postgres.new_database(),
        warehouse=f"s3://{minio.new_bucket()}/warehouse",
        env=minio.server_environment,
    ) as server:
        SignedIn(server.url).post("/v1/namespaces", {"namespace": ["sales"]})
        yield server


@pytest.fixture(scope="module")
def writer(server):
    return SignedIn(server.url).new_client("write", "sales")


@pytest.fixture(scope="module")
def reader(server):
    return SignedIn(server.url).new_client("read", "sales")


def set_up(heading, language, client):
    own = {
        "http://localhost:8181": client.url,
        "etl:SECRET": client.credential,
        "'etl'": f"'{client.name}'",
        "'SECRET'": f"'{client.secret}'",
    }
    return manual.substitute(manual.code_block(heading, language, "secure/vending.md"), own)


@pytest.fixture(scope="module")
def spark(server, minio, writer, reader, tmp_path_factory):
    """The catalog `lake` is the writer's, `reader` the reader's, and `own` does not ask."""
    lake = Lake(server.url, minio.endpoint, minio.access_key, minio.secret_key)
    lake.environment_texts = {"AWS_ENDPOINT_URL": minio.endpoint}
    documented = manual.properties(lake.set_up("Spark", "properties"))

    def catalog(name, settings):
        return {
            key.replace(CATALOG, f"spark.sql.catalog.{name}"): value
            for key, value in (documented | settings).items()
            if key.startswith(CATALOG)
        }

    own_keys = {f"{CATALOG}.{key}": value for key, value in minio.catalog_properties.items()}
    settings = (
        manual.properties(set_up("Spark", "properties", writer))
        | catalog("reader", manual.properties(set_up("Spark", "properties", reader)))
        | catalog("own", own_keys | {f"{CATALOG}.credential": reader.credential})
    )
    with start_spark(lake, tmp_path_factory.mktemp("spark"), settings) as session:
        yield session


def ids(spark, source):
    return sorted(row[0] for row in spark.sql(f"SELECT id FROM {source}"))


def create(spark, name, clauses=""):
    spark.sql(f"CREATE TABLE sales.{name} USING iceberg {clauses} AS SELECT 1 AS id")


def test_spark_writes_as_a_writer_and_only_reads_as_a_reader(spark):
    create(spark, "orders")
    spark.sql("INSERT INTO sales.orders VALUES (2)")
    assert ids(spark, "reader.sales.orders") == [1, 2]
    with pytest.raises(EngineError, match=DENIED):
        spark.sql("INSERT INTO reader.sales.orders VALUES (3)")


def test_spark_cannot_read_a_sibling_through_its_table_unless_it_has_its_own_keys(
    spark, server, writer
):
    for name in ["test", "test2"]:
        create(spark, name, f"LOCATION '{server.warehouse}/sales/{name}'")
    [snapshot] = writer.get(table_path("sales", "test2"))["metadata"]["snapshots"]
    borrowed = snapshot | {"snapshot-id": 7, "sequence-number": 2}
    updates = [
        {"action": "add-snapshot", "snapshot": borrowed},
        {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": 7},
    ]
    writer.post(table_path("sales", "test"), {"requirements": [], "updates": updates})
    with pytest.raises(EngineError, match=DENIED):
        ids(spark, "reader.sales.test")
    assert ids(spark, "own.sales.test") == [1]


def test_java_refreshes_the_keys_of_a_staged_and_of_a_loaded_table(spark, server, sts):
    refresh = f"path={table_path('sales', 'long')}/credentials status=200"
    sts.spoils_next = True
    create(spark, "long")
    assert refresh in server.log

    sts.spoils_next = True
    assert ids(spark, "reader.sales.long") == [1]
    assert re.search(rf"principal=read_\w+ method=GET {refresh}", server.log)


def test_spark_follows_a_new_data_path_and_purges_both_places(spark, server, stored_files):
    places = [f"{server.warehouse}/sales/{name}" for name in ["moved", "moved-data"]]
    create(spark, "moved", f"LOCATION '{places[0]}'")
    spark.sql(f"ALTER TABLE sales.moved SET TBLPROPERTIES ('write.data.path' = '{places[1]}')")
    spark.sql("REFRESH TABLE sales.moved")
    spark.sql("INSERT INTO sales.moved VALUES (2)")
    assert ids(spark, "reader.sales.moved") == [1, 2]
    assert all(map(stored_files, places))

    spark.sql("DROP TABLE sales.moved PURGE")
    assert not any(map(stored_files, places))


@pytest.fixture
def wrong_store():
    """DuckDB's default endpoint, which is Amazon's unless it is set."""
    with MockServer(lambda _: s3_error(400, "WrongStore")) as store:
        yield store


def connect_duckdb(client, folder, wrong_store):
    offline = {
        "extension_directory": str(folder),
        "secret_directory": str(folder),
        "autoinstall_known_extensions": False,
    }
    connection = duckdb.connect(config=offline)
    for name in ["avro", "httpfs", "iceberg"]:
        [extension] = files(f"duckdb_extension_{name}").rglob("*.duckdb_extension")
        connection.install_extension(str(extension))
        connection.load_extension(name)
    connection.execute(f"SET GLOBAL s3_endpoint = '127.0.0.1:{wrong_store.server_port}'")
    connection.execute("SET GLOBAL s3_url_style = 'path'; SET GLOBAL s3_use_ssl = false")
    connection.execute(set_up("DuckDB", "sql", client))
    return connection


def test_duckdb_writes_as_a_writer_and_only_reads_as_a_reader(
    writer, reader, tmp_path, wrong_store
):
    with connect_duckdb(writer, tmp_path, wrong_store) as database:
        database.execute("CREATE TABLE freshberg.sales.duck AS SELECT 1 AS id")
        database.execute("CREATE TABLE freshberg.sales.duck2 (id INTEGER)")
        database.execute("INSERT INTO freshberg.sales.duck2 SELECT id FROM freshberg.sales.duck")
    with connect_duckdb(reader, tmp_path, wrong_store) as database:
        joined = "SELECT id FROM freshberg.sales.duck JOIN freshberg.sales.duck2 USING (id)"
        assert database.execute(joined).fetchall() == [(1,)]
        with pytest.raises(duckdb.Error, match="403"):
            database.execute("INSERT INTO freshberg.sales.duck VALUES (2)")
