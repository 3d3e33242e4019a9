"""A job whose source has died: it loads the same three orders into sales.orders again and again.

Every run commits, and the table turns stale all the same. The program ends when it has.

Usage: python examples/orders.py [CATALOG URL]
For a catalog that has authentication on, set FRESHBERG_CREDENTIAL to ID:SECRET.
"""

import os
import sys
import time
from datetime import UTC, datetime

import pyarrow as pa
import requests
from pyiceberg.catalog.rest import RestCatalog

POLICY = {"freshness.stale-after": "10s", "freshness.event-time-column": "placed_at"}
PAUSE_SECONDS = 3
MOST_RUNS = 13


def connect(url: str) -> tuple[RestCatalog, requests.Session]:
    """PyIceberg's client, and a plain one for the freshness route."""
    session = requests.Session()
    sign_in = {}
    if credential := os.environ.get("FRESHBERG_CREDENTIAL", "").strip():
        client, _, secret = credential.partition(":")
        form = {"grant_type": "client_credentials", "client_id": client, "client_secret": secret}
        answer = session.post(f"{url}/v1/oauth/tokens", data=form)
        if answer.ok:
            sign_in["token"] = answer.json()["access_token"]
            session.headers["Authorization"] = f"Bearer {sign_in['token']}"
    if session.get(f"{url}/v1/config").status_code == requests.codes.unauthorized:
        sys.exit("could not sign in; set FRESHBERG_CREDENTIAL to ID:SECRET")
    return RestCatalog("freshberg", uri=url, **sign_in), session


def main(url: str) -> None:
    catalog, session = connect(url)
    placed_at = datetime.now(UTC)
    orders = pa.table({"id": [1, 2, 3], "placed_at": [placed_at] * 3})
    if not catalog.namespace_exists("sales"):
        catalog.create_namespace("sales")
    table = catalog.create_table_if_not_exists("sales.orders", orders.schema, properties=POLICY)

    for run in range(1, MOST_RUNS + 1):
        if run == 1:
            table.append(orders)
        else:
            time.sleep(PAUSE_SECONDS)
            table.overwrite(orders, overwrite_filter=f"placed_at = '{placed_at.isoformat()}'")
        answer = session.get(f"{url}/v1/namespaces/sales/tables/orders/freshness")
        answer.raise_for_status()
        contract = answer.json()
        status, as_of = contract["status"], contract["as-of"]
        age = "none" if as_of["age-ms"] is None else f"{as_of['age-ms'] // 1000} s ago"
        verdict = f"{status}, last new data {age} (evidence: {as_of['evidence']})"
        print(f"run {run} wrote {len(orders)} rows: {verdict}", flush=True)
        if status == "stale":
            print(contract["warning"])
            return
    sys.exit("sales.orders is not stale yet; it has a policy other than this example's")


if __name__ == "__main__":
    main(sys.argv[1].rstrip("/") if len(sys.argv) > 1 else "http://127.0.0.1:8181")
