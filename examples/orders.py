"""Appends three orders to sales.orders, which promises new data every 30 seconds.

Usage: python examples/orders.py [CATALOG URL]
For a catalog that has authentication on, set FRESHBERG_CREDENTIAL to ID:SECRET.
"""

import os
import sys
from datetime import UTC, datetime

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import OAuthError, UnauthorizedError

url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8181"
credential = os.environ.get("FRESHBERG_CREDENTIAL", "").strip()
sign_in = {"credential": credential, "oauth2-server-uri": f"{url.rstrip('/')}/v1/oauth/tokens"}
try:
    catalog = RestCatalog("freshberg", uri=url, **(sign_in if credential else {}))
except (OAuthError, UnauthorizedError) as error:
    sys.exit(f"could not sign in; set FRESHBERG_CREDENTIAL to ID:SECRET ({error})")

orders = pa.table({"id": [1, 2, 3], "placed_at": [datetime.now(UTC)] * 3})
if not catalog.namespace_exists("sales"):
    catalog.create_namespace("sales")
table = catalog.create_table_if_not_exists(
    "sales.orders",
    schema=orders.schema,
    properties={"freshness.stale-after": "30s", "freshness.event-time-column": "placed_at"},
)
table.append(orders)

print("sales.orders is", catalog.load_table("sales.orders").config["freshness.status"])
