"""Purges that are interrupted, or that the store refuses."""

import threading
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from pyiceberg.manifest import DataFile

from harness import RawTable, namespace_path, run_freshberg, wait_until
from harness.mocks import s3_error
from harness.store_proxy import StoreProxy
from harness.warehouse import Warehouse

ROWS = pa.table({"id": [1, 2, 3]})
FILE_FIELDS = ["content", "file_format", "partition", "record_count", "file_size_in_bytes"]


class Store(StoreProxy):
    """Gives the keys of each DeleteObjects to `on_delete`, which may answer instead."""

    def __init__(self, minio):
        super().__init__(minio.endpoint, self._intercept_deletes)
        self.batches = []
        self.on_delete = lambda keys, forward: forward()

    def _intercept_deletes(self, request, forward):
        if "delete" not in request.query:
            return forward()
        keys = [key.text for key in ElementTree.fromstring(request.body).findall(".//{*}Key")]
        self.batches.append(keys)
        return self.on_delete(keys, forward)


@pytest.fixture
def store(minio):
    with Store(minio) as proxy:
        yield proxy


@pytest.fixture
def lake(start_server, store, minio):
    server = start_server(
        *Warehouse.flags,
        *minio.server_flags,
        *("--s3-endpoint", store.url),
        warehouse=f"s3://{minio.new_bucket()}/lake",
        env=minio.server_environment,
    )
    server.rest.post("/v1/namespaces", {"namespace": ["db"]})
    return Warehouse(server, minio)


def drop_with_purge(lake, name):
    table = RawTable.create(lake.rest, "db", name=name)
    table.set_properties({"second": "file"})
    file = table.load()["metadata-location"]
    lake.rest.delete(table.path, params={"purgeRequested": "true"})
    return file


def filled(lake, location=None):
    table = lake.catalog.create_table("db.t", ROWS.schema, location=location)
    table.append(ROWS)
    return table


def kinds(batches):
    return [{key.rpartition(".")[2] for key in keys} for keys in batches]


@pytest.mark.parametrize(
    ("folder", "order"),
    [
        (None, [{"parquet", "avro"}, {"json"}, {"json"}]),
        ("t", [{"parquet"}, {"avro"}, {"avro"}, {"json"}, {"json"}]),
    ],
)
def test_a_purge_resumes_after_a_crash_at_any_batch(lake, store, folder, order):
    filled(lake, folder and f"{lake.root}/{folder}")
    lake.catalog.purge_table("db.t")
    crashed_at = []

    def crash_after_deleting(keys, forward):
        if keys not in crashed_at:
            crashed_at.append(keys)
            forward()
            lake.server.process.kill()
            return None
        return forward()

    store.on_delete = crash_after_deleting
    for _ in order:
        lake.advance(11)
        lake.server.wait()
        lake.server.start()
    lake.advance(11)
    lake.pass_deadline()
    assert kinds(crashed_at) == order
    assert lake.files(lake.root) == set() and lake.dropped("db") == []


def test_files_go_a_thousand_at_a_time(lake, store):
    table = filled(lake, f"{lake.root}/t")
    [task] = table.scan().plan_files()
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for number in range(1000):
            fields = {name: getattr(task.file, name) for name in FILE_FIELDS}
            append.append_data_file(
                DataFile.from_args(file_path=f"{lake.root}/t/{number}", **fields)
            )
    # The made-up files are not there, and MinIO takes seconds to say so.
    store.on_delete = lambda keys, forward: (200, "<DeleteResult/>") if len(keys) > 9 else forward()
    lake.catalog.purge_table("db.t")
    lake.pass_deadline()
    sizes = [len(keys) for keys in store.batches]
    assert sum(sizes) == 1008 and max(sizes) <= 1000 and len(sizes) < 10


def test_a_table_whose_files_its_client_deleted_is_not_listed_as_restorable(lake):
    table = filled(lake)
    lake.catalog.drop_table("db.t")
    assert len(lake.dropped("db")) == 1
    for file in lake.files(lake.root):
        table.io.delete(file)
    assert lake.dropped("db") == []
    # A long list has no time to look at each file, and relies on the background check.
    lake.server.sql("UPDATE freshberg.relations SET file_check_at_ms = 0")
    noted = "SELECT id FROM freshberg.relations WHERE is_file_missing"
    wait_until(lambda: lake.server.sql(noted), "the background check")


def test_a_table_cannot_come_back_while_its_files_are_going(lake, store):
    file = drop_with_purge(lake, "t")
    [dropped] = lake.dropped("db")
    is_deleting, may_go_on = threading.Event(), threading.Event()

    def hold(_, forward):
        is_deleting.set()
        may_go_on.wait(30)
        return forward()

    store.on_delete = hold
    lake.advance(2)
    assert is_deleting.wait(30)
    assert lake.dropped("db") == []
    lake.rest.error("POST", f"/v1/dropped/{dropped['id']}/undrop", 404)
    lake.rest.error("DELETE", f"/v1/dropped/{dropped['id']}/purge", 404)
    request = {"name": "again", "metadata-location": file}
    error = lake.rest.error("POST", f"{namespace_path('db')}/register", 409, json=request)
    assert "its files are being purged" in error["message"]
    may_go_on.set()
    lake.pass_deadline()
    assert lake.files(lake.root) == set()


