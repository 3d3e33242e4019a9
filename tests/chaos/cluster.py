"""Three servers, each behind proxies of its own to one PostgreSQL and one store."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from chaos.traps import Traps
from harness import Postgres, Server, free_port
from harness.clouds.stores import Store
from harness.proxy import DatabaseProxy
from harness.store_proxy import StoreProxy

REPLICAS = 3
DURABILITY_SETTINGS = ["fsync", "synchronous_commit", "full_page_writes"]


class Cluster:
    def __init__(self, folder: Path, store: Store) -> None:
        self.store = store
        self.traps = Traps()
        self.servers: list[Server] = []
        self.folder = folder
        self._proxies: list[DatabaseProxy] = []
        self._databases = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as running:
            running.callback(lambda: self._databases.close())
            self.postgres = self._databases.enter_context(Postgres(is_durable=True))
            warehouse = f"{self.store.new_bucket()}/lake"
            for replica in range(REPLICAS):
                self.servers.append(self._start_replica(running, replica, warehouse))
            for setting in DURABILITY_SETTINGS:
                assert self.postgres.setting(setting) == "on", f"{setting} is not on"
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @contextmanager
    def next_database(self, standby_of: Postgres | None = None) -> Iterator[Postgres]:
        """Afterwards the servers' address leads to it, and the one before is gone."""
        with ExitStack() as running:
            successor = running.enter_context(Postgres(is_durable=True, standby_of=standby_of))
            yield successor
            self._databases.close()
            self._databases, self.postgres = running.pop_all(), successor
        for proxy in self._proxies:
            proxy.port = successor.port

    def settle(self) -> None:
        """Leaves no statement in flight, nothing in a cache, and only what the database synced."""
        for server in self.servers:
            server.stop()
        self.postgres.restart(crash=True)
        self.servers[0].start()

    def _start_replica(self, running: ExitStack, replica: int, warehouse: str) -> Server:
        on_statement = partial(self.traps.on_statement, replica)
        database = DatabaseProxy(self.postgres.port, "postgres", on_statement)
        store = StoreProxy(self.store.endpoint, partial(self.traps.on_call, replica))
        self._proxies.append(running.enter_context(database))
        running.enter_context(store)
        server = Server(
            self.folder / f"replica-{replica}",
            *self.store.flags(store.url),
            "--log-level=warn",
            database=database.url,
            warehouse=warehouse,
            env=self.store.environment,
        )
        # Not one from the kernel's own range, where a client could take it between two starts.
        server.url = f"http://127.0.0.1:{free_port()}"
        return running.enter_context(server)
