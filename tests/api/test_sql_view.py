"""The view `freshberg.freshness` and its namespace. The engines' tests run its queries."""

import re

import pytest

from harness import RawTable, Server
from harness.access import ADMIN_SECRET, SignedIn
from harness.tables import SCHEMA
from harness.views import replace_view, view_request

HOME = "/v1/namespaces/freshberg"
VIEW = f"{HOME}/views/freshness"


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres):
    flags = ["--admin-secret", ADMIN_SECRET, "--view-tables=3"]
    with Server(tmp_path_factory.mktemp("view"), *flags, database=postgres.new_database()) as one:
        yield one


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def viewer(rest, namespace):
    return rest.new_client("monitor", namespace)


def queries(loaded):
    [version] = loaded["metadata"]["versions"]
    return {one["dialect"]: one["sql"] for one in version["representations"]}


def rows(loaded):
    """The name and the status of each."""
    return re.findall(r"^  \('\w+', '(\w+)', '(\w+)'", queries(loaded)["trino"], re.MULTILINE)


def feed(rest, namespace, name, limit):
    table = RawTable.create(rest, namespace, {"freshness.stale-after": limit}, name)
    table.add_snapshot()
    return table


def test_each_load_is_new_and_shows_only_what_the_caller_may_see(rest, namespace, viewer):
    feed(rest, rest.new_namespace(), "hidden", "1ms")
    empty = viewer.get(VIEW)
    assert rows(empty) == [] and set(queries(empty)) == {"spark", "trino"}
    table = feed(rest, namespace, "orders", "1h")
    assert rows(viewer.get(VIEW)) == [("orders", "fresh")]
    table.set_properties({"freshness.stale-after": "1ms"})
    response = viewer.send("GET", VIEW)
    assert rows(response.json()) == [("orders", "stale")]
    assert response.json()["metadata-location"] != empty["metadata-location"]
    assert response.headers["Cache-Control"] == "no-store" and "ETag" not in response.headers
    assert rows(rest.new_client().get(VIEW)) == []


def test_a_token_is_needed(server):
    server.client().error("GET", VIEW, 401)


def test_past_the_limit_it_keeps_the_worst_and_says_so(rest, namespace, viewer):
    for name, limit in [("a", "1h"), ("b", "1h"), ("c", "1h"), ("y", "1ms"), ("z", "1ms")]:
        feed(rest, namespace, name, limit)
    loaded = viewer.get(VIEW)
    assert [status for _, status in rows(loaded)] == ["stale", "stale", "fresh"]
    assert all("CAST(2 AS BIGINT) AS omitted_tables" in sql for sql in queries(loaded).values())
    assert "the worst 3 of the 5 tables" in loaded["metadata"]["properties"]["comment"]


def test_each_dialect_has_its_own_escapes(rest, namespace, viewer):
    RawTable.create(rest, namespace, {"owner": "x" * 5000}, r"it's \ ${env:HOME}")
    found = queries(viewer.get(VIEW))
    assert r"'it''s \ ${env:HOME}'" in found["trino"]
    assert r"'it\'s \\ \u0024{env:HOME}'" in found["spark"] and "$" not in found["spark"]
    assert "x" * 1025 not in found["trino"]


def test_the_namespace_exists_by_name_and_is_in_no_list(rest, viewer):
    assert ["freshberg"] not in rest.get("/v1/namespaces")["namespaces"]
    catalog = viewer.catalog()
    assert catalog.namespace_exists("freshberg")
    assert catalog.load_namespace_properties("freshberg") == {}
    assert catalog.list_namespaces("freshberg") == catalog.list_tables("freshberg") == []
    assert catalog.list_views("freshberg") == [("freshberg", "freshness")]
    assert catalog.view_exists("freshberg.freshness")
    assert catalog.load_view("freshberg.freshness").metadata.versions


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        (f"{HOME}/tables/freshness", "NoSuchTable"),
        (f"{HOME}%1Ffreshness/tables/files", "NoSuchTable"),
        (f"{HOME}/views/other", "NoSuchView"),
        (f"{HOME}%1Finner", "NoSuchNamespace"),
        (f"{VIEW}/freshness", "NotFound"),
    ],
)
def test_nothing_else_is_there(viewer, path, kind):
    assert viewer.error("GET", path, 404)["type"] == f"{kind}Exception"


def test_it_is_read_only(rest, namespace):
    rest.post(f"/v1/namespaces/{namespace}/views", view_request("mine"))
    mine = {"namespace": [namespace], "name": "mine"}
    reserved = {"namespace": ["freshberg"], "name": "freshness"}
    for method, path, body in [
        ("DELETE", VIEW, None),
        ("POST", VIEW, {"updates": replace_view(("spark", "SELECT 1"))}),
        ("DELETE", HOME, None),
        ("POST", f"{HOME}/properties", {"updates": {"a": "b"}}),
        ("POST", f"{HOME}/tables", {"name": "t", "schema": SCHEMA}),
        ("POST", f"{HOME}/views", view_request("v")),
        ("POST", "/v1/views/rename", {"source": reserved, "destination": mine}),
        ("POST", "/v1/views/rename", {"source": mine, "destination": reserved}),
    ]:
        assert "read-only" in rest.error(method, path, 403, json=body)["message"]
