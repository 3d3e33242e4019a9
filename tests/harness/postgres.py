"""A throwaway PostgreSQL."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

import psycopg

from harness.clients import unique_name
from harness.processes import end_process, free_port, wait_until


def postgres_program(name: str) -> str:
    packaged = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    newest = max(packaged, key=lambda path: float(path.parts[-3]), default=None)
    found = newest or shutil.which(name)
    assert found, f"PostgreSQL's {name} is not installed; scripts/test installs it"
    return str(found)


class Postgres:
    """A cluster on loopback that keeps its port and its data across `stop` and `start`."""

    def __init__(self, is_durable: bool = False) -> None:
        self._is_durable = is_durable
        # Not under pytest's folder, which PostgreSQL's account may not enter when we are root.
        self.folder = Path(tempfile.mkdtemp(prefix="freshberg-postgres-"))
        self.port = free_port()
        self._process: subprocess.Popen[bytes] | None = None
        self._options: dict[str, Any] = {"cwd": "/"}
        if os.geteuid() == 0:
            self._options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        flags = ["--username=freshberg", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        subprocess.run(
            [postgres_program("initdb"), self.folder / "data", "--no-sync", *flags],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._options,
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://freshberg@127.0.0.1:{self.port}/{database}"

    def start(self) -> None:
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            # Tests kill processes, never the machine, so the kernel's cache is enough for most.
            "fsync": "off",
        }
        if self._is_durable:
            # A recovery that syncs each file by itself takes seconds.
            settings |= {"fsync": "on", "recovery_init_sync_method": "syncfs"}
        command = [postgres_program("postgres"), "-D", str(self.folder / "data")]
        command += [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        wait_until(self._is_ready, "PostgreSQL to start")

    def stop(self, crash: bool = False) -> None:
        """With `crash`, it writes no checkpoint and the next start has to recover."""
        if self._process:
            end_process(self._process, signal.SIGQUIT if crash else signal.SIGINT)
            self._process = None

    def restart(self, crash: bool = False) -> None:
        self.stop(crash)
        self.start()

    def new_database(self) -> str:
        """The URL of a new, empty database."""
        name = unique_name("catalog")
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def setting(self, name: str) -> str:
        with psycopg.connect(self.url()) as connection:
            return str(connection.execute("SELECT current_setting(%s)", [name]).fetchall()[0][0])

    def _is_ready(self) -> bool:
        assert self._process and self._process.poll() is None, f"PostgreSQL exited:\n{self.log}"
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True
