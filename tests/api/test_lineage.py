"""Tables and views that are made from other tables."""

from datetime import timedelta

import pytest

from harness import RawTable, instant, namespace_path, rfc3339
from harness.tables import COMPACTION, DATA, DELETE, set_ref
from harness.views import view_request


@pytest.fixture
def shared_server(replicas):
    return replicas.first


def properties_of(upstreams, settings):
    properties = {f"freshness.{key.replace('_', '-')}": value for key, value in settings.items()}
    if upstreams:
        properties["freshness.upstreams"] = ", ".join(table.dotted for table in upstreams)
    return properties


@pytest.fixture
def make(rest, namespace):
    """A table made from these upstreams, with a snapshot unless `summary` is None."""

    def make_table(*upstreams, name=None, summary=DATA, stale_after="30d", **settings):
        properties = properties_of(upstreams, {"stale_after": stale_after, **settings})
        table = RawTable.create(rest, namespace, properties, name)
        if summary:
            table.add_snapshot(summary)
        return table

    return make_table


@pytest.fixture
def make_view(rest, namespace):
    """Of what it returns, only the name, `load` and `contract` apply to a view."""

    def make_named_view(*tables, name="view", **settings):
        body = view_request(name, properties=properties_of(tables, settings))
        rest.post(f"{namespace_path(namespace)}/views", body)
        view = RawTable(rest, namespace, name)
        view.path = f"{namespace_path(namespace)}/views/{name}"
        return view

    return make_named_view


def verdict(table, **parameters):
    contract = table.contract(**parameters)
    return contract["status"], *contract["reasons"]


def as_of(table):
    return table.contract()["as-of"]["committed-at"]


def source_as_of(table):
    return table.contract()["source-as-of"]


def refusal(table, **parameters):
    query = {name.replace("_", "-"): value for name, value in parameters.items()}
    return table.rest.error("GET", f"{table.path}/freshness", 412, params=query)["message"]


def test_a_table_rebuilt_from_old_input_says_so_at_any_depth(make, clock):
    static = make(stale_after="never")
    old = make()
    clock.advance(days=1)
    middle = make(make(), old, static)
    report = make(middle)
    assert source_as_of(middle) == source_as_of(report) == as_of(old)
    assert source_as_of(old) is None
    assert (old.contract()["authority"], report.contract()["authority"]) == (None, "derived")


def test_the_source_time_moves_only_with_the_tables_own_data(make):
    source = make()
    derived = make(source, summary=None)
    first_snapshot = derived.add_snapshot()
    first_time = as_of(source)
    source.add_snapshot()
    derived.add_snapshot(COMPACTION)
    assert source_as_of(derived) == first_time
    derived.add_snapshot()
    assert source_as_of(derived) == as_of(source) != first_time
    derived.commit(set_ref(first_snapshot))
    assert source_as_of(derived) == first_time


def test_old_input_makes_a_table_stale_until_it_is_rebuilt_from_newer(make, clock):
    source = make()
    clock.advance(hours=2)
    derived = make(source, max_source_age="1h")
    assert verdict(derived) == ("stale", "source-too-old")
    assert instant(derived.contract()["stale-at"]) == instant(as_of(source)) + timedelta(hours=1)
    source.add_snapshot()
    assert verdict(derived) == ("stale", "source-too-old")
    derived.add_snapshot()
    assert verdict(derived) == ("fresh",)


def test_a_writer_may_say_how_old_its_input_was(make, clock):
    read_at = rfc3339(clock.now() - timedelta(hours=2))
    summary = {**DATA, "freshness.source-as-of": read_at}
    for table in make(make(), summary=summary), make(summary=summary):
        assert source_as_of(table) == read_at
        table.set_properties({"freshness.max-source-age": "1h"})
        assert verdict(table) == ("stale", "source-too-old")


def test_static_input_never_gets_too_old(make, clock):
    derived = make(make(stale_after="never"), max_source_age="1h")
    clock.advance(days=1)
    assert (verdict(derived), source_as_of(derived)) == (("fresh",), None)


def test_an_upstream_with_a_deadline_is_not_static(make, clock):
    source = make(stale_after="never", deadline="@yearly")
    clock.advance(hours=2)
    assert verdict(make(source, max_source_age="1h"))[:2] == ("stale", "source-too-old")


