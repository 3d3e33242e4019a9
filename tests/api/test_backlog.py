"""Many tables change at once: the work is batched, and nobody waits for all of it."""

import pytest

from harness import RawTable, run_freshberg, wait_until
from harness.manifests import surveyed
from harness.metrics import Scrape
from harness.server import CHANGED_TABLES
from harness.tables import STREAMED
from harness.webhooks import quiet_table, read_pages

COUNT = 130
LIMIT = "freshness.stale-after"


def set_limit(server, limit):
    server.rest.post("/v1/namespaces/lake/properties", {"updates": {LIMIT: limit}})


def overview(server, **query):
    return server.rest.get("/v1/freshness", params={"namespace": "lake", **query})


@pytest.fixture
def server(start_server):
    private = start_server()
    for name in ["lake", "other"]:
        private.rest.post("/v1/namespaces", {"namespace": [name]})
    set_limit(private, "1d")
    return private


@pytest.fixture
def lake(server):
    """Every tenth table has a limit of its own, and so stays fresh."""
    tables = [
        RawTable.create(server.rest, "lake", {} if n % 10 else {LIMIT: "1d"}, f"t{n:03}")
        for n in range(COUNT)
    ]
    for table in tables:
        table.add_snapshot(STREAMED)
    wait_until(lambda: overview(server)["counts"]["fresh"] == COUNT, "the manifests")
    server.wait_for_no_rows(CHANGED_TABLES)
    return tables


def test_a_backlog_shows_no_false_fresh_and_loses_no_table(server, lake):
    with server.evaluator_held():
        set_limit(server, "1ms")
        page = overview(server, pageSize=10)
        assert page["pending"] > 0 and sum(page["counts"].values()) == COUNT
        assert page["counts"]["fresh"] <= COUNT // 10
        assert page["counts"]["unknown"] == page["pending"]
        for status, step in [("fresh", 10), ("stale,fresh", 1)]:
            path = f"/v1/freshness?namespace=lake&status={status}"
            found = read_pages(server.rest, path, "tables", 10)
            assert [one["identifier"] for one in found] == [t.identifier for t in lake[::step]]
        printed = run_freshberg("status", "--limit=10", "--url", server.url).stdout
        assert "count as unknown, and the list goes by name" in printed and "first 10" in printed
        scrape = Scrape(server.rest)
        assert (
            scrape("tables_by_status", status="fresh") <= COUNT // 10
            and scrape("tables_by_status") == COUNT
        )
        assert scrape("tables_pending") == scrape("tables_by_status", status="unknown")
    server.wait_for_no_rows(CHANGED_TABLES)
    page = overview(server, pageSize=10)
    assert (page["pending"], page["counts"]["fresh"], page["counts"]["unknown"]) == (0, 13, 0)
    [(events, transactions)] = server.sql(
        "SELECT count(*), count(DISTINCT xmin::text) FROM freshberg.events"
        " WHERE details ->> 'to' = 'stale'"
    )
    assert events == COUNT - 13 and transactions < 10


def test_a_new_tables_event_goes_ahead_of_a_backlog(server):
    quiet_table(server.rest, "lake", "t")
    with server.evaluator_held():
        # Copying rows is far quicker than creating them.
        server.sql(
            "INSERT INTO freshberg.relations (is_view, namespace, name, uuid, is_registered, state,"
            " checked_epoch) SELECT false, namespace, md5(copy::text), gen_random_uuid(), false,"
            " state, checked_epoch FROM freshberg.relations, generate_series(1, 2000) AS copy"
        )
        set_limit(server, "1ms")
        table = RawTable.create(server.rest, "other", {LIMIT: "1ms"})
    server.wait_for_no_rows(CHANGED_TABLES)
    [(earlier, later)] = server.sql(
        "SELECT count(*) FILTER (WHERE id < own), count(*) FILTER (WHERE id > own)"
        " FROM freshberg.events, (SELECT min(id) FROM freshberg.events WHERE name = %s) AS o (own)"
        " WHERE type = 'status'",
        table.name,
    )
    assert earlier < 500 and later > 1500


def test_a_table_whose_reading_cannot_be_recorded_stops_no_other(server):
    timed = {"freshness.event-time-column": "ts"}
    bad, *others = [RawTable.create(server.rest, "lake", timed) for _ in range(4)]
    [(bad_id,)] = server.sql("SELECT id FROM freshberg.relations WHERE name = %s", bad.name)
    server.sql(
        f"ALTER TABLE freshberg.manifests ADD CONSTRAINT hindered CHECK (table_id <> {bad_id})"
    )
    requests = [(table, table.snapshot_request(STREAMED)) for table in [bad, *others]]
    with server.connect() as connection, connection.transaction():
        # So that they are all taken in one turn.
        connection.execute("LOCK freshberg.work IN EXCLUSIVE MODE")
        for table, request in requests:
            table.send_snapshot(request)
    for table in others:
        assert surveyed(table)["watermark"]["newest-event-at"]
    wait_until(lambda: Scrape(server.rest)("work_items", kind="manifests", state="failing") == 1)
    assert bad.contract()["watermark"]["newest-event-at"] is None
    server.sql("ALTER TABLE freshberg.manifests DROP CONSTRAINT hindered")
    assert surveyed(bad)["watermark"]["newest-event-at"]
