"""Flink SQL on a local cluster, set up as the manual says."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from engines import manual
from engines.drivers import Driver, Inbox, driven, java_command
from engines.lake import PATIENCE_SECONDS, Json, Lake, Table
from harness import wait_until

SMALL_CLUSTER = {
    "parallelism.default": "1",
    "execution.checkpointing.interval": "200ms",
    "restart-strategy.type": "none",
    "table.exec.iceberg.infer-source-parallelism": "false",
    "table.local-time-zone": "UTC",
    "jobmanager.bind-host": "127.0.0.1",
    "jobmanager.rpc.address": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": "0",
}


@contextmanager
def start_flink(lake: Lake, folder: Path) -> Iterator[Driver]:
    command = [
        *java_command("flink", folder, {}),
        "FlinkDriver",
        *(f"{key}={value}" for key, value in SMALL_CLUSTER.items()),
    ]
    with driven(command, folder, lake.environment()) as flink:
        set_up = lake.set_up("Flink", "sql") + lake.set_up(manual.GATED, "sql")
        for statement in manual.statements(set_up):
            flink.sql(statement)
        yield flink


class Stream(Inbox):
    """A running job that copies what is delivered into a table, and idles otherwise."""

    def __init__(self, flink: Driver, table: Table, folder: Path):
        super().__init__(folder)
        self.flink = flink
        self.table = table
        self.rows = 0

    def await_contract(self, condition: Callable[[Json], bool], what: str) -> Json:
        return self.table.await_contract(
            lambda contract: self.flink.call("check") and condition(contract), what
        )

    def commit(self, *rows: Json) -> None:
        """Delivers rows, and waits until a checkpoint has committed all of them."""
        self.deliver(*rows)
        self.rows += len(rows)
        wait_until(self._has_committed_all, f"a commit to {self.table.name}", PATIENCE_SECONDS)

    def _has_committed_all(self) -> bool:
        self.flink.call("check")
        summaries = [snapshot["summary"] for snapshot in self.table.metadata().get("snapshots", [])]
        return any(int(summary.get("total-records", 0)) >= self.rows for summary in summaries)


@contextmanager
def streaming(flink: Driver, table: Table, columns: str, folder: Path) -> Iterator[Stream]:
    stream = Stream(flink, table, folder)
    source = f"{table.dotted}_source"
    flink.sql(f"""
        CREATE TEMPORARY TABLE {source} ({columns}) WITH (
          'connector' = 'filesystem', 'path' = '{folder.as_uri()}',
          'source.monitor-interval' = '100ms',
          'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601')""")
    insert = f"INSERT INTO {table.dotted} SELECT * FROM {source}"
    flink.call("start", text=insert)
    try:
        yield stream
    finally:
        flink.call("cancel")
