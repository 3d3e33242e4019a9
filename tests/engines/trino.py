"""A one-node Trino, and a client for its HTTP protocol."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from engines.drivers import INSTALLED, PROGRAMS, QUICK_JVM, EngineError, log_tail, running
from engines.lake import PATIENCE_SECONDS, Json
from harness import free_port, wait_until

SMALL_NODE = {
    "node.environment": "test",
    "node.bind-ip": "127.0.0.1",
    "node.internal-address": "127.0.0.1",
    "plugin.dir": str(INSTALLED / "trino" / "plugin"),
    "web-ui.enabled": "false",
    "task.concurrency": "1",
    "task.min-writer-count": "1",
    "task.max-writer-count": "1",
    "query.max-memory-per-node": "800MB",
}


class Trino:
    def __init__(self, url: str):
        self.url = url

    def sql(self, text: str, session: str = "", schema: str = "") -> list[Any]:
        """The statement's rows, each a list. `session` holds NAME=VALUE session properties."""
        headers = {"X-Trino-User": "tests", "X-Trino-Catalog": "freshberg"}
        headers["X-Trino-Session"] = session
        headers["X-Trino-Schema"] = schema
        result = wait_until(lambda: self._attempt(text, headers), "a node", PATIENCE_SECONDS)
        if result["error"]:
            raise EngineError(_causes(result["error"]["failureInfo"]))
        return list(result["rows"])

    def _attempt(self, text: str, headers: dict[str, str]) -> Json | None:
        """None if nothing ran: Trino takes queries a little before it has found its own node."""
        page = _fetch("POST", f"{self.url}/v1/statement", data=text.encode(), headers=headers)
        rows = page.get("data", [])
        while "nextUri" in page:
            page = _fetch("GET", page["nextUri"], headers=headers)
            rows += page.get("data", [])
        error = page.get("error")
        if error and error["errorName"] == "NO_NODES_AVAILABLE":
            return None
        return {"rows": rows, "error": error}

    def error_of(self, query_id: str) -> str | None:
        """Not through SQL, which would wait behind a statement that holds every thread."""
        query = _fetch("GET", f"{self.url}/v1/query/{query_id}", headers={"X-Trino-User": "tests"})
        name: str | None = query.get("errorCode", {}).get("name")
        return name

    def is_ready(self) -> bool:
        try:
            return not _fetch("GET", f"{self.url}/v1/info")["starting"]
        except requests.RequestException:
            return False


def _fetch(method: str, url: str, **options: Any) -> Any:
    reply = requests.request(method, url, timeout=PATIENCE_SECONDS, **options)
    reply.raise_for_status()
    return reply.json()


def _causes(failure: Json) -> str:
    message = f"{failure['type']}: {failure.get('message')}"
    return f"{message}\ncaused by {_causes(failure['cause'])}" if "cause" in failure else message


@contextmanager
def start_trino(
    catalog: str, folder: Path, environment: Mapping[str, str], **more_catalogs: str
) -> Iterator[Trino]:
    """`catalog` is the text of etc/catalog/freshberg.properties, and likewise any others."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = SMALL_NODE | {"http-server.http.port": str(port), "discovery.uri": url}
    (folder / "etc" / "catalog").mkdir(parents=True)
    for name, text in {"freshberg": catalog, **more_catalogs}.items():
        (folder / "etc" / "catalog" / f"{name}.properties").write_text(text)
    (folder / "etc" / "config.properties").write_text(
        "".join(f"{key}={value}\n" for key, value in settings.items())
    )
    command = [
        str(PROGRAMS / "java"),  # Trino needs a newer Java than Spark and Flink can use.
        *QUICK_JVM,
        "-Djdk.attach.allowAttachSelf=true",
        f"-Djava.io.tmpdir={folder}",
        "-Dconfig=etc/config.properties",
        "--class-path",
        f"{INSTALLED}/trino/lib/*",
        "io.trino.server.TrinoServer",
    ]
    trino = Trino(url)
    with running(command, folder, environment) as process:
        wait_until(
            lambda: process.poll() is not None or trino.is_ready(), "Trino", PATIENCE_SECONDS
        )
        assert process.poll() is None, f"Trino did not start; {log_tail(folder)}"
        yield trino
