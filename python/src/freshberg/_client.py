"""The client."""

import os
import time
from datetime import timedelta

from freshberg._conditions import Conditions, read_partition
from freshberg._contract import Contract, read_contract
from freshberg._errors import ParameterError
from freshberg._gate import Gate
from freshberg._lookup import find, find_all
from freshberg._names import Name, Parts, format_name, read_name, read_names
from freshberg._session import Session
from freshberg._settings import FilePath, Settings
from freshberg._steps import Steps, T, run
from freshberg._values import (
    Duration,
    Time,
    Words,
    format_time,
    read_duration,
    read_snapshot_id,
    read_text,
    read_time,
)


class Client:
    """A client of one catalog. It holds no connection between calls, and threads may share it.

    What is not given comes from FRESHBERG_URL, FRESHBERG_CREDENTIAL or FRESHBERG_TOKEN (or the same
    with _FILE), and FRESHBERG_CA_CERT. A table is named by text such as `sales.orders` or
    `raw."eu.rates"`, or by a tuple of its parts.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        credential: str | None = None,
        credential_file: FilePath | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        ca_cert: FilePath | None = None,
    ) -> None:
        self._session = Session(
            Settings.read(os.environ, url, credential, credential_file, token, token_file, ca_cert)
        )

    def __repr__(self) -> str:
        return f"Client({self._session.settings.url!r})"

    def contract(
        self,
        table: Name,
        *,
        partition: str | None = None,
        ref: str | None = None,
        snapshot_id: int | str | None = None,
        at: Time | None = None,
    ) -> Contract:
        """The contract of a table or a view, whatever its status.

        One of the other arguments makes it that of a partition, a branch or tag, a snapshot, or a
        past time.
        """
        query = {}
        if partition is not None:
            query["partition"] = read_partition(partition)
        if ref is not None:
            query["ref"] = read_text("ref", ref)
        if snapshot_id is not None:
            query["snapshot-id"] = read_snapshot_id(snapshot_id)
        if at is not None:
            query["at"] = format_time(read_time("at", at))
        return self._run(self._get_contract(read_name(table), query))

    def require(
        self,
        *tables: Name | list[str],
        status: Words | None = None,
        health: Words | None = None,
        max_age: Duration | None = None,
        watermark: Time | None = None,
        partition: str | None = None,
    ) -> dict[str, Contract]:
        """Each table's contract, by name, if all pass now. Otherwise raises `StaleTableError`.

        Without `status`, `max_age` or `watermark`, the status must be `fresh`.
        """
        return self.wait(
            *tables,
            timeout=timedelta(),
            status=status,
            health=health,
            max_age=max_age,
            watermark=watermark,
            partition=partition,
        )

    def wait(
        self,
        *tables: Name | list[str],
        timeout: Duration,
        status: Words | None = None,
        health: Words | None = None,
        max_age: Duration | None = None,
        watermark: Time | None = None,
        partition: str | None = None,
    ) -> dict[str, Contract]:
        """As `require`, but waits up to `timeout`, in all, for the tables to pass together."""
        conditions = Conditions.read(status, health, max_age, watermark, partition)
        seconds = read_duration("timeout", timeout).total_seconds()
        return self._run(self._wait(read_names(tables), conditions, seconds))

    def heartbeat(
        self,
        table: Name,
        writer: str,
        *,
        watermark: Time | None = None,
        snapshot_id: int | str | None = None,
    ) -> Contract:
        """Reports that a writer is alive, and perhaps its watermark. Gives the new contract.

        `snapshot_id` names the snapshot that holds the data up to the watermark.
        """
        body = {"writer": read_text("writer", writer)}
        if watermark is not None:
            body["watermark"] = format_time(read_time("watermark", watermark))
        if snapshot_id is not None:
            body["snapshot-id"] = read_snapshot_id(snapshot_id)
        return self._run(self._post_heartbeat(read_name(table), body))

    def _run(self, steps: Steps[T]) -> T:
        return run(steps, self._session.settings.trust)

    def _get_contract(self, parts: Parts, query: dict[str, str]) -> Steps[Contract]:
        target = yield from find(self._session, parts)
        reply = yield from self._session.read(f"{target.path}/freshness", query)
        return read_contract(reply.checked())

    def _wait(
        self, names: dict[str, Parts], conditions: Conditions, seconds: float
    ) -> Steps[dict[str, Contract]]:
        deadline = time.monotonic() + seconds
        targets = yield from find_all(self._session, names, seconds)
        gate = Gate(self._session, targets, conditions, deadline - time.monotonic())
        return (yield from gate.wait())

    def _post_heartbeat(self, parts: Parts, body: dict[str, str]) -> Steps[Contract]:
        target = yield from find(self._session, parts)
        if target.is_view:
            raise ParameterError(f"{format_name(parts)} is a view, which takes no heartbeat")
        # It is sent once: by a second try, the head might no longer hold the writer's data.
        reply = yield from self._session.send(
            "POST", f"{target.path}/freshness/heartbeat", json=body
        )
        return read_contract(reply.checked())
