"""Databases and backups of earlier and later releases."""

import os

import psycopg
import pytest

from harness import RawTable, Receiver, run_freshberg, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clock import stop_clock
from harness.maintenance import UntidyTable
from harness.old_ledger import lengthen_history
from harness.releases import MIGRATIONS, RECORDINGS, Recording, create_schema, read_answers
from harness.webhooks import WEBHOOKS

# A release may reword these.
PROSE = {"warning", "message", "freshness.warning"}

# The recordings that have what harness/unfinished.py leaves.
with_unfinished_work = pytest.mark.parametrize(
    "old_catalog",
    sorted({file.stem for file in RECORDINGS.iterdir()} - {"schema-7"}),
    indirect=True,
)


def as_before(now, before):
    """`now`, without prose and without the fields that have been added since `before`."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: as_before(now[key], before[key]) for key in before.keys() & now.keys() - PROSE}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(as_before, now, before))
    return now


def without_unread(answers):
    """The overview's row for that table changes as soon as its manifests have been read."""
    overview = answers["/v1/freshness"]
    tables = [table for table in overview["tables"] if table["identifier"]["name"] != "unread"]
    return answers | {"/v1/freshness": overview | {"tables": tables}}


def schema_version(database):
    with psycopg.connect(database) as connection:
        return connection.execute("SELECT max(version) FROM freshberg.migrations").fetchone()[0]


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture(params=sorted(file.stem for file in RECORDINGS.iterdir()))
def old_catalog(request, postgres, tmp_path, receiver):
    recording = Recording(RECORDINGS / f"{request.param}.json", tmp_path / "lake", receiver)
    database = postgres.new_database()
    recording.replay(database)
    return recording, database


def test_an_earlier_releases_catalog_opens_whole_and_goes_on(old_catalog, start_server, tmp_path):
    recording, database = old_catalog
    assert schema_version(database) == recording.version
    server = start_server(database=database, warehouse=tmp_path / "lake")
    assert schema_version(database) == len(MIGRATIONS)
    before = without_unread(recording.answers)
    for webhook in before["/v1/freshness/webhooks"]["webhooks"]:
        webhook["url"] = webhook["url"].rpartition("/")[0] + "/***"
    assert as_before(without_unread(read_answers(server)), before) == as_before(before, before)

    rest = server.rest
    orders = RawTable(rest, "sales", "orders")
    history = orders.history()
    orders.set_properties({"freshness.stale-after": "1ms"})
    assert orders.history()[1:] == history
    query = {"cursor": before["/v1/freshness/events"]["cursor"], "type": "status"}
    events = wait_until(lambda: rest.get("/v1/freshness/events", params=query)["events"])
    assert (events[0]["from"], events[0]["to"]) == ("fresh", "stale")
    [dropped] = rest.get("/v1/dropped")["dropped"]
    assert rest.post(f"/v1/dropped/{dropped['id']}/undrop")["freshness"]["status"] == "fresh"
    assert RawTable.create(rest, "sales").contract()["owner"] == "checkout"


@pytest.mark.parametrize("old_catalog", ["schema-6"], indirect=True)
def test_a_long_ledger_of_the_first_release_is_converted_whole(old_catalog, new_server, tmp_path):
    """Every entry's JSON must come back byte for byte."""
    database = old_catalog[1]
    count = 1_000_000 if os.environ.get("FRESHBERG_TEST_THOROUGH") else 9000
    lengthen_history(database, "orders", count)
    digest = """SELECT count(*), sum(hashtextextended(json_build_array(table_id, sequence, position,
        committed_at_ms, snapshot_id, parent_id, kind, writer, details::text, head::text,
        newest_event_ms, observed_watermark_ms)::text, 0)) FROM freshberg.{}
        WHERE table_id = (SELECT id FROM freshberg.relations WHERE name = 'orders')"""
    with psycopg.connect(database) as connection:
        before = connection.execute(digest.format("ledger").encode()).fetchone()
    assert before[0] > count
    server = new_server(database=database, warehouse=tmp_path / "lake")
    server.launch()
    wait_until(lambda: "database migrated" in server.log, "the upgrade", timeout=900)
    server.wait_until_ready()
    assert server.sql(digest.format("ledger_entries")) == [before]
    assert server.sql("SELECT count(*) FROM freshberg.ledger_templates")[0][0] < 100 + count / 1000
    wait_until(lambda: server.sql("SELECT FROM freshberg.ledger_hours"), "the first sums")


@pytest.fixture
def upgraded(old_catalog, start_server, tmp_path):
    """Its clock stands where the recording's did, so every lease is still held."""
    server = start_server(database=old_catalog[1], warehouse=tmp_path / "lake")
    unchecked = "SELECT FROM freshberg.relations, freshberg.settings WHERE checked_epoch < epoch"
    wait_until(lambda: server.sql(f"SELECT NOT EXISTS ({unchecked})")[0][0], "the pointer checks")
    return server


