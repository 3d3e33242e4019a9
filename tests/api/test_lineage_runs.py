"""Upstreams, and their age, from OpenLineage's events."""

import gzip
import json

import pytest
import yaml

from harness import RawTable, wait_until
from harness.access import SignedIn
from harness.following import caught_up, events
from harness.lineage import as_spark_names, edges, loaded_table, named, run_event, selecting
from harness.manifests import surveyed
from harness.tables import COMPACTION, DATA
from harness.views import RawView

ROUTE = "/api/v1/lineage"


@pytest.fixture
def shared_server(replicas):
    return replicas.first


def first_snapshot(table):
    return table.load()["metadata"]["snapshots"][0]["snapshot-id"]


@pytest.fixture
def make(rest, namespace):
    return lambda name=None, **settings: loaded_table(rest, namespace, name, **settings)


@pytest.fixture
def send(rest, clock):
    """Each dataset may be a table, which then goes by its name."""

    def send_event(inputs, outputs, *arguments, **options):
        sides = [[as_dataset(one) for one in side] for side in (inputs, outputs)]
        return rest.post(ROUTE, run_event(*sides, *arguments, **{"at": clock.now(), **options}))

    return send_event


def as_dataset(thing):
    return thing if isinstance(thing, dict) else named(thing)


def learned(*tables):
    return {table.dotted: "openlineage" for table in tables}


def verdict(table):
    contract = table.contract()
    return contract["status"], *contract["reasons"]


def as_of(table):
    return table.contract()["as-of"]["committed-at"]


def source_as_of(table):
    return table.contract()["source-as-of"]


def test_a_completed_run_sets_upstreams_that_raise_the_alarm(rest, namespace, make, send, clock):
    orders, rates, sums = make(stale_after="1h"), make(), make()
    topic = named("orders", "kafka://broker:9092")
    answer = send([orders, rates, topic], [sums])
    assert answer["outputs"][0]["upstreams"] == [orders.identifier, rates.identifier]
    assert [one["name"] for one in answer["unmatched"]] == ["orders"]
    listed = rest.get(f"{sums.path}/freshness/upstreams")
    assert (listed["outside"], listed["upstreams"][0]["job"]) == (1, "nightly")
    assert (source_as_of(sums), sums.contract()["authority"]) == (as_of(orders), "derived")
    before = clock.now().isoformat()
    clock.advance(hours=2)
    assert verdict(sums) == ("late", "upstream-stale")
    assert sums.contract(at=before)["status"] == "fresh"
    query = {"namespace": namespace, "table": sums.name}
    wait_until(lambda: "late" in [e["to"] for e in events(rest, "status", **query)], "the event")


def test_the_events_of_a_run_add_up_across_servers(replicas, make, send, clock):
    first, second, sums = make(), make(), make()
    start = run_event([named(first)], [], "START", run="r1", at=clock.now())
    replicas.second.rest.post(ROUTE, start)
    send([second], [sums], "RUNNING", run="r1")
    assert edges(sums) == {}
    send([], [], run="r1")
    assert edges(sums) == learned(first, second)
    send([make()], [sums], "START", run="r2")
    send([make()], [sums], "FAIL", run="r2")
    assert edges(sums) == learned(first, second)
    assert replicas.first.sql("SELECT * FROM lineage_runs WHERE run_id IN ('r1', 'r2')") == []


def test_a_stream_needs_no_end_and_its_repeats_change_nothing(rest, make, clock):
    source, sink = make(), make()
    event = run_event([named(source)], [named(sink)], "RUNNING", at=clock.now())
    event["job"]["facets"] = {"jobType": {"processingType": "STREAMING", "integration": "FLINK"}}
    for _ in range(3):
        rest.post(ROUTE, event)
    assert edges(sink) == learned(source)
    assert [entry["operation"] for entry in sink.history()].count("lineage") == 1


def test_spark_s_versions_set_the_age_of_the_input(server, make, send, clock):
    orders, sums = make(), make(max_source_age="3h")
    read_at = as_of(orders)
    clock.advance(hours=2)
    send([as_spark_names(orders, server.url, first_snapshot(orders))], [], "START", run="r")
    newer = orders.add_snapshot()
    made = sums.add_snapshot()
    ending = [as_spark_names(orders, server.url, newer)], [as_spark_names(sums, server.url, made)]
    send(*ending, run="r")
    assert source_as_of(sums) == read_at != as_of(orders)
    send(*ending, run="r")
    sums.add_snapshot(COMPACTION)
    assert source_as_of(sums) == read_at
    below = make(upstreams=sums.dotted)
    assert source_as_of(below) == read_at
    clock.advance(hours=2)
    assert verdict(sums) == ("stale", "source-too-old")
    sums.add_snapshot()
    assert (source_as_of(sums), verdict(sums)) == (as_of(orders), ("fresh",))


