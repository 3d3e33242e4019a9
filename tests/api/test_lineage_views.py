"""A view's tables are read from its SQL."""

import pytest
import yaml

from harness import RawTable, wait_until
from harness.access import SignedIn
from harness.commands import Commands
from harness.following import caught_up, events
from harness.lineage import dotted, edges, loaded_table, selecting
from harness.views import RawView, replace_view


def view_of(rest, namespace, sql, name=None, **fields):
    return RawView.create(rest, namespace, name, **selecting(sql, namespace), **fields)


def contract_of(view):
    return view.rest.get(f"{view.path}/freshness")


def replace(view, namespace, sql):
    return view.commit(*replace_view(("spark", sql), **{"default-namespace": [namespace]}))


@pytest.fixture
def tables(rest, namespace):
    loaded_table(rest, namespace, "live")
    loaded_table(rest, namespace, "dead", stale_after="1ms")


def test_a_view_follows_its_sql_through_each_replace(rest, namespace, tables):
    view = view_of(rest, namespace, "WITH dead AS (SELECT * FROM live) SELECT * FROM dead")
    assert view.load()["freshness"]["status"] == "fresh"
    assert edges(view) == {f"{namespace}.live": "view-sql"}
    replaced = replace(view, namespace, f"SELECT * FROM live JOIN lake.{namespace}.dead USING (id)")
    assert replaced["freshness"]["status"] == "stale"
    rest.error("GET", view.path, 412, headers={"Freshberg-Require": "fresh"})
    view.commit({"action": "set-current-view-version", "view-version-id": 1})
    assert contract_of(view)["status"] == "fresh"


def test_a_typed_list_wins_until_it_is_removed(rest, namespace, tables):
    typed = {"freshness.upstreams": f"{namespace}.live"}
    view = view_of(rest, namespace, "SELECT * FROM dead", properties=typed)
    assert edges(view) == {f"{namespace}.live": "typed"}
    view.commit({"action": "remove-properties", "removals": list(typed)})
    assert edges(view) == {f"{namespace}.dead": "view-sql"}


@pytest.mark.parametrize(
    ("sql", "reason", "cause"),
    [
        ("SELECT * FROM live, IDENTIFIER('dead')", "upstream-unknown", 'calls "IDENTIFIER"'),
        ("SELECT * FROM live VERSION AS OF 1", "upstream-unknown", "AS OF a version"),
        ("SELECT * FROM live, spark_catalog.a.b", "upstream-unknown", '"spark_catalog"'),
        ("SELECT * FROM live, jdbc.a.b", "upstream-missing", "jdbc.a.b, which does not exist"),
        ("SELECT * FROM live, v", "upstream-cycle", "form a cycle"),
    ],
)
def test_sql_that_tells_too_little_gives_unknown_and_can_still_be_read(
    rest, namespace, tables, sql, reason, cause
):
    view = view_of(rest, namespace, sql, "v")
    above = view_of(rest, namespace, "SELECT * FROM v, live")
    for contract in map(contract_of, (view, above)):
        assert (contract["status"], contract["reasons"]) == ("unknown", [reason])
        assert cause in contract["warning"]
    rest.error("GET", f"{view.path}/freshness?require=fresh", 412)
    assert rest.get(view.path, headers={"Freshberg-Require": "fresh"})["metadata"]


def test_a_view_of_constants_holds_nothing_back(rest, namespace, tables):
    constants = view_of(rest, namespace, "VALUES 1, 2", "constants")
    assert "freshness" not in constants.load()
    contract = contract_of(view_of(rest, namespace, "SELECT * FROM live, constants"))
    assert (contract["status"], contract["source-as-of"]) == (
        "fresh",
        contract["as-of"]["committed-at"],
    )


def test_replacing_a_view_raises_the_event_of_a_table_made_from_it(rest, namespace, tables):
    view = view_of(rest, namespace, "SELECT * FROM live", "v")
    table = loaded_table(rest, namespace, "sums", upstreams=f"{namespace}.v")

    def turns(status):
        found = events(rest, "status", namespace=namespace, table=table.name)
        return status in [event["to"] for event in found]

    wait_until(lambda: turns("fresh"), "its first event")
    replace(view, namespace, "SELECT * FROM dead")
    wait_until(lambda: turns("late"), "the alarm")


