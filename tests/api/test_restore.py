"""What a restore means: the catalog goes back, and storage and its readers do not."""

from pathlib import Path

import pytest

from harness import CatalogClock, Receiver, run_freshberg, wait_until
from harness.manual import commands_under, run_in_home
from harness.releases import wait_until_settled
from harness.rows import ARROW_SCHEMA, ago, compact, raw, rows
from harness.webhooks import Hook, flip, quiet_table

EVENTS = "/v1/freshness/events"


class Site:
    """A server that can go back to its backup, on the same port and warehouse."""

    def __init__(self, server, postgres):
        self.server, self.postgres = server, postgres
        self.rest, self.catalog = server.rest, server.catalog()
        self.catalog.create_namespace("sales", {"freshness.stale-after": "1h"})

    def run(self, command, *flags):
        file = self.server.folder / "backup"
        result = run_freshberg(command, file, "--database", self.server.database, *flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def table(self, name, properties=None):
        table = self.catalog.create_table(
            ("sales", name), ARROW_SCHEMA, properties=properties or {}
        )
        table.append(rows(ago(minutes=1)))
        return table

    def back_up(self):
        wait_until_settled(self.server)
        self.run("backup")

    def go_back(self, *flags):
        self.server.stop()
        self.server.database = self.postgres.new_database()
        output = self.run("restore", *flags)
        self.server.start()
        return output

    def bring_forward(self, table):
        script = "\n".join(commands_under("backup.md", "Bringing a table forward"))
        script = script.replace("http://127.0.0.1:8181", self.server.url)
        script = script.replace("orders", table.name()[-1])
        run_in_home(self.server.folder, script, location=table.location().removeprefix("file://"))

    def count_rows(self, table):
        return len(self.catalog.load_table(table.name()).scan().to_arrow())


@pytest.fixture
def site(start_server, postgres):
    return Site(start_server(), postgres)


def test_tables_go_back_with_their_as_of_times_and_can_be_brought_forward(site):
    orders, compacted = site.table("orders"), site.table("compacted")
    contracts = [raw(site.rest, table).contract for table in [orders, compacted]]
    old_as_of, compacted_as_of = (contract()["as-of"] for contract in contracts)
    site.back_up()
    orders.append(rows(ago(minutes=1)))
    compact(compacted)
    newcomer = site.table("newcomer")
    site.go_back()
    CatalogClock(site.server).advance(hours=2)

    assert site.count_rows(orders) == 1
    assert contracts[0]()["as-of"]["committed-at"] == old_as_of["committed-at"]
    assert contracts[0]()["status"] == "stale"
    assert not site.catalog.table_exists("sales.newcomer")
    for table in [orders, compacted, newcomer]:
        site.bring_forward(table)
        assert raw(site.rest, table).contract()["status"] == "stale"
    assert [site.count_rows(table) for table in [orders, compacted, newcomer]] == [2, 1, 1]
    as_of = contracts[0]()["as-of"]
    assert as_of["clock"] == "writer" and as_of["committed-at"] > old_as_of["committed-at"]
    assert contracts[1]()["as-of"]["committed-at"] == compacted_as_of["committed-at"]
    assert raw(site.rest, orders).history()[-1]["operation"] == "create"
    site.catalog.load_table("sales.orders").append(rows(ago(minutes=1)))
    assert site.count_rows(orders) == 3 and contracts[0]()["status"] == "fresh"


def test_a_table_whose_old_files_are_gone_turns_critical_until_it_is_brought_forward(site):
    tidy = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    trimmed, expired = site.table("trimmed", tidy), site.table("expired")
    old_snapshot = expired.current_snapshot()
    site.back_up()
    for table in [trimmed, trimmed, expired, expired]:
        table.append(rows(ago(minutes=1)))
    expired.maintenance.expire_snapshots().by_id(old_snapshot.snapshot_id).commit()
    Path(old_snapshot.manifest_list.removeprefix("file://")).unlink()
    site.go_back()
    assert "does not exist" in site.rest.error("GET", raw(site.rest, trimmed).path, 404)["message"]
    clock = CatalogClock(site.server)

    def findings(table):
        # Past the pause before the surveyor's next try.
        clock.advance(seconds=5)
        return [found["code"] for found in raw(site.rest, table).contract()["health"]["findings"]]

    for table in [trimmed, expired]:
        wait_until(lambda table=table: findings(table) == ["unreadable-manifest"], "the finding")
        site.bring_forward(table)
        wait_until(lambda table=table: findings(table) == [], "the finding to go")
        assert site.count_rows(table) == 3


def test_a_pending_purge_is_called_off_unless_it_is_kept(site):
    orders = site.table("orders")
    site.catalog.purge_table("sales.orders")
    site.back_up()
    site.rest.post(f"/v1/dropped/{orders.metadata.table_uuid}/undrop")
    pointer = orders.metadata_location
    orders.append(rows(ago(minutes=1)))
    site.server.flags += ["--purge-after", "1ms"]

    assert f"sales.orders is called off. Its metadata file is {pointer}\n" in site.go_back()
    wait_until(lambda: not site.rest.get("/v1/dropped")["dropped"], "its time to run out")
    site.bring_forward(orders)
    assert site.count_rows(orders) == 2

    assert "called off" not in site.go_back("--keep-purges")
    wait_until(lambda: "table purged" in site.server.log, "the purge")
    assert not Path(pointer.removeprefix("file://")).exists()


def test_maintenance_waits_until_a_table_is_brought_forward(site):
    policy = {"freshness.maintenance": "run", "freshness.maintenance.remove-orphans": "true"}
    orders = site.table("orders", policy)
    site.back_up()
    orders.append(rows(ago(minutes=1)))

    def lease():
        return site.rest.post("/v1/maintenance/leases", {"engine": "spark"})["run"]

    site.go_back()
    wait_until_settled(site.server)
    step = site.rest.get("/v1/namespaces/sales/tables/orders/maintenance")["operations"][-1]
    assert step["state"] == "held" and "restored" in step["reason"] and lease() is None
    site.bring_forward(orders)
    CatalogClock(site.server).advance(minutes=1)
    assert wait_until(lease)["operation"] == "remove-orphan-files"


def test_cursors_and_receivers_miss_nothing_and_hear_of_an_undone_recovery(site):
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
            assert (event["from"], event["to"]) == (None, "stale")
            assert int(event["id"]) < 2**53
            assert receiver.wait_for(heard + 4)[-1].json["id"] == event["id"]
        ids = [message.json["id"] for message in receiver.received]
        assert len(set(ids)) == len(ids)
    assert steady.contract()["status"] == "fresh"
