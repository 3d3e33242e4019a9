"""The manual's PyIceberg set-up, on S3. tests/api uses this client throughout."""

import pyarrow as pa
import pytest
from pyiceberg.exceptions import RESTError

from engines import manual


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