def test_stored_views_are_read_at_a_start_and_again_under_new_settings(start_server):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["raw"]})
    loaded_table(server.rest, "raw", "live")
    for name, sql in [("plain", "SELECT * FROM live"), ("named", "SELECT * FROM prod.raw.live")]:
        view_of(server.rest, "raw", sql, name)

    def status(name):
        return contract_of(RawView(server.rest, "raw", name))["status"]

    server.sql("UPDATE relations SET state = state::jsonb - 'learned', upstreams = NULL")
    assert "has yet to read it" in contract_of(RawView(server.rest, "raw", "plain"))["warning"]
    server.restart()
    wait_until(lambda: status("plain") == "fresh", "the reading")
    assert status("named") == "unknown"
    server.flags = [*server.flags, "--spark-catalog=prod"]
    server.restart()
    wait_until(lambda: status("named") == "fresh", "the second reading")
    assert "raw.named" in Commands(server.url)("status", "raw.live", "--downstream")


def test_a_name_is_in_the_views_own_warehouse_unless_it_says_otherwise(start_server, tmp_path):
    config = {"warehouses": {name: {"warehouse": str(tmp_path / name)} for name in ("dev", "prod")}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    rest = start_server(f"--config={tmp_path}/config.yaml").rest
    rest.post("/v1/namespaces", {"namespace": ["dev", "raw"]})
    sql = "SELECT * FROM a, raw.b, dev.raw.c, prod.raw.d"
    view = RawView.create(rest, "dev\x1fraw", **selecting(sql, "raw"))
    assert list(edges(view)) == ["dev.raw.a", "dev.raw.b", "dev.raw.c", "prod.raw.d"]


def test_a_followed_view_is_read_at_each_poll(rest, namespace, tables, follow):
    view = view_of(rest, namespace, "SELECT * FROM live", "v")
    follower = follow("--spark-catalog=ours").rest
    for name in ("live", "dead"):
        caught_up(follower, RawTable(rest, namespace, name))
    path = f"/v1/prod/namespaces/{namespace}/views/v/freshness"
    wait_until(lambda: follower.send("GET", path).json().get("status") == "fresh", "the view")
    replace(view, namespace, "SELECT * FROM dead")
    wait_until(lambda: follower.get(path)["status"] == "stale", "its new table")
    [upstream] = follower.get(f"{path}/upstreams")["upstreams"]
    assert dotted(upstream["identifier"]) == f"prod.{namespace}.dead"
    replace(view, namespace, "SELECT * FROM ours.raw.orders")
    wait_until(lambda: "prod.ours.raw.orders" in follower.get(path)["warning"], "a name of its own")


def test_a_view_is_no_way_to_watch_or_to_name_a_hidden_table(guarded_server):
    admin = SignedIn(guarded_server.url)
    own, hidden = admin.new_namespace(), admin.new_namespace()
    loaded_table(admin, hidden, "secret", stale_after="1ms")
    author = admin.new_client("write", own)
    view = view_of(author, own, f"SELECT * FROM {hidden}.secret")
    contract = contract_of(view)
    assert (contract["status"], contract["as-of"]["committed-at"]) == ("unknown", None)
    assert "lacks the privilege" in contract["warning"]

    shared = view_of(admin, own, f"SELECT * FROM {hidden}.secret, {hidden}.gone")
    RawView(author, own, shared.name).commit({"action": "set-properties", "updates": {"a": "b"}})
    watcher = admin.new_client("monitor", own)
    contract = watcher.get(f"{shared.path}/freshness")
    listed = watcher.get(f"{shared.path}/freshness/upstreams")
    assert (contract["status"], listed["upstreams"], listed["hidden"]) == ("stale", [], 2)
    replace(shared, own, f"SELECT * FROM {hidden}.gone")
    assert hidden not in str([contract, listed, watcher.get(f"{shared.path}/freshness")])
