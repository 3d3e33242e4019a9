"""Limits and the other `freshness.` properties: what they do, and how they may be written."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harness import RawTable, instant, namespace_path, rfc3339
from harness.tables import DATA, DELETE, EMPTY, REWRITE, SCHEMA

MINUTE_MS = 60_000


@pytest.fixture
def shared_server(replicas):
    return replicas.first


def prefixed(settings):
    return {f"freshness.{key}": value for key, value in settings.items()}


@pytest.fixture
def make(rest, namespace):
    """A table with these settings, and with one data commit unless it is to be empty."""

    def make_table(settings=None, empty=False, within=namespace):
        table = RawTable.create(rest, within, prefixed(settings or {}))
        if not empty:
            table.add_snapshot()
        return table

    return make_table


def verdict(table):
    contract = table.contract()
    return contract["status"], *contract["reasons"]


def policy_of(table):
    return table.rest.get(f"{table.path}/freshness/policy")


def put_policy(table, settings, **options):
    return table.rest.put(f"{table.path}/freshness/policy", settings, **options)


def set_on_namespace(rest, namespace, settings, removals=(), **options):
    body = {"updates": prefixed(settings), "removals": [f"freshness.{key}" for key in removals]}
    return rest.post(f"{namespace_path(namespace)}/properties", body, **options)


def test_a_table_goes_from_fresh_to_late_to_stale_and_back(make, clock):
    table = make({"warn-after": "5m", "stale-after": "10m"})
    fresh = table.contract()
    assert fresh["status"] == "fresh"
    assert fresh["policy"] == {
        "stale-after-ms": 10 * MINUTE_MS,
        "warn-after-ms": 5 * MINUTE_MS,
        "from": "table",
    }
    limit = instant(fresh["as-of"]["committed-at"]) + timedelta(minutes=10)
    assert fresh["stale-at"] == rfc3339(limit)
    clock.advance(minutes=6)
    assert verdict(table) == ("late", "data-late")
    clock.advance(minutes=6)
    assert verdict(table) == ("stale", "data-too-old", "data-late")
    assert f"{table.dotted} last received data 12 min" in table.contract()["warning"]
    assert table.contract(at=rfc3339(limit))["status"] == "late"
    assert table.contract(at=rfc3339(limit + timedelta(milliseconds=1)))["status"] == "stale"
    table.add_snapshot()
    assert verdict(table) == ("fresh",)


def test_reasons_come_worst_first(make, clock):
    table = make({"max-watermark-lag": "1h", "warn-after": "5m", "stale-after": "10m"})
    assert verdict(table) == ("unknown", "watermark-unknown")
    clock.advance(minutes=11)
    assert verdict(table) == ("stale", "data-too-old", "data-late", "watermark-unknown")


def test_a_table_without_data_is_unknown_until_its_limit_passes(make, clock):
    table = make({"stale-after": "10m"}, empty=True)
    assert verdict(table) == ("unknown", "no-data")
    clock.advance(minutes=11)
    assert verdict(table) == ("stale", "no-data")
    table.add_snapshot()
    table.add_snapshot({**DELETE, "total-data-files": "0"})
    assert verdict(table) == ("unknown", "no-data")
    clock.advance(minutes=11)
    assert verdict(table) == ("stale", "no-data")


def test_a_static_table_is_fresh_once_it_has_data_whatever_it_inherits(
    rest, namespace, make, clock
):
    limits = {"warn-after": "1m", "deadline": "@hourly", "max-watermark-lag": "1m"}
    set_on_namespace(rest, namespace, limits)
    table = make({"stale-after": "Never"}, empty=True)
    assert verdict(table) == ("unknown", "no-data")
    table.add_snapshot()
    clock.advance(days=30)
    assert verdict(table) == ("fresh",)
    assert table.contract()["stale-at"] is None


def test_a_tables_own_limit_outranks_an_inherited_never(rest, namespace, make, clock):
    set_on_namespace(rest, namespace, {"stale-after": "never"})
    table = make({"deadline": "@hourly"})
    clock.advance(hours=2)
    assert verdict(table) == ("stale", "deadline-missed")
    assert table.contract()["policy"]["from"] == "table"


def test_off_cancels_an_inherited_limit(rest, namespace, make, clock):
    set_on_namespace(rest, namespace, {"stale-after": "1m", "warn-after": "1m"})
    table = make({"stale-after": "off", "warn-after": "off"})
    clock.advance(minutes=5)
    assert verdict(table) == ("unknown", "no-policy")


def test_watermark_lag_is_judged_however_recent_the_commits(make, clock):
    table = make({"max-watermark-lag": "10m", "watermark-key": "etl.through"}, empty=True)
    table.add_snapshot({**DATA, "etl.through": rfc3339(clock.now() - timedelta(minutes=11))})
    assert verdict(table) == ("stale", "watermark-behind")
    table.add_snapshot({**DATA, "etl.through": rfc3339(clock.now())})
    assert verdict(table) == ("fresh",)
    put_policy(table, {"watermark-source": "observed"})
    assert verdict(table) == ("unknown", "watermark-unknown")


@pytest.mark.parametrize(
    ("key", "summary"), [("idle-is-fresh", EMPTY), ("overwrite-is-data", REWRITE)]
)
def test_what_counts_as_data_can_change_after_the_commit(
    rest, namespace, make, clock, key, summary
):
    table = make({"stale-after": "5m"})
    clock.advance(minutes=6)
    table.add_snapshot(summary)
    assert verdict(table) == ("stale", "data-too-old")
    set_on_namespace(rest, namespace, {key: " TRUE "})
    assert verdict(table) == ("fresh",)
    put_policy(table, {key: False})
    assert verdict(table) == ("stale", "data-too-old")


def test_owner_and_authority_have_defaults(rest, namespace):
    table = RawTable.create(rest, namespace, {"owner": "etl"})
    assert (table.contract()["owner"], table.contract()["authority"]) == ("etl", None)
    set_on_namespace(rest, namespace, {"owner": "checkout team", "authority": "System of Record"})
    contract = table.contract()
    assert (contract["owner"], contract["authority"]) == ("checkout team", "system-of-record")


def test_health_thresholds_are_inherited_and_can_be_turned_off(rest, namespace, make):
    def severity():
        findings = table.contract()["health"]["findings"]
        return {found["code"]: found["severity"] for found in findings}.get("too-many-snapshots")

    key = "health.too-many-snapshots"
    table = make()
    set_on_namespace(rest, namespace, {f"{key}.warning": "1", f"{key}.critical": "2"})
    assert severity() == "warning"
    table.add_snapshot()
    assert severity() == "critical"
    put_policy(table, {f"{key}.warning": "1,000", f"{key}.critical": "off"})
    assert severity() is None


def test_each_key_comes_from_the_nearest_place_that_sets_it(rest, namespace, make):
    inner = [namespace, "eu"]
    outer = {"stale-after": "3h", "warn-after": "3m", "owner": "outer"}
    set_on_namespace(rest, namespace, outer)
    near = prefixed({"stale-after": "2h", "warn-after": "2m"})
    rest.post("/v1/namespaces", {"namespace": inner, "properties": near})
    named = {"scope": namespace, "settings": {**outer, "time-zone": "Asia/Tokyo"}}
    rest.put(f"/v1/freshness/policies/{namespace}", named)
    table = make({"stale-after": "1h"}, within=inner)
    assert policy_of(table)["policy"] == {
        "stale-after": {"value": "1h", "from": "table"},
        "warn-after": {"value": "2m", "from": f"namespace:{namespace}.eu"},
        "owner": {"value": "outer", "from": f"namespace:{namespace}"},
        "time-zone": {"value": "Asia/Tokyo", "from": f"policy:{namespace}"},
    }


def test_every_kind_of_change_shows_in_the_next_answer_of_another_server(
    replicas, rest, namespace, make
):
    table = make()
    named = f"/v1/freshness/policies/{namespace}"

    def limit():
        policy = replicas.on_second(table).load()["freshness"]["policy"]
        return policy["stale-after-ms"], policy["from"]

    assert limit() == (None, None)
    rest.put(named, {"scope": namespace, "settings": {"stale-after": "3m"}})
    assert limit() == (3 * MINUTE_MS, f"policy:{namespace}")
    set_on_namespace(rest, namespace, {"stale-after": "2m"})
    assert limit() == (2 * MINUTE_MS, f"namespace:{namespace}")
    table.set_properties({"freshness.stale-after": "1m"})
    assert limit() == (MINUTE_MS, "table")
    put_policy(table, {"stale-after": None})
    assert limit() == (2 * MINUTE_MS, f"namespace:{namespace}")
    set_on_namespace(rest, namespace, {}, removals=["stale-after"])
    assert limit() == (3 * MINUTE_MS, f"policy:{namespace}")
    rest.delete(named)
    assert limit() == (None, None)


def test_a_moved_table_takes_the_policy_of_its_new_namespace(rest, namespace, make):
    table = make()
    assert verdict(table) == ("unknown", "no-policy")
    moved = RawTable(rest, [namespace, "gold"], table.name)
    properties = prefixed({"stale-after": "1h"})
    rest.post("/v1/namespaces", {"namespace": moved.namespace, "properties": properties})
    rest.post("/v1/tables/rename", {"source": table.identifier, "destination": moved.identifier})
    assert verdict(moved) == ("fresh",)


def test_the_policy_route_makes_an_ordinary_commit(make):
    table = make({"owner": "a"})
    as_of = table.contract()["as-of"]["committed-at"]
    settings = {"freshness.stale-after": "5m", "idle-is-fresh": True, "owner": None}
    answer = put_policy(table, {**settings, "health.small-files.warning": 50})
    assert answer == policy_of(table)
    properties = table.load()["metadata"]["properties"]
    assert {key: properties[key] for key in properties if key.startswith("freshness.")} == prefixed(
        {"stale-after": "5m", "idle-is-fresh": "true", "health.small-files.warning": "50"}
    )
    assert table.history()[0]["kind"] == "metadata"
    assert table.contract()["as-of"]["committed-at"] == as_of


def test_the_policy_route_refuses_a_whole_request_for_one_bad_part(rest, namespace, make):
    table = make()
    path = f"{table.path}/freshness/policy"
    for body, cause in [
        ({"warn-after": "1m", "stale-after": 5}, "ambiguous"),
        ({"warn-after": "1m", "stale-after": {"value": "5m"}}, "must be a string or null"),
        ({"upstreams": ["a.b", 7]}, "upstreams"),
        (["stale-after"], "object"),
    ]:
        assert cause in rest.error("PUT", path, 400, json=body)["message"]
    assert policy_of(table)["policy"] == {}
    rest.error("PUT", f"{namespace_path(namespace)}/tables/none/freshness/policy", 404, json={})


def test_durations_are_read_as_people_type_them(make):
    table = make()
    for typed, minutes in {
        "5m": 5,
        "5 min": 5,
        " 5 Minutes\n": 5,
        "5\u00a0min": 5,
        "PT5M": 5,
        "300000ms": 5,
        "1h30m": 90,
        "1.5h": 90,
        "1 hour, 30 minutes": 90,
        "2d": 2880,
        "P1DT1H": 1500,
    }.items():
        contract = table.set_properties({"freshness.stale-after": typed})["freshness"]
        assert contract["policy"]["stale-after-ms"] == minutes * MINUTE_MS, typed


BAD_SETTINGS = [
    ("freshness.stale-after", "300", "ambiguous"),
    ("freshness.stale-after", "1,5h", "comma"),
    ("freshness.stale-after", "-5m", "negative"),
    ("freshness.stale-after", "1 month", "count days"),
    ("freshness.stale-after", "0", "write never"),
    ("freshness.stale-after", " ", "it is empty"),
    ("freshness.warn-after", "5 parsecs", "not a unit"),
    ("freshness.max-watermark-lag", "9999999d", "100 years"),
    ("freshness.max-source-age", "soon", "not a duration"),
    ("freshness.allowed-lateness", "10", "ambiguous"),
    ("freshness.deadline-window", "x" * 20_000, "16384 bytes"),
    ("freshness.deadline", "06:00", "0 6 * * 1-5"),
    ("freshness.deadline", "0 0 6 * * *", "leave out seconds"),
    ("freshness.deadline", "0 6 30 2 *", "never fires"),
    ("freshness.time-zone", "Europe/Berlinn", '"Europe/Berlin"'),
    ("freshness.time-zone", "PST", "America/Los_Angeles"),
    ("freshness.idle-is-fresh", "maybe", "true"),
    ("freshness.overwrite-is-data", "2", "true"),
    ("freshness.event-time-unit", "days", "s, ms, us, ns"),
    ("freshness.watermark-source", "obsreved", '"observed"'),
    ("freshness.authority", "derivd", '"derived"'),
    ("freshness.maintenance", "observ", '"observe"'),
    ("freshness.owner", "x" * 501, "500 bytes"),
    ("freshness.health.small-files.warning", "0,5", "above zero"),
    ("freshness.health.small-file.warning", "5", '"freshness.health.small-files.warning"'),
    ("freshness.stale_after", "5m", '"freshness.stale-after"'),
    ("Freshness.Stale-After", "5m", '"freshness.stale-after"'),
    ("freshness.stale-after ", "5m", '"freshness.stale-after"'),
    ("freshness.watermark", "2026-01-01", "snapshot's summary"),
]


@pytest.mark.parametrize("way", ["commit", "create", "namespace", "new namespace", "named"])
def test_a_bad_setting_is_refused_with_its_key_and_the_cause(rest, namespace, make, way):
    table = make()
    file = table.load()["metadata-location"]
    tables = f"{namespace_path(namespace)}/tables"
    for key, value, cause in BAD_SETTINGS:
        bad = {key: value}
        path, body = {
            "commit": (
                table.path,
                {"requirements": [], "updates": [{"action": "set-properties", "updates": bad}]},
            ),
            "create": (tables, {"name": "new", "schema": SCHEMA, "properties": bad}),
            "namespace": (f"{namespace_path(namespace)}/properties", {"updates": bad}),
            "new namespace": ("/v1/namespaces", {"namespace": [namespace, "x"], "properties": bad}),
            "named": ("/v1/freshness/policies", {"name": namespace, "settings": bad}),
        }[way]
        message = rest.error("POST", path, 400, json=body)["message"]
        assert key in message and cause in message, message
    assert table.load()["metadata-location"] == file
    assert policy_of(table)["policy"] == {}
    assert len(rest.get(tables)["identifiers"]) == 1


def test_an_event_time_column_must_exist(make):
    table = make()
    refusal = put_policy(table, {"event-time-column": "tss"}, expect=400)["error"]["message"]
    assert "tss" in refusal
    assert "event-time-column" in put_policy(table, {"event-time-column": "ts"})["policy"]


def test_a_bad_setting_in_a_registered_file_blocks_nothing_and_raises_a_finding(
    rest, namespace, make
):
    def findings():
        return [found["code"] for found in table.contract()["health"]["findings"]]

    table = make()
    loaded = rest.post(f"{table.path}/unregister")
    loaded["metadata"]["properties"] = prefixed({"stale-after": "5", "stale_after": "5m"})
    file = Path(loaded["metadata-location"].removeprefix("file:")).with_name("bad.metadata.json")
    file.write_text(json.dumps(loaded["metadata"]))
    body = {"name": table.name, "metadata-location": str(file)}
    rest.post(f"{namespace_path(namespace)}/register", body)
    table.add_snapshot()
    put_policy(table, {"owner": "etl"})
    assert verdict(table) == ("unknown", "no-policy")
    assert "invalid-policy" in findings()
    assert len(policy_of(table)["problems"]) == 2
    put_policy(table, {"stale-after": "5m", "stale_after": None})
    assert verdict(table) == ("fresh",)
    assert "invalid-policy" not in findings()


def sunday_from(clock, month, day):
    """Midnight UTC of the first Sunday on or after that date, in a year that is still to come."""
    date = datetime(clock.now().year + 1, month, day, tzinfo=UTC)
    return date + timedelta(days=6 - date.weekday())


def go_to(clock, start, **offset):
    clock.set(rfc3339(start + timedelta(**offset)))


def stale_at(table, start):
    return instant(table.contract()["stale-at"]) - start


def test_a_weekday_deadline_spares_the_weekend_and_is_cleared_by_a_late_load(make, clock):
    friday = sunday_from(clock, 1, 10) - timedelta(days=2)
    go_to(clock, friday, hours=5)
    table = make({"deadline": "0 6 * * Mon-Fri"})
    go_to(clock, friday, days=3, hours=5, minutes=59)
    assert verdict(table) == ("fresh",)
    clock.advance(minutes=2)
    assert verdict(table) == ("stale", "deadline-missed")
    assert rfc3339(friday + timedelta(days=3, hours=6)) in table.contract()["warning"]
    table.add_snapshot()
    assert verdict(table) == ("fresh",)
    assert stale_at(table, friday) == timedelta(days=4, hours=6)


@pytest.mark.parametrize(
    ("window", "load_hour", "serves_next"),
    [({}, 17.9, False), ({}, 18.1, True)]
    + [({"deadline-window": "2h"}, hour, hour > 28) for hour in (27.9, 28.1)],
)
def test_a_load_serves_a_deadline_only_within_its_window(
    make, clock, window, load_hour, serves_next
):
    day = sunday_from(clock, 1, 10)
    go_to(clock, day, hours=load_hour)
    table = make({"deadline": "0 6 * * *", **window})
    assert stale_at(table, day) == timedelta(days=1 + serves_next, hours=6)


def test_a_table_that_never_had_data_misses_its_first_deadline(make, clock):
    table = make({"deadline": "@hourly"}, empty=True)
    clock.advance(minutes=61)
    assert verdict(table) == ("stale", "deadline-missed", "no-data")


# New York's clocks change at 02:00: in March from UTC-5 to UTC-4, and in November back.
@pytest.mark.parametrize(
    ("change", "deadline", "hours_utc"),
    [
        ((3, 8), "0 6 * * *", [10, 24 + 10]),
        ((3, 8), "30 2 * * *", [7, 24 + 6.5]),
        ((11, 1), "0 6 * * *", [11, 24 + 11]),
        ((11, 1), "30 1 * * *", [5.5, 24 + 6.5]),
    ],
    ids=["spring", "skipped time", "autumn", "repeated time"],
)
def test_a_deadline_follows_the_local_clock_when_it_changes(
    make, clock, change, deadline, hours_utc
):
    sunday = sunday_from(clock, *change)
    go_to(clock, sunday, hours=-11)
    table = make({"deadline": deadline, "time-zone": "america/new york"})
    for hours in hours_utc:
        assert stale_at(table, sunday) == timedelta(hours=hours)
        go_to(clock, sunday, hours=hours, minutes=-1)
        assert verdict(table) == ("fresh",)
        clock.advance(minutes=2)
        assert verdict(table) == ("stale", "deadline-missed")
        table.add_snapshot()


def test_a_cadence_is_learned_from_a_day_of_commits_and_never_says_stale(make, clock):
    table = make()
    for gap_hours in [1] * 10 + [50] + [1] * 9:
        assert verdict(table) == ("unknown", "no-policy")
        clock.advance(hours=gap_hours)
        table.add_snapshot(EMPTY)
        table.add_snapshot()
    contract = table.contract()
    assert (contract["status"], contract["policy"]["from"]) == ("fresh", "learned")
    assert policy_of(table)["learned-limit-ms"] == pytest.approx(180 * MINUTE_MS, abs=2 * MINUTE_MS)
    clock.advance(hours=2.9)
    assert verdict(table) == ("fresh",)
    clock.advance(days=30)
    assert verdict(table) == ("late", "cadence-broken")
    assert table.contract()["stale-at"] is None
    put_policy(table, {"stale-after": "60d"})
    assert verdict(table) == ("fresh",)


def test_many_snapshots_in_one_request_teach_no_cadence(make):
    table = make()
    updates = table.snapshot_request()["updates"]
    for _ in range(25):
        last = updates[-2]["snapshot"]
        child = {
            **last,
            "snapshot-id": last["snapshot-id"] - 1,
            "parent-snapshot-id": last["snapshot-id"],
            "sequence-number": last["sequence-number"] + 1,
        }
        updates[-1]["snapshot-id"] = child["snapshot-id"]
        updates.insert(-1, {"action": "add-snapshot", "snapshot": child})
    assert table.commit(*updates)["freshness"]["reasons"] == ["no-policy"]
