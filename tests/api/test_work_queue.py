"""The rules of server/db/work.h. The clock stands still, and locks stop a job in mid-lease."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.rows import namedtuple_row

from harness import Receiver, wait_until
from harness.clock import stop_clock
from harness.locks import locked, wait_until_blocked
from harness.maintenance import UntidyTable
from harness.server import CHANGED_TABLES
from harness.warehouse import Warehouse
from harness.webhooks import Hook, flip, quiet_table

RUN = {"freshness.maintenance": "run"}


@pytest.fixture
def server(start_server):
    private = start_server(*Warehouse.flags)
    private.rest.post("/v1/namespaces", {"namespace": ["db"]})
    return private


def item(server, kind):
    """The only one of its kind, or None."""
    with server.connect() as connection, connection.cursor(row_factory=namedtuple_row) as cursor:
        return cursor.execute(
            "SELECT *, due_at_ms - freshberg.now_ms() AS due_in_ms,"
            " lease_until_ms > freshberg.now_ms() AS is_leased FROM freshberg.work WHERE kind = %s",
            [kind],
        ).fetchone()


def wait_until_idle(server, kind):
    def idle():
        found = item(server, kind)
        return found and found.due_at_ms is None and not found.is_leased and found

    return wait_until(idle, f"the end of the work on {kind}")


def take_over(server, kind):
    """As another server does once a lease has lapsed. Gives the item as that leaves it."""
    server.sql(
        "UPDATE freshberg.work SET lease_number = lease_number + 1,"
        " lease_until_ms = freshberg.now_ms() + 60000 WHERE kind = %s",
        kind,
    )
    return item(server, kind)


def lease_run(server):
    return server.client().post("/v1/maintenance/leases", {"engine": "spark"})["run"]


def table_due_for_compaction(server):
    table = UntidyTable.new(server.rest, "db", RUN)
    table.litter()
    server.wait_for_no_rows(CHANGED_TABLES)
    stop_clock(server)
    return table


def test_a_request_during_a_lease_waits_for_it_and_then_makes_the_item_due(server):
    table = table_due_for_compaction(server)
    with ThreadPoolExecutor() as pool:
        with locked(server, "partitions"):
            first = pool.submit(lease_run, server)
            wait_until_blocked(server, "partitions")
            server.sql(
                "UPDATE freshberg.work SET requests = requests + 1 WHERE kind = 'check-spark'"
            )
            assert item(server, "check-spark").is_leased and lease_run(server) is None
        assert first.result()["identifier"] == table.identifier
    check = item(server, "check-spark")
    assert (check.is_leased, check.due_in_ms) == (False, 0)


def test_without_such_a_request_the_holder_says_when_the_item_is_next_due(server):
    table_due_for_compaction(server)
    assert lease_run(server)
    check = item(server, "check-spark")
    assert not check.is_leased and check.due_in_ms >= 30_000


def test_a_webhook_that_is_replaced_during_an_attempt_is_not_paused_by_its_failure(server):
    table = quiet_table(server.rest, "db")
    stop_clock(server, later_by_ms=1000)
    with Receiver() as broken, Receiver() as working:
        broken.status = 503
        broken.is_answering.clear()
        hook = Hook(server.rest, url=broken.url, types="status")
        flip(table)
        broken.wait_for(1)
        server.rest.put(hook.path, {"url": working.url, "types": "status"})
        assert item(server, "webhook").is_leased and working.received == []
        broken.is_answering.set()
        wait_until(lambda: hook.state()["pending"] == 0, "the delivery")
        assert [event["to"] for event in working.events()] == ["stale"]


def test_a_manifest_reader_that_lost_its_lease_records_nothing(server):
    table = quiet_table(server.rest, "db")
    wait_until_idle(server, "manifests")
    stop_clock(server)
    before = server.sql("SELECT stats::text, history::text FROM freshberg.head_stats")
    with locked(server, "manifests"):
        table.set_properties({"freshness.event-time-column": "ts"})
        wait_until_blocked(server, "manifests")
        taken = take_over(server, "manifests")
    server.restart()
    assert item(server, "manifests") == taken
    assert server.sql("SELECT stats::text, history::text FROM freshberg.head_stats") == before
    stop_clock(server, later_by_ms=60_000)
    assert wait_until_idle(server, "manifests").lease_number > taken.lease_number
    assert table.contract()["watermark"]["newest-event-at"]


@pytest.mark.parametrize("logged", ["table purged", "purge postponed"])
def test_a_purger_that_lost_its_lease_records_neither_success_nor_failure(server, logged):
    server.rest.delete(quiet_table(server.rest, "db").path, params={"purgeRequested": "true"})
    with locked(server, "locations"):
        stop_clock(server, later_by_ms=2000)
        session = wait_until_blocked(server, "locations")
        taken = take_over(server, "purge")
        if logged == "purge postponed":
            server.sql("SELECT pg_terminate_backend(%s)", session)
    wait_until(lambda: logged in server.log or "purge postponed" in server.log, "the attempt")
    assert item(server, "purge") == taken
    assert server.sql("SELECT expired_at_ms FROM freshberg.relations") == [(None,)]


def test_failures_put_an_item_off_ever_longer_and_a_success_forgets_them(server):
    server.rest.delete(quiet_table(server.rest, "db").path, params={"purgeRequested": "true"})
    pause_ms = 2000
    for failures, expected_ms in [(1, 30_000), (2, 60_000)]:
        with locked(server, "locations"):
            stop_clock(server, later_by_ms=pause_ms)
            server.sql("SELECT pg_terminate_backend(%s)", wait_until_blocked(server, "locations"))
            wait_until(lambda: not item(server, "purge").is_leased, "the failure")
        purge = item(server, "purge")
        pause_ms = purge.due_in_ms
        assert (purge.failures, pause_ms) == (failures, expected_ms)
        assert "lost the connection" in purge.last_error
    stop_clock(server, later_by_ms=pause_ms)
    purge = wait_until_idle(server, "purge")
    assert (purge.lease_number, purge.failures, purge.last_error) == (3, 0, None)


def test_items_go_with_their_subjects(server):
    def kinds():
        return {kind for (kind,) in server.sql("SELECT kind FROM freshberg.work")}

    table = table_due_for_compaction(server)
    run = lease_run(server)
    with Receiver() as receiver:
        hook = Hook(server.rest, url=receiver.url)
        of_table = {"manifests", "check-spark", "check-trino"}
        assert kinds() == of_table | {"run", "webhook"}
        server.rest.delete(hook.path)
    server.rest.post(f"/v1/maintenance/runs/{run['id']}/finish", {"outcome": "failed"})
    assert kinds() == of_table
    server.rest.post(f"{table.path}/maintenance/runs")
    server.rest.delete(table.path, params={"purgeRequested": "true"})
    lake = Warehouse(server)
    lake.pass_deadline()
    assert kinds() == of_table | {"run", "purge"}
    lake.forget_history()
    assert kinds() == set()
