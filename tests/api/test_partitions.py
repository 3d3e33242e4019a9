"""The freshness of each value of a partition field."""

import json
from datetime import timedelta

import pyarrow as pa
import pytest

from harness import instant, namespace_path, rfc3339, wait_until
from harness.commands import Commands
from harness.following import events
from harness.manifests import BY_DAY, File, ManifestTable, findings, surveyed
from harness.openapi import check_response
from harness.regions import REGIONS, by_region, load, partitions
from harness.rows import raw
from harness.tables import STREAMED, set_ref

PROMISE = {"partition_by": "region", "stale_after": "1h", "event_time_column": "ts"}


@pytest.fixture
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def freshberg(server):
    return Commands(server.url)


@pytest.fixture
def table(rest, namespace, clock):
    """`apac` is two hours behind the others."""
    table = by_region(rest, namespace, **PROMISE)
    load(table, clock.now())
    clock.advance(hours=2)
    load(table, clock.now(), "eu", "us")
    return table


def statuses(table):
    return {name.removeprefix("region="): one["status"] for name, one in partitions(table).items()}


def verdict(table, **parameters):
    contract = table.contract(**parameters)
    return contract["status"], *contract["reasons"]


def test_the_table_takes_the_worst_value_and_names_it(rest, table, clock, replicas):
    contract = replicas.on_second(table).load()["freshness"]
    assert (contract["status"], contract["reasons"]) == ("stale", ["data-too-old"])
    assert f"{table.dotted} (region=apac) last received data 2 h ago" in contract["warning"]
    values = partitions(table)
    assert statuses(table) == {"apac": "stale", "eu": "fresh", "us": "fresh"}
    assert contract["as-of"]["committed-at"] == values["region=apac"]["as-of"]
    assert contract["watermark"]["time"] == values["region=apac"]["watermark"]
    assert values["region=eu"]["watermark"] > contract["watermark"]["time"]
    check_response(rest.send("GET", f"{table.path}/freshness/partitions"))

    load(table, clock.now(), "apac")
    assert verdict(table) == ("fresh",)
    replicas.settle()
    changes = events(rest, "status", table=table.dotted)
    assert [change["to"] for change in changes][-3:] == ["fresh", "stale", "fresh"]


def test_real_rows_of_one_region_two_days_behind(rest, catalog, namespace, clock):
    schema = pa.schema([("region", pa.string()), ("ts", pa.timestamp("us", "UTC"))])
    real = catalog.create_table((namespace, "orders"), schema)
    with real.update_spec() as spec:
        spec.add_identity("region")
    table = raw(rest, real)
    settings = {"event-time-column": "ts", "max-watermark-lag": "1h"}
    rest.put(f"{table.path}/freshness/policy", settings)
    now = clock.now()
    real.refresh().append(pa.table([REGIONS, [now - timedelta(days=2), now, now]], schema=schema))
    assert verdict(table) == ("fresh",)

    rest.put(f"{table.path}/freshness/policy", {"partition-by": "Region"})
    contract = table.contract()
    assert contract["reasons"] == ["watermark-behind"]
    assert "(region=apac) is 2 d behind" in contract["warning"]

    rest.put(f"{table.path}/freshness/policy", {"partition-by": None})
    assert verdict(table) == ("fresh",)


@pytest.mark.parametrize("typed", ["region=eu", " region = eu ", "Region='eu'", "region=EU"])
def test_a_gate_takes_one_value(table, typed):
    assert table.contract(partition=typed, require="fresh")["status"] == "fresh"


def test_a_gate_on_a_value_waits_for_that_value(rest, table, clock, freshberg):
    freshberg("check", table.dotted, "--partition", "region=eu")
    said = freshberg("check", table.dotted, "--partition", "region=apac", status=1)
    assert "(region=apac)" in said
    assert "no-data" in table.contract(partition="region=mars")["reasons"]
    gate = ["check", table.dotted, "--partition=region=apac", "--watermark", rfc3339(clock.now())]
    with freshberg.start(*gate, "--wait=1m") as check:
        load(table, clock.now(), "eu")
        freshberg(*gate, status=1)
        load(table, clock.now(), "apac")
        assert check.finish() == 0, check.said


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"partition": "eu"}, "such as region=eu"),
        ({"partition": "country=de"}, "set freshness.partition-by"),
        ({"partition": "region=eu", "ref": "audit"}, "cannot go with"),
    ],
)
def test_a_partition_that_cannot_be_told_is_refused(rest, table, query, words):
    assert words in rest.error("GET", f"{table.path}/freshness", 400, params=query)["message"]


