"""Asking about a namespace, an owner, a past time or a whole query."""

import json
from datetime import timedelta

import pytest

from harness import RawTable, rfc3339
from harness.access import SignedIn
from harness.commands import Commands
from harness.lineage import selecting
from harness.openapi import check_response
from harness.regions import settings_as_properties
from harness.views import RawView

HOUR_MS = 3_600_000


@pytest.fixture
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def freshberg(server):
    return Commands(server.url)


@pytest.fixture
def make(rest, namespace):
    def create(name, within=namespace, **settings):
        table = RawTable.create(rest, within, settings_as_properties(**settings), name)
        table.add_snapshot()
        return table

    return create


@pytest.fixture
def lake(rest, namespace, make, clock, replicas):
    """For the last two of three hours `orders` has been stale, and `eu.sums` late."""
    rest.post("/v1/namespaces", {"namespace": [namespace, "eu"]})
    orders = make("orders", stale_after="1h", owner="Shop")
    make("refunds", stale_after="1d", owner="shop")
    make("sums", [namespace, "eu"], stale_after="1d", owner="bi", upstreams=orders.dotted)
    clock.advance(hours=3)
    replicas.settle()
    return orders


def use(rest, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    result = rest.post(
        "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    )
    text = result["result"]["content"][0]["text"]
    return text if result["result"].get("isError") else json.loads(text)


def test_a_namespaces_report_adds_up_its_tables_own(
    rest, namespace, lake, make, freshberg, replicas
):
    rest.delete(lake.path)
    orders = make("orders")
    replicas.settle()
    check_response(
        answer := rest.send("GET", "/v1/freshness/report", params={"namespace": namespace})
    )
    report = answer.json()
    assert [one["identifier"]["name"] for one in report["tables"]] == ["orders", "sums", "refunds"]
    own = rest.get(f"{orders.path}/freshness/report")
    assert report["tables"][0]["time-ms"] == pytest.approx(own["time-ms"], abs=60_000)
    assert report["time-ms"] == pytest.approx(
        {"fresh": 5 * HOUR_MS, "unknown": 0, "late": 2 * HOUR_MS, "stale": 2 * HOUR_MS}, abs=120_000
    )
    owners = [
        (one["owner"].lower(), one["table-count"], one["breach-count"]) for one in report["owners"]
    ]
    assert owners == [("shop", 2, 1), ("bi", 1, 0)]
    short = freshberg.json("report", namespace, "--window=30m", "--owner=BI")
    assert (short["table-count"], short["time-ms"]["late"]) == (
        1,
        pytest.approx(HOUR_MS / 2, abs=60_000),
    )
    said = freshberg("report", namespace)
    assert (
        "Tables       3\n" in said and f"{namespace}.eu.sums" in said and "Breaches     1\n" in said
    )


def test_a_namespace_passes_only_once_every_table_does(rest, namespace, lake, make, freshberg):
    make("x__dbt_tmp")
    said = freshberg("check", namespace, status=1)
    assert said.count("fail  ") == 2 and "pass  1 other table\n" in said
    assert "pass  3 tables\n" in freshberg("check", f"{namespace}.", "--max-age=4h")
    assert len(freshberg.json("check", f"{namespace}.eu", status=1)["tables"]) == 1
    with freshberg.start("check", namespace, "--wait=1m") as check:
        check.wait_for("waiting")
        lake.add_snapshot()
        assert check.finish() == 0, check.said
    rest.post("/v1/namespaces", {"namespace": [namespace, "empty"]})
    assert "has no tables" in freshberg("check", f"{namespace}.empty", status=2)


def test_a_namespace_does_not_pass_for_one_who_sees_only_part(guarded_server):
    admin = SignedIn(guarded_server.url)
    namespace = admin.new_namespace()
    RawTable.create(admin, namespace, name="hidden")
    RawTable.create(admin, namespace, {"freshness.stale-after": "1d"}, "seen").add_snapshot()
    client = admin.new_client("monitor", namespace, "seen")
    freshberg = Commands(guarded_server.url, FRESHBERG_CREDENTIAL=client.credential)
    assert "on all of it" in freshberg("check", namespace, status=2)
    admin.grant(client.name, "monitor", namespace)
    freshberg("check", namespace, status=1)


def test_status_at_a_past_time(rest, namespace, lake, make, clock, freshberg):
    then = rfc3339(clock.now() - timedelta(minutes=30))
    lake.add_snapshot()
    make("later")
    assert "1 stale, 1 late, 0 unknown, 1 fresh" in freshberg("status", namespace, "--at", then)
    said = freshberg("status", lake.dotted, "--at", then)
    assert said.startswith("As it stood at ") and "stale: data-too-old" in said
    assert "in the future" in freshberg("status", namespace, "--at=2999-01-01", status=2)
    assert "history is kept" in freshberg("status", namespace, "--at=2001-01-01", status=1)
    assert "--at: " in freshberg("status", "--at=noon", status=2)

    listed = use(rest, "list_tables", namespace=namespace, at=then, owner="shop")["tables"]
    assert [(one["status"], one["owner"]) for one in listed] == [
        ("stale", "Shop"),
        ("fresh", "shop"),
    ]
    past = use(rest, "check_freshness", tables=[lake.dotted], at=then)
    assert not past["holds"] and past["sentence"].startswith("As things stood at ")
    assert use(rest, "check_freshness", tables=[lake.dotted])["holds"]


def test_events_come_oldest_first_and_can_be_watched(namespace, lake, freshberg):
    lines = freshberg("events", lake.dotted, "--type=status").splitlines()
    assert f"{lake.dotted} is stale (was fresh)" in lines[-1] and len(lines) == 3
    assert freshberg.json("events", f"{namespace}.eu", "--limit=1")["to"] == "late"
    assert "--type: " in freshberg("events", "--type=sttaus", status=2)
    with freshberg.start("events", namespace, "--limit=1", "--watch") as watch:
        watch.wait_for("\n")
        lake.add_snapshot()
        watch.wait_for("sums is fresh (was late)")
        watch.wait_for("orders is fresh (was stale)")
        assert len(watch.said.splitlines()) == 3


def test_an_agent_can_check_all_that_a_query_reads(rest, namespace, lake):
    RawView.create(rest, namespace, "recent", **selecting("select * from orders", namespace))

    def check(sql, dialect="trino", **more):
        return use(rest, "check_query", sql=sql, dialect=dialect, namespace=namespace, **more)

    shadowed = check("WITH orders AS (SELECT * FROM Refunds) SELECT 'from recent' FROM orders;")
    assert shadowed["holds"] and [one["table"] for one in shadowed["tables"]] == [
        f"{namespace}.refunds"
    ]
    joined = check(f"select * from lake.{namespace}.refunds join `recent` using (id)", "spark")
    assert not joined["holds"] and f"{lake.dotted} last received data" in joined["sentence"]
    assert check("select * from recent", max_age="4h")["holds"]
    elsewhere = f"select * from iceberg.{namespace}.refunds"
    assert 'catalog "iceberg"' in check(elsewhere) and check(elsewhere, catalog="iceberg")["holds"]
    assert "did you mean" in check("select * from refunds, ordrs")
    assert "cannot tell" in check("select * from identifier('orders')", "spark")
    assert "reads no table" in check("select 1")
    assert "dialect" in use(rest, "check_query", sql="select * from refunds")


def test_the_maintenance_list_has_a_table_with_only_orphans_due(server, rest, namespace, make):
    make("plain")
    table = make("littered", **{"maintenance.remove_orphans": "true"})

    def listed():
        tables = rest.get("/v1/maintenance", params={"namespace": namespace})["tables"]
        return [
            (one["identifier"]["name"], step["operation"])
            for one in tables
            for step in one["maintenance"]["operations"]
        ]

    assert table.contract()["health"]["status"] == "healthy"
    assert listed() == [("littered", "remove-orphan-files")]
    server.sql(
        """INSERT INTO freshberg.maintenance_runs (table_id, operation, state, is_requested,
            finished_at_ms) SELECT id, 'remove-orphan-files', 'succeeded', false, freshberg.now_ms()
        FROM freshberg.relations WHERE name = 'littered'"""
    )
    assert listed() == []