def test_a_scan_report_beats_the_version_and_serves_a_typed_list(server, make, send, clock):
    orders = make()
    read_at = as_of(orders)
    clock.advance(hours=1)
    dataset = as_spark_names(orders, server.url, orders.add_snapshot())
    dataset["inputFacets"] = {"icebergScanReport": {"snapshotId": first_snapshot(orders)}}
    sums, other = make(upstreams=orders.dotted), make()
    answer = send([dataset, other], [sums])
    assert answer["outputs"][0]["overruled-by"] == "typed"
    assert (edges(sums), source_as_of(sums)) == ({orders.dotted: "typed"}, read_at)
    sums.commit({"action": "remove-properties", "removals": ["freshness.upstreams"]})
    assert edges(sums) == learned(orders, other)
    sums.set_properties({"freshness.upstreams": ""})
    assert edges(sums) == {}


def test_a_run_makes_no_input_younger_and_dates_only_its_own_commit(server, make, send, clock):
    orders, sums, declared = make(), make(), make()
    was = as_of(orders)
    declared.add_snapshot({**DATA, "freshness.source-as-of": "2020-01-01T00:00:00Z"})
    clock.advance(hours=1)
    send([as_spark_names(orders, server.url, orders.add_snapshot())], [sums, declared])
    assert (source_as_of(sums), source_as_of(declared)) == (was, "2020-01-01T00:00:00.000Z")

    sums.add_snapshot()
    late = [as_spark_names(orders, server.url, first_snapshot(orders))]
    send(late, [as_spark_names(sums, server.url, first_snapshot(sums))])
    assert source_as_of(sums) == as_of(orders)


def test_a_job_that_changes_its_input_is_judged_by_the_new_one(make, send, clock):
    dead, sums = make(), make(max_source_age="1h")
    send([dead], [sums])
    clock.advance(hours=2)
    live = make()
    sums.add_snapshot()
    assert verdict(sums) == ("stale", "source-too-old")
    send([live], [sums])
    assert (edges(sums), verdict(sums)) == (learned(live), ("fresh",))


def test_self_reads_cycles_and_staging_tables_raise_no_alarm(rest, namespace, make, send, clock):
    source, staging = make(), make()
    first, second = make("first", max_source_age="1h"), make(max_source_age="1h")
    view = RawView.create(rest, namespace, **selecting("SELECT * FROM first", namespace))
    empty = RawTable.create(rest, namespace)
    send([source, first, second, view, staging], [first])
    send([first], [second])
    send([first], [first], job="compaction")
    assert first.dotted not in edges(first) and len(edges(first)) == 4
    rest.delete(staging.path)
    for _ in range(3):
        clock.advance(minutes=40)
        for table in (source, second, first):
            table.add_snapshot()
            surveyed(table)
        assert verdict(first) == verdict(second) == ("fresh",)
    report = make()
    send([source, empty], [report])
    assert verdict(report) == ("fresh",)
    source.set_properties({"freshness.stale-after": "1ms"})
    assert verdict(second) == ("late", "upstream-stale")


def test_upstreams_last_through_dbt_s_rebuilds(server, rest, make, send):
    source, other, sums = make(), make(), make("sums")
    built = make("sums__dbt_tmp")
    send([source], [built])
    backup = sums.rename("sums__dbt_backup")
    built.rename("sums")
    rest.delete(backup.path)
    assert (edges(sums), source_as_of(sums)) == (learned(source), as_of(source))

    rest.delete(sums.path)
    make("sums")
    assert edges(sums) == learned(source)

    # An incremental model is merged from a table that is gone before its events come.
    increment = make("sums__dbt_tmp")
    dataset = as_spark_names(increment, server.url)
    rest.delete(increment.path)
    send([other], [dataset])
    send([increment, sums], [sums], job="merge")
    assert edges(sums) == learned(other)
    assert edges(sums.rename("totals")) == learned(other)


def test_an_ephemeral_model_gives_way_to_the_tables_in_the_sql(rest, namespace, make, clock):
    orders, sums = make(), make()
    datasets = [named(name, "spark://thrift:10000") for name in (f"{namespace}.clean", sums)]
    event = run_event(datasets[:1], datasets[1:], at=clock.now())
    clean = f"select * from `{namespace}`.{orders.name}"
    query = f"with __dbt__cte__clean as ({clean}) table __dbt__cte__clean"
    event["job"]["facets"] = {"sql": {"query": query}}
    assert rest.post(ROUTE, event)["unmatched"] == []
    assert edges(sums) == learned(orders)


def test_a_table_of_another_system_is_not_taken_for_ours(server, make, send):
    orders, sums = make(), make()

    def linked(url):
        symlinks = {"identifiers": [{"namespace": url, "name": orders.dotted, "type": "TABLE"}]}
        return named("w/orders", "s3://elsewhere", symlinks=symlinks)

    def in_trino(catalog, table):
        return named(f"{catalog}.{table.dotted}", "trino://trino:8080")

    strangers = [named(orders, "postgres://db:5432"), linked("https://other.example.com")]
    answer = send([*strangers, in_trino("hive", orders)], [in_trino("iceberg", sums)])
    assert (len(answer["unmatched"]), edges(sums)) == (3, {})
    for dataset in (linked(server.url), in_trino("iceberg", orders), in_trino("freshberg", orders)):
        answer = send([dataset], [in_trino("iceberg", sums)])
        assert answer["outputs"][0]["upstreams"] == [orders.identifier]


