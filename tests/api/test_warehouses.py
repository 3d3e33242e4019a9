"""Named warehouses, each with its own root and keys."""

import pytest

from harness import RawTable, Server, namespace_path, unique_name, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.commands import Commands
from harness.files import files_under, local_path
from harness.following import events
from harness.mocks import FakeS3
from harness.rows import ago, create_events, rows
from harness.storage import KEYS, config_file, failed_start
from harness.tables import SCHEMA, creation
from harness.vending import ASK


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("warehouses")
    config = config_file(folder, dev={"warehouse": "dev"}, prod={"warehouse": "prod"})
    with Server(folder, config, database=postgres.new_database()) as server:
        yield server


@pytest.fixture
def sales(rest):
    """A namespace that each warehouse has."""
    name = unique_name("sales")
    for prefix in ("", "/dev", "/prod"):
        rest.post(f"/v1{prefix}/namespaces", {"namespace": [name]})
    return name


def test_an_engine_sees_only_its_warehouse(server, rest, sales):
    catalogs = {name: server.catalog({"warehouse": name}) for name in ("dev", "prod")}
    tables = {name: create_events(catalog, sales) for name, catalog in catalogs.items()}
    for name, table in tables.items():
        table.append(rows(ago(minutes=1)))
        assert local_path(table.location()).is_relative_to(server.folder / name / sales)
        assert catalogs[name].list_tables(sales) == [table.name()]
        assert (sales,) in catalogs[name].list_namespaces()
        assert RawTable(rest, [name, sales], table.name()[1]).contract()["as-of"]["committed-at"]
    assert not catalogs["dev"].table_exists(tables["prod"].name())
    assert not catalogs["dev"].namespace_exists(("prod", sales))
    assert not {("dev",), ("prod",)} & set(server.catalog().list_namespaces())
    catalogs["dev"].rename_table(tables["dev"].name(), (sales, "renamed"))
    assert f"dev.{sales}.renamed" in Commands(server.url)("status", "dev")
    missing = rest.error("GET", f"/v1/dev/namespaces/{sales}/tables/none", 404)
    assert missing["message"].startswith(f"Table does not exist: {sales}.none")


def test_the_warehouse_parameter(server, rest, start_server):
    def prefix(value, client=rest):
        return client.get("/v1/config", params={"warehouse": value})["overrides"].get("prefix")

    assert [prefix(one) for one in ("dev", " prod ", f"{server.folder}/dev/")] == [
        "dev",
        "prod",
        "dev",
    ]
    assert [prefix(one) for one in (None, "", "default", server.warehouse)] == [None] * 4
    error = rest.error("GET", "/v1/config?warehouse=staging", 404)
    assert error["type"] == "NoSuchWarehouseException" and "dev" in error["message"]
    assert prefix("anything", start_server().rest) is None
    assert rest.get("/v1/warehouses")["warehouses"] == [
        {"name": name, "configured": True, "source": None} for name in ("dev", "prod")
    ]


def test_policy_lineage_and_events_take_the_whole_name(rest, sales):
    source = RawTable.create(rest, ["prod", sales], {"freshness.stale-after": "1h"})
    source.add_snapshot()
    settings = {"freshness.stale-after": "1h", "freshness.upstreams": source.dotted}
    mart = RawTable.create(rest, ["dev", sales], settings)
    mart.add_snapshot()
    assert mart.contract()["status"] == "fresh"
    source.set_properties({"freshness.stale-after": "1ms"})
    assert "upstream-stale" in mart.contract()["reasons"]
    wait_until(lambda: events(rest, "status", table=source.dotted), "an event")


def test_nothing_crosses_from_one_warehouse_to_another(rest, sales):
    table = RawTable.create(rest, ["prod", sales])
    loaded = table.load()
    for home in (["dev", sales], [sales]):
        target = {"namespace": home, "name": "moved"}
        renaming = {"source": table.identifier, "destination": target}
        assert "warehouse" in rest.error("POST", "/v1/tables/rename", 400, json=renaming)["message"]
        changes = [creation(sales) | {"identifier": target}]
        changes.append({"identifier": table.identifier, "requirements": [], "updates": []})
        error = rest.error("POST", "/v1/transactions/commit", 400, json={"table-changes": changes})
        assert "warehouse" in error["message"]
        placed = {
            "name": "placed",
            "schema": SCHEMA,
            "location": loaded["metadata"]["location"] + "2",
        }
        assert not rest.send("POST", f"{namespace_path(home)}/tables", json=placed).ok
        registered = {"name": "copy", "metadata-location": loaded["metadata-location"]}
        assert not rest.send("POST", f"{namespace_path(home)}/register", json=registered).ok
    rest.delete(table.path)
    dropped = rest.get("/v1/dropped")["dropped"]
    undrop = next(f"/v1/dropped/{one['id']}/undrop" for one in dropped if table.name in str(one))
    rest.error("POST", undrop, 400, json={"namespace": ["dev", sales], "name": "back"})
    rest.post(undrop, {})
    assert not rest.send("DELETE", "/v1/namespaces/dev").ok


