"""A table that takes a name carries on where the last holder of that name left off."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from harness import RawTable, Receiver, instant, namespace_path, rfc3339
from harness.manifests import File, ManifestTable, surveyed
from harness.tables import SCHEMA
from harness.webhooks import Hook

SETTINGS = {
    "freshness.stale-after": "1h",
    "freshness.event-time-column": "ts",
    "freshness.owner": "finance",
    # The catalog's clock runs ahead of the writer's.
    "freshness.health.clock-skew.warning": "off",
}


@pytest.fixture
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def orders(rest, namespace, clock):
    table = ManifestTable.create(rest, namespace, SETTINGS, "orders")
    table.write([File(clock.now())])
    return table


@pytest.fixture
def events(replicas, rest, namespace):
    def all_events():
        replicas.settle()
        return rest.get("/v1/freshness/events", params={"namespace": namespace})["events"]

    return all_events


def build(table, name, files):
    new = ManifestTable.create(table.rest, table.namespace, name=name)
    new.write(files)
    return new


def swap_as_dbt_does(table, files):
    new = build(table, f"{table.name}__dbt_tmp", files)
    backup = table.rename(f"{table.name}__dbt_backup")
    new = new.rename(table.name)
    table.rest.delete(backup.path)
    return new


def drop_and_rename(table, files):
    new = build(table, "staging", files)
    table.rest.delete(table.path)
    return new.rename(table.name)


def drop_and_create(table, files):
    table.rest.delete(table.path, params={"purgeRequested": "true"})
    return build(table, table.name, files)


WAYS = pytest.mark.parametrize("replace", [swap_as_dbt_does, drop_and_rename, drop_and_create])


def rebuilt(table):
    return [file.rewritten(size=file.size + 1) for file in table.files(table.head())]


@WAYS
def test_a_name_that_is_rebuilt_from_a_dead_source_turns_stale(orders, clock, events, replace):
    loaded = orders.contract()["as-of"]["committed-at"]
    for status in "fresh", "stale", "stale":
        clock.advance(minutes=40)
        orders = replace(orders, rebuilt(orders))
        contract = orders.contract()
        assert (contract["status"], contract["as-of"]["committed-at"]) == (status, loaded)
        assert (contract["owner"], contract["policy"]["from"]) == ("finance", "predecessor")
        own = [event for event in events() if event["identifier"] == orders.identifier]
    assert [event["type"] for event in own].count("replaced") == 3
    statuses = [event["to"] for event in own if event["type"] == "status"]
    assert statuses[statuses.index("stale") :] == ["stale"]
    assert replace(orders, [File(clock.now())]).contract()["status"] == "fresh"


@WAYS
def test_the_history_and_the_report_of_a_name_go_on(rest, orders, clock, replicas, replace):
    first_head, started = orders.head(), clock.now()
    clock.advance(hours=2)
    replicas.settle()
    orders = replace(orders, [File(clock.now())])
    replicas.settle()
    loads = [entry["snapshot-id"] for entry in orders.history() if entry["kind"] == "data"]
    assert loads == [str(orders.head()), str(first_head)]
    report = rest.get(f"{orders.path}/freshness/report")
    assert (report["breach-count"], report["commits"]["data"]) == (1, 2)
    points = rest.get(f"{orders.path}/freshness/series")["points"]
    assert {point["snapshot-id"] for point in points} >= set(loads)
    past = orders.contract(at=rfc3339(started + timedelta(minutes=90)))
    assert (past["status"], past["as-of"]["snapshot-id"]) == ("stale", str(first_head))


def test_the_history_of_a_name_pages_across_its_holders(rest, orders, clock):
    for _ in range(3):
        orders = swap_as_dbt_does(orders, [File(clock.now())])
    found, token = [], ""
    while token is not None:
        page = rest.get(
            f"{orders.path}/freshness/history", params={"pageToken": token, "pageSize": 2}
        )
        found += page["commits"]
        token = page["next-page-token"]
    assert found == orders.history() and len(found) > 8


def test_a_limit_that_passes_just_before_a_swap_is_still_told(server, orders, clock, events):
    events()
    with Receiver() as receiver:
        hook = Hook(orders.rest, url=receiver.url, namespace=[orders.namespace])
        new = build(orders, "orders__dbt_tmp", rebuilt(orders))
        with server.evaluator_held():
            clock.advance(hours=2)
            backup = orders.rename("orders__dbt_backup")
        events()
        new.rename("orders")
        orders.rest.delete(backup.path)
        told = [event["to"] for event in events() if event["identifier"] == orders.identifier]
        assert told.count("stale") == 1
        [message] = [message.json["data"] for message in receiver.wait_for(1)]
        assert (message["identifier"], message["to"]) == (orders.identifier, "stale")
        orders.rest.delete(hook.path)


def test_a_swap_keeps_the_lineage_and_sends_no_message(rest, namespace, orders, clock, events):
    source = RawTable.create(rest, namespace, SETTINGS)
    source.add_snapshot()
    orders.set_properties({"freshness.upstreams": source.dotted})
    mart = RawTable.create(rest, namespace, {**SETTINGS, "freshness.upstreams": orders.dotted})
    mart.add_snapshot()
    before = len(events())
    with Receiver() as receiver:
        hook = Hook(rest, url=receiver.url, namespace=[namespace])
        orders = swap_as_dbt_does(orders, [File(clock.now())])
        assert [
            event["type"]
            for event in events()[before:]
            if "__dbt" not in event["identifier"]["name"]
        ] == ["replaced"]
        source.set_properties({"freshness.stale-after": "1ms"})
        assert orders.contract()["reasons"] == ["upstream-stale"]
        messages = [message.json["data"] for message in receiver.wait_for(3)]
        assert {(message["identifier"]["name"], message["to"]) for message in messages} == {
            (source.name, "stale"),
            (orders.name, "late"),
            (mart.name, "late"),
        }
        rest.delete(hook.path)


def test_its_own_settings_win_and_maintenance_is_not_taken_over(rest, namespace, orders, clock):
    orders.set_properties({"freshness.maintenance": "advise"})
    rest.delete(orders.path)
    new = RawTable.create(rest, namespace, {"freshness.stale-after": "2h"}, orders.name)
    settings = rest.get(f"{new.path}/freshness/policy")["policy"]
    assert settings["stale-after"]["from"] == "table"
    assert settings["owner"]["from"] == "predecessor"
    assert "maintenance" not in settings
    new.commit({"action": "remove-properties", "removals": ["freshness.owner"]})
    assert new.contract()["owner"] is None


def test_an_empty_successor_turns_stale_when_the_name_would_have(rest, namespace, orders, clock):
    stale_at = orders.contract()["stale-at"]
    for _ in range(2):
        clock.advance(minutes=40)
        rest.delete(orders.path)
        orders = RawTable.create(rest, namespace, name=orders.name)
        assert orders.contract()["stale-at"] == stale_at
    assert orders.contract()["status"] == "stale"


def test_a_name_that_was_free_for_over_a_day_starts_anew(rest, namespace, orders, clock):
    rest.delete(orders.path)
    clock.advance(hours=25)
    new = RawTable.create(rest, namespace, name=orders.name)
    assert new.contract()["owner"] is None
    assert len(new.history()) == 1


def test_a_table_that_is_renamed_and_back_is_not_its_own_successor(orders, events):
    before = orders.contract()["as-of"]["committed-at"]
    orders = orders.rename("aside").rename("orders")
    assert orders.contract()["as-of"]["committed-at"] == before
    assert "replaced" not in [event["type"] for event in events()]


def test_a_waiting_gate_outlasts_the_gap(rest, server, orders, clock):
    cutoff = clock.now()
    with ThreadPoolExecutor() as pool:
        waiter = RawTable(server.client(), orders.namespace, orders.name)
        gate = pool.submit(waiter.contract, watermark=rfc3339(cutoff), wait="1m")
        for newest in cutoff - timedelta(hours=1), cutoff - timedelta(minutes=1), clock.now():
            assert not gate.done()
            orders = swap_as_dbt_does(orders, [File(newest)])
        assert instant(gate.result()["watermark"]["time"]) >= instant(rfc3339(cutoff))


def test_a_backup_that_is_kept_until_the_next_run_takes_nothing_away(rest, orders, clock):
    loaded, backup = orders.contract()["as-of"]["committed-at"], None
    for _ in range(3):
        clock.advance(hours=25)
        if backup:
            rest.delete(backup.path)
        new = build(orders, "orders_new", rebuilt(orders))
        backup, orders = orders.rename("orders_old"), new.rename("orders")
        contract = orders.contract()
        assert (contract["owner"], contract["as-of"]["committed-at"]) == ("finance", loaded)


def test_a_holder_that_could_not_be_read_passes_the_memory_on(rest, namespace, orders, clock):
    files = rebuilt(orders)
    loaded = orders.contract()["as-of"]["committed-at"]
    clock.advance(hours=2)
    rest.delete(orders.path)
    broken = ManifestTable.create(rest, namespace, name=orders.name)
    broken.write(files, has_manifest_list=False)
    assert drop_and_create(broken, files).contract()["as-of"]["committed-at"] == loaded


def test_a_renamed_holder_that_could_not_be_read_does_too(rest, namespace, orders, clock):
    files = rebuilt(orders)
    loaded = orders.contract()["as-of"]["committed-at"]
    clock.advance(hours=2)
    broken = ManifestTable.create(rest, namespace)
    broken.write(files, has_manifest_list=False)
    rest.delete(orders.path)
    new = swap_as_dbt_does(broken.rename(orders.name), files)
    assert new.contract()["as-of"]["committed-at"] == loaded


def test_rows_of_a_last_commit_that_was_never_read_are_as_old_as_that(orders, clock):
    file = File(clock.now())
    orders.write([file], has_manifest_list=False)
    clock.advance(hours=5)
    assert drop_and_create(orders, [file.rewritten()]).contract()["status"] == "stale"


@WAYS
def test_a_mart_that_is_swapped_knows_the_age_of_its_input(rest, namespace, orders, clock, replace):
    limits = {"freshness.upstreams": orders.dotted, "freshness.max-source-age": "30m"}
    mart = ManifestTable.create(rest, namespace, limits, "mart")
    mart = replace(mart, [File()])
    assert mart.contract()["source-as-of"] == orders.contract()["as-of"]["committed-at"]
    clock.advance(minutes=40)
    assert replace(mart, [File()]).contract()["reasons"] == ["source-too-old"]


def test_a_heartbeat_outlasts_a_swap(rest, orders, clock):
    orders.set_properties({"freshness.idle-is-fresh": "true"})
    clock.advance(hours=2)
    rest.post(f"{orders.path}/freshness/heartbeat", {"writer": "loader"})
    assert swap_as_dbt_does(orders, rebuilt(orders)).contract()["status"] == "fresh"


def test_a_past_time_tells_nothing_of_a_table_that_had_left_the_name(rest, orders, clock):
    moved = orders.rename("elsewhere")
    clock.advance(minutes=1)
    moved.set_properties({"freshness.owner": "someone else"})
    clock.advance(minutes=1)
    in_the_gap = clock.now()
    clock.advance(minutes=1)
    new = RawTable.create(rest, orders.namespace, name=orders.name)
    assert new.contract(at=rfc3339(in_the_gap))["owner"] == "finance"


def test_a_new_namespace_gets_only_what_tells_old_rows_from_new(rest, namespace, orders, clock):
    files = rebuilt(orders)
    rest.delete(orders.path)
    rest.delete(namespace_path(namespace))
    clock.advance(hours=2)
    rest.post(
        "/v1/namespaces",
        {"namespace": [namespace], "properties": {**SETTINGS, "freshness.owner": "sales"}},
    )
    new = build(orders, orders.name, files)
    assert (new.contract()["status"], new.contract()["owner"]) == ("stale", "sales")
    assert len(new.history()) == 2


def test_the_event_time_column_is_taken_over_under_its_present_name(rest, namespace, orders, clock):
    files = rebuilt(orders)
    schema = {**SCHEMA, "fields": [SCHEMA["fields"][0], {**SCHEMA["fields"][1], "name": "at"}]}
    orders.commit(
        {"action": "add-schema", "schema": schema},
        {"action": "set-current-schema", "schema-id": -1},
    )
    surveyed(orders)
    clock.advance(hours=2)
    rest.delete(orders.path)
    new = ManifestTable.create(rest, namespace, name=orders.name, schema=schema)
    new.write(files)
    assert (new.contract()["status"], new.contract()["watermark"]["source"]) == (
        "stale",
        "column:at",
    )
