"""What a restore means: the catalog goes back, and storage and its readers do not."""

import json
import shutil
from pathlib import Path

import pytest

from harness import CatalogClock, RawTable, Receiver, run_freshberg, wait_until
from harness.rows import ago, compact, raw, rows
from harness.site import Site, held_tables, wait_until_seen_alive
from harness.views import RawView, replace_view
from harness.webhooks import Hook, flip, quiet_table

EVENTS = "/v1/freshness/events"
TIDY = {
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "1",
}


@pytest.fixture
def site(start_server, postgres):
    return Site(start_server(), postgres)


def append(table, times=1):
    for _ in range(times):
        table.append(rows(ago(minutes=1)))


def recover(site, *arguments, code=0):
    result = run_freshberg("recover", *arguments, "--url", site.server.url)
    assert result.returncode == code, result.stderr
    return result.stderr if code else result.stdout


def path_of(location):
    return Path(location.removeprefix("file://"))


def test_a_writer_that_resumes_at_once_goes_on_from_its_last_commit(site):
    orders = site.table("orders")
    site.back_up()
    append(orders, 3)
    site.go_back()
    append(orders)
    assert site.count_rows(orders) == 5
    numbers = [file.name[:5] for file in path_of(orders.location()).glob("*/*.metadata.json")]
    assert sorted(numbers) == [f"{number:05}" for number in range(6)]
    assert "the database may have gone back" in site.server.log
    assert 'msg="table brought forward" table=sales.orders' in site.server.log


def test_tables_are_brought_forward_and_look_no_newer_than_they_are(site):
    orders, compacted, idle = map(site.table, ["orders", "compacted", "idle"])
    contracts = [raw(site.rest, table).contract for table in [orders, compacted, idle]]
    before = [contract()["as-of"]["committed-at"] for contract in contracts]
    site.back_up()
    append(orders)
    committed_at = contracts[0]()["as-of"]["committed-at"]
    compact(compacted)
    site.go_back()

    after = [contract()["as-of"] for contract in contracts]
    assert before[0] < after[0]["committed-at"] <= committed_at and after[0]["clock"] == "writer"
    assert [as_of["committed-at"] for as_of in after[1:]] == before[1:]
    operations = [commit["operation"] for commit in raw(site.rest, orders).history()]
    assert operations == ["recover", "append", "append", "create"]
    assert [contract()["status"] for contract in contracts] == ["fresh"] * 3
    assert not held_tables(site.server)
    site.server.wait_until_settled()
    events = site.rest.get(EVENTS, params={"type": "status"})["events"]
    assert not [event for event in events if event["from"] == "fresh"]
    CatalogClock(site.server).advance(hours=2)
    assert [contract()["status"] for contract in contracts] == ["stale"] * 3


def test_a_limit_that_passed_only_in_the_backup_raises_no_alarm(site):
    orders = site.table("orders", {"freshness.stale-after": "4s"})
    site.table("derived", {"freshness.upstreams": "sales.orders"})
    site.back_up()
    table = raw(site.rest, orders)
    old_limit = table.contract()["stale-at"]
    table.set_properties({"freshness.stale-after": "1h"})
    wait_until(lambda: table.contract()["evaluated-at"] > old_limit, "the old limit to pass")
    site.go_back()
    assert not held_tables(site.server)
    site.server.wait_until_settled()
    events = site.rest.get(EVENTS, params={"type": "status"})["events"]
    assert {event["to"] for event in events} == {"unknown", "fresh"}


def test_creates_renames_and_drops_since_the_backup_are_made_again(site):
    first, second, _ = map(site.table, ["first", "second", "dropped"])
    site.back_up()
    append(first)
    for source, destination in [("first", "spare"), ("second", "first"), ("spare", "second")]:
        site.catalog.rename_table(f"sales.{source}", f"sales.{destination}")
    site.catalog.drop_table("sales.dropped")
    site.catalog.create_namespace("later")
    newcomer = RawTable.create(site.rest, "later")
    head = newcomer.add_snapshot()
    site.table("brief")
    site.catalog.drop_table("sales.brief")
    site.go_back()

    assert newcomer.load()["metadata"]["current-snapshot-id"] == head
    assert site.catalog.list_tables("sales") == [("sales", "first"), ("sales", "second")]
    swapped = [site.catalog.load_table(f"sales.{name}").metadata for name in ["second", "first"]]
    assert [found.table_uuid for found in swapped] == [
        t.metadata.table_uuid for t in (first, second)
    ]
    assert [site.count_rows(table) for table in [first, second]] == [1, 2]
    assert [found["identifier"]["name"] for found in site.rest.get("/v1/dropped")["dropped"]] == [
        "dropped"
    ]
    assert not held_tables(site.server)
    newcomer.add_snapshot()


