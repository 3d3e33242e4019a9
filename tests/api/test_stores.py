"""What every storage driver must do, on MinIO, on strict mocks, and on emulators."""

import itertools
import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from harness import CatalogClock, RawTable, Server, namespace_path, wait_until
from harness.clouds.stores import EMULATORS, MOCKS, S3Store, start_store
from harness.following import caught_up, verdict
from harness.manifests import File, ManifestTable, surveyed
from harness.site import held_tables
from harness.storage import failed_start
from harness.store_proxy import StoreProxy
from harness.tables import SCHEMA, STREAMED

PAUSED_PURGE = "SELECT FROM freshberg.work WHERE kind = 'purge' AND due_at_ms > freshberg.now_ms()"
TIMED = {"freshness.stale-after": "1h", "freshness.event-time-column": "ts"}


@pytest.fixture(scope="module", params=["s3", *MOCKS, *EMULATORS])
def store(request, tmp_path_factory):
    if request.param == "s3":
        yield S3Store(request.getfixturevalue("minio"))
        return
    if request.param in EMULATORS and EMULATORS[request.param] not in os.environ:
        pytest.skip("the emulators need FRESHBERG_TEST_THOROUGH=1")
    with start_store(request.param, tmp_path_factory.mktemp("store")) as running:
        yield running


class Faults(StoreProxy):
    """Passes each call to `intercept`."""

    def __init__(self, store):
        super().__init__(store.endpoint, lambda *call: self.intercept(*call))
        self.heal()

    def heal(self):
        self.intercept = lambda request, forward: forward()


@pytest.fixture(scope="module")
def proxy(store):
    with Faults(store) as running:
        yield running


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres, store, proxy):
    """With no cache, every load reads the store."""
    with Server(
        tmp_path_factory.mktemp("server"),
        *store.flags(proxy.url),
        "--cache-size=0",
        "--purge-after=0",
        "--log-level=debug",
        database=postgres.new_database(),
        warehouse=f"{store.new_bucket()}/lake",
        env=store.environment,
    ) as server:
        yield server
        assert "never-shown" not in server.log


@pytest.fixture(scope="module")
def clock(shared_server):
    return CatalogClock(shared_server)


@pytest.fixture(autouse=True)
def healed(proxy):
    yield
    proxy.heal()


def purge(server, clock, table):
    table.rest.delete(table.path, params={"purgeRequested": "true"})

    def is_done():
        # Only while no attempt runs: its lease would lapse.
        if server.sql(PAUSED_PURGE):
            clock.advance(minutes=1)
        return not server.sql(
            "SELECT FROM freshberg.relations WHERE namespace IS NULL AND expired_at_ms IS NULL"
        )

    wait_until(is_done, "the purge")


def test_commits_land_and_their_manifests_are_read(rest, namespace, store, clock):
    table = ManifestTable.create(rest, namespace, TIMED)
    now = clock.now()
    table.write([File(now)])
    loaded = surveyed(table)["as-of"]["committed-at"]
    table.write([File(now - timedelta(days=1))])
    as_of = surveyed(table)["as-of"]
    assert (as_of["committed-at"], as_of["evidence"]) == (loaded, "event-time")
    answer = table.load()
    assert json.loads(store.get(answer["metadata-location"])) == answer["metadata"]


def test_odd_names_are_stored_as_written(server, rest, namespace, store):
    folder = f"{server.warehouse}/{namespace}/a b+c=%41&é?#'x"
    table = RawTable.create(rest, namespace, location=folder)
    table.add_snapshot()
    file = table.load()["metadata-location"]
    assert file.removeprefix(f"{folder}/") in store.names_in(folder)


def test_a_missing_file_is_told_from_a_store_that_says_nothing(server, rest, namespace, proxy):
    body = {"name": "t", "metadata-location": f"{server.warehouse}/{namespace}/m/1.metadata.json"}
    path = f"{namespace_path(namespace)}/register"
    rest.error("POST", path, 404, json=body)
    proxy.intercept = lambda request, forward: (404, "<html>Not Found</html>")
    rest.error("POST", path, 503, json=body)


def test_a_purge_empties_the_folder_and_no_other(server, rest, namespace, store, clock):
    table = RawTable.create(rest, namespace)
    table.add_snapshot()
    folder = table.load()["metadata"]["location"]
    for name in ["data", "data/empty", "data/empty/below"]:
        store.mark_folder(f"{folder}/{name}")
    for number in range(40):
        store.put(f"{folder}/data/day={number % 3}/a+b {number}&é.parquet", b"rows")
    store.put(f"{folder}2/kept", b"rows")
    store.put(f"{folder}-kept", b"rows")
    purge(server, clock, table)
    assert store.names_in(folder) == set()
    assert store.get(f"{folder}2/kept") == store.get(f"{folder}-kept") == b"rows"


