"""Webhooks, and tables that raise events on demand."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from harness.clients import RestClient, unique_name
from harness.clock import CatalogClock
from harness.processes import wait_until
from harness.server import Server
from harness.tables import RawTable

WEBHOOKS = "/v1/freshness/webhooks"
SILENCES = "/v1/freshness/silences"

# Whether the evaluator or a sender is at work, and whether anything waits for its time.
_ACTIVITY = """WITH now AS (SELECT freshberg.now_ms() AS ms) SELECT
    EXISTS (TABLE freshberg.changed_tables)
    OR EXISTS (SELECT FROM freshberg.evaluations WHERE due_at_ms <= ms)
    OR EXISTS (SELECT FROM freshberg.silences WHERE ends_at_ms <= ms)
    OR EXISTS (SELECT FROM freshberg.work JOIN freshberg.webhooks w ON w.id = subject_id
        WHERE kind = 'webhook' AND lease_until_ms > ms),
    EXISTS (SELECT FROM freshberg.deliveries WHERE state = 'pending' AND scheduled_at_ms <= ms)
    OR EXISTS (SELECT FROM freshberg.webhooks w, freshberg.webhooks d, freshberg.troubles_version
        WHERE d.id = coalesce(w.receiver_id, w.id) AND NOT w.is_shared
        AND d.format IN ('pagerduty', 'alertmanager')
        AND (w.seen_version <> version OR w.review_at_ms < ms + 3000))
    FROM now"""


def drain(server: Server, clock: CatalogClock) -> None:
    """Moves the clock on in small steps, until the webhooks have sent all that there is to send."""
    with server.connect() as connection:

        def is_drained() -> bool:
            [(is_busy, is_waiting)] = connection.execute(_ACTIVITY).fetchall()
            if is_waiting and not is_busy:
                clock.advance(seconds=1)
            return not is_busy and not is_waiting

        wait_until(is_drained, "the webhooks to send everything")


def read_pages(rest: RestClient, path: str, key: str, page_size: int) -> list[Any]:
    found, token = [], ""
    while token is not None:
        page = rest.get(path, params={"pageToken": token, "pageSize": page_size})
        assert len(page[key]) <= page_size
        found += page[key]
        token = page["next-page-token"]
    return found


class Hook:
    def __init__(self, rest: RestClient, **fields: Any) -> None:
        self.rest = rest
        self.created = rest.post(WEBHOOKS, {"name": unique_name("hook"), **fields})
        self.path = f"{WEBHOOKS}/{quote(self.created['name'], safe='')}"

    def state(self) -> Any:
        return self.rest.get(self.path)["delivery"]

    def wait_for_state(self, name: str) -> Any:
        return wait_until(lambda: (now := self.state())["state"] == name and now, f"state {name}")

    def send_test(self) -> Any:
        return self.rest.post(f"{self.path}/test")

    def deliveries(self, page_size: int = 100) -> list[Any]:
        return read_pages(self.rest, f"{self.path}/deliveries", "deliveries", page_size)


def _wait_for_status(table: RawTable, status: str) -> None:
    def is_recorded() -> bool:
        query = {
            "namespace": table.identifier["namespace"][0],
            "table": table.name,
            "type": "status",
        }
        events = table.rest.get("/v1/freshness/events", params=query)["events"]
        return bool(events) and events[-1]["to"] == status

    wait_until(is_recorded, f"the event that {table.name} is {status}")


def quiet_table(
    rest: RestClient, namespace: str | Sequence[str], name: str | None = None, **properties: str
) -> RawTable:
    """It is fresh, and that is on record."""
    table = RawTable.create(rest, namespace, {"freshness.stale-after": "never", **properties}, name)
    table.add_snapshot()
    _wait_for_status(table, "fresh")
    return table


def flip(table: RawTable) -> None:
    """Turns it from fresh to stale or back, by a change of policy, and waits for the event."""
    is_fresh = table.contract()["status"] == "fresh"
    table.set_properties({"freshness.stale-after": "1ms" if is_fresh else "never"})
    _wait_for_status(table, "stale" if is_fresh else "fresh")
