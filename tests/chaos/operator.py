"""Settles held tables as the manual says: by asking what the writers and readers saw."""

import json
import threading
from contextlib import suppress
from typing import Any

import requests

from chaos.cluster import Cluster
from chaos.history import History
from chaos.recorder import NAMESPACE, parse_version
from harness import RestClient, table_path

# A table that is still held a round later has not been brought forward by itself.
ROUND_S = 1.5


class Operator:
    def __init__(self, cluster: Cluster, history: History) -> None:
        self._rest = RestClient(cluster.servers[0].url)
        self._store = cluster.store
        self._history = history

    def watch(self, is_over: threading.Event) -> None:
        before: list[Any] = []
        while not is_over.wait(ROUND_S):
            with suppress(requests.RequestException):
                held = self._get("/v1/recovery")["held"]
                for table in held:
                    if table in before:
                        self._choose(table)
                before = held

    def settle(self) -> bool:
        """False while any table is in doubt."""
        state = self._get("/v1/recovery")
        for table in state["held"]:
            self._choose(table)
        return not state["held"] and not state["pending"]

    def _get(self, path: str) -> Any:
        response = self._rest.send("GET", path)
        response.raise_for_status()
        return response.json()

    def _commits_in(self, location: str) -> frozenset[int]:
        content = self._store.get(location)
        return parse_version(location, json.loads(content)).commits if content else frozenset()

    def _is_known(self, number: int) -> bool:
        history = self._history
        if any(number in read.version.commits for read in history.reads):
            return True
        commit = history.sent[number]
        if commit.attempts and commit.outcome == "acknowledged":
            return True
        # A transaction is in all its tables or in none.
        files = [self._get(table_path(NAMESPACE, name)) for name in commit.tables]
        return any(number in self._commits_in(file["metadata-location"]) for file in files)

    def _choose(self, table: Any) -> None:
        choice = table["metadata-location"]
        present = self._commits_in(choice)
        # Of two files for one commit, the one that a client was given.
        served = {read.version.location for read in self._history.reads}
        files = [candidate["metadata-location"] for candidate in table["candidates"]]
        for file in sorted(files, key=lambda file: file in served):
            if any(map(self._is_known, self._commits_in(file) - present)):
                choice = file
        body = {"hold-id": table["hold-id"], "metadata-location": choice}
        if self._rest.send("POST", f"/v1/recovery/{table['id']}", json=body).ok:
            is_kept = choice == table["metadata-location"]
            self._history.choices.append("current" if is_kept else "a candidate")
