"""A server that can go back to its backup, on the same port and warehouse."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.postgres import Postgres
from harness.processes import wait_until
from harness.rows import ARROW_SCHEMA, ago, rows
from harness.server import Server, run_freshberg

if TYPE_CHECKING:
    from pyiceberg.table import Table


def held_tables(server: Server) -> dict[str, Any]:
    """By name, once every table has been checked."""

    def checked() -> Any:
        state = server.rest.get("/v1/recovery")
        return not state["pending"] and state

    return {table["identifier"]["name"]: table for table in wait_until(checked, "checks")["held"]}


def wait_until_seen_alive(server: Server) -> None:
    """After a test has moved the database's clock on."""
    alive = "SELECT max(alive_at_ms) > freshberg.now_ms() - 30000 FROM freshberg.epochs"
    wait_until(lambda: server.sql(alive)[0][0], "the database to be seen alive")


def lose_journal(server: Server) -> None:
    """As if the catalog had been of a release that kept none."""
    shutil.rmtree(Path(server.warehouse) / ".freshberg", ignore_errors=True)


class Site:
    def __init__(self, server: Server, postgres: Postgres) -> None:
        self.server, self.postgres = server, postgres
        self.rest, self.catalog = server.rest, server.catalog()
        self.catalog.create_namespace("sales", {"freshness.stale-after": "1h"})

    def run(self, command: str, *flags: str) -> str:
        file = self.server.folder / "backup"
        result = run_freshberg(command, file, f"--database={self.server.database}", *flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def table(self, name: str, properties: dict[str, str] | None = None) -> "Table":
        table = self.catalog.create_table(
            ("sales", name), ARROW_SCHEMA, properties=properties or {}
        )
        table.append(rows(ago(minutes=1)))
        return table

    def back_up(self) -> None:
        self.server.wait_until_settled()
        self.run("backup")

    def go_back(self, *flags: str, has_journal: bool = True) -> str:
        self.server.stop()
        if not has_journal:
            lose_journal(self.server)
        self.server.database = self.postgres.new_database()
        output = self.run("restore", *flags)
        self.server.start()
        return output

    def count_rows(self, table: "Table") -> int:
        return len(self.catalog.load_table(table.name()).scan().to_arrow())
