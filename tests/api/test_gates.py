"""Requests that demand a status, an age or a watermark, and those that wait for one."""

import json
import re
import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import timedelta, timezone
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pyarrow as pa
import pytest
from pyiceberg.exceptions import RESTError

from freshberg import StaleTableError
from harness import RawTable, instant, rfc3339, wait_until
from harness.tables import DATA

MANUAL = Path(__file__).parents[2] / "docs" / "use/gates.md"


@pytest.fixture
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def table(rest, namespace):
    """It has no data yet."""
    limits = {"freshness.warn-after": "5m", "freshness.stale-after": "10m"}
    return RawTable.create(rest, namespace, limits)


def ask(table, query="", **options):
    return table.rest.send("GET", f"{table.path}/freshness?{query}", **options).status_code


def refusal(table, query, status=412):
    return table.rest.error("GET", f"{table.path}/freshness?{query}", status)["message"]


def through(time):
    return {**DATA, "freshness.watermark": rfc3339(time)}


class Waiting:
    """A request that has been sent, and that nothing but the test will answer."""

    def __init__(self, server, table, **parameters):
        self.connection = HTTPConnection("127.0.0.1", server.port, timeout=30)
        query = urlencode({"wait": "5m", **parameters})
        self.connection.request("GET", f"{table.path}/freshness?{query}")

    def is_answered(self):
        poller = select.poll()
        poller.register(self.connection.sock, select.POLLIN)
        return bool(poller.poll(0))

    def answer(self):
        response = self.connection.getresponse()
        return response.status, json.load(response)


@contextmanager
def waiting(server, table, count=1, **parameters):
    with ExitStack() as cleanup:
        requests = [Waiting(server, table, **parameters) for _ in range(count)]
        for request in requests:
            cleanup.callback(request.connection.close)
        # A later request that waits in vain gives these the time to start waiting.
        query = {"require": "fresh", **parameters, "wait": "100ms"}
        server.rest.error("GET", f"{table.path}/freshness", 412, params=query)
        assert not any(request.is_answered() for request in requests)
        yield requests


def test_require_accepts_only_the_statuses_that_it_lists(table, clock):
    queries = ["require=fresh", "require=Fresh,%20LATE", "require=fresh,late,unknown"]
    assert [ask(table, query) for query in queries] == [412, 412, 200]
    table.add_snapshot()
    assert [ask(table, query) for query in queries] == [200, 200, 200]
    clock.advance(minutes=6)
    assert [ask(table, query) for query in queries] == [412, 200, 200]
    clock.advance(minutes=6)
    assert [ask(table, query) for query in queries] == [412, 412, 412]


def test_a_refusal_has_the_warning_and_the_contract_beside_the_error(rest, table, clock):
    table.add_snapshot()
    clock.advance(minutes=12)
    answer = rest.get(f"{table.path}/freshness?require=fresh", expect=412)
    assert answer["error"]["type"] == "StaleTableException"
    assert answer["freshness"]["status"] == "stale"
    assert answer["error"]["message"].endswith(answer["freshness"]["warning"])


def test_health_accepts_only_the_values_that_it_lists(table):
    assert ask(table, "health=healthy") == 200
    table.add_snapshot(has_manifest_list=False)
    wait_until(lambda: table.contract()["health"]["status"] == "critical")
    assert "roll back" in refusal(table, "health=healthy,warning")
    assert ask(table, "health=critical") == 200


def test_max_age_is_the_readers_own_limit(table, clock):
    assert "not known" in refusal(table, "max-age=100d")
    table.add_snapshot()
    clock.advance(minutes=2)
    assert "allows 1 min" in refusal(table, "max-age=1m")
    clock.advance(minutes=20)
    assert ask(table, "max-age=1+Hour") == 200
    assert ask(table, "max-age=1h&require=fresh") == 412


def test_a_watermark_gate_opens_at_that_very_time_however_it_is_written(table, clock):
    assert "has none" in refusal(table, "watermark=2020-01-01")
    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    table.add_snapshot(through(midnight))
    for time, status in (midnight, 200), (midnight + timedelta(days=1), 412):
        for typed in [
            rfc3339(time),
            f"{time:%Y-%m-%d}",
            f"{time:%Y-%m-%dT%H:%MZ}",
            f"{time:%Y-%m-%d%%20%H:%M:%S}",
            time.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat(),
            time.astimezone(timezone(timedelta(hours=-8))).isoformat(),
            round(time.timestamp() * 1000),
        ]:
            assert ask(table, f"watermark={typed}") == status, typed
    assert ask(table, f"watermark={rfc3339(midnight + timedelta(milliseconds=1))}") == 412