def test_a_named_warehouse_is_told_by_location_catalog_or_parameter(start_server, tmp_path):
    config = {"warehouses": {"dev": {"warehouse": str(tmp_path / "dev")}}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    rest = start_server(f"--config={tmp_path}/config.yaml").rest
    for levels in (["raw"], ["dev", "raw"]):
        rest.post("/v1/namespaces", {"namespace": levels})
        tables = [loaded_table(rest, levels, name) for name in "abcd"]
    located = as_spark_names(tables[0], "http://proxy")
    located["facets"]["symlinks"]["identifiers"][0]["name"] = "raw.a"
    event = run_event([located, named("dev.raw.b"), named("raw.c")], [named("raw.d")])
    rest.post(ROUTE, event, params={"warehouse": "dev"})
    assert edges(tables[3]) == learned(*tables[:3])
    assert edges(RawTable(rest, "raw", "d")) == {}
    assert "no warehouse" in rest.error("POST", f"{ROUTE}?warehouse=x", 404, json=event)["message"]


def test_a_followed_table_learns_from_events_that_name_its_source(rest, make, follow, relay):
    orders, sums = make(), make()
    follower = follow().rest
    here = [caught_up(follower, table) for table in (orders, sums)]
    datasets = [as_spark_names(table, relay.url, first_snapshot(table)) for table in (orders, sums)]
    datasets[0]["name"] = "/moved"
    follower.post(ROUTE, run_event(datasets[:1], datasets[1:]))
    orders.add_snapshot()
    sums.add_snapshot()
    assert edges(caught_up(follower, sums)) == learned(here[0])
    assert source_as_of(here[1]) == as_of(here[0])


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"eventType": "DONE"}, 400, '"eventType" must be START'),
        ({"eventTime": "noon"}, 400, '"eventTime"'),
        ({"run": {}}, 400, "runId"),
        ({"job": None}, 400, '"job"'),
        ({"inputs": [{"name": "a"}]}, 400, "inputs[0]"),
        ({"outputs": [named("x" * 3000)]}, 400, "limit of 2048 bytes"),
        ({"inputs": [named("a.b")] * 2001}, 413, "limit of 2000 datasets"),
    ],
)
def test_a_bad_event_is_refused_with_the_cause(rest, change, status, cause):
    event = {**run_event([], []), **change}
    assert cause in rest.error("POST", ROUTE, status, json=event)["message"]


def test_an_event_may_be_zipped_within_a_limit(rest, make, clock):
    source, sums = make(), make()
    text = json.dumps(run_event([named(source)], [named(sums)], at=clock.now())).encode()
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    rest.error("POST", ROUTE, 400, data=gzip.compress(text)[:-9], headers=headers)
    rest.error("POST", ROUTE, 413, data=gzip.compress(text + b" " * 2**24), headers=headers)
    rest.call("POST", ROUTE, data=gzip.compress(text), headers=headers)
    assert edges(sums) == learned(source)


def test_the_sender_needs_grants_and_learns_of_no_hidden_table(guarded_server):
    admin = SignedIn(guarded_server.url)
    own, hidden = admin.new_namespace(), admin.new_namespace()
    source, sums, secret = (
        loaded_table(admin, own),
        loaded_table(admin, own),
        loaded_table(admin, hidden),
    )
    sender = admin.new_client("write", own)
    sender.session.headers["Authorization"] = f"Bearer {sender.secret}"

    def refusal(inputs, outputs):
        event = run_event(map(as_dataset, inputs), map(as_dataset, outputs))
        return sender.error("POST", ROUTE, 403, json=event)["message"]

    absent = refusal([f"{hidden}.absent"], [sums])
    assert refusal([source, secret], [sums]) == absent.replace("absent", secret.name)
    assert "monitor" in refusal([as_spark_names(secret, guarded_server.url)], [sums])
    admin.grant(sender.name, "monitor", hidden)
    assert "write" in refusal([source], [sums, secret])
    assert edges(sums) == edges(secret) == {}

    sender.post(ROUTE, run_event([named(source), named(secret)], [named(sums)]))
    watcher = admin.new_client("monitor", own)
    listed = watcher.get(f"{sums.path}/freshness/upstreams")
    assert (len(listed["upstreams"]), listed["hidden"]) == (1, 1) and hidden not in str(listed)
    sums.rest = admin.new_client("write", own)
    sums.set_properties({"freshness.upstreams": source.dotted})
    sums.commit({"action": "remove-properties", "removals": ["freshness.upstreams"]})
