"""A database that goes back by itself: a failover, or an older copy of its disk."""

import json
import threading
from pathlib import Path

import pytest

from harness import CatalogClock, Postgres, RawTable, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.postgres import url_of_either
from harness.proxy import DatabaseProxy
from harness.site import held_tables, lose_journal, wait_until_seen_alive
from harness.webhooks import flip, quiet_table

EVENTS = "/v1/freshness/events"


def new_tables(server, count):
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    return [quiet_table(server.rest, "sales") for _ in range(count)]


def snapshots(table):
    return [snapshot["snapshot-id"] for snapshot in table.load()["metadata"]["snapshots"]]


def commit_soon(table, request):
    wait_until(lambda: table.rest.send("POST", table.path, json=request).ok, "the commit")
    return request["updates"][0]["snapshot"]["snapshot-id"]


def journal_files(server):
    return list(Path(server.warehouse).glob(".freshberg/*/*"))


@pytest.fixture
def standby(private_postgres):
    with Postgres(standby_of=private_postgres) as second:
        yield second


def test_a_failover_to_a_standby_that_lags_loses_no_commit_and_no_event(
    private_postgres, standby, start_server, tmp_path
):
    primary = private_postgres
    options = {"database": url_of_either(primary, standby), "warehouse": tmp_path / "lake"}
    first, second = start_server(**options), start_server(**options)
    busy, once, flipped = new_tables(first, 3)
    standby.catch_up(primary)
    standby.fall_behind()
    for table in [busy, busy, busy, once]:
        RawTable(second.rest, "sales", table.name).add_snapshot()
    newcomer = quiet_table(second.rest, "sales")
    for _ in range(3):
        flip(flipped)
    expected = {table: snapshots(table) for table in [busy, once, newcomer]}
    cursor = first.rest.get(f"{EVENTS}?cursor=now")["cursor"]
    request = busy.snapshot_request()

    primary.stop(crash=True)
    standby.promote()
    expected[busy].append(commit_soon(busy, request))
    wait_until(lambda: not held_tables(first), "every table to come forward")
    wait_until(lambda: second.rest.send("GET", "/readyz").ok, "the other server")
    assert {table: snapshots(table) for table in expected} == expected
    assert [table.contract()["status"] for table in expected] == ["fresh"] * 3

    def has_bad_news():
        events = first.rest.get(EVENTS, params={"cursor": cursor, "type": "status"})["events"]
        return [event["identifier"]["name"] for event in events if event["to"] == "stale"]

    assert wait_until(has_bad_news) == [flipped.name]


@pytest.mark.parametrize("evidence", ["journal", "chain"])
def test_an_older_copy_of_the_disk_is_noticed(private_postgres, start_server, evidence):
    server = start_server(database=private_postgres.url())
    [table] = new_tables(server, 1)
    server.stop()
    private_postgres.take_snapshot()
    server.start()
    for _ in range(1 if evidence == "journal" else 2):
        table.add_snapshot()
    expected, request = snapshots(table), table.snapshot_request()
    server.stop()
    if evidence == "chain":
        lose_journal(server)
    private_postgres.return_to_snapshot()
    server.start()
    if evidence == "chain":
        server.rest.error("POST", table.path, 503, json=request)
        held = held_tables(server)[table.name]
        file = held["candidates"][0]["metadata-location"]
        choice = {"hold-id": held["hold-id"], "metadata-location": file}
        server.rest.post(f"/v1/recovery/{held['id']}", choice)
        server.rest.error("POST", f"/v1/recovery/{held['id']}", 409, json=choice)
    expected.append(table.send_snapshot(request))
    assert snapshots(table) == expected and "gone back" in server.log


def test_nothing_changes_until_the_journal_can_be_read(private_postgres, start_server):
    server = start_server(database=private_postgres.url())
    [table] = new_tables(server, 1)
    first = table.snapshot_request()
    private_postgres.take_snapshot()
    commit_soon(table, first)
    request = table.snapshot_request()
    server.stop()
    private_postgres.return_to_snapshot()
    folder = Path(server.warehouse) / ".freshberg"
    folder.rename(f"{folder}.away")
    folder.symlink_to(folder)
    server.start()
    assert table.contract()["reasons"] == ["recovery-pending"]
    server.rest.error("POST", table.path, 503, json=request)
    wait_until(lambda: "could not read the journal" in server.log, "the cause")
    folder.unlink()
    Path(f"{folder}.away").rename(folder)
    commit_soon(table, request)
    assert len(snapshots(table)) == 3


def leave_stray_file(server, table):
    """What a server leaves that dies between writing a commit's file and the swap."""
    server.sql(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;"
        " CREATE TRIGGER refused BEFORE INSERT ON freshberg.ledger EXECUTE FUNCTION refuse()"
    )
    server.rest.error("POST", table.path, 500, json=table.snapshot_request())
    server.sql("DROP FUNCTION refuse CASCADE")
    folder = Path(table.load()["metadata"]["location"].removeprefix("file://"))
    assert len(list(folder.glob("metadata/00002-*.json"))) == 1


def test_a_mere_restart_holds_nothing_and_raises_no_alarm(private_postgres, start_server):
    server = start_server(database=private_postgres.url())
    table, rolled_back = new_tables(server, 2)
    leave_stray_file(server, table)
    file = rolled_back.load()["metadata-location"]
    register = "/v1/namespaces/sales/register"
    server.rest.post(register, {"name": "copy", "metadata-location": file})
    for _ in range(3):
        rolled_back.add_snapshot()
    server.rest.post(
        register, {"name": rolled_back.name, "metadata-location": file, "overwrite": True}
    )
    server.wait_until_settled()
    events = server.rest.get(EVENTS)["events"]
    server.kill()
    lose_journal(server)
    private_postgres.restart(crash=True)
    server.start()
    assert table.contract()["status"] == "fresh"
    table.add_snapshot()
    for other in [rolled_back, RawTable(server.rest, "sales", "copy")]:
        other.add_snapshot()
        assert len(snapshots(other)) == 2
    assert len(snapshots(table)) == 2 and not held_tables(server)
    assert server.rest.get(EVENTS)["events"] == events and "gone back" not in server.log