def test_a_bad_gate_is_refused_and_never_opens(table):
    table.add_snapshot()
    for query, cause in [
        ("require=frsh", 'did you mean "fresh"'),
        ("require=", "must list some"),
        ("requires=fresh", 'did you mean "require"'),
        ("require=fresh&require=stale", "twice"),
        ("health=ok", "healthy"),
        ("max_age=5m", 'did you mean "max-age"'),
        ("max-age=300", "ambiguous"),
        ("max-age=", "not a duration"),
        ("watermark=1798192800", "epoch milliseconds"),
        ("watermark=01/02/2026", "not a time"),
        ("watermark=2026-02-30", "not a time"),
        ("watermark=%ff", "watermark"),
        ("require=fresh&wait=6m", "at most 5 min"),
        ("require=fresh&wait=30", "ambiguous"),
        ("wait=30s", "something to wait for"),
        ("require=fresh&wait=1s&at=2020-01-01", "the past"),
        ("at=2020-01-01&ref=main", "only one"),
        ("snapshot-id=1e5", "integer"),
    ]:
        assert cause in refusal(table, query, 400), query


def test_the_header_and_the_parameter_must_both_hold(table):
    headers = {"Freshberg-Require": "fresh, late"}
    assert ask(table, headers=headers) == 412
    assert ask(table, "require=fresh,unknown", headers=headers) == 412
    assert ask(table, "require=unknown", headers=headers) == 400


def test_the_header_stops_a_load_ahead_of_a_304_but_no_commit(rest, table, clock):
    require = {"Freshberg-Require": "fresh,late,unknown"}
    assert rest.get(table.path, headers=require)["metadata"]
    table.add_snapshot(has_manifest_list=False)
    wait_until(lambda: table.contract()["health"]["status"] == "critical")
    clock.advance(minutes=12)
    cached = {"If-None-Match": rest.send("GET", table.path).headers["ETag"]}
    rest.get(table.path, headers=cached, expect=304)
    assert "metadata" not in rest.get(table.path, headers=cached | require, expect=412)
    rest.call("HEAD", table.path, headers=require)
    error = rest.error("GET", table.path, 400, headers={"Freshberg-Require": "true"})
    assert "Freshberg-Require" in error["message"]
    rest.post(table.path, table.snapshot_request(), headers=require)
    assert rest.get(table.path, headers=require)["metadata"]


def test_pyiceberg_fails_on_a_stale_table_with_the_warning(server, catalog, namespace, clock):
    rows = pa.table({"id": [1, 2]})
    name = f"{namespace}.orders"
    catalog.create_table(name, rows.schema, properties={"freshness.stale-after": "5m"}).append(rows)
    reader = server.catalog({"header.Freshberg-Require": "fresh,late,unknown"})
    assert reader.load_table(name).scan().to_arrow().num_rows == 2
    clock.advance(minutes=12)
    with pytest.raises(RESTError, match=f"{name} last received data 12 min.*its limit is 5 min"):
        reader.load_table(name)


def test_a_wait_is_answered_at_once_if_the_gate_is_open(table):
    table.add_snapshot()
    assert ask(table, "require=fresh&wait=5m", timeout=30) == 200
    assert ask(table, "require=stale&wait=0") == 412


def test_a_wait_outlasts_other_commits_and_ends_with_the_right_one(replicas, table, clock):
    wanted = clock.now() - timedelta(minutes=1)
    with waiting(replicas.second, table, watermark=rfc3339(wanted)) as (request,):
        table.add_snapshot(through(wanted - timedelta(seconds=1)))
        replicas.settle()
        assert not request.is_answered()
        snapshot_id = table.add_snapshot(through(wanted))
        status, contract = request.answer()
    assert (status, contract["as-of"]["snapshot-id"]) == (200, str(snapshot_id))


