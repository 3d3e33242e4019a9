"""Two servers on a database of their own, whose clock and evaluator a test controls."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from harness.clock import CatalogClock
from harness.server import CHANGED_TABLES, DUE_EVALUATIONS, Server
from harness.tables import RawTable


class Replicas:
    def __init__(self, folder: Path, database: str) -> None:
        warehouse = folder / "warehouse"
        self.first = Server(folder / "first", database=database, warehouse=warehouse)
        self.second = Server(folder / "second", database=database, warehouse=warehouse)
        self.clock = CatalogClock(self.first)

    def __enter__(self) -> Self:
        with ExitStack() as running:
            running.enter_context(self.first)
            running.enter_context(self.second)
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def on_second(self, table: RawTable) -> RawTable:
        return RawTable(self.second.rest, table.namespace, table.name)

    def settle(self) -> None:
        """Waits until the event feed holds everything that has happened."""
        self.first.wait_for_no_rows(CHANGED_TABLES, DUE_EVALUATIONS)

    @contextmanager
    def evaluator_paused(self) -> Iterator[None]:
        """Lets a backlog build up from nothing."""
        self.settle()
        with self.first.evaluator_held():
            yield
