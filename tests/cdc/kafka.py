"""A Kafka broker and a Kafka Connect worker on loopback, from the jars that `run` installed."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from harness import RestClient, free_port, wait_until

INSTALLED = Path(os.environ["FRESHBERG_TEST_CDC_DIR"])
PATIENCE_SECONDS = 600

# Start-up time matters more here than peak speed.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"
LOGGING = {
    "log4j.rootLogger": "INFO, out",
    "log4j.appender.out": "org.apache.log4j.ConsoleAppender",
    "log4j.appender.out.layout": "org.apache.log4j.PatternLayout",
    "log4j.appender.out.layout.ConversionPattern": "%d %p %c{1} %m%n",
}


def write_properties(path: Path, properties: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return path


def java_command(folder: Path, heap: str, *arguments: str | Path) -> list[str | Path]:
    return [
        "java",
        *QUICK_JVM,
        f"-Xmx{heap}",
        f"-Djava.io.tmpdir={folder}",
        f"-Dlog4j.configuration={(folder / 'log4j.properties').as_uri()}",
        f"--class-path={INSTALLED}/kafka/*",
        *arguments,
    ]


@contextmanager
def running(command: list[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (
        log.open("ab") as output,
        subprocess.Popen(command, cwd=log.parent, stdout=output, stderr=output) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_broker(folder: Path) -> Iterator[str]:
    """Gives its address at once: clients wait for a broker by themselves."""
    address, controller = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    settings = {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{address}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{controller}",
        "log.dirs": folder / "topics",
        "log.cleaner.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
    }
    file = write_properties(folder / "broker.properties", settings)
    log = folder / "broker.log"
    formatting = ["format", "--cluster-id=ZnJlc2hiZXJnLXRlc3RzMQ", f"--config={file}"]
    with running(java_command(folder, "200m", "kafka.tools.StorageTool", *formatting), log) as tool:
        assert tool.wait(PATIENCE_SECONDS) == 0, log.read_text()
    with running(java_command(folder, "400m", "kafka.Kafka", file), log):
        yield address


class Connect:
    """The worker's REST interface."""

    def __init__(self, url: str, process: subprocess.Popen[bytes], log: Path) -> None:
        self._client = RestClient(url)
        self._process = process
        self._log = log

    def call(self, method: str, path: str, body: object = None) -> Any:
        response = self._client.send(method, path, json=body)
        assert response.ok, f"{method} {path} gave {response.status_code}: {response.text}"
        return response.json() if response.content else None

    def is_ready(self) -> bool:
        assert self._process.poll() is None, f"the worker exited:\n{self._log.read_text()[-4000:]}"
        try:
            return self._client.send("GET", "/health").ok
        except requests.ConnectionError:
            return False

    def create(self, settings: Mapping[str, str]) -> None:
        self.call("PUT", f"/connectors/{settings['name']}/config", settings)
        self._wait_for_task(settings["name"])

    def stop(self, name: str) -> None:
        self.call("PUT", f"/connectors/{name}/stop")
        wait_until(lambda: not self.task_states(name), f"{name} to stop", PATIENCE_SECONDS)

    def resume(self, name: str) -> None:
        self.call("PUT", f"/connectors/{name}/resume")
        self._wait_for_task(name)

    def delete(self, name: str) -> None:
        self.call("DELETE", f"/connectors/{name}")

    def topics(self, name: str) -> list[str]:
        """Those that the connector has written or read."""
        return list(self.call("GET", f"/connectors/{name}/topics")[name]["topics"])

    def task_states(self, name: str) -> list[str]:
        """Fails the test, with the Java stack, if the connector or a task has failed."""
        response = self._client.send("GET", f"/connectors/{name}/status")
        if response.status_code == 404:  # A new connector has no status for a moment.
            return []
        status = response.json()
        for part in [status["connector"], *status["tasks"]]:
            assert part["state"] != "FAILED", part["trace"]
        return [task["state"] for task in status["tasks"]]

    def _wait_for_task(self, name: str) -> None:
        wait_until(lambda: self.task_states(name) == ["RUNNING"], name, PATIENCE_SECONDS)


@contextmanager
def start_connect(folder: Path) -> Iterator[Connect]:
    write_properties(folder / "log4j.properties", LOGGING)
    with start_broker(folder) as broker:
        url = f"http://127.0.0.1:{free_port()}"
        settings = {
            "bootstrap.servers": broker,
            "listeners": url,
            "key.converter": JSON_CONVERTER,
            "value.converter": JSON_CONVERTER,
            "group.id": "connect",
            # A sink that gets no records answers a call to commit only this often.
            "offset.flush.interval.ms": 500,
            "offset.storage.partitions": 1,
            "status.storage.partitions": 1,
            "plugin.path": INSTALLED / "plugins",
            "plugin.discovery": "service_load",
        }
        for store in ("config", "offset", "status"):
            settings[f"{store}.storage.topic"] = f"connect-{store}"
            settings[f"{store}.storage.replication.factor"] = 1
        file = write_properties(folder / "worker.properties", settings)
        # A standalone worker hangs when a request creates a connector with a plug-in's transform.
        main = "org.apache.kafka.connect.cli.ConnectDistributed"
        log = folder / "worker.log"
        with running(java_command(folder, "700m", main, file), log) as process:
            connect = Connect(url, process, log)
            wait_until(connect.is_ready, "Kafka Connect to start", PATIENCE_SECONDS)
            yield connect
