"""A catalog with some of everything, and recordings of it as past releases stored it.

Before a release, record it with that release's program, and commit the new file:

    PYTHONPATH=tests FRESHBERG_BINARY=build/freshberg python -m harness.releases
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import psycopg

from harness.clients import namespace_path, table_path
from harness.clock import instant, stop_clock, stopped_clock_sql
from harness.data_files import EPOCH
from harness.openapi import PROJECT
from harness.postgres import Postgres
from harness.processes import isolate_environment
from harness.receiver import Receiver
from harness.rows import ARROW_SCHEMA, ago, rows
from harness.server import Server
from harness.summaries import write_as_summarized
from harness.unfinished import leave_access, leave_work
from harness.views import RawView

RECORDINGS = PROJECT / "tests/api/releases"
MIGRATIONS = sorted(PROJECT.glob("migrations/*.sql"))
ORDERS = table_path("sales", "orders")
_AGES = {"evaluated-at", "age-ms", "lag-ms"}
_WAREHOUSE_MARK = "/recorded-warehouse"
_RECEIVER_MARK = "http://recorded-receiver.invalid"


def fill(server: Server) -> None:
    """Then it stops the catalog's clock, so that the answers stay the same."""
    rest, catalog = server.rest, server.catalog()
    catalog.create_namespace("sales", {"freshness.owner": "checkout"})
    catalog.create_namespace(("sales", "日本 'eu'"))
    policy = {"scope": ["sales"], "settings": {"stale-after": "1h"}}
    rest.put("/v1/freshness/policies/hourly", policy)
    tables = {
        "orders": {"freshness.event-time-column": "ts"},
        "totals": {"freshness.upstreams": "sales.orders"},
        "retired": {},
    }
    for name, properties in tables.items():
        table = catalog.create_table(("sales", name), ARROW_SCHEMA, properties=properties)
        table.append(rows(ago(minutes=5)))
    catalog.load_table("sales.orders").append(rows(ago(minutes=1)))
    rest.post(f"{table_path('sales', 'totals')}/freshness/heartbeat", {"writer": "nightly"})
    catalog.purge_table("sales.retired")
    RawView.create(rest, "sales", "recent", properties={"freshness.upstreams": "sales.orders"})
    hook = {"name": "on-call", "url": "http://127.0.0.1:9/unused", "namespace": "elsewhere"}
    rest.post("/v1/freshness/webhooks", hook)
    server.wait_until_settled()
    stop_clock(server)


def _without_ages(answer: Any) -> Any:
    """They count the time that the request took, too."""
    if isinstance(answer, dict):
        return {key: _without_ages(value) for key, value in answer.items() if key not in _AGES}
    return list(map(_without_ages, answer)) if isinstance(answer, list) else answer


def read_answers(server: Server) -> dict[str, Any]:
    """All that the filled catalog tells, by path."""
    sales = namespace_path("sales")
    paths = [sales, "/v1/namespaces?parent=sales", f"{sales}/tables", f"{sales}/views/recent"]
    paths += [f"{sales}/views/recent/freshness", "/v1/dropped"]
    paths += [f"/v1/freshness{part}" for part in ["", "/events", "/policies", "/webhooks"]]
    for table in [ORDERS, table_path("sales", "totals")]:
        paths += [table, f"{table}/freshness/history", f"{table}/freshness/policy"]
    return {path: _without_ages(server.rest.get(path)) for path in paths}


def create_schema(cursor: psycopg.Cursor, version: int) -> None:
    """Applies the migrations up to that one, without the program."""
    cursor.execute(
        "CREATE SCHEMA freshberg; SET search_path = freshberg;"
        "CREATE TABLE migrations (version integer PRIMARY KEY, name text NOT NULL,"
        " release text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())"
    )
    for number, migration in enumerate(MIGRATIONS[:version], 1):
        cursor.execute(migration.read_bytes())
        cursor.execute("INSERT INTO migrations VALUES (%s, %s, '')", [number, migration.name])