def test_a_renamed_or_new_table_whose_files_are_away_is_held_and_not_lost(site):
    orders = site.table("orders")
    site.back_up()
    site.catalog.rename_table("sales.orders", "sales.renamed")
    folders = [path_of(table.location()) for table in [orders, site.table("newcomer")]]
    site.server.stop()
    for folder in folders:
        folder.rename(f"{folder}.away")
    site.go_back()
    assert sorted(held_tables(site.server)) == ["newcomer", "renamed"]
    for folder in folders:
        Path(f"{folder}.away").rename(folder)
    wait_until(lambda: not held_tables(site.server), "the next check")
    for name in ["newcomer", "renamed"]:
        assert RawTable(site.rest, "sales", name).contract()["status"] == "fresh"


def test_keeping_the_file_of_a_table_that_the_backup_lacks_brings_its_history_back(site):
    site.table("orders")
    site.back_up()
    newcomer = site.table("newcomer", {"freshness.owner": "billing"})
    folder = path_of(newcomer.location())
    site.server.stop()
    folder.rename(f"{folder}.away")
    site.go_back()
    assert list(held_tables(site.server)) == ["newcomer"]
    site.server.sql("UPDATE relations SET check_at_ms = now_ms() + 3600000")
    Path(f"{folder}.away").rename(folder)
    recover(site, "sales.newcomer", "--take", "current")
    contract = RawTable(site.rest, "sales", "newcomer").contract()
    assert (contract["status"], contract["owner"]) == ("fresh", "billing")


def test_a_table_that_took_a_name_over_does_so_again(site):
    site.table("orders", {"freshness.owner": "checkout"})
    site.back_up()
    site.catalog.drop_table("sales.orders")
    successor = site.table("orders")
    site.go_back()
    assert site.catalog.load_table("sales.orders").metadata == successor.metadata
    assert raw(site.rest, successor).contract()["owner"] == "checkout"


def test_two_tables_with_one_uuid_are_kept_apart(site):
    orders = raw(site.rest, site.table("orders"))
    file = orders.load()["metadata-location"]
    site.rest.post("/v1/namespaces/sales/register", {"name": "copy", "metadata-location": file})
    site.back_up()
    heads = [orders.add_snapshot() for _ in range(3)]
    copy = RawTable(site.rest, "sales", "copy").rename("twin")
    site.go_back()
    assert not held_tables(site.server) and copy.load()["metadata-location"] == file
    assert orders.load()["metadata"]["current-snapshot-id"] == heads[-1]


def test_a_table_is_one_row_whichever_backup_is_restored(site):
    site.back_up()
    file = site.server.folder / "backup"
    older = file.read_bytes()
    site.table("brief")
    site.catalog.drop_table("sales.brief")
    site.table("orders")
    site.run("backup", "--overwrite")
    newer = file.read_bytes()
    file.write_bytes(older)
    site.go_back()
    renamed = RawTable(site.rest, "sales", "orders").rename("renamed")
    head = renamed.add_snapshot()
    file.write_bytes(newer)
    site.go_back()
    assert site.catalog.list_tables("sales") == [("sales", "renamed")]
    assert renamed.load()["metadata"]["current-snapshot-id"] == head


def test_a_backup_from_when_the_clock_was_ahead_hides_no_commit(site):
    orders = site.table("orders")
    clock = CatalogClock(site.server)
    clock.advance(hours=1)
    wait_until_seen_alive(site.server)
    site.back_up()
    clock.advance(hours=-1)
    append(orders, 2)
    site.go_back()
    assert site.count_rows(orders) == 3


def test_a_view_is_brought_forward(site):
    view = RawView.create(site.rest, "sales")
    site.back_up()
    location = view.commit(*replace_view(("spark", "select 2")))["metadata-location"]
    site.go_back()
    assert view.load()["metadata-location"] == location


@pytest.mark.parametrize("has_journal", [True, False])
def test_a_table_whose_old_files_are_gone_is_found_again(site, has_journal):
    trimmed = site.table("trimmed", TIDY)
    site.back_up()
    append(trimmed, 12)
    site.go_back(has_journal=has_journal)
    assert list(held_tables(site.server)) == ([] if has_journal else ["trimmed"])
    recover(site, "--all", "--take", "newest")
    assert site.count_rows(trimmed) == 13
    assert raw(site.rest, trimmed).contract()["status"] == "fresh"


def test_a_table_that_moved_is_followed_even_after_a_kill(site):
    table = raw(site.rest, site.table("orders"))
    site.back_up()
    table.commit({"action": "set-location", "location": f"{site.server.warehouse}/moved"})
    head = table.add_snapshot()
    site.server.kill()
    site.go_back()
    held_tables(site.server)
    recover(site, "--all", "--take", "newest")
    assert table.load()["metadata"]["current-snapshot-id"] == head


