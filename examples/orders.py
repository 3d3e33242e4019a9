"""Appends three orders to sales.orders, which promises new data every 30 seconds.

Usage: python examples/orders.py [CATALOG URL]
"""

import sys
from datetime import UTC, datetime

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8181"
catalog = RestCatalog("freshberg", uri=url)

orders = pa.table({"id": [1, 2, 3], "placed_at": [datetime.now(UTC)] * 3})
catalog.create_namespace_if_not_exists("sales")
table = catalog.create_table_if_not_exists(
    "sales.orders",
    schema=orders.schema,
    properties={"freshness.stale-after": "30s", "freshness.event-time-column": "placed_at"},
)
table.append(orders)

print("sales.orders is", catalog.load_table("sales.orders").config["freshness.status"])