def test_throttling_is_ridden_out(rest, namespace, store, proxy):
    refusals = [store.error(503)] * 5
    proxy.intercept = lambda request, forward: (
        refusals.pop() if refusals and namespace in request.target else forward()
    )
    RawTable.create(rest, namespace)
    assert not refusals


def failing(store, wanted, number, kind, hits):
    """Fails that call of those whose target has `wanted`, and with `lasting` all later ones."""
    calls = itertools.count(1)

    def intercept(request, forward):
        is_counted = wanted in request.target or wanted.encode() in request.body
        call = next(calls) if is_counted else 0
        if call != number and not (kind == "lasting" and call > number):
            return forward()
        hits.append(call)
        if kind == "lost reply":
            forward()
        return store.error(400 if kind == "lasting" else 500)

    return intercept


@pytest.mark.parametrize("kind", ["passing", "lost reply", "lasting"])
def test_a_commit_is_whole_or_absent_whichever_call_fails(rest, namespace, store, proxy, kind):
    for number in itertools.count(1):
        tables = [RawTable.create(rest, namespace) for _ in range(2)]
        changes = [{"identifier": t.identifier, **t.snapshot_request(STREAMED)} for t in tables]
        hits = []
        proxy.intercept = failing(store, namespace, number, kind, hits)
        answer = rest.send("POST", "/v1/transactions/commit", json={"table-changes": changes})
        proxy.heal()
        counts = {len(table.load()["metadata"]["snapshots"]) for table in tables}
        outcomes = [(204, {1}), (503, {0})] if kind == "lasting" and hits else [(204, {1})]
        assert (answer.status_code, counts) in outcomes, answer.text
        assert "never-shown" not in answer.text
        if not hits:
            break
    assert number > 4


@pytest.mark.parametrize("kind", ["lost reply", "lasting"])
def test_a_purge_ends_whichever_call_fails(server, rest, namespace, store, proxy, clock, kind):
    for number in itertools.count(1, 3):
        table = RawTable.create(rest, namespace)
        table.add_snapshot()
        folder = table.load()["metadata"]["location"]
        surveyed(table)
        hits = []
        fail = failing(store, folder.rpartition("/")[2], number, kind, hits)
        proxy.intercept = lambda request, forward, fail=fail, hits=hits: (
            fail(request, forward) if len(hits) < 3 else forward()
        )
        purge(server, clock, table)
        assert store.names_in(folder) == set()
        if not hits:
            break
    assert number > 1


def test_commits_come_back_after_the_database_went_back(private_postgres, start_server, store):
    place = {"warehouse": f"{store.new_bucket()}/lake", "env": store.environment}
    server = start_server(*store.flags(), database=private_postgres.url(), **place)
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales")
    server.stop()
    private_postgres.take_snapshot()
    server.start()
    for _ in range(5):
        table.add_snapshot()
    expected = table.load()["metadata-location"]
    server.stop()
    private_postgres.return_to_snapshot()
    server.start()
    wait_until(lambda: not held_tables(server), "the table to come forward")
    wait_until(lambda: table.load()["metadata-location"] == expected, "its last commit")


def test_a_follower_reads_the_manifests(server, rest, namespace, store, follow):
    table = ManifestTable.create(rest, namespace, {"freshness.event-time-column": "ts"})
    table.write([File(datetime.now(UTC))])
    follower = follow(*store.flags(), env=store.environment)
    copy = caught_up(follower.rest, table)
    assert verdict(copy.contract())["watermark"][2] == verdict(surveyed(table))["watermark"][2]
    assert copy.contract()["as-of"]["evidence"] == "event-time"


def test_a_missing_bucket_is_reported_at_start(new_server, store):
    missing = store.new_bucket().replace("bucket-", "missing-")
    log = failed_start(new_server(*store.flags(), warehouse=missing, env=store.environment))
    assert "create the " in log and "missing-" in log


def test_no_location_leads_out_of_the_warehouse(server, rest, namespace):
    for location in [
        f"{server.warehouse}2/t",
        f"{server.warehouse}/../t",
        f"{server.warehouse}//t",
    ]:
        body = {"name": "t", "schema": SCHEMA, "location": location}
        rest.error("POST", f"{namespace_path(namespace)}/tables", 400, json=body)