def test_input_of_unknown_age_is_not_taken_for_fresh(make):
    derived = make(max_source_age="1h")
    derived.set_properties({"freshness.upstreams": make().dotted})
    assert verdict(derived) == ("unknown", "source-unknown")
    derived.add_snapshot()
    assert verdict(derived) == ("fresh",)


def test_a_stale_upstream_makes_all_below_it_late_and_is_named(replicas, make, clock):
    root = make(stale_after="5m")
    middle = make(root, stale_after="8m")
    leaf = replicas.on_second(make(make(middle)))
    assert verdict(leaf) == ("fresh",)
    clock.advance(minutes=6)
    assert verdict(middle) == verdict(leaf) == ("late", "upstream-stale")
    clock.advance(minutes=3)
    assert verdict(middle) == ("stale", "data-too-old", "upstream-stale")
    assert root.dotted in middle.contract()["warning"]
    assert f"made from {root.dotted}, which is stale" in leaf.contract()["warning"]
    root.add_snapshot()
    assert f"made from {middle.dotted}, which is stale" in leaf.contract()["warning"]
    middle.add_snapshot()
    assert verdict(leaf) == ("fresh",)


def test_an_upstream_that_is_only_late_changes_nothing(make, clock):
    derived = make(make(warn_after="1m"))
    clock.advance(minutes=2)
    assert verdict(derived) == ("fresh",)


def test_a_missing_or_empty_upstream_makes_all_below_it_unknown(rest, namespace, make):
    missing = ("unknown", "upstream-missing")
    leaf = make(make(RawTable(rest, namespace, "root")))
    assert verdict(leaf) == missing
    assert f"{namespace}.root, which does not exist" in leaf.contract()["warning"]
    root = make(name="root", summary=None)
    assert verdict(leaf) == missing
    assert f"{namespace}.root, which has no data" in leaf.contract()["warning"]
    root.add_snapshot()
    assert verdict(leaf) == ("fresh",)
    root.add_snapshot({**DELETE, "total-data-files": "0"})
    assert verdict(leaf) == missing
    root.add_snapshot()
    rest.delete(root.path)
    assert verdict(leaf) == missing


def test_upstreams_are_names_and_do_not_follow_a_rename(make):
    source = make(name="orders")
    derived = make(source).rename("report")
    assert verdict(derived) == ("fresh",)
    source.rename("orders_old")
    assert verdict(derived) == ("unknown", "upstream-missing")
    make(name="orders_new").rename("orders")
    assert verdict(derived) == ("fresh",)


def test_the_past_keeps_its_status_when_an_upstreams_name_passes_to_another(replicas, make, clock):
    source = make(name="orders", stale_after="5m")
    successor = make()
    derived = make(source)
    clock.advance(minutes=10)
    replicas.settle()
    then = rfc3339(clock.now() - timedelta(minutes=1))
    source.rename("orders_old")
    successor.rename("orders")
    assert verdict(derived) == ("fresh",)
    assert verdict(derived, at=then) == ("late", "upstream-stale")


def test_upstreams_are_read_as_people_type_them(rest, namespace, make):
    rest.post("/v1/namespaces", {"namespace": [namespace, "eu"]})
    RawTable.create(rest, [namespace, "eu"], name="größe").add_snapshot()
    make(name="eu.rates")
    derived = make()
    quoted, nested = f'{namespace}."eu.rates"', f"{namespace}.eu.größe"
    for typed in [
        f"{quoted},{nested}",
        f" {nested} ;\n`{namespace}`.`eu.rates`, ",
        [quoted, nested, nested],
        "",
    ]:
        rest.put(f"{derived.path}/freshness/policy", {"upstreams": typed})
        assert verdict(derived) == ("fresh",), typed


def test_bad_upstreams_are_refused_with_the_cause(rest, namespace, make):
    path = f"{make().path}/freshness/policy"
    for typed, cause in [
        ("orders", "has no namespace"),
        ("raw..orders", "empty part"),
        ('raw."orders', "never closed"),
        (",".join(f"raw.t{number}" for number in range(101)), "limit of 100"),
    ]:
        assert cause in rest.error("PUT", path, 400, json={"upstreams": typed})["message"]
    body = {"updates": {"freshness.upstreams": "raw.orders"}}
    error = rest.error("POST", f"{namespace_path(namespace)}/properties", 400, json=body)
    assert "never inherited" in error["message"]


