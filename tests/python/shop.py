"""Tables to test gates on."""

from harness import RawTable
from harness.access import SignedIn
from harness.views import RawView, view_version


class Shop:
    """A new namespace whose tables are fresh for an hour, and a client that may monitor them."""

    def __init__(self, admin: SignedIn, name: str | None = None) -> None:
        self.admin = admin
        levels = [name] if name else []
        self.name = admin.new_namespace(*levels, **{"freshness.stale-after": "1h"})
        self.monitor = admin.new_client("monitor", self.name)

    def empty(self, name: str | None = None, **properties: str) -> RawTable:
        """Its status is `unknown` until `add_snapshot`."""
        return RawTable.create(self.admin, self.name, properties, name)

    def fresh(self, name: str | None = None, **properties: str) -> RawTable:
        table = self.empty(name, **properties)
        table.add_snapshot()
        table.contract(require="fresh", wait="30s")
        return table

    def stale(self, name: str | None = None, **properties: str) -> RawTable:
        table = self.fresh(name, **properties)
        make_stale(table)
        return table

    def view_of(self, table: RawTable) -> str:
        version = view_version(("spark", f"SELECT * FROM {table.dotted}"))
        view = RawView.create(self.admin, self.name, None, **{"view-version": version})
        return f"{self.name}.{view.name}"


def make_stale(table: RawTable) -> None:
    table.set_properties({"freshness.stale-after": "1ms"})
    table.contract(require="stale", wait="30s")


def make_fresh(table: RawTable) -> None:
    table.set_properties({"freshness.stale-after": "1h"})


def head(table: RawTable) -> int:
    return int(table.load()["metadata"]["current-snapshot-id"])
