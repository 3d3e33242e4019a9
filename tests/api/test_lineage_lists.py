"""What is made from a table, what scans suggest, and the commands of lineage."""

import json

import pytest

from harness import RawTable, table_path
from harness.access import SignedIn
from harness.commands import Commands
from harness.lineage import dotted, edges, loaded_table, named, run_event, selecting
from harness.views import RawView


@pytest.fixture
def freshberg(server):
    return Commands(server.url)


def test_a_stale_table_lists_what_it_spoils(rest, namespace, freshberg):
    orders = loaded_table(rest, namespace, "orders", stale_after="1ms")
    RawView.create(rest, namespace, "recent", **selecting("SELECT * FROM orders", namespace))
    sums = loaded_table(rest, namespace, "sums")
    rest.post("/v1/lineage", run_event([named(f"{namespace}.recent")], [named(sums)]))
    loaded_table(rest, namespace, "top", upstreams=sums.dotted)
    rest.delete(loaded_table(rest, namespace, "gone", upstreams=orders.dotted).path)
    loaded_table(rest, namespace, "swapped", upstreams=f"orders.{namespace}")

    answer = freshberg.json("status", orders.dotted, "--downstream")
    assert [
        (one["identifier"]["name"], one["reads"]["name"], one["origin"], one["freshness"]["status"])
        for one in answer["downstream"]
    ] == [
        ("recent", "orders", "view-sql", "stale"),
        ("sums", "recent", "openlineage", "late"),
        ("top", "sums", "typed", "late"),
    ]
    lines = freshberg("status", orders.dotted, "--downstream", "--limit=2").splitlines()
    assert lines[3].split()[:3] == [sums.dotted, "table", "late"] and "nightly" in lines[3]
    assert lines[4] == "These are the nearest 2. There are more."
    assert "Nothing is known" in freshberg("status", f"{namespace}.top", "--downstream")
    assert "needs the name of a table" in freshberg("status", namespace, "--downstream", status=2)
    shown = freshberg("lineage", "show", sums.dotted).splitlines()
    assert shown[3].split()[:3] == [orders.dotted, "table", "stale"] and "view-sql" in shown[3]
    rest.error("GET", f"{orders.path}/freshness/downstream?limit=0", 400)


def test_the_way_down_passes_through_hidden_tables_without_naming_them(guarded_server):
    admin = SignedIn(guarded_server.url)
    own, hidden = admin.new_namespace(), admin.new_namespace()
    orders = loaded_table(admin, own, "orders", stale_after="1ms")
    secret = loaded_table(admin, hidden, "secret", upstreams=orders.dotted)
    loaded_table(admin, own, "sums", upstreams=secret.dotted)
    answer = admin.new_client("monitor", own).get(f"{orders.path}/freshness/downstream")
    [sums] = answer["downstream"]
    assert (sums["depth"], sums["reads"], answer["hidden"]) == (2, None, 1)
    assert hidden not in str(answer)


def report(rest, namespace, name, kind, application="app-1", **fields):
    body = {"report-type": f"{kind}-report", "metadata": {"app-id": application}, **fields}
    rest.post(f"{table_path(namespace, name)}/metrics", body)


def suggested(table):
    answer = table.rest.get(f"{table.path}/freshness/upstreams")
    return [dotted(one["identifier"]) for one in answer["suggestions"]]


def test_scans_before_a_commit_are_only_suggested(rest, namespace, freshberg):
    dead = loaded_table(rest, namespace, "dead", stale_after="1ms")
    loaded_table(rest, namespace, "other")
    report(rest, namespace, "dead", "scan", namespace)
    report(rest, namespace, "other", "scan", "another")
    report(rest, namespace, "sums", "commit", namespace, operation="append")
    sums = loaded_table(rest, namespace, "sums")
    for scanned, operation in [("sums", "delete"), ("other", "replace")]:
        report(rest, namespace, scanned, "scan", namespace)
        report(rest, namespace, "sums", "commit", namespace, operation=operation)
    assert (suggested(sums), edges(sums), sums.contract()["status"]) == ([dead.dotted], {}, "fresh")
    assert f"perhaps upstreams: {dead.dotted}" in freshberg("lineage", "show", sums.dotted)
    sums.set_properties({"freshness.upstreams": dead.dotted})
    assert suggested(sums) == []


def test_only_a_writer_suggests_and_only_what_the_caller_may_see(guarded_server):
    admin = SignedIn(guarded_server.url)
    own, hidden = admin.new_namespace(), admin.new_namespace()
    secret, sums = loaded_table(admin, hidden, "secret"), loaded_table(admin, own, "sums")
    for sender, expected in [(admin.new_client("read"), []), (admin, [secret.dotted])]:
        report(sender, hidden, "secret", "scan")
        report(sender, own, "sums", "commit")
        assert suggested(sums) == expected
    assert suggested(RawTable(admin.new_client("monitor", own), own, "sums")) == []


def manifest_of(namespace, adapter="trino"):
    def node(kind, name, *parents, materialized="table", **fields):
        place = {"database": "iceberg", "schema": namespace, "name": name, **fields}
        made = {"config": {"materialized": materialized}, "depends_on": {"nodes": parents}}
        return f"{kind}.shop.{name}", {"resource_type": kind, **place, **made}

    sources = [
        node("source", "raw", identifier="orders"),
        node("source", "app", identifier="orders", database="pg"),
    ]
    nodes = [
        node("model", "clean", "source.shop.raw", "source.shop.app", materialized="ephemeral"),
        node("model", "revenue", "model.shop.clean", "seed.shop.rates", alias="Sums"),
        node("model", "unbuilt", "source.shop.raw"),
        node("seed", "rates"),
        node("test", "unique", "model.shop.revenue"),
    ]
    return {"metadata": {"adapter_type": adapter}, "nodes": dict(nodes), "sources": dict(sources)}


def test_dbt_s_manifest_sets_upstreams_however_it_is_saved(rest, namespace, freshberg, tmp_path):
    orders, rates, sums = (loaded_table(rest, namespace, n) for n in ("orders", "rates", "sums"))
    file = tmp_path / "manifest.json"
    text = json.dumps(manifest_of(namespace), indent=1)
    file.write_text(text)
    said = freshberg("lineage", "import", str(file))
    assert edges(sums) == {rates.dotted: "dbt", orders.dotted: "dbt"}
    assert f"pg.{namespace}.orders" in said and "1 set," in said and "1 not found" in said
    assert sums.contract()["source-as-of"] == orders.contract()["as-of"]["committed-at"]
    entries = sums.history()
    file.write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert (freshberg("lineage", "import", str(file)), sums.history()) == (said, entries)

    file.write_text(json.dumps(manifest_of(namespace, "postgres")))
    assert "none of the models" in freshberg("lineage", "import", str(file), status=1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"nodes": {', "not a whole JSON object"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
        (b'{"results": []}', 'no "nodes"'),
        (b'{"metadata": {"dbt_schema_version": "dbt/catalog/v1.json"}}', "another of dbt's files"),
        (b'{"nodes": {"m": {"resource_type": "model"}}}', 'node "m": '),
        (
            json.dumps({**manifest_of("n"), "sources": {}}).encode(),
            '"source.shop.raw", which it lacks',
        ),
    ],
)
def test_a_bad_manifest_is_refused_with_the_cause(freshberg, tmp_path, content, cause):
    (tmp_path / "manifest.json").write_bytes(content)
    assert cause in freshberg("lineage", "import", f"{tmp_path}/manifest.json", status=2)
