"""Purges that are interrupted, or that the store refuses."""

import threading

import pyarrow as pa
import pytest

from harness import RawTable, namespace_path, wait_until
from harness.mocks import FakeS3, s3_error
from harness.storage import KEYS
from harness.warehouse import Warehouse

ROWS = pa.table({"id": [1, 2, 3]})


class Store(FakeS3):
    """Gives each deletion to `on_delete` first, which may answer in the store's place."""

    def __init__(self):
        super().__init__()
        self.on_delete = lambda request: None
        self.answer = lambda request: (
            (request.method == "DELETE" and self.on_delete(request)) or self._answer(request)
        )


@pytest.fixture
def store():
    with Store() as fake:
        yield fake


@pytest.fixture
def lake(start_server, store):
    flags = [*Warehouse.flags, "--s3-endpoint", store.url]
    server = start_server(*flags, warehouse="s3://b/lake", env=KEYS)
    server.rest.post("/v1/namespaces", {"namespace": ["db"]})
    return Warehouse(server)


def drop_with_purge(lake, name):
    table = RawTable.create(lake.rest, "db", name=name)
    table.set_properties({"second": "file"})
    file = table.load()["metadata-location"]
    lake.rest.delete(table.path, params={"purgeRequested": "true"})
    return file


def test_a_purge_resumes_after_a_crash_at_any_file(start_server, minio):
    bucket = minio.new_bucket()
    lake = Warehouse(
        start_server(
            *Warehouse.flags,
            *minio.server_flags,
            warehouse=f"s3://{bucket}/lake",
            env=minio.server_environment,
        ),
        minio,
    )
    lake.catalog.create_namespace("db")
    table = lake.catalog.create_table("db.t", ROWS.schema)
    table.append(ROWS)
    lake.catalog.purge_table("db.t")
    lake.server.stop()

    with Store() as store:
        for file in lake.files(lake.root):
            with table.io.new_input(file).open() as content:
                store.objects[file.removeprefix("s3:/")] = content.read()
        lake.server.flags += ["--s3-endpoint", store.url]
        crashed = []

        def crash_after_deleting(request):
            if request.path in store.objects and "probe" not in request.path:
                lake.server.process.kill()
                del store.objects[request.path]
                crashed.append(request.path)
                return 204, ""

        store.on_delete = crash_after_deleting
        for _ in range(len(store.objects)):
            lake.server.start()
            lake.advance(11)
            lake.server.wait()
        assert store.objects == {}
        assert [path.rpartition(".")[2] for path in crashed] == [
            "parquet",
            "avro",
            "avro",
            "json",
            "json",
        ]
        lake.server.start()
        lake.advance(11)
        lake.pass_deadline()


def test_a_table_cannot_come_back_while_its_files_are_going(lake, store):
    file = drop_with_purge(lake, "t")
    [dropped] = lake.dropped("db")
    is_deleting, may_go_on = threading.Event(), threading.Event()

    def hold(_):
        is_deleting.set()
        may_go_on.wait(30)

    store.on_delete = hold
    lake.advance(2)
    assert is_deleting.wait(30)
    assert lake.dropped("db") == []
    lake.rest.error("POST", f"/v1/dropped/{dropped['id']}/undrop", 404)
    request = {"name": "again", "metadata-location": file}
    error = lake.rest.error("POST", f"{namespace_path('db')}/register", 409, json=request)
    assert "its files are being purged" in error["message"]
    may_go_on.set()
    lake.pass_deadline()
    assert store.objects == {}


def test_a_refused_purge_is_tried_again_and_holds_up_no_other(lake, store):
    stuck = drop_with_purge(lake, "stuck")
    refusals = []

    def refuse(request):
        if "/stuck-" in request.path:
            refusals.append(request.path)
            return s3_error(403, "AccessDenied")

    store.on_delete = refuse
    lake.advance(2)
    wait_until(lambda: "could not purge db.stuck" in lake.server.log, "the refusal to be logged")
    drop_with_purge(lake, "later")
    store.requests.clear()
    lake.advance(31)
    wait_until(lambda: len(refusals) == 2 and len(store.objects) == 2, "both to be tried")
    assert "/later-" in next(ask.path for ask in store.requests if ask.method == "DELETE")
    assert stuck.removeprefix("s3:/") in store.objects

    store.on_delete = lambda request: None
    wait_until(lambda: lake.advance(31) or not store.objects, "the purge to go on")


def test_two_servers_delete_each_file_once(lake, store, start_server):
    server = lake.server
    start_server(*server.flags, database=server.database, warehouse=server.warehouse, env=KEYS)
    for number in range(8):
        drop_with_purge(lake, f"t{number}")
    files = sorted(store.objects)
    store.requests.clear()
    lake.pass_deadline()
    assert sorted(ask.path for ask in store.requests if ask.method == "DELETE") == files
