"""`freshberg check`: 0 only on evidence, 1 for a refusal, and 2 for anything else."""

import pytest

from harness import RawTable, free_port, wait_until
from harness.commands import Commands, relay_to
from harness.tables import DATA
from harness.views import RawView

TEN_O_CLOCK = {**DATA, "freshness.watermark": "2020-01-01T10:00:00Z"}


@pytest.fixture
def run(server):
    return Commands(server.url)


@pytest.fixture
def new_table(rest, namespace):
    def create(name, limit="1h", summary=DATA):
        table = RawTable.create(rest, namespace, {"freshness.stale-after": limit}, name)
        if summary:
            table.add_snapshot(summary)
        return table

    return create


def test_with_no_condition_only_fresh_passes(run, new_table):
    fresh, stale, empty = new_table("a"), new_table("b", "1ms"), new_table("c", summary=None)
    snapshot = fresh.contract()["as-of"]["snapshot-id"]
    assert run("check", fresh.dotted).startswith(
        f"pass  {fresh.dotted} is fresh: snapshot {snapshot}, last data 20"
    )
    said = run("check", f"{fresh.dotted}, {stale.dotted}", empty.dotted, status=1).splitlines()
    assert [line.split()[0] for line in said] == ["pass", "fail", "fail", "freshberg:"]
    assert "its limit is 1 ms" in said[1] and f"{empty.dotted} is unknown" in said[2]
    assert said[3].endswith(f"fails for {stale.dotted}, {empty.dotted}")
    answer = run.json("check", stale.dotted, fresh.dotted, status=1)
    assert answer["holds"] is False
    assert [
        (entry["identifier"], entry["holds"], entry["freshness"]["status"], bool(entry["message"]))
        for entry in answer["tables"]
    ] == [(stale.identifier, False, "stale", True), (fresh.identifier, True, "fresh", False)]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--max-age", " 1 Hour "], 0),
        (["--max-age=PT1H", "--require", "fresh"], 1),
        (["--max-age", "0"], 1),
        (["--require", "Stale", "--require=late"], 0),
        (["--watermark", "2020-01-01 11:00+01:00"], 0),
        (["--watermark", "2020-01-01T10:00:00.001Z"], 1),
        (["--health", "healthy, warning,critical"], 1),
        (["--health", "healthy,warning,critical", "--require", "stale"], 0),
        (["--health", "warning", "--require", "stale"], 1),
        (["--wait", "50ms"], 1),
    ],
)
def test_conditions_on_a_stale_table(run, new_table, flags, status):
    said = run("check", *flags, new_table("t", "1ms", TEN_O_CLOCK).dotted, status=status)
    assert said.startswith(["pass", "fail"][status])


def test_a_table_without_data_has_no_age_and_no_watermark(run, new_table):
    table = new_table("t", summary=None)
    assert "is not known" in run("check", table.dotted, "--max-age=1000d", status=1)
    assert "has none" in run("check", table.dotted, "--watermark=0001-01-01", status=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "TABLE is missing"),
        ([""], "the value is empty"),
        ([","], "names no table"),
        (['a."b'], "never closed"),
        (["a.b", "--max-age", "300"], "--max-age: "),
        (["a.b", "--max-age="], "the value is empty"),
        (["a.b", "--maxage=5m"], "did you mean --max-age?"),
        (["a.b", "--watermark", "01/02/2026"], "--watermark: "),
        (["a.b", "--require", "frsh"], 'did you mean "fresh"?'),
        (["a.b", "--health", ","], "--health: it must list"),
        (["missing.table", "--wait=1h"], "there is no table or namespace missing.table"),
        (["nowhere_at_all"], "there is no table or namespace nowhere_at_all"),
    ],
)
def test_a_mistake_gives_2(run, words, message):
    said = run("check", *words, status=2)
    assert said.startswith("freshberg: ") and message in said


def test_an_empty_namespace_or_an_absent_server_gives_2(run, namespace):
    assert f"{namespace} has no tables" in run("check", namespace, status=2)
    absent = f"http://127.0.0.1:{free_port()}"
    assert f"no answer from {absent}" in run("check", "a.b", "--url", absent, status=2)


def test_a_view_passes_only_if_its_tables_do(run, rest, namespace, new_table):
    first, second = new_table("a"), new_table("b")
    upstreams = {"freshness.upstreams": f"{first.dotted}, {second.dotted}"}
    RawView.create(rest, namespace, "both", properties=upstreams)
    RawView.create(rest, namespace, "plain")
    run("check", f"{namespace}.both")
    second.set_properties({"freshness.stale-after": "1ms"})
    assert f"reads {second.dotted}, which is stale" in run("check", f"{namespace}.both", status=1)
    assert f"View         {namespace}.both\nStatus       stale" in run(
        "status", f"{namespace}.both"
    )
    assert "has no contract" in run("check", f"{namespace}.plain", status=2)


def waits(relay, table):
    asked = [each.query for each in relay.requests if each.path == f"{table.path}/freshness"]
    return [query["wait"] for query in asked if "wait" in query]


def test_a_table_that_lapses_during_the_wait_must_pass_again(server, new_table):
    first, second = new_table("a"), new_table("b", summary=None)
    with (
        relay_to(server) as relay,
        Commands(relay.url).start("check", first.dotted, second.dotted, "--wait=2h") as check,
    ):
        wait_until(lambda: waits(relay, second), "a wait for the second")
        first.set_properties({"freshness.stale-after": "1ms"})
        second.add_snapshot()
        wait_until(lambda: waits(relay, first), "a wait for the first")
        first.set_properties({"freshness.stale-after": "1h"})
        assert check.finish() == 0
        assert check.said.startswith(f"freshberg: waiting: {second.dotted} is unknown")


def test_a_long_wait_is_many_requests(server, new_table):
    table = new_table("t", summary=None)

    def hurry(query):
        return {**query, "wait": "10ms"} if "wait" in query else query

    with (
        relay_to(server, hurry) as relay,
        Commands(relay.url).start("check", table.dotted, "--wait", "2 days") as check,
    ):
        wait_until(lambda: len(waits(relay, table)) > 2, "three waits to run out")
        table.add_snapshot()
        assert check.finish() == 0
    assert set(waits(relay, table)) == {"25000ms"}


@pytest.mark.parametrize(
    "flags",
    [[], ["--max-age=0"], ["--watermark=2021-01-01"], ["--require=stale", "--health=warning"]],
)
def test_a_proxy_that_drops_the_conditions_opens_no_gate(server, new_table, flags):
    table = new_table("t", "1ms", TEN_O_CLOCK)
    with relay_to(server, lambda query: {}) as relay:
        assert "is no verdict" in Commands(relay.url)("check", table.dotted, *flags, status=2)
