"""A real Alertmanager, alone and on loopback."""

import json
import signal
import subprocess
from pathlib import Path
from typing import Any, Self

import requests

from harness.processes import end_process, free_port, wait_until


class Alertmanager:
    """It notifies `receiver_url` almost at once, with all alerts of an owner in one group."""

    def __init__(self, binary: str, folder: Path, receiver_url: str) -> None:
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        route = {"group_by": ["owner"], "group_wait": "100ms", "group_interval": "200ms"}
        settings = {
            "route": route | {"receiver": "test"},
            "receivers": [{"name": "test", "webhook_configs": [{"url": receiver_url}]}],
        }
        (folder / "alertmanager.yml").write_text(json.dumps(settings))
        self._command = [
            binary,
            f"--config.file={folder}/alertmanager.yml",
            f"--storage.path={folder}/alertmanager",
            f"--web.listen-address={address}",
            "--cluster.listen-address=",
        ]

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(self._command)
        wait_until(self._is_ready, "Alertmanager to start")
        return self

    def __exit__(self, *_: object) -> None:
        end_process(self._process, signal.SIGKILL)

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()

    def firing(self) -> Any:
        return requests.get(f"{self.url}/api/v2/alerts", timeout=10).json()

    def _is_ready(self) -> bool:
        assert self._process.poll() is None, "Alertmanager exited"
        try:
            return requests.get(f"{self.url}/-/ready", timeout=10).ok
        except requests.ConnectionError:
            return False