@with_unfinished_work
def test_clients_tokens_and_grants_survive(old_catalog, start_server, tmp_path):
    recording, database = old_catalog
    flags = ["--admin-secret", ADMIN_SECRET]
    server = start_server(*flags, database=database, warehouse=tmp_path / "lake")
    server.rest.session.headers["Authorization"] = f"Bearer {recording.client['token']}"
    for rest in [
        server.rest,
        SignedIn(server.url, recording.client["name"], recording.client["secret"]),
    ]:
        assert rest.get("/v1/namespaces")["namespaces"] == [["sales"]]
        orders = RawTable(rest, "sales", "orders")
        assert orders.contract()["owner"] == "checkout"
        assert rest.send("DELETE", orders.path).status_code == 403


@with_unfinished_work
def test_deliveries_wait_for_their_pause_or_lease_and_are_then_sent(upgraded, receiver):
    def attempts(name):
        found = upgraded.rest.get(f"{WEBHOOKS}/{name}/deliveries")["deliveries"]
        return [(one["state"], one["attempts"]) for one in reversed(found)]

    def state(name):
        return upgraded.rest.get(f"{WEBHOOKS}/{name}")["delivery"]

    assert attempts("failing") == [("delivered", 1), ("pending", 1), ("pending", 0)]
    assert state("failing")["failures"] == 1 and "503" in state("failing")["last-error"]
    assert receiver.received == []
    stop_clock(upgraded, later_by_ms=1000)
    wait_until(lambda: state("failing")["pending"] == 0, "the end of the pause")
    assert attempts("failing") == [("delivered", 1), ("delivered", 2), ("delivered", 1)]
    assert state("failing")["failures"] == 0 and attempts("held") == [("pending", 0)]
    stop_clock(upgraded, later_by_ms=14_000)
    wait_until(lambda: attempts("held") == [("delivered", 1)], "the lease to lapse")
    assert [event["to"] for event in receiver.events()] == ["fresh", "stale", "stale"]


@with_unfinished_work
def test_runs_and_the_schedule_go_on(upgraded):
    rest = upgraded.rest

    def runs(name):
        return UntidyTable(rest, "busy", name).runs()

    def lease():
        return rest.post("/v1/maintenance/leases", {"engine": "spark"})["run"]

    def work_on_next():
        run = wait_until(lease, "a run")
        rest.post(f"/v1/maintenance/runs/{run['id']}/finish", {"outcome": "succeeded"})
        return run

    [ended], [running], [queued] = runs("ended"), runs("running"), runs("queued")
    assert (ended["state"], ended["message"]) == ("failed", "out of memory")
    assert (running["state"], queued["state"]) == ("running", "queued")
    assert work_on_next()["id"] == queued["id"]
    stop_clock(upgraded, later_by_ms=20_000)
    rest.post(f"/v1/maintenance/runs/{running['id']}/renew", {})
    stop_clock(upgraded, later_by_ms=20_000)
    assert work_on_next()["identifier"]["name"] == "checked"
    assert runs("running")[0]["state"] == "running" and lease() is None
    stop_clock(upgraded, later_by_ms=21_000)
    assert work_on_next()["identifier"]["name"] == "ended"
    wait_until(lambda: runs("running")[0]["state"] == "failed", "the lease to lapse")


@with_unfinished_work
def test_purges_wait_for_their_time_pause_or_lease_and_are_then_done(
    old_catalog, start_server, tmp_path
):
    def left():
        files = (tmp_path / "lake").glob("*/*/metadata/*.json")
        names = {file.parents[1].name.partition("-")[0] for file in files}
        return names & {"retired", "purge_held", "purge_failing"}

    server = start_server("--purge-after=4s", database=old_catalog[1], warehouse=tmp_path / "lake")
    [dropped] = server.rest.get("/v1/dropped")["dropped"]
    assert dropped["identifier"]["name"] == "retired"
    for later_by_ms, expected in [
        (4000, {"purge_held", "purge_failing"}),
        (7000, {"purge_failing"}),
        (20_000, set()),
    ]:
        stop_clock(server, later_by_ms)
        wait_until(lambda: server.log.count("table purged") >= 3 - len(expected), "a purge")  # noqa: B023
        assert left() == expected