def test_a_last_file_that_nothing_vouches_for_holds_the_table_until_a_choice(site):
    policy = {"freshness.maintenance": "run", "freshness.maintenance.remove-orphans": "true"}
    orders, _ = site.table("orders", policy), site.table("idle")
    derived = site.table("derived", {"freshness.upstreams": "sales.orders"})
    site.back_up()
    append(orders, 3)
    site.go_back(has_journal=False)
    table = raw(site.rest, orders)

    def lease():
        return site.rest.post("/v1/maintenance/leases", {"engine": "spark"})["run"]

    assert site.count_rows(orders) == 3
    contract = table.contract()
    assert (contract["status"], contract["reasons"]) == ("unknown", ["recovery-needed"])
    assert "freshberg recover" in contract["warning"]
    assert raw(site.rest, derived).contract()["status"] == "unknown"
    refusal = site.rest.error("POST", table.path, 503, json=table.snapshot_request())
    assert "nothing shows whether its commit succeeded" in refusal["message"]
    site.rest.error("DELETE", table.path, 503)
    assert list(held_tables(site.server)) == ["orders"]
    assert "\nfreshberg_recovery_held_tables 1\n" in site.rest.send("GET", "/metrics").text
    assert site.rest.get("/v1/freshness")["counts"] == {
        "stale": 0,
        "late": 0,
        "unknown": 2,
        "fresh": 1,
    }
    query = {"type": "status", "namespace": "sales", "table": "orders"}
    wait_until(lambda: site.rest.get(EVENTS, params=query)["events"][-1]["to"] == "unknown")
    step = site.rest.get(f"{table.path}/maintenance")["operations"][-1]
    assert step["state"] == "held" and "recover" in step["reason"] and lease() is None
    site.server.restart()
    assert table.contract()["reasons"] == ["recovery-needed"]

    shown = recover(site)
    assert "sales.orders" in shown and orders.metadata_location in shown
    assert str(orders.current_snapshot().snapshot_id) in shown
    assert "did you mean sales.orders" in recover(site, "sales.ordres", code=1)
    assert "neither" in recover(site, "sales.orders", "--take", derived.metadata_location, code=2)
    assert "needs a table" in recover(site, "--take", "newest", code=2)
    assert "Recovered sales.orders" in recover(site, "sales.orders", "--take", "newest")
    assert recover(site) == "No table is held.\n"
    append(orders)
    assert site.count_rows(orders) == 5 and table.contract()["status"] == "fresh"
    wait_until(lambda: site.rest.get(EVENTS, params=query)["events"][-1]["to"] == "fresh")
    CatalogClock(site.server).advance(minutes=1)
    assert wait_until(lease)["operation"] == "remove-orphan-files"


def test_a_rejected_candidate_stays_rejected(site):
    orders = site.table("orders")
    site.back_up()
    append(orders)
    site.go_back(has_journal=False)
    assert list(held_tables(site.server)) == ["orders"]
    recover(site, "sales.orders", "--take", "current")
    site.run("backup", "--overwrite")
    site.go_back()
    assert not held_tables(site.server) and site.count_rows(orders) == 1


def test_a_choice_from_before_another_restore_is_refused(site):
    orders = site.table("orders")
    site.back_up()
    append(orders)
    site.go_back(has_journal=False)
    held = held_tables(site.server)["orders"]
    site.run("backup", "--overwrite")
    choice = {"hold-id": held["hold-id"], "metadata-location": orders.metadata_location}
    site.rest.post(f"/v1/recovery/{held['id']}", choice)
    append(orders)
    site.go_back(has_journal=False)
    site.rest.error("POST", f"/v1/recovery/{held['id']}", 409, json=choice)
    assert list(held_tables(site.server)) == ["orders"]
    assert "current" in recover(site, "sales.orders", "--take", choice["metadata-location"], code=2)
    recover(site, "sales.orders", "--take", "newest")
    assert site.count_rows(orders) == 3


def test_registering_a_file_over_a_held_table_is_a_choice_too(site):
    orders = site.table("orders")
    site.back_up()
    append(orders)
    site.go_back(has_journal=False)
    assert list(held_tables(site.server)) == ["orders"]
    body = {"name": "orders", "metadata-location": orders.metadata_location, "overwrite": True}
    assert site.rest.post("/v1/namespaces/sales/register", body)["freshness"]["status"] == "fresh"
    append(orders)
    assert not held_tables(site.server) and site.count_rows(orders) == 3


