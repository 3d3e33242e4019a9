"""Writers that race, through two servers on one database."""

import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException

from harness import RawTable, Server, namespace_path, table_path, unique_name, wait_until
from harness.files import files_under, local_path
from harness.tables import SCHEMA, creation
from harness.views import RawView, replace_view

WRITERS = 16


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("replicas")
    shared = {"database": postgres.new_database(), "warehouse": folder / "lake"}
    with Server(folder / "a", **shared) as first, Server(folder / "b", **shared) as second:
        yield first, second


@pytest.fixture
def server(replicas):
    """The other fixtures follow this one."""
    yield replicas[0]
    for replica in replicas:
        replica.print_log()


@pytest.fixture
def race(replicas):
    """Runs `work(number, rest)` in threads that start together and alternate between servers."""

    def run(work, count=WRITERS):
        def runner(number):
            rest = replicas[number % 2].client()
            start.wait()
            return work(number, rest)

        start = threading.Barrier(count)
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(runner, range(count)))

    return run


def setting(key):
    return {"requirements": [], "updates": [{"action": "set-properties", "updates": {key: "set"}}]}


def ancestry(metadata):
    parents = {s["snapshot-id"]: s.get("parent-snapshot-id") for s in metadata["snapshots"]}
    ids = [metadata["current-snapshot-id"]]
    while parents[ids[-1]]:
        ids.append(parents[ids[-1]])
    return ids


def test_16_pyiceberg_writers_lose_no_row(replicas, race, catalog, namespace):
    def append(number, _):
        table = replicas[number % 2].catalog().load_table(name)
        while True:
            try:
                return table.append(pa.table({"id": [number]}))
            except CommitFailedException:
                table.refresh()

    name = (namespace, "orders")
    catalog.create_table(name, pa.schema([("id", pa.int64())]))
    race(append)
    for replica in replicas:
        table = replica.catalog().load_table(name)
        assert sorted(table.scan().to_arrow()["id"].to_pylist()) == list(range(WRITERS))
        assert len(table.snapshots()) == WRITERS


def test_exactly_the_acknowledged_snapshots_are_kept_and_losers_leave_no_file(
    race, rest, namespace
):
    def append(_, client):
        mine = RawTable(client, namespace, table.name)
        acknowledged = []
        while len(acknowledged) < 3:
            request = mine.snapshot_request()
            response = client.send("POST", table.path, json=request)
            assert response.status_code in [200, 409], response.text
            if response.ok:
                acknowledged.append(request["updates"][0]["snapshot"]["snapshot-id"])
        return acknowledged

    table = RawTable.create(rest, namespace)
    acknowledged = sorted(id for ids in race(append) for id in ids)
    metadata = table.load()["metadata"]
    assert sorted(ancestry(metadata)) == acknowledged
    assert len(metadata["snapshots"]) == len(metadata["metadata-log"]) == len(acknowledged)
    written = [file for file in files_under(metadata["location"]) if file.suffix != ".avro"]
    assert len(written) == len(acknowledged) + 1
    recorded = [int(entry["snapshot-id"]) for entry in table.history() if entry["kind"] == "data"]
    assert recorded == ancestry(metadata)


def test_a_stale_base_is_no_conflict_unless_a_requirement_fails(race, rest, namespace):
    table = RawTable.create(rest, namespace)
    race(lambda n, client: [client.post(table.path, setting(f"k{n}.{i}")) for i in range(15)])
    assert list(table.load()["metadata"]["properties"].values()).count("set") == WRITERS * 15


def test_a_busy_server_does_not_starve_the_other(race, rest, namespace):
    def work(number, client):
        def commit():
            response = client.send("POST", table.path, json=setting(unique_name("k")))
            assert response.ok, response.text

        if number % 2 == 0:
            while not is_done.is_set():
                commit()
        elif number == 1:
            try:
                for _ in range(5):
                    commit()
            finally:
                is_done.set()

    # The server that lost has to parse the winner's file, which takes longer than a commit there.
    table, is_done = RawTable.create(rest, namespace), threading.Event()
    (added,) = table.snapshot_request(ref=None)["updates"]
    updates = [added | {"snapshot": added["snapshot"] | {"snapshot-id": n}} for n in range(1, 1500)]
    assert rest.send("POST", table.path, json={"updates": updates}).ok
    race(work, 8)


def test_the_claim_of_a_server_that_died_lapses(server, rest, namespace):
    table = RawTable.create(rest, namespace)
    [(until_ms,)] = server.sql(
        "UPDATE freshberg.relations SET claimed_by = gen_random_uuid(),"
        " claimed_until_ms = freshberg.now_ms() + 300 WHERE name = %s RETURNING claimed_until_ms",
        table.name,
    )
    table.set_properties({"a": "b"})
    assert server.sql("SELECT freshberg.now_ms() >= %s", until_ms) == [(True,)]