@pytest.mark.parametrize("old_catalog", ["schema-8"], indirect=True)
def test_a_purge_that_was_given_up_keeps_its_cause_and_can_be_retried(
    old_catalog, start_server, tmp_path
):
    with psycopg.connect(old_catalog[1]) as connection:
        connection.execute(
            "UPDATE freshberg.relations SET purge_failed_at_ms = 1 WHERE purge_failures > 0"
        )
    server = start_server("--purge-after=4s", database=old_catalog[1], warehouse=tmp_path / "lake")
    [failed] = [one for one in server.rest.get("/v1/dropped")["dropped"] if "purge-failure" in one]
    assert "lost the connection" in failed["purge-failure"]["message"]
    stop_clock(server, later_by_ms=30_000)
    wait_until(lambda: server.log.count("table purged") == 2, "the other purges")
    assert "purge_failing" not in server.log
    server.rest.post(f"/v1/dropped/{failed['id']}/purge")
    wait_until(lambda: "table=busy.purge_failing" in server.log, "the purge")
    assert server.log.count("table purged") == 3


@with_unfinished_work
def test_manifests_that_were_being_read_are_read(upgraded):
    stop_clock(upgraded, later_by_ms=10_000)
    table = RawTable(upgraded.rest, "busy", "unread")
    wait_until(lambda: table.contract()["watermark"]["newest-event-at"], "the reading")


@pytest.mark.parametrize("version", [1, 5])
def test_a_schema_from_before_the_first_release_is_refused(version, postgres, new_server, tmp_path):
    database, empty, backup = postgres.new_database(), postgres.new_database(), tmp_path / "backup"
    with psycopg.connect(database) as connection:
        create_schema(connection.cursor(), version)
    server = new_server(database=database)
    server.launch()
    wait_until(lambda: not server.is_running, "the refusal")
    assert server.wait() == 1 and schema_version(database) == version
    assert run_freshberg("backup", backup, "--database", database).returncode == 0
    refusal = run_freshberg("restore", backup, "--database", empty)
    assert refusal.returncode == 1
    for said in [server.log, refusal.stderr]:
        assert f"schema version {version}" in said and "older than the first release's (6)" in said
        assert "start on an empty database, and register the tables there" in said
    with pytest.raises(psycopg.errors.UndefinedTable):
        schema_version(empty)


def test_a_purge_empties_a_default_folder_of_an_earlier_release(
    old_catalog, start_server, tmp_path
):
    [folder] = (tmp_path / "lake/sales").glob("retired-*")
    (folder / "never-committed.parquet").touch()
    others = set((tmp_path / "lake").rglob("*")) - {folder, *folder.rglob("*")}
    server = start_server("--purge-after=1ms", database=old_catalog[1], warehouse=tmp_path / "lake")
    server.sql("UPDATE freshberg.relations SET dropped_at_ms = dropped_at_ms - 1000")
    wait_until(lambda: "table purged" in server.log, "the purge")
    assert not folder.exists() and all(path.exists() for path in others)


def test_backup_and_restore_leave_an_earlier_schema_for_the_next_start(
    old_catalog, postgres, start_server, tmp_path
):
    recording, database = old_catalog
    copy = postgres.new_database()
    assert run_freshberg("backup", tmp_path / "backup", "--database", database).returncode == 0
    assert run_freshberg("restore", tmp_path / "backup", "--database", copy).returncode == 0
    assert schema_version(database) == schema_version(copy) == recording.version
    server = start_server(database=copy, warehouse=tmp_path / "lake")
    orders = RawTable(server.rest, "sales", "orders")
    as_of = recording.answers[orders.path]["freshness"]["as-of"]
    assert orders.contract()["as-of"].items() >= as_of.items()


def test_an_old_server_serves_on_a_newer_schema_but_cannot_start_or_restore_it(
    start_server, postgres, tmp_path
):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales", {"freshness.stale-after": "1h"})
    table.add_snapshot()
    for (name,) in server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'freshberg'"):
        server.sql(f"ALTER TABLE freshberg.{name} ADD COLUMN later text")
    server.sql("INSERT INTO freshberg.migrations VALUES (999, 'later.sql', '9.9.9')")
    head = table.add_snapshot()
    assert table.contract()["as-of"]["snapshot-id"] == str(head)
    assert RawTable.create(server.rest, "sales").history()
    server.stop()
    assert "level=error" not in server.log

    server.launch()
    assert server.wait() == 1
    assert "a newer release (9.9.9) has taken it to schema version 999" in server.log
    backup, empty = tmp_path / "backup", postgres.new_database()
    assert run_freshberg("backup", backup, "--database", server.database).returncode == 0
    refusal = run_freshberg("restore", backup, "--database", empty)
    assert refusal.returncode == 1
    assert "the backup is from a newer release (9.9.9); upgrade Freshberg" in refusal.stderr
    with pytest.raises(psycopg.errors.UndefinedTable):
        schema_version(empty)
