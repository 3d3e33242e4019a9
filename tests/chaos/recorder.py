"""Makes requests, and writes what comes of them into a history."""

import json
import time
from contextlib import suppress
from typing import Any

import requests

from chaos.history import Attempt, Contract, Entry, Failure, History, Read, Version
from harness import RestClient, instant, table_path, wait_until
from harness.clouds.stores import Store

NAMESPACE = "chaos"
MARK_PREFIX = "mark."


def _milliseconds(text: str) -> int:
    return round(instant(text).timestamp() * 1000)


def _number(text: str | None) -> int | None:
    return int(text) if text else None


def _error_type(response: requests.Response) -> str:
    try:
        return str(response.json()["error"]["type"])
    except (ValueError, KeyError):
        return repr(response.text[:200])


def _decided_history(rest: RestClient, path: str) -> list[Any] | None:
    """None while a commit waits for its manifests to be read."""
    rows, token = [], ""
    while token is not None:
        page = rest.call("GET", f"{path}/freshness/history", params={"pageToken": token})
        rows += page["commits"]
        token = page["next-page-token"]
    return None if any(row["kind"] == "pending" for row in rows) else rows


def parse_version(location: str, metadata: Any) -> Version:
    parents = {
        snapshot["snapshot-id"]: snapshot.get("parent-snapshot-id")
        for snapshot in metadata["snapshots"]
    }
    ancestry = []
    snapshot = metadata.get("current-snapshot-id")
    while snapshot in parents:
        ancestry.append(snapshot)
        snapshot = parents.pop(snapshot)
    keys = [key for key in metadata["properties"] if key.startswith(MARK_PREFIX)]
    marks = frozenset(int(key.removeprefix(MARK_PREFIX)) for key in keys)
    return Version(location, tuple(reversed(ancestry)), marks, frozenset(parents))


def parse_contract(contract: Any) -> Contract:
    as_of = contract["as-of"] or {}
    at = as_of.get("committed-at")
    return Contract(
        contract["status"],
        _number(as_of.get("snapshot-id")),
        at and _milliseconds(at),
        any(reason.startswith("recovery-") for reason in contract["reasons"]),
    )


class Recorder:
    """Shared by all threads, which only append."""

    def __init__(self, history: History) -> None:
        self.history = history
        # Equal versions share one object, or a long round would fill the memory.
        self._versions: dict[Version, Version] = {}
        self._epoch = time.time() - time.monotonic()

    def now_ms(self) -> float:
        """Never steps back, because the checker orders events by it."""
        return (self._epoch + time.monotonic()) * 1000

    def send(self, rest: RestClient, method: str, path: str, **options: Any) -> tuple[Attempt, Any]:
        """The attempt, and the body of a success that has one."""
        sent_ms = self.now_ms()
        try:
            response = rest.send(method, path, **options)
        except requests.RequestException as error:
            self.history.failures.append(Failure(path, None, type(error).__name__))
            return Attempt(sent_ms, self.now_ms(), None), None
        attempt = Attempt(sent_ms, self.now_ms(), response.status_code)
        if not attempt.is_success:
            self.history.failures.append(Failure(path, attempt.status, _error_type(response)))
        return attempt, response.json() if attempt.is_success and response.content else None

    def note_read(self, table: str, attempt: Attempt, body: Any) -> Version:
        version = parse_version(body["metadata-location"], body["metadata"])
        version = self._versions.setdefault(version, version)
        contract = parse_contract(body["freshness"])
        self.history.reads.append(Read(table, attempt.sent_ms, attempt.ended_ms, version, contract))
        return version

    def load(self, rest: RestClient, table: str) -> Any:
        """The metadata, or None if the load failed."""
        attempt, body = self.send(rest, "GET", table_path(NAMESPACE, table))
        if body:
            self.note_read(table, attempt, body)
        return body and body["metadata"]

    def note_end(self, rest: RestClient, table: str) -> None:
        """A table whose file is gone has no final state, and its failed load tells the checker."""
        path = table_path(NAMESPACE, table)
        attempt, body = self.send(rest, "GET", path)
        assert attempt.status not in (None, 503), f"{path} gave {attempt.status} with no fault"
        if not body:
            return
        self.history.final[table] = self.note_read(table, attempt, body)
        rows = wait_until(lambda: _decided_history(rest, path), f"the manifests of {table}", 90)
        self.history.ledgers[table] = [
            Entry(
                row["kind"],
                _number(row["snapshot-id"]),
                _number(row["parent-snapshot-id"]),
                _milliseconds(row["committed-at"]),
                row["operation"] == "recover" or row["clock"] == "writer",
            )
            for row in reversed(rows)
            if row["operation"] != "create"
        ]

    def note_files(self, store: Store) -> None:
        """Reads each file that was served, straight from the store."""
        for location in {version.location for version in self._versions}:
            with suppress(ValueError):
                metadata = json.loads(store.get(location) or "")
                stored = parse_version(location, metadata)
                self.history.files[location] = self._versions.get(stored, stored)