def test_two_histories_in_storage_are_both_offered(site):
    orders = site.table("orders")
    site.back_up()
    append(orders, 2)
    last = path_of(orders.metadata_location)
    rival = json.loads(last.read_text())
    rival["metadata-log"][-1]["metadata-file"] = f"{last.parent}/00002-other.metadata.json"
    (last.parent / "00003-other.metadata.json").write_text(json.dumps(rival))
    site.go_back(has_journal=False)
    held = held_tables(site.server)["orders"]
    assert "two histories" in held["cause"] and len(held["candidates"]) == 2
    assert site.count_rows(orders) == 1
    recover(site, "sales.orders", "--take", orders.metadata_location)
    assert site.count_rows(orders) == 3


def test_files_of_commits_that_plainly_failed_hold_nothing(site):
    cleaned, halved = site.table("cleaned"), site.table("halved")
    site.back_up()
    for table in [cleaned, halved]:
        append(table)
    path_of(cleaned.current_snapshot().manifest_list).unlink()
    path_of(halved.metadata_location).write_text('{"format-version": 2, "tab')
    site.go_back(has_journal=False)
    assert not held_tables(site.server)
    assert [site.count_rows(table) for table in [cleaned, halved]] == [1, 1]


def test_a_table_that_was_undropped_is_not_purged(site):
    orders = site.table("orders")
    site.catalog.purge_table("sales.orders")
    site.back_up()
    site.rest.post(f"/v1/dropped/{orders.metadata.table_uuid}/undrop")
    pointer = orders.metadata_location
    append(orders)
    site.server.flags += ["--purge-after", "1ms"]
    assert f"sales.orders is called off. Its metadata file is {pointer}\n" in site.go_back()
    assert site.count_rows(orders) == 2
    site.go_back("--keep-purges")
    assert site.count_rows(orders) == 2

    site.go_back("--keep-purges", has_journal=False)
    assert held_tables(site.server)["orders"]["dropped"]
    site.table("spare")
    site.catalog.purge_table("sales.spare")
    wait_until(lambda: "table purged" in site.server.log, "a purge that is not held")
    assert path_of(pointer).exists()


def test_a_purge_that_is_kept_takes_place(site):
    orders = site.table("orders")
    site.catalog.purge_table("sales.orders")
    site.back_up()
    site.server.flags += ["--purge-after", "1ms"]
    assert "called off" not in site.go_back("--keep-purges")
    wait_until(lambda: "table purged" in site.server.log, "the purge")
    assert not path_of(orders.metadata_location).exists()


def test_a_table_that_was_purged_since_is_dropped_again(site):
    orders = site.table("orders")
    site.back_up()
    site.catalog.purge_table("sales.orders")
    shutil.rmtree(path_of(orders.location()))
    site.go_back()
    assert not held_tables(site.server) and not site.catalog.table_exists("sales.orders")


def test_a_restore_drill_on_the_same_warehouse_changes_nothing_here(
    private_postgres, postgres, start_server
):
    site = Site(start_server(database=private_postgres.url()), postgres)
    orders = site.table("orders")
    site.back_up()
    copy = postgres.new_database()
    assert (
        run_freshberg("restore", site.server.folder / "backup", "--database", copy).returncode == 0
    )
    drill = start_server(database=copy, warehouse=site.server.warehouse)
    drill.catalog().drop_table("sales.orders")
    drill.stop()
    CatalogClock(site.server).advance(minutes=1)
    wait_until_seen_alive(site.server)
    private_postgres.restart()
    wait_until(lambda: site.rest.send("GET", "/readyz").ok, "the server to reconnect")
    assert site.count_rows(orders) == 1 and "gone back" not in site.server.log


def test_cursors_and_receivers_miss_nothing_and_hear_again_of_a_table_that_was_stale(site):
    rest = site.rest
    recovered, steady = quiet_table(rest, "sales"), quiet_table(rest, "sales")
    flip(recovered)
    with Receiver() as receiver:
        Hook(rest, url=receiver.url, types=["status"])
        site.back_up()
        for _ in range(2):
            heard = len(receiver.received)
            for table in [steady, steady, recovered]:
                flip(table)
            receiver.wait_for(heard + 3)
            query = {"cursor": rest.get(f"{EVENTS}?cursor=now")["cursor"], "type": "status"}
            site.go_back()

            [event] = wait_until(lambda query=query: rest.get(EVENTS, params=query)["events"])
            assert event["identifier"] == recovered.identifier
            assert (event["from"], event["to"]) == (None, recovered.contract()["status"])
            assert int(event["id"]) < 2**53
            assert receiver.wait_for(heard + 4)[-1].json["id"] == event["id"]
        ids = [message.json["id"] for message in receiver.received]
        assert len(set(ids)) == len(ids)
    assert steady.contract()["status"] == "fresh"