class Recording:
    """A release's database, metadata files and answers, moved to another warehouse and receiver."""

    def __init__(self, file: Path, warehouse: Path, receiver: Receiver | None = None) -> None:
        text = file.read_text().replace(_WAREHOUSE_MARK, str(warehouse))
        self._parts = json.loads(text.replace(_RECEIVER_MARK, receiver.url) if receiver else text)
        self.client: dict[str, str] = self._parts.get("client", {})
        self.answers: dict[str, Any] = self._parts["answers"]
        self.version = len(self._parts["rows"]["migrations"])

    def replay(self, database: str) -> None:
        """Without the program, so that only that release's migrations are applied."""
        for name, text in self._parts["files"].items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
            self._write_manifests(json.loads(text))
        with psycopg.connect(database) as connection, connection.cursor() as cursor:
            create_schema(cursor, self.version)
            # Foreign keys would demand the tables in a certain order.
            cursor.execute("SET session_replication_role = replica")
            for table, lines in self._parts["rows"].items():
                cursor.execute(f"DELETE FROM {table}".encode())
                with cursor.copy(f"COPY {table} FROM STDIN".encode()) as copy:
                    copy.write("".join(f"{line}\n" for line in lines))
            for sequence, value in self._parts["sequences"].items():
                cursor.execute("SELECT setval(%s, %s)", [sequence, value])
            if "epochs" in self._parts["rows"]:
                # Or the server would take this for a database that has been restored.
                cursor.execute("UPDATE epochs SET identity = database_identity()")
            cursor.execute(stopped_clock_sql(self._parts["now-ms"]).encode())

    def _write_manifests(self, metadata: Any) -> None:
        """The real ones are not recorded, since the paths inside them could not be moved."""
        commits = self.answers[f"{ORDERS}/freshness/history"]["commits"]
        newest = {one["snapshot-id"]: one["newest-event-at"] for one in reversed(commits)}
        for snapshot in metadata.get("snapshots", []):
            time = newest.get(str(snapshot["snapshot-id"]))
            write_as_summarized(metadata, snapshot, instant(time) if time else EPOCH)


def _read_rows(server: Server) -> dict[str, list[str]]:
    found = {}
    tables = server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'freshberg' ORDER BY 1")
    with server.connect() as connection, connection.cursor() as cursor:
        for (table,) in tables:
            with cursor.copy(f"COPY freshberg.{table} TO STDOUT".encode()) as copy:
                found[table] = b"".join(copy).decode().splitlines()
    return found


def _record(server: Server, receiver: Receiver) -> Path:
    fill(server)
    leave_work(server, receiver)
    client = leave_access(server)
    sequences = "SELECT sequencename, last_value FROM pg_sequences WHERE last_value IS NOT NULL"
    pointers = server.sql("SELECT metadata_location FROM freshberg.relations ORDER BY id")
    files = [Path(pointer.removeprefix("file://")) for (pointer,) in pointers]
    tables = _read_rows(server)
    parts = {
        "now-ms": stop_clock(server),
        "client": client,
        "rows": tables,
        "sequences": dict(server.sql(sequences)),
        "files": {str(file): file.read_text() for file in files},
        "answers": read_answers(server),
    }
    lines = [f"{json.dumps(name)}: {json.dumps(part)}" for name, part in parts.items()]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    recording = RECORDINGS / f"schema-{len(tables['migrations'])}.json"
    with recording.open("x") as file:
        file.write(
            text.replace(server.warehouse, _WAREHOUSE_MARK).replace(receiver.url, _RECEIVER_MARK)
        )
    return recording


if __name__ == "__main__":
    isolate_environment()
    with (
        Postgres() as postgres,
        Receiver() as listening,
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), database=postgres.new_database()) as running,
    ):
        print(_record(running, listening))