def test_loads_never_miss_a_file_that_later_commits_delete(race, rest, namespace):
    def work(number, client):
        for turn in range(15):
            client.post(table.path, setting(f"{turn}")) if number < 2 else client.get(table.path)

    properties = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    table = RawTable.create(rest, namespace, properties)
    race(work, 8)
    assert len(files_under(table.load()["metadata"]["location"])) == 2


def test_transactions_that_name_tables_in_any_order_all_finish(race, rest, namespace):
    def transact(number, client):
        order = random.Random(number).sample(tables, len(tables))
        changes = [{"identifier": table.identifier, **setting(f"k{number}")} for table in order]
        client.post("/v1/transactions/commit", {"table-changes": changes})

    tables = [RawTable.create(rest, namespace) for _ in range(4)]
    race(transact)
    for table in tables:
        assert list(table.load()["metadata"]["properties"].values()).count("set") == WRITERS


def wait_for_blocked_sessions(server, count):
    blocked = (
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE wait_event_type = 'Lock' AND datname = current_database()"
    )
    wait_until(lambda: server.sql(blocked) == [(count,)], f"{count} blocked sessions")


def race_behind_lock(server, race, lock, work):
    """Lets two requests go as far as they can while the lock is held, and then go on together."""
    with ThreadPoolExecutor(1) as pool:
        with server.connect() as holder, holder.transaction():
            holder.execute(lock)
            statuses = pool.submit(race, work, 2)
            wait_for_blocked_sessions(server, 2)
        return sorted(statuses.result())


def test_transactions_that_create_tables_in_opposite_orders_do_not_deadlock(
    server, race, namespace
):
    def transact(number, client):
        changes = [creation(namespace, name=name) for name in ["ab", "ba"][number]]
        body = {"table-changes": changes}
        return client.send("POST", "/v1/transactions/commit", json=body).status_code

    lock = f"SELECT FROM freshberg.namespaces WHERE name = '{namespace}' FOR UPDATE"
    assert race_behind_lock(server, race, lock, transact) == [204, 409]


def test_one_of_many_creates_of_a_name_wins_and_the_rest_leave_no_file(race, rest, namespace):
    path = f"{namespace_path(namespace)}/tables"
    body = {"name": "t", "schema": SCHEMA}
    statuses = race(lambda _, client: client.send("POST", path, json=body).status_code)
    assert sorted(statuses) == [200] + [409] * (WRITERS - 1)
    folder = rest.get(namespace_path(namespace))["properties"]["location"]
    assert files_under(folder) == {local_path(rest.get(f"{path}/t")["metadata-location"])}


def test_a_namespace_is_never_dropped_from_under_a_new_table(race, rest):
    def work(number, client):
        if number == 0:
            return client.send("DELETE", path).status_code
        body = {"name": "t", "schema": SCHEMA}
        return client.send("POST", f"{path}/tables", json=body).status_code

    for _ in range(10):
        name = unique_name("ns")
        path = namespace_path(name)
        rest.post("/v1/namespaces", {"namespace": [name]})
        assert race(work, 2) in [[204, 404], [409, 200]]


def test_namespace_properties_set_at_once_are_all_kept(race, rest, namespace):
    path = namespace_path(namespace)
    race(lambda n, client: client.post(f"{path}/properties", {"updates": {f"k{n}": "set"}}))
    assert list(rest.get(path)["properties"].values()).count("set") == WRITERS


def test_concurrent_replaces_of_a_view_all_succeed(race, rest, namespace):
    def replace(number, client):
        client.post(view.path, {"updates": replace_view(("spark", f"select {number} + 1"))})

    view = RawView.create(rest, namespace)
    race(replace, 8)
    assert view.load()["metadata"]["current-version-id"] == 9


def test_unregister_answers_with_every_commit_that_succeeded(race, rest, namespace):
    def work(number, client):
        if number == 0:
            wait_until(lambda: len(client.get(table.path)["metadata"]["metadata-log"]) >= 5)
            return client.post(f"{table.path}/unregister")["metadata"]["properties"]
        keys = []
        while True:
            key = unique_name("k")
            response = client.send("POST", table.path, json=setting(key))
            if not response.ok:
                assert response.status_code == 404
                return keys
            keys.append(key)

    table = RawTable.create(rest, namespace)
    final, *committed = race(work, 6)
    assert {key for key in final if final[key] == "set"} == {k for keys in committed for k in keys}


def test_copies_of_one_request_act_once_and_all_succeed(race, rest, namespace):
    table = RawTable.create(rest, namespace)
    commit = table.snapshot_request()
    answers = race(lambda _, client: client.post(table.path, commit))
    assert {answer["metadata-location"] for answer in answers} == {
        table.load()["metadata-location"]
    }

    key = {"Idempotency-Key": str(uuid.uuid4())}
    path = f"{namespace_path(namespace)}/tables"
    answers = race(
        lambda _, client: client.post(path, {"name": "t", "schema": SCHEMA}, headers=key)
    )
    created = rest.get(table_path(namespace, "t"))
    assert {answer["metadata-location"] for answer in answers} == {created["metadata-location"]}
