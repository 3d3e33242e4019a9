"""A real Airflow on loopback: its API server, scheduler, DAG processor and triggerer."""

import json
import os
import secrets
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import requests

from harness import free_port, unique_name, wait_until
from python.tools import PATIENCE_SECONDS, environment, installed, run_tool

# Without these flags, two of them would serve logs on every address.
COMPONENTS = {
    "api-server": ["--host", "127.0.0.1", "--workers", "1"],
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],
}
SETTINGS = {
    "core": {
        "load_examples": "false",
        "simple_auth_manager_all_admins": "true",
        "dags_are_paused_at_creation": "false",
        "parallelism": "3",
        "hostname_callable": "socket.gethostname",
        # So that a test can read what a trigger stores.
        "fernet_key": "",
    },
    # Only the tests start runs.
    "scheduler": {
        "use_job_schedule": "false",
        "enable_health_check": "false",
        "scheduler_idle_sleep_time": "0.3",
    },
    "dag_processor": {"refresh_interval": "1", "min_file_process_interval": "3600"},
    # A worker may idle this long after its task has ended.
    "workers": {"min_heartbeat_interval": "1"},
    "logging": {"colored_console_log": "false"},
}
ENDED = {"success", "failed", "skipped", "upstream_failed"}


class Airflow:
    """As a context manager it starts and stops. `variables` go to each of its processes."""

    def __init__(self, home: Path, **variables: str) -> None:
        self.home = home
        self._program = installed("schedulers") / "bin" / "airflow"
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._variables = {
            f"AIRFLOW__{section}__{key}".upper(): value
            for section, values in SETTINGS.items()
            for key, value in values.items()
        } | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            **variables,
        }
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._http = requests.Session()

    def __enter__(self) -> Self:
        (self.home / "dags").mkdir()
        self.command("db", "migrate")
        try:
            for component in COMPONENTS:
                self.start(component)
            token = wait_until(self._token, "Airflow's API", PATIENCE_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        self._http.headers["Authorization"] = f"Bearer {token}"
        return self

    def __exit__(self, *_: object) -> None:
        for component in list(self._processes):
            self.stop(component, signal.SIGKILL)

    def command(self, *arguments: str) -> str:
        result = run_tool(self._program, *arguments, home=self.home, **self._variables)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def start(self, component: str) -> None:
        with (self.home / f"{component}.log").open("ab") as log:
            self._processes[component] = subprocess.Popen(
                [self._program, component, *COMPONENTS[component]],
                cwd=self.home,
                env=environment(self._program.parent, self.home, **self._variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def stop(self, component: str, signal_number: int = signal.SIGTERM) -> None:
        process = self._processes.pop(component)
        # Tasks leave the process group, so they are found while their parents still live.
        descendants = _descendants(process.pid)
        process.send_signal(signal_number)
        process.wait(PATIENCE_SECONDS)
        for pid in descendants:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """A request to the REST API. None for a 404."""
        self._check_alive()
        response = self._http.request(method, f"{self.url}/api/v2/{path}", json=body, timeout=60)
        assert response.ok or response.status_code == 404, response.text
        return response.json() if response.ok and response.content else None

    def connect(self, url: str, credential: str = "", conn_id: str = "freshberg_default") -> None:
        """Sets a connection to a catalog."""
        login, _, password = credential.partition(":")
        fields = {"conn_type": "generic", "host": url, "login": login, "password": password}
        self.call("DELETE", f"connections/{conn_id}")
        self.call("POST", "connections", {"connection_id": conn_id, **fields})

    def run(self, source: str, dag_id: str, **fields: Any) -> "DagRun":
        """Adds a DAG file, and starts a run of its DAG. Each file needs a `dag_id` of its own.

        `fields` are those of the API's request, such as `conf` and `logical_date`.
        """
        file = self.home / "dags" / f"{dag_id}.py"
        if not file.exists():
            file.with_suffix(".new").write_text(source)
            file.with_suffix(".new").rename(file)
        assert file.read_text() == source, f"another file has had the DAG {dag_id}"

        def is_parsed() -> bool:
            errors = self.sql("SELECT stacktrace FROM import_error WHERE filename = ?", file.name)
            assert not errors, errors[0][0]
            return bool(self.sql("SELECT 1 FROM serialized_dag WHERE dag_id = ?", dag_id))

        wait_until(is_parsed, f"the DAG {dag_id}", PATIENCE_SECONDS)
        run_id = unique_name("run")
        body = {"dag_run_id": run_id, "logical_date": None, **fields}
        assert self.call("POST", f"dags/{dag_id}/dagRuns", body)
        return DagRun(self, dag_id, run_id)

    def sql(self, statement: str, *parameters: str) -> list[tuple[Any, ...]]:
        """Reads Airflow's database, which costs far less than polling its API."""
        self._check_alive()
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(statement, parameters).fetchall()

    def logs(self) -> str:
        """Of every component and every task."""
        return "".join(file.read_text(errors="replace") for file in self.home.rglob("*.log"))

    def _check_alive(self) -> None:
        for component, process in self._processes.items():
            if process.poll() is not None:
                log = (self.home / f"{component}.log").read_text()
                raise AssertionError(f"Airflow's {component} has ended:\n{log[-8000:]}")

    def _token(self) -> str | None:
        self._check_alive()
        with suppress(requests.ConnectionError):
            return str(self._http.get(f"{self.url}/auth/token", timeout=60).json()["access_token"])
        return None


def _descendants(pid: int) -> list[int]:
    children = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += [int(child) for child in file.read_text().split()]
    return children + [one for child in children for one in _descendants(child)]


class DagRun:
    def __init__(self, airflow: Airflow, dag_id: str, run_id: str) -> None:
        self._airflow = airflow
        self._dag_id = dag_id
        self._run_id = run_id

    def states(self) -> dict[str, str | None]:
        """Each task's state, such as `deferred` or `success`. None until it is scheduled."""
        query = "SELECT task_id, state FROM task_instance WHERE run_id = ?"
        return dict(self._airflow.sql(query, self._run_id))

    def wait_for(self, **wanted: str) -> dict[str, str | None]:
        """Waits until those tasks have those states, and gives the states of all.

        Fails at once, with the task's log, if one ends in another state or any is to be retried.
        """

        def reached() -> dict[str, str | None] | None:
            states = self.states()
            for task, state in states.items():
                is_lost = state == "up_for_retry" or state in ENDED - {wanted.get(task, state)}
                assert not is_lost, f"{task} is {state}, among {states}:\n{self.log(task)}"
            return states if wanted.items() <= states.items() else None

        return wait_until(reached, f"the states {wanted}", PATIENCE_SECONDS)

    def result(self, task: str) -> Any:
        """What the task returned."""
        query = "SELECT value FROM xcom WHERE run_id = ? AND task_id = ? AND key = 'return_value'"
        [(value,)] = self._airflow.sql(query, self._run_id, task)
        return json.loads(value)

    def log(self, task: str) -> str:
        """The messages and errors of the task and of its trigger."""
        folder = self._airflow.home / f"logs/dag_id={self._dag_id}/run_id={self._run_id}"
        lines = []
        for file in sorted(folder.glob(f"task_id={task}/*")):
            for entry in map(json.loads, file.read_text().splitlines()):
                errors = entry.get("error_detail") or []
                lines += [entry["event"], *(f"{e['exc_type']}: {e['exc_value']}" for e in errors)]
        return "\n".join(map(str, lines))