def test_a_wait_ends_with_a_heartbeat_or_a_change_of_policy(replicas, rest, namespace, clock):
    table = RawTable.create(rest, namespace)
    table.add_snapshot()
    with waiting(replicas.second, table, require="fresh") as (request,):
        body = {"updates": {"freshness.stale-after": "1h"}}
        rest.post(f"/v1/namespaces/{namespace}/properties", body)
        assert request.answer()[0] == 200
    now = rfc3339(clock.now())
    with waiting(replicas.second, table, watermark=now) as (request,):
        rest.post(f"{table.path}/freshness/heartbeat", {"writer": "etl", "watermark": now})
        assert request.answer()[0] == 200


def test_a_wait_ends_when_time_alone_opens_the_gate(table):
    table.add_snapshot()
    table.set_properties({"freshness.stale-after": "1s", "freshness.warn-after": "off"})
    contract = table.contract(require="stale", wait="5m")
    assert instant(contract["evaluated-at"]) > instant(contract["stale-at"])


def test_a_wait_ends_when_an_upstream_arrives_or_gets_data(replicas, rest, namespace, table):
    table.set_properties({"freshness.upstreams": f"{namespace}.source"})
    table.add_snapshot()
    source = RawTable.create(rest, namespace)
    source.add_snapshot()
    with waiting(replicas.second, table, require="fresh") as (request,):
        source = source.rename("source")
        assert request.answer()[0] == 200
    rest.delete(source.path)
    with waiting(replicas.second, table, require="fresh") as (request,):
        RawTable.create(rest, namespace, name="source").add_snapshot()
        assert request.answer()[0] == 200


@pytest.mark.parametrize("is_renamed", [False, True], ids=["drop", "rename"])
def test_a_wait_ends_when_the_table_goes(replicas, rest, table, is_renamed):
    with waiting(replicas.second, table, require="fresh") as (request,):
        if is_renamed:
            table.rename("other")
        else:
            rest.delete(table.path)
        status, answer = request.answer()
    assert (status, answer["error"]["type"]) == (404, "NoSuchTableException")


def test_a_wait_ends_when_the_server_stops(replicas, table):
    with waiting(replicas.second, table, require="fresh") as (request,):
        replicas.second.restart()
        status, answer = request.answer()
    assert status == 503 and "ask again" in answer["error"]["message"]


def test_a_client_that_hangs_up_stops_waiting(server, table):
    with waiting(server, table, require="fresh"):
        pass
    wait_until(lambda: re.search(f"{table.name}.*hung up", server.log))


def test_five_hundred_waiting_requests_hold_no_database_connection(start_server):
    server = start_server("--database-connections=2")
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales", {"freshness.stale-after": "1h"})
    with waiting(server, table, 500, require="fresh") as requests:
        assert table.load()["freshness"]["status"] == "unknown"
        table.add_snapshot()
        assert [request.answer()[0] for request in requests] == [200] * 500


def test_the_manuals_scheduler_waits_for_a_complete_hour(
    server, catalog, namespace, clock, monkeypatch
):
    for name in ["CREDENTIAL", "CREDENTIAL_FILE", "TOKEN", "TOKEN_FILE", "CA_CERT"]:
        monkeypatch.delenv(f"FRESHBERG_{name}", raising=False)
    monkeypatch.setenv("FRESHBERG_URL", server.url)
    recipe = {}
    exec(re.search(r"```python\n(from datetime .*?)```", MANUAL.read_text(), re.DOTALL)[1], recipe)
    hour = (clock.now() - timedelta(hours=3)).replace(minute=0, second=0, microsecond=0)

    def rows(minutes):
        return pa.table({"ts": [hour + timedelta(minutes=minutes)]})

    policy = {"freshness.event-time-column": "ts", "freshness.allowed-lateness": "5m"}
    table = catalog.create_table(f"{namespace}.clicks", rows(0).schema, properties=policy)
    table.append(rows(64))
    arguments = f"{namespace}.clicks", hour
    RawTable(server.rest, namespace, "clicks").contract(watermark=rfc3339(hour), wait="30s")
    with pytest.raises(StaleTableError, match="The watermark of"):
        recipe["wait_for_hour"](*arguments, patience=timedelta(milliseconds=200))
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(recipe["wait_for_hour"], *arguments, patience=timedelta(seconds=60))
        table.append(rows(65))
        assert outcome.result() == table.current_snapshot().snapshot_id