def test_a_table_that_moves_in_during_a_purge_keeps_its_files(lake, store):
    doomed = filled(lake)
    lake.catalog.purge_table("db.t")
    inside = f"{doomed.location()}/inner"

    def move_in(_, forward):
        store.on_delete = lambda keys, forward: forward()
        lake.catalog.create_table("db.inner", ROWS.schema, location=inside).append(ROWS)
        return forward()

    store.on_delete = move_in
    lake.pass_deadline()
    assert lake.catalog.load_table("db.inner").scan().to_arrow() == ROWS
    assert lake.files(lake.root) == lake.files(inside)


def failed_purges(lake):
    page = lake.rest.send("GET", "/metrics").text
    return next(line for line in page.splitlines() if line.startswith("freshberg_purges_failed "))


def test_a_lasting_refusal_ends_in_a_failure_that_an_operator_sees_and_retries(lake, store):
    def command(*words):
        return run_freshberg(*words, "--url", lake.server.url)

    def refuse(keys, forward):
        return s3_error(403, "AccessDenied") if "/stuck-" in keys[0] else forward()

    stuck = drop_with_purge(lake, "stuck")
    store.on_delete = refuse
    failed = lake.fail_purge("db")
    assert "AccessDenied" in failed["purge-failure"]["message"]
    assert 'level=error msg="purge failed"' in lake.server.log
    assert failed_purges(lake).endswith(" 1")
    assert "db.stuck" in command("purges").stdout and "AccessDenied" in command("purges").stdout
    assert "1 purge has failed" in command("undrop").stdout
    assert command("undrop", "db.stuck").returncode == 1

    drop_with_purge(lake, "later")
    lake.advance(24 * 3600)
    lake.pass_deadline()
    assert sum("/stuck-" in keys[0] for keys in store.batches) == 3
    assert stuck in lake.files(lake.root) and len(lake.files(lake.root)) == 2

    store.on_delete = lambda keys, forward: forward()
    assert "will start again" in command("purges", "retry", "db.stuck").stdout
    lake.pass_deadline()
    assert lake.files(lake.root) == set() and failed_purges(lake).endswith(" 0")
    assert "not among" in command("purges", "cancel", "db.stuck").stderr


def test_a_refused_file_keeps_what_leads_to_it(lake, store):
    filled(lake, f"{lake.root}/t")
    before = lake.files(lake.root)

    def refuse(keys, _):
        denial = f"<Key>{keys[0]}</Key><Code>AccessDenied</Code><Message>locked</Message>"
        return 200, f"<DeleteResult><Error>{denial}</Error></DeleteResult>"

    store.on_delete = refuse
    lake.catalog.purge_table("db.t")
    assert ".parquet" in lake.fail_purge("db")["purge-failure"]["message"]
    assert kinds(store.batches) == [{"parquet"}] * 3
    cancelled = run_freshberg("purges", "cancel", "db.t", "--url", lake.server.url)
    assert "remaining files stay" in cancelled.stdout
    assert lake.dropped("db") == [] and lake.files(lake.root) == before


def test_a_purge_outlasts_an_outage(lake, store):
    drop_with_purge(lake, "t")
    store.on_delete = lambda keys, forward: (200, "<Maintenance/>")
    for attempt in range(1, 5):
        lake.advance(3601)
        wait_until(lambda n=attempt: lake.server.log.count("purge postponed") == n, "an attempt")
    store.on_delete = lambda keys, forward: forward()
    lake.advance(3601)
    lake.pass_deadline()
    assert lake.files(lake.root) == set()


def test_two_servers_delete_each_file_once(lake, store, start_server, minio):
    server = lake.server
    environment = minio.server_environment
    start_server(
        *server.flags, database=server.database, warehouse=server.warehouse, env=environment
    )
    for number in range(8):
        drop_with_purge(lake, f"t{number}")
    files = sorted(file.split("/", 3)[3] for file in lake.files(lake.root))
    lake.pass_deadline()
    assert sorted(key for keys in store.batches for key in keys) == files


def test_a_purge_does_not_end_quietly_without_the_only_metadata_file(lake):
    with lake.catalog.create_table_transaction("db.t", ROWS.schema) as creation:
        creation.append(ROWS)
    table = lake.catalog.load_table("db.t")
    lake.catalog.purge_table("db.t")
    table.io.delete(table.metadata_location)
    before = lake.files(table.location())
    assert table.metadata_location in lake.fail_purge("db")["purge-failure"]["message"]
    assert lake.files(table.location()) == before
