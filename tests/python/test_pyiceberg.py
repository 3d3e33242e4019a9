"""The contract of a PyIceberg table."""

import pyarrow as pa
import pytest

from engines import manual
from freshberg import AccessError, FreshbergError, NoSuchTableError, ParameterError, contract_of
from harness import CatalogClock, RawTable, open_catalog

POLICY = {"freshness.stale-after": "1h"}


def rows(*ids):
    return pa.table({"id": list(ids)})


def create(catalog, name):
    table = catalog.create_table(name, rows(0).schema, properties=POLICY)
    table.append(rows(1))
    return table


def test_it_is_about_the_snapshot_that_the_object_would_read(start_server):
    server = start_server()
    catalog = server.catalog({"header.Freshberg-Require": "fresh,unknown"})
    catalog.create_namespace("sales")
    old = create(catalog, "sales.orders")
    names = {"catalog": catalog}
    exec(manual.code_block("A PyIceberg table", "python", "use/python.md"), names)
    assert len(names["rows"]) == 1

    CatalogClock(server).advance(hours=2)
    assert contract_of(old).status == "stale"
    new = server.catalog().load_table("sales.orders")
    new.append(rows(2))
    for table, status in (old, "stale"), (new, "fresh"):
        contract = contract_of(table)
        assert (contract.status, contract.snapshot_id) == (
            status,
            table.scan().snapshot().snapshot_id,
        )
    assert contract_of(old.refresh()).status == "fresh"


def test_it_signs_in_as_the_catalog_does_in_a_named_warehouse(server, admin, shop):
    admin.new_namespace("prod", shop.name)
    admin.new_namespace("prod", shop.name, "e/u")
    writer = admin.new_client("write", ["prod", shop.name])
    login = {"credential": writer.credential, "oauth2-server-uri": f"{server.url}/v1/oauth/tokens"}
    table = create(
        open_catalog(server.url, {"warehouse": "prod", **login}), (shop.name, "e/u", "{t}")
    )
    admin.delete(f"/v1/access/clients/{writer.name}/tokens")
    assert contract_of(table).snapshot_id == table.current_snapshot().snapshot_id
    admin.delete(f"/v1/access/clients/{writer.name}")
    with pytest.raises(AccessError, match="could not sign in") as raised:
        contract_of(table)
    assert writer.secret not in str(raised.value)


def test_an_empty_object_never_gets_the_contract_of_later_data(admin, shop):
    empty = admin.catalog().create_table((shop.name, "t"), rows(0).schema)
    assert contract_of(empty).reasons == ("no-data",)
    admin.catalog().load_table(empty.name()).append(rows(1))
    with pytest.raises(FreshbergError, match=r"has changed since .* refresh\(\)"):
        contract_of(empty)


def test_a_replaced_table_never_gets_its_successors_contract(admin, shop):
    old = create(admin.catalog(), (shop.name, "t"))
    RawTable(admin, shop.name, "t").rename("backup")
    shop.fresh("t")
    with pytest.raises((NoSuchTableError, ParameterError), match="snapshot"):
        contract_of(old)


def test_a_name_is_no_table():
    with pytest.raises(ParameterError, match=r"use Client\.contract"):
        contract_of("sales.orders")