@pytest.mark.parametrize("proof", ["journal", "age"])
def test_a_failed_commits_file_holds_nothing_after_a_failover(
    private_postgres, standby, start_server, proof
):
    server = start_server(database=url_of_either(private_postgres, standby))
    [table] = new_tables(server, 1)
    leave_stray_file(server, table)
    if proof == "age":
        CatalogClock(server).advance(minutes=11)
        wait_until_seen_alive(server)
        server.stop()
        lose_journal(server)
    standby.catch_up(private_postgres)
    private_postgres.stop(crash=True)
    standby.promote()
    if proof == "age":
        server.start()
    wait_until(lambda: server.rest.send("GET", "/readyz").ok, "the server to reconnect")
    assert not held_tables(server) and len(snapshots(table)) == 1
    assert "gone back" in server.log


def test_an_unanswered_commit_that_a_killed_server_confirmed_is_kept(
    private_postgres, standby, start_server, tmp_path
):
    def lose_answer(statement):
        is_swap = is_armed.is_set() and "INSERT INTO ledger" in statement.sql
        if is_swap:
            statement.deliver()
            is_cut_off.set()
        return is_cut_off.is_set()

    is_armed, is_cut_off = threading.Event(), threading.Event()
    lake, database = tmp_path / "lake", url_of_either(private_postgres, standby)
    with DatabaseProxy(private_postgres.port, "postgres", lose_answer) as proxy:
        first = start_server(database=proxy.url, warehouse=lake)
        second = start_server(database=database, warehouse=lake)
        [table] = new_tables(first, 1)
        standby.catch_up(private_postgres)
        standby.fall_behind()
        request = table.snapshot_request()
        is_armed.set()
        first.rest.error("POST", table.path, 500, json=request)
        first.stop()
    table = RawTable(second.rest, "sales", table.name)
    head = table.send_snapshot(request)
    second.kill()
    for file in journal_files(second):
        lines = file.read_text().splitlines(keepends=True)
        file.write_text("".join(line for line in lines if '"uuid"' not in line))
    private_postgres.stop(crash=True)
    standby.promote()
    second.start()
    assert not held_tables(second) and snapshots(table)[-1] == head


def test_commits_share_journal_files_and_old_ones_are_merged(start_server):
    server = start_server()
    [table] = new_tables(server, 1)
    for _ in range(30):
        table.add_snapshot()
    server.stop()
    written = journal_files(server)
    assert len(written) < 10
    for index in range(60):
        entry = {"uuid": f"u{index % 2}", "namespace": "a", "name": "b", "file": "c", "at": 2**42}
        name = f"{index:08x}-0000-7000-8000-000000000000.jsonl"
        (written[0].parent / name).write_text(json.dumps({**entry, "revision": index}) + "\n{")
    server.start()
    table.add_snapshot()
    server.stop()
    server.start()
    table.rename("renamed")
    wait_until(lambda: len(journal_files(server)) < 20, "the merge")
    lines = [line for file in journal_files(server) for line in file.read_text().splitlines()]
    revisions = {entry["revision"] for entry in map(json.loads, lines) if entry["file"] == "c"}
    assert revisions == {58, 59}


def test_no_table_may_lie_in_the_journals_folder(start_server):
    server = start_server()
    [table] = new_tables(server, 1)
    move = {"action": "set-location", "location": f"{server.warehouse}/.freshberg/mine"}
    assert "the catalog's own" in table.commit(move, expect=400)["error"]["message"]


def test_access_that_was_taken_away_does_not_come_back(private_postgres, standby, start_server):
    database = url_of_either(private_postgres, standby)
    server = start_server("--admin-secret", ADMIN_SECRET, database=database)
    admin = SignedIn(server.url)
    tables = f"/v1/namespaces/{admin.new_namespace('sales')}/tables"
    kept, regranted, ungranted, deleted, rotated, signed_out, ended = (
        admin.new_client("read", "sales") for _ in range(7)
    )
    for privilege in ["write", "read"]:
        for client in [regranted, ungranted]:
            admin.grant(client.name, privilege, "sales")
    standby.catch_up(private_postgres)
    standby.fall_behind()
    admin.delete(f"/v1/access/grants/{admin.grant(ungranted.name, 'read', 'sales')['id']}")
    admin.delete(f"/v1/access/clients/{deleted.name}")
    admin.post(f"/v1/access/clients/{rotated.name}/secret")
    admin.delete(f"/v1/access/clients/{signed_out.name}/tokens")
    ended.delete("/v1/access/me/token")
    server.stop()
    private_postgres.stop(crash=True)
    standby.promote()
    server.start()

    clients = [kept, regranted, ungranted, deleted, rotated, signed_out, ended]
    statuses = [client.send("GET", tables).status_code for client in clients]
    assert statuses == [200, 200, 404, 401, 401, 401, 401]
    form = {"grant_type": "client_credentials", "client_id": rotated.name}
    login = server.rest.send(
        "POST", "/v1/oauth/tokens", data=form | {"client_secret": rotated.secret}
    )
    assert login.status_code == 401
    SignedIn(server.url, signed_out.name, signed_out.secret).get(tables)