def test_a_retired_value_counts_again_once_it_gets_data(rest, table, clock, freshberg):
    assert "stale" in freshberg("partitions", table.dotted).splitlines()[1]
    assert "retired" in freshberg("partitions", table.dotted, "--retire", "region=apac")
    assert verdict(table) == ("fresh",)
    assert "no partition" in freshberg("partitions", table.dotted, "--retire=region=x", status=1)
    table.compact()
    assert verdict(table) == ("fresh",) and partitions(table)["region=apac"]["retired-at"]

    clock.advance(minutes=1)
    load(table, clock.now(), "apac")
    clock.advance(hours=2)
    load(table, clock.now(), "eu", "us")
    assert "(region=apac)" in table.contract()["warning"]


def test_neither_compaction_nor_a_rebuild_renews_a_value(table, clock):
    table.compact()
    assert statuses(table)["apac"] == "stale"
    files = table.files(table.head())
    rebuilt = [file.rewritten(size=file.size + 1) for file in files]
    table.write([*rebuilt, File(clock.now(), day="eu")], files, "overwrite")
    assert statuses(table) == {"apac": "stale", "eu": "fresh", "us": "fresh"}
    assert verdict(table) == ("stale", "data-too-old")


def test_a_rollback_and_a_delete_take_back_what_a_value_earned(table, clock):
    before = table.head()
    load(table, clock.now(), "apac")
    table.commit(set_ref(before))
    assert statuses(table)["apac"] == "stale"
    clock.advance(minutes=1)
    late = File(clock.now(), day="apac")
    table.write([late])
    assert verdict(table) == ("fresh",)
    table.write([], [late], "delete")
    assert verdict(table) == ("stale", "data-too-old")


def test_a_stream_that_feeds_one_region_is_not_fresh(table, clock):
    load(table, clock.now(), "eu", summary=STREAMED)
    assert verdict(table) == ("stale", "data-too-old")
    load(table, clock.now(), "apac", summary=STREAMED)
    assert verdict(table) == ("fresh",)


def test_a_branch_and_an_old_snapshot_have_their_own_values(table, clock):
    behind = table.head()
    load(table, clock.now(), "eu", ref="some")
    load(table, clock.now(), ref="all")
    assert "(region=apac)" in table.contract(ref="some")["warning"]
    assert verdict(table, ref="all") == ("fresh",)
    assert verdict(table) == ("stale", "data-too-old")
    table.commit(set_ref(table.head("all")))
    assert verdict(table) == ("fresh",)
    assert verdict(table, snapshot_id=behind) == ("stale", "data-too-old")


def test_a_successor_knows_how_old_each_value_is(rest, namespace, table, clock):
    files = table.files(table.head())
    built = by_region(rest, namespace, event_time_column="ts")
    built.write([*(file.rewritten() for file in files), File(clock.now(), day="eu")])
    rest.delete(table.path)
    successor = built.rename(table.name)
    assert "(region=apac)" in successor.contract()["warning"]


def test_a_namespaces_field_means_nothing_to_a_table_without_it(rest, namespace, clock):
    updates = {"freshness.partition-by": "region", "freshness.stale-after": "1h"}
    rest.post(f"{namespace_path(namespace)}/properties", {"updates": updates})
    plain, parted = ManifestTable.create(rest, namespace), by_region(rest, namespace)
    load(parted, None)
    clock.advance(hours=2)
    plain.write([File()])
    load(parted, None, "eu")
    assert (verdict(plain), verdict(parted)) == (("fresh",), ("stale", "data-too-old"))


