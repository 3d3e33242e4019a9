"""`freshberg import`, from another Freshberg and from a mock with a prefix, pages and OAuth2."""

from urllib.parse import unquote

import pyarrow as pa
import pytest

from harness import free_port, namespace_path, run_freshberg, table_path
from harness.mocks import MockServer
from harness.storage import SCHEMA

ROWS = pa.table({"id": [1, 2, 3]})
VIEW_VERSION = {
    "version-id": 1,
    "timestamp-ms": 1700000000000,
    "schema-id": 0,
    "summary": {},
    "default-namespace": ["sales"],
    "representations": [{"type": "sql", "sql": "select 1", "dialect": "spark"}],
}


def add_table(server, namespace, name, **more):
    request = {"name": name, "schema": SCHEMA, **more}
    return server.rest.post(f"{namespace_path(namespace)}/tables", request)


def commit(server, name):
    update = {"action": "set-properties", "updates": {"by": server.url}}
    server.rest.post(table_path("sales", name), {"requirements": [], "updates": [update]})


def pointer(server, name, namespace="sales"):
    return server.rest.get(table_path(namespace, name))["metadata-location"]


def names(server, namespace):
    listed = server.rest.get(f"{namespace_path(namespace)}/tables")["identifiers"]
    return sorted(item["name"] for item in listed)


@pytest.fixture
def source(start_server, tmp_path):
    (tmp_path / "private").mkdir()
    server = start_server("--allow-location", tmp_path / "private")
    server.rest.post("/v1/namespaces", {"namespace": ["sales"], "properties": {"owner": "shop"}})
    add_table(server, "sales", "orders")
    return server


@pytest.fixture
def target(start_server, source):
    return start_server("--allow-location", source.warehouse)


@pytest.fixture
def run_import(source, target):
    def run(*flags, url=source.url, code=0):
        result = run_freshberg("import", "--from", url, "--url", target.url, *flags)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def test_everything_comes_over_and_a_rerun_changes_nothing(source, target, run_import):
    source.catalog().load_table("sales.orders").append(ROWS)
    nested = ["sales", "größe & co"]
    source.rest.post("/v1/namespaces", {"namespace": nested})
    add_table(source, nested, "a b")

    assert "Dry run, nothing was changed: 4 to add." in run_import("--dry-run")
    target.rest.get(namespace_path("sales"), expect=404)

    output = run_import(url=f" {source.url}/v1/ ")
    assert "[2/4] table sales.orders: added" in output
    assert "two catalogs must not commit to one table" in output
    assert target.rest.get(namespace_path("sales"))["properties"]["owner"] == "shop"
    assert target.catalog().load_table("sales.orders").scan().to_arrow() == ROWS
    assert pointer(target, "a b", nested) == pointer(source, "a b", nested)
    assert "Done: 4 unchanged." in run_import()


def test_views_come_over(source, target, run_import):
    views = f"{namespace_path('sales')}/views"
    request = {"name": "v", "schema": SCHEMA, "view-version": VIEW_VERSION, "properties": {}}
    created = source.rest.post(views, request)
    assert "view sales.v: added" in run_import()
    assert target.rest.get(f"{views}/v")["metadata-location"] == created["metadata-location"]
    assert "view sales.v: unchanged" in run_import()


def test_a_rerun_follows_the_source_and_loses_no_commit(source, target, run_import):
    for name in ["moved", "both", "replaced"]:
        add_table(source, "sales", name)
    run_import()
    commit(source, "orders")
    commit(target, "moved")
    commit(source, "both")
    commit(target, "both")
    source.rest.delete(table_path("sales", "replaced"))
    add_table(source, "sales", "replaced")
    before = {name: pointer(target, name) for name in names(target, "sales")}

    assert "table sales.orders: to update" in run_import("--dry-run", code=1)
    assert pointer(target, "orders") == before["orders"]
    output = run_import(code=1)
    assert "table sales.moved: newer here" in output
    assert "table sales.both: in conflict: it may have had commits in both" in output
    assert "table sales.replaced: in conflict: a different table" in output
    after = {name: pointer(target, name) for name in names(target, "sales")}
    assert after == before | {"orders": pointer(source, "orders")} != before


def test_a_renamed_table_is_not_registered_twice(target, run_import):
    run_import()
    target.catalog().rename_table("sales.orders", "sales.purchases")
    assert "it is already here as sales.purchases" in run_import(code=1)
    assert names(target, "sales") == ["purchases"]


def test_one_failure_does_not_stop_the_rest(source, target, run_import, tmp_path):
    add_table(source, "sales", "aside", location=f"file://{tmp_path}/private/aside")
    output = run_import(code=1)
    assert "table sales.aside: failed" in output and "--allow-location" in output
    assert "1 of 3 could not be imported" in output
    assert names(target, "sales") == ["orders"]