def test_a_purge_uses_the_tables_own_warehouse(start_server, tmp_path):
    server = start_server(config_file(tmp_path, dev={"warehouse": "dev"}), "--purge-after=0s")
    server.rest.post("/v1/dev/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, ["dev", "sales"])
    table.add_snapshot()
    server.rest.delete(f"/v1/dev/namespaces/sales/tables/{table.name}?purgeRequested=true")
    wait_until(lambda: not files_under(tmp_path / "dev" / "sales"), "the purge")


def test_each_uses_only_its_own_keys(start_server, tmp_path):
    with FakeS3() as first, FakeS3() as second:

        def on(store, name):
            keys = {"s3-access-key-id": name, "s3-secret-access-key": "${SECRET}"}
            return {"warehouse": f"s3://{name}", "s3-endpoint": store.url, **keys}

        config = config_file(tmp_path, dev=on(first, "dev"), prod=on(second, "prod"))
        rest = start_server(config, env=KEYS | {"SECRET": "never-shown"}).rest
        for name, store in [("dev", first), ("prod", second)]:
            rest.post(f"/v1/{name}/namespaces", {"namespace": ["sales"]})
            RawTable.create(rest, [name, "sales"])
            assert rest.get(f"/v1/config?warehouse={name}")["defaults"]["s3.endpoint"] == store.url
        assert {request.access_key for request in first.requests} == {"dev"}
        assert {request.access_key for request in second.requests} == {"prod"}


def test_keys_are_vended_by_warehouse_and_grants_reach_one(start_server, tmp_path, minio):
    prod = {"warehouse": f"s3://{minio.new_bucket()}", "s3-endpoint": minio.endpoint}
    config = config_file(tmp_path, dev={"warehouse": "dev"}, prod=prod | {"vend-credentials": True})
    server = start_server(config, f"--admin-secret={ADMIN_SECRET}", env=minio.server_environment)
    admin = SignedIn(server.url)
    writer = admin.new_client("write", "prod")
    catalog = server.catalog({"warehouse": "prod", "token": writer.token})
    catalog.create_namespace("sales")
    table = create_events(catalog, "sales")
    table.append(rows(ago(minutes=1)))
    config = writer.get(f"/v1/prod/namespaces/sales/tables/{table.name()[1]}", headers=ASK)[
        "config"
    ]
    assert writer.get("/" + config["client.refresh-credentials-endpoint"])["storage-credentials"]
    writer.error("POST", "/v1/dev/namespaces", 403, json={"namespace": ["sales"]})
    assert "dev" not in writer.error("GET", "/v1/config?warehouse=none", 404)["message"]
    admin.new_namespace("dev", "sales")
    local = RawTable.create(admin, ["dev", "sales"])
    assert "storage-credentials" not in admin.get(local.path, headers=ASK)


def test_a_server_that_lacks_a_warehouse_leaves_its_tables_alone(start_server, tmp_path):
    server = start_server(config_file(tmp_path, dev={"warehouse": "dev"}))
    server.rest.post("/v1/dev/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, ["dev", "sales"])
    other = start_server(database=server.database).rest
    body = {"name": "t", "schema": SCHEMA}
    error = other.error("POST", "/v1/dev/namespaces/sales/tables", 503, json=body)
    assert "configuration" in error["message"]
    other.error("DELETE", "/v1/warehouses/dev", 409)
    table.add_snapshot()


def test_a_name_that_a_namespace_has_is_refused_at_the_start(start_server, tmp_path):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["dev"]})
    server.stop()
    server.flags = [config_file(tmp_path, dev={"warehouse": "dev"})]
    assert "has a namespace of that name" in failed_start(server)


def test_locations_that_overlap_are_refused_at_the_start(new_server, tmp_path):
    config = config_file(tmp_path, a={"warehouse": "lake"}, b={"warehouse": "lake/b"})
    assert "overlaps a location of warehouse" in failed_start(new_server(config))