def test_a_cycle_is_refused(make, make_view):
    first = make()
    view = make_view(first)
    last = make(view)
    for upstreams, cycle in [([first], [first, first]), ([last], [first, last, view, first])]:
        error = first.set_properties(properties_of(upstreams, {}), expect=400)["error"]
        assert " -> ".join(table.dotted for table in cycle) in error["message"]
    assert verdict(last) == ("fresh",)


def test_a_cycle_made_by_a_rename_is_unknown_and_blocks_no_commit(replicas, rest, namespace, make):
    first = make(RawTable(rest, namespace, "later"))
    second = make(first).rename("later")
    below = make(second)
    second.add_snapshot()
    for table in first, second, below:
        assert verdict(table) == ("unknown", "upstream-cycle")
    replicas.settle()
    first.set_properties({"freshness.upstreams": ""})
    assert verdict(below) == ("fresh",)


def test_data_written_during_a_cycle_has_input_of_unknown_age(rest, namespace, make):
    table = make(RawTable(rest, namespace, "later"), make(stale_after="never")).rename("later")
    table.add_snapshot()
    table.set_properties(properties_of([make()], {"max_source_age": "1h"}))
    assert verdict(table) == ("unknown", "source-unknown")


def test_a_view_carries_the_worst_status_of_its_tables(make, make_view, clock):
    hourly = make(stale_after="1h", owner="billing")
    view = make_view(make(warn_after="5m"), make_view(hourly, name="inner"))
    assert verdict(view) == ("fresh",)
    assert view.contract()["stale-at"] == hourly.contract()["stale-at"]
    clock.advance(minutes=6)
    assert verdict(view) == ("late", "data-late")
    clock.advance(hours=1)
    assert verdict(view) == ("stale", "data-too-old", "data-late")
    contract = view.load()["freshness"]
    assert contract["warning"].startswith(f"{view.dotted} reads {hourly.dotted}, which is stale")
    assert (contract["owner"], contract["authority"]) == ("billing", "derived")


def test_a_gate_passes_on_a_view_only_if_it_would_on_each_table(make, make_view, clock):
    def through(**age):
        return {**DATA, "freshness.watermark": rfc3339(clock.now() - timedelta(**age))}

    static = make(stale_after="never")
    clock.advance(days=1)
    oldest = make(summary=through(minutes=1))
    clock.advance(minutes=10)
    late = make(summary=through(minutes=1), warn_after="1m")
    behind = make(summary=through(hours=5), **{"health.too-many-snapshots.critical": "1"})
    clock.advance(minutes=2)
    view = make_view(static, oldest, late, behind)
    contract = view.contract(max_age="1h")
    assert contract["as-of"]["committed-at"] == contract["source-as-of"] == as_of(oldest)
    assert contract["watermark"]["time"] == behind.contract()["watermark"]["time"]
    assert "allows 5 min" in refusal(view, max_age="5m")
    assert "watermark" in refusal(view, watermark=rfc3339(clock.now() - timedelta(hours=1)))
    assert any(
        finding["code"] == "too-many-snapshots" and behind.dotted in finding["message"]
        for finding in contract["health"]["findings"]
    )
    unmarked = make()
    mixed = make_view(oldest, unmarked, name="mixed")
    assert unmarked.dotted in refusal(mixed, watermark="2020-01-01")


def test_a_view_with_a_missing_table_has_no_age(rest, namespace, make, make_view):
    view = make_view(make(), RawTable(rest, namespace, "gone"))
    assert verdict(view) == ("unknown", "upstream-missing")
    assert "not known" in refusal(view, max_age="1h")


def test_a_view_with_an_empty_list_has_no_contract_and_vouches_for_nothing(rest, make, make_view):
    view = make_view(upstreams="")
    assert "freshness" not in view.load()
    assert "freshness.upstreams" in rest.error("GET", f"{view.path}/freshness", 404)["message"]
    assert verdict(make(view)) == ("unknown", "upstream-missing")


def test_a_limit_on_a_view_is_reported_as_ignored(make, make_view):
    findings = make_view(make(), stale_after="5m").contract()["health"]["findings"]
    (finding,) = [found for found in findings if found["code"] == "invalid-policy"]
    assert "freshness.stale-after belongs on the view's tables" in finding["message"]


def test_lineage_passes_through_a_view(make, make_view, clock):
    source = make(stale_after="5m")
    derived = make(make_view(source))
    assert source_as_of(derived) == as_of(source)
    clock.advance(minutes=6)
    assert verdict(derived) == ("late", "upstream-stale")
