"""The program under test."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import psycopg

from harness.clients import RestClient, open_catalog
from harness.processes import end_process, wait_until

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

    from harness.tables import RawTable

# The server's own lines start with `time=`, and may quote anything that a client sent.
SANITIZER_REPORT = re.compile(r"^(?!time=).*(Sanitizer|runtime error:)", re.MULTILINE)

# What the background jobs have yet to do.
CHANGED_TABLES = "SELECT FROM freshberg.changed_tables"
DUE_EVALUATIONS = "SELECT FROM freshberg.evaluations WHERE due_at_ms <= freshberg.now_ms()"
UNREAD_MANIFESTS = "SELECT FROM freshberg.work WHERE kind = 'manifests' AND due_at_ms IS NOT NULL"


def freshberg_binary() -> str:
    binary = os.environ.get("FRESHBERG_BINARY")
    assert binary, "FRESHBERG_BINARY must name the program to test; scripts/test sets it"
    return os.path.abspath(binary)


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    ours = {name: value for name, value in os.environ.items() if not name.startswith("FRESHBERG_")}
    return {"UBSAN_OPTIONS": "print_stacktrace=1", **ours, **(extra or {})}


def run_freshberg(
    *arguments: str | Path, env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a command that ends by itself."""
    result = subprocess.run(
        [freshberg_binary(), *arguments],
        env=_environment(env),
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


class Server:
    """`freshberg serve` on a free loopback port, which it keeps across restarts.

    Its data folder and its output are under `folder`. Without `database` it runs the embedded one.
    `flags` come last, so they win. `options` go to `subprocess.Popen`. As a context manager it
    starts and stops; stopping fails the test on a sanitizer report, a leak or an unclean exit.
    """

    def __init__(
        self,
        folder: Path,
        *flags: str | Path,
        database: str | None = None,
        warehouse: str | Path | None = None,
        env: Mapping[str, str] | None = None,
        binary: str | None = None,
        **options: Any,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "stderr").touch()
        self.folder = folder
        self.data_dir: Path | None = folder / "data"
        self.flags = list(flags)
        self.held_jobs = 0
        self.database = database
        self.warehouse = str(warehouse or folder / "data" / "warehouse")
        self._has_own_warehouse = warehouse is not None
        self.env = dict(env or {})
        self.url = ""
        self.authority: Path | None = None  # The certificate that `client` trusts, under TLS.
        self._binary = binary
        self._options = options
        self._printed_bytes = 0
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process, "the server is not started"
        return self._process

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_bytes(self, measure: str = "VmRSS") -> int:
        """Resident now, or with `VmHWM` at its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) * 1024

    @property
    def log(self) -> str:
        """Standard error, of every start so far."""
        return (self.folder / "stderr").read_text(errors="replace")

    @property
    def output(self) -> str:
        """Standard output, of the latest start."""
        return (self.folder / "stdout").read_text(errors="replace")

    def print_log(self) -> None:
        """Prints the end of what is new in the log, which pytest shows if the test failed."""
        with (self.folder / "stderr").open("rb") as log:
            log.seek(self._printed_bytes)
            print(log.read()[-8000:].decode(errors="replace"))
            self._printed_bytes = log.tell()

    def client(self) -> RestClient:
        """A new client; `rest` is a ready one."""
        client = RestClient(self.url)
        client.session.verify = str(self.authority) if self.authority else True
        return client

    def catalog(self, properties: dict[str, str] | None = None) -> "Catalog":
        return open_catalog(self.url, properties)

    def connect(self) -> psycopg.Connection:
        """To the server's database, in autocommit mode."""
        if self.database:
            return psycopg.connect(self.database, autocommit=True)
        # The folder's own path may be too long for a socket.
        folder = os.open(f"{self.data_dir}/postgres", os.O_RDONLY)
        try:
            host = f"/proc/self/fd/{folder}"
            return psycopg.connect(host=host, user="freshberg", dbname="postgres", autocommit=True)
        finally:
            os.close(folder)

    def sql(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Runs a statement on the server's database, and gives its rows."""
        with self.connect() as connection:
            cursor = connection.execute(statement.encode(), parameters or None)
            return cursor.fetchall() if cursor.description is not None else []

    def wait_for_no_rows(self, *queries: str, timeout: float = 30) -> None:
        """Until all are empty at once. A connection for each poll would slow the database."""
        union = " UNION ALL ".join(queries)
        with self.connect() as connection:

            def is_empty() -> bool:
                return connection.execute(union.encode(), prepare=False).rowcount == 0

            wait_until(is_empty, f"no rows from {union}", timeout)

    def wait_until_settled(self) -> None:
        """Until every change has been evaluated, and every head's manifests read."""
        self.wait_for_no_rows(CHANGED_TABLES, f"{UNREAD_MANIFESTS} AND failures = 0")

    @contextmanager
    def evaluator_held(self) -> Iterator[None]:
        """Holds the evaluator's lock, as a busy server would."""
        with self.connect() as connection:
            connection.execute(
                "SELECT pg_advisory_lock('freshberg.evaluations'::regclass::oid::int8)"
            )
            self.held_jobs += 1
            try:
                yield
            finally:
                self.held_jobs -= 1

    @contextmanager
    def manifest_reader_held(self, table: "RawTable") -> Iterator[None]:
        """Takes the lease on reading the table's manifests, as a stalled server would."""
        [(table_id,)] = self.sql(
            "WITH held AS (INSERT INTO freshberg.work (kind, subject_id, lease_until_ms)"
            "  SELECT 'manifests', id, 9e15 FROM freshberg.relations WHERE metadata_location = %s"
            "  ON CONFLICT (kind, subject_id) DO UPDATE"
            "  SET lease_until_ms = 9e15, lease_number = work.lease_number + 1"
            "  RETURNING subject_id),"
            " added AS (INSERT INTO freshberg.head_stats (table_id) TABLE held"
            "  ON CONFLICT DO NOTHING)"
            "TABLE held",
            table.load()["metadata-location"],
        )
        self.held_jobs += 1
        try:
            yield
        finally:
            self.held_jobs -= 1
            self.sql(
                "UPDATE freshberg.work SET lease_until_ms = 0"
                " WHERE kind = 'manifests' AND subject_id = %s",
                table_id,
            )

    def launch(self) -> None:
        """Starts the process without waiting for it."""
        assert not self.is_running, "the server is already running"
        own = {
            "--listen": self.url or "127.0.0.1:0",
            "--data-dir": self.data_dir,
            "--database": self.database,
            "--warehouse": self._has_own_warehouse and self.warehouse,
        }
        flags = [f"{flag}={value}" for flag, value in own.items() if value]
        with (self.folder / "stdout").open("wb") as out, (self.folder / "stderr").open("ab") as err:
            self._process = subprocess.Popen(
                [self._binary or freshberg_binary(), "serve", *flags, *self.flags],
                env=_environment(self.env),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                **self._options,
            )

    def wait_until_ready(self) -> None:
        self.url = wait_until(self._announced_url, "the server to print its URL", timeout=90)
        self.rest = self.client()
        wait_until(lambda: self.rest.send("GET", "/readyz").ok, "/readyz")

    def start(self) -> Self:
        self.launch()
        self.wait_until_ready()
        return self

    def wait(self) -> int:
        """The exit code of a server that is ending by itself."""
        code = self.process.wait(90)
        self._forget_process()
        return code

    def stop(self, signal_number: int = signal.SIGTERM) -> None:
        if self._process:
            code = end_process(self._process, signal_number)
            self._forget_process()
            assert code == 0, f"the server exited with {code}:\n{self.log[-8000:]}"

    def kill(self) -> None:
        if self._process:
            end_process(self._process, signal.SIGKILL)
            self._forget_process()

    def restart(self) -> None:
        self.stop()
        self.start()

    def _forget_process(self) -> None:
        self._process = None
        log = self.log
        report = SANITIZER_REPORT.search(log)
        if report:
            # Cut from the log, so that it fails one test and not every later one on this server.
            (self.folder / "stderr").write_text(log[: report.start()])
            self._printed_bytes = 0
            raise AssertionError(f"the server has a sanitizer report:\n{log[report.start() :]}")

    def _announced_url(self) -> str | None:
        assert self.is_running, f"the server exited with {self.process.poll()}:\n{self.log[-8000:]}"
        found = re.search(r"(https?://\S+)\s", self.output)
        return found[1] if found else None