def test_a_namespace_is_chosen_by_whole_levels(source, target, run_import):
    for levels in [["sales", "eu"], ["sales", "eu", "north"], ["sales", "europe"]]:
        source.rest.post("/v1/namespaces", {"namespace": levels})
        add_table(source, levels, "t")
    assert 'no namespace "sales.EU"' in run_import("--namespace", "sales.EU", code=2)
    assert "Done: 5 added." in run_import("--namespace", "sales.eu")
    assert names(target, "sales") == []
    assert names(target, ["sales", "eu", "north"]) == ["t"]
    target.rest.get(namespace_path(["sales", "europe"]), expect=404)


class OtherCatalog(MockServer):
    """Has a prefix, one table a page, tokens that last three requests, and no nesting or views."""

    def __init__(self, tables):
        super().__init__(self.authenticate)
        self.tables = tables
        self.uses_left = {"given-token": 1000}
        self.faults = {}

    def authenticate(self, request):
        if request.path == "/api/v1/oauth/tokens":
            if request.form["client_secret"] != "s:e+cret":
                return 401, {"error": "invalid_client", "error_description": "unknown client"}
            token = f"token-{len(self.uses_left)}"
            self.uses_left[token] = 3
            return 200, {"access_token": token, "token_type": "bearer"}
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.uses_left.get(token):
            return 401, {"error": {"message": "sign in first", "code": 401}}
        self.uses_left[token] -= 1
        if request.path == "/api/v1/config":
            return 200, {"defaults": {}, "overrides": {"prefix": f"w/{request.query['warehouse']}"}}
        route = request.path.removeprefix("/api/v1/w/lake/namespaces")
        return self.faults[route].pop(0) if self.faults.get(route) else self.serve(route, request)

    def serve(self, route, request):
        if route == "":
            return 200, {"namespaces": [["db"]]}
        if route == "/db":
            return 200, {"namespace": ["db"]}
        if route == "/db/tables":
            page = int(request.query["pageToken"].removeprefix("p+") or 0)
            following = f"p+{page + 1}" if page + 1 < len(self.tables) else None
            identifier = {"namespace": ["db"], "name": list(self.tables)[page]}
            return 200, {"identifiers": [identifier], "next-page-token": following}
        table = self.tables.get(unquote(route.removeprefix("/db/tables/")))
        return (200, table) if table else (404, "no such route")


@pytest.fixture
def other(source):
    with OtherCatalog({name: add_table(source, "sales", name) for name in "abc"}) as catalog:
        yield catalog


@pytest.fixture
def import_other(other, run_import):
    def run(*flags, code=0):
        return run_import("--from-warehouse=lake", *flags, url=f"{other.url}/api", code=code)

    return run


def test_prefix_pages_expiring_tokens_and_passing_faults(other, target, import_other):
    other.faults["/db/tables/b"] = [(503, ""), (429, "")]
    import_other("--from-credential", "me:s:e+cret", "--from-scope", "ROLE:ALL")
    assert names(target, "db") == ["a", "b", "c"]
    assert other.requests[0].form == {
        "grant_type": "client_credentials",
        "scope": "ROLE:ALL",
        "client_id": "me",
        "client_secret": "s:e+cret",
    }
    assert len(other.uses_left) > 2
    assert {ask.path for ask in other.requests if ask.method != "GET"} == {"/api/v1/oauth/tokens"}


def test_the_text_of_another_catalog_stays_text(other, target, import_other):
    other.faults["/db/tables/a"] = [(403, {"error": {"message": "no\x1b[2J\nforged"}})]
    assert "403: no?[2J?forged" in import_other("--from-token", "Bearer given-token", code=1)
    assert names(target, "db") == ["b", "c"]


def test_a_listing_that_loops_is_a_failure(other, import_other):
    other.faults["/db/tables"] = [(200, {"identifiers": [], "next-page-token": "same"})] * 9
    assert "pages never end" in import_other("--from-token", "given-token", code=1)


def test_mistakes_are_explained(import_other, run_import):
    assert "401: sign in first" in import_other(code=1)
    refused = import_other("--from-credential", "me:never-shown", code=1)
    assert "unknown client" in refused and "never-shown" not in refused
    assert "keep one" in import_other("--from-token=a", "--from-credential=b", code=2)
    assert "must start with http://" in run_import(url="localhost:8181", code=2)
    assert "--from: could not read" in run_import(url=f"http://127.0.0.1:{free_port()}", code=1)
    with MockServer(lambda _: (200, "<html/>")) as website:
        assert "not the reply of an Iceberg REST catalog" in run_import(url=website.url, code=1)