def test_a_field_that_cannot_serve_is_refused_as_it_is_typed(rest, namespace):
    def refusal(table, field):
        path = f"{table.path}/freshness/policy"
        return rest.error("PUT", path, 400, json={"partition-by": field})["message"]

    assert "it is partitioned by region" in refusal(by_region(rest, namespace), "regoin")
    assert "not partitioned" in refusal(ManifestTable.create(rest, namespace), "region")
    daily = ManifestTable.create(rest, namespace, **{"partition-spec": BY_DAY})
    assert "meant to stop" in refusal(daily, "day")


def test_values_come_in_pages_and_too_many_are_refused(rest, namespace, clock):
    table = by_region(rest, namespace, **PROMISE)
    load(table, clock.now(), *(f"r{number:03}" for number in range(250)))
    seen, token = [], ""
    while token is not None:
        query = {"pageToken": token, "pageSize": 100}
        page = rest.get(f"{table.path}/freshness/partitions", params=query)
        seen.append(len(page["partitions"]))
        token = page["next-page-token"]
    assert seen == [100, 100, 50]

    load(table, clock.now(), *(f"s{number}" for number in range(9751)))
    contract = wait_until(
        lambda: (c := table.contract())["reasons"][:1] == ["partitions-unknown"] and c, "it"
    )
    assert "limit of 10,000 values" in contract["warning"]
    assert contract["watermark"]["time"] is None and partitions(table) == {}


def test_a_commit_writes_only_the_values_that_it_touches(rest, server, namespace, clock):
    table = by_region(rest, namespace, **PROMISE)
    load(table, clock.now(), *(f"r{number:03}" for number in range(300)))
    surveyed(table)
    versions = "SELECT label, xmin::text FROM freshberg.partition_values WHERE label ~ '=r[0-9]'"
    before = set(server.sql(versions))
    load(table, clock.now(), "r007")
    surveyed(table)
    assert [label for label, _ in set(server.sql(versions)) - before] == ["region=r007"]


def test_a_values_text_stays_text(rest, namespace, clock, freshberg):
    odd = "a/b=c'; \x1b[31m\"é%2F"
    table = by_region(rest, namespace, **PROMISE)
    load(table, clock.now(), odd, None)
    clock.advance(hours=2)
    load(table, clock.now(), "eu")
    assert "\x1b[31m" not in freshberg("partitions", table.dotted)
    for name, value in partitions(table).items():
        if value["status"] == "stale":
            assert verdict(table, partition=name)[0] == "stale"
            freshberg("partitions", table.dotted, "--retire", name)
    assert len(partitions(table)) == 3 and verdict(table) == ("fresh",)


def stop_one_value(table, clock, values):
    for hour in range(18):
        load(table, clock.now(), *(values if hour < 12 else values[1:]))
        clock.advance(hours=1)
    return surveyed(table)


def test_with_no_setting_a_value_that_stops_is_a_finding(rest, namespace, clock):
    table = by_region(rest, namespace)
    contract = stop_one_value(table, clock, REGIONS)
    assert contract["health"]["status"] == "warning"
    assert "region=apac" in findings(contract)["partition-silent"]["message"]
    assert [name for name, one in partitions(table).items() if one["silent"]] == ["region=apac"]
    rest.delete(f"{table.path}/freshness/partitions/region=apac")
    assert "partition-silent" not in findings(table.contract())


def test_partitions_by_date_or_id_raise_none(rest, namespace, clock):
    for field, values in [("batch_id", REGIONS), ("part", ("2026-12-24", "2026-12-25"))]:
        table = by_region(rest, namespace, field)
        assert "partition-silent" not in findings(stop_one_value(table, clock, values))
        assert partitions(table) == {}


def test_an_agent_can_ask_about_one_value(rest, table):
    def use(tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return json.loads(rest.post("/mcp", call)["result"]["content"][0]["text"])

    assert not use("check_freshness", tables=[table.dotted])["holds"]
    assert use("check_freshness", tables=[table.dotted], partition="region=eu")["holds"]
    profile = use("get_table_profile", table=table.dotted)
    [behind] = profile["partitions-in-trouble"]
    assert (behind["partition"], behind["status"]) == ("region=apac", "stale")
    assert instant(behind["as-of"]) and profile["settings"]["partition-by"] == "region"
