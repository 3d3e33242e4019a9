"""The manual's PyIceberg set-up, on S3. tests/api uses this client throughout."""

import pyarrow as pa


def test_the_contract_arrives_with_the_table(lake):
    catalog = lake.pyiceberg()
    catalog.create_namespace("python", {"freshness.stale-after": "1h"})
    data = pa.table({"id": [1, 2]})
    with lake.table("python.orders").receiving_data():
        catalog.create_table("python.orders", data.schema).append(data)

    loaded = catalog.load_table("python.orders")
    assert loaded.scan().to_arrow() == data
    assert loaded.config["freshness.status"] == "fresh"
