"""A one-node Trino, and a client for its HTTP protocol."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from engines.drivers import INSTALLED, PROGRAMS, QUICK_JVM, EngineError, log_tail, running
from engines.lake import PATIENCE_SECONDS, Json
from harness import RestClient, free_port, wait_until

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
        self._rest = RestClient(url)

    def sql(self, text: str, session: str = "") -> list[Any]:
        """The statement's rows, each a list. `session` holds NAME=VALUE session properties."""
        headers = {"X-Trino-User": "tests", "X-Trino-Catalog": "freshberg"}
        headers["X-Trino-Session"] = session
        page = self._rest.call("POST", "/v1/statement", data=text.encode(), headers=headers)
        rows: list[Any] = page.get("data", [])
        while "nextUri" in page:
            page = self._rest.get(page["nextUri"].removeprefix(self._rest.url), headers=headers)
            rows += page.get("data", [])
        if "error" in page:
            raise EngineError(_causes(page["error"]["failureInfo"]))
        return rows

    def is_ready(self) -> bool:
        try:
            reply = self._rest.send("GET", "/v1/info")
        except requests.RequestException:
            return False
        return reply.ok and not reply.json()["starting"]


def _causes(failure: Json) -> str:
    message = f"{failure['type']}: {failure.get('message')}"
    return f"{message}\ncaused by {_causes(failure['cause'])}" if "cause" in failure else message


@contextmanager
def start_trino(catalog: str, folder: Path, environment: Mapping[str, str]) -> Iterator[Trino]:
    """`catalog` is the text of etc/catalog/freshberg.properties."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = SMALL_NODE | {"http-server.http.port": str(port), "discovery.uri": url}
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "etc" / "catalog" / "freshberg.properties").write_text(catalog)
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
