"""The manual's PyIceberg set-up, on S3. tests/api uses this client throughout."""

import pyarrow as pa
import pytest
from pyiceberg.exceptions import RESTError, UnauthorizedError

from engines import manual
from harness.access import request_token


def test_the_contract_arrives_with_the_table(lake):
    catalog = lake.pyiceberg()
    catalog.create_namespace("python", {"freshness.stale-after": "1h"})
    data = pa.table({"id": [1, 2]})
    with lake.table("python.orders").receiving_data():
        catalog.create_table("python.orders", data.schema).append(data)

    loaded = catalog.load_table("python.orders")
    assert loaded.scan().to_arrow() == data
    assert loaded.config["freshness.status"] == "fresh"


def test_a_gated_catalog_refuses_a_stale_table_with_its_warning(lake):
    catalogs = lake.run_python("PyIceberg", manual.GATED)
    catalogs["catalog"].create_namespace("gated")
    data = pa.table({"id": [1]})
    catalogs["catalog"].create_table("gated.orders", data.schema).append(data)

    with lake.table("gated.orders").stale() as warning, pytest.raises(RESTError, match=warning):
        catalogs["fresh"].load_table("gated.orders")
    assert catalogs["fresh"].load_table("gated.orders").scan().to_arrow() == data


def test_a_credential_outlasts_its_tokens_and_a_lone_token_does_not(guarded, monkeypatch):
    for name, value in guarded.lake.environment_texts.items():
        monkeypatch.setenv(name, value)
    writer = guarded.new_writer()
    data = pa.table({"id": [1]})
    tables = []
    for name, heading in [("plain", "a credential"), ("managed", "its auth manager")]:
        names = {}
        exec(writer.set_up(f"PyIceberg with {heading}", "python"), names)
        tables.append(names["catalog"].create_table((writer.namespace, name), data.schema))
    token = request_token(guarded.server.rest, writer.name, writer.secret)
    with_token = guarded.server.catalog({"token": token})
    assert len(with_token.list_tables(writer.namespace)) == 2

    writer.outlive_tokens()
    for table in tables:
        table.append(data)
        writer.assert_wrote(table.name()[-1])
    with pytest.raises(UnauthorizedError, match="expired"):
        with_token.list_tables(writer.namespace)
