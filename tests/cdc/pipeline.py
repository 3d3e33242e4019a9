"""The manual's recipe, from a PostgreSQL table of orders to an Iceberg table."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import psycopg

from cdc.kafka import PATIENCE_SECONDS, Connect
from engines import manual
from harness import Postgres, Server, table_path, wait_until

if TYPE_CHECKING:
    import pyarrow
    from pyiceberg.table import Table

T = TypeVar("T")
Part = Literal["Debezium", "the sink"]

PAGE = "freshness/cdc.md"
VALID_THROUGH = "kafka.connect.valid-through-ts"


class Pipeline:
    """Change `source` and `sink`, the connectors' settings, before `start` to leave the recipe."""

    def __init__(self, connect: Connect, postgres: Postgres, server: Server) -> None:
        self._connect = connect
        self._server = server
        self._started: list[str] = []
        self._database = postgres.new_database()
        # The database's name is unique, so it also keeps slots, topics and connectors apart.
        self._name = self._database.rpartition("/")[2]
        self.identifier = f"{self._name}.orders"
        ours = {
            "shop": self._name,
            "hostname=localhost": "hostname=127.0.0.1",
            "port=5432": f"port={postgres.port}",
            "user=debezium": "user=freshberg",
            "TO debezium": "TO freshberg",
            "http://localhost:8181": server.url,
            "interval-ms=60000": "interval-ms=1000",
            "interval.ms=10000": "interval.ms=300",
        }
        self.source, self.sink = (
            manual.properties(manual.substitute(manual.code_block(title, "properties", PAGE), ours))
            for title in ("Debezium", "The sink")
        )
        # Or the sink may miss its own first call to commit, and wait 30 s for that to time out.
        self.sink["iceberg.kafka.auto.offset.reset"] = "earliest"
        self.sql("CREATE TABLE orders (id serial PRIMARY KEY, cents int NOT NULL)")
        self.sql(manual.substitute(manual.code_block("The heartbeat table", "sql", PAGE), ours))

    def omit_heartbeat(self) -> None:
        self.sql("DROP TABLE orders_heartbeat")
        del self.source["heartbeat.interval.ms"], self.source["heartbeat.action.query"]

    def set_limits(self, limit: timedelta) -> None:
        for key in ("stale-after", "max-watermark-lag"):
            self.sink[f"iceberg.tables.auto-create-props.freshness.{key}"] = f"{limit.seconds}s"

    def start(self, orders: int) -> None:
        """Returns once that many orders, which are there before Debezium is, have arrived."""
        self.insert(orders)
        self._create(self.source)
        topic = self.sink["topics"]
        self.wait_for(lambda: topic in self._connect.topics(self.source["name"]), "the topic")
        self._create(self.sink)
        self.wait_for(lambda: self._server.catalog().table_exists(self.identifier), "the table")
        self.wait_for_rows(orders)

    def close(self) -> None:
        for name in self._started:
            self._connect.delete(name)

    def stop(self, part: Part) -> None:
        self._connect.stop(self._connector(part))
        if part == "Debezium":
            readers = "SELECT FROM pg_replication_slots WHERE active AND database = current_catalog"
            self.wait_for(lambda: not self.sql(readers), "Debezium to leave its slot")

    def resume(self, part: Part) -> None:
        self._connect.resume(self._connector(part))

    def sql(self, statement: str) -> int:
        """Runs it on the source, and gives the number of rows."""
        with psycopg.connect(self._database, autocommit=True) as connection:
            return connection.execute(statement.encode()).rowcount

    def insert(self, orders: int) -> None:
        self.sql(f"INSERT INTO orders (cents) SELECT generate_series(1, {orders})")

    def table(self) -> "Table":
        return self._server.catalog().load_table(self.identifier)

    def summary(self) -> dict[str, str]:
        """Of the sink's last commit; empty before the first."""
        snapshot = self.table().current_snapshot()
        return snapshot.summary.additional_properties if snapshot and snapshot.summary else {}

    def changes(self, snapshot_id: int | None = None) -> "pyarrow.Table":
        """What a reader sees who leaves the heartbeats out."""
        table = self.table()
        has_heartbeat = "__heartbeat" in table.schema().column_names
        wanted = "__heartbeat IS NULL" if has_heartbeat else "true"
        return table.scan(wanted, snapshot_id=snapshot_id).to_arrow()

    def rows(self) -> int:
        return len(self.changes())

    def contract(self) -> Any:
        """Once the head's manifests have been read."""

        def settled() -> Any:
            contract = self._server.rest.get(f"{table_path(self._name, 'orders')}/freshness")
            return None if contract["watermark"]["pending"] else contract

        return wait_until(settled, "the manifests to be read")

    def wait_for_contract(self, condition: Callable[[Any], bool], what: str) -> Any:
        def matching() -> Any:
            contract = self.contract()
            return contract if condition(contract) else None

        return self.wait_for(matching, what)

    def wait_for_rows(self, rows: int) -> None:
        self.wait_for(lambda: self.rows() >= rows, f"{rows} rows")

    def wait_for(self, condition: Callable[[], T | None], what: str) -> T:
        """Gives up at once if a connector fails."""

        def checked() -> T | None:
            for name in self._started:
                self._connect.task_states(name)
            return condition()

        return wait_until(checked, what, PATIENCE_SECONDS)

    def _connector(self, part: Part) -> str:
        return (self.source if part == "Debezium" else self.sink)["name"]

    def _create(self, settings: dict[str, str]) -> None:
        self._connect.create(settings)
        self._started.append(settings["name"])
