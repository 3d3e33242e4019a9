"""An Airflow sensor that holds a DAG until its tables pass, and takes no worker meanwhile."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, NoReturn

from airflow.sdk import BaseHook, BaseSensorOperator, Connection, Context
from airflow.sdk.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
)
from airflow.triggers.base import BaseTrigger, TriggerEvent

from freshberg._conditions import Conditions
from freshberg._contract import Contract
from freshberg._errors import (
    FreshbergError,
    NoSuchTableError,
    ParameterError,
    StaleTableError,
    UnavailableError,
    printable,
)
from freshberg._gate import Gate
from freshberg._lookup import Target, find_all
from freshberg._names import read_names
from freshberg._session import Session
from freshberg._settings import Settings
from freshberg._steps import run, run_async
from freshberg._values import Duration, Time, read_duration

__all__ = ["FreshnessSensor", "FreshnessTrigger"]

Snapshots = dict[str, int | None]

_CONDITIONS = ("status", "health", "max_age", "watermark", "partition")
# The trigger ends the wait itself, with the reason. Airflow does so only if no triggerer runs.
_TRIGGER_GRACE = timedelta(minutes=1)
# Airflow fails a task that resumes before the scheduler has seen the worker that deferred it leave,
# and a worker may idle for 5 seconds first. So a trigger starts with this pause.
_HANDOVER_SECONDS = 10
_CLIENT_SECRET_PREFIX = "fbs_"


def _url_of(connection: Connection) -> str:
    scheme, has_scheme, address = (connection.host or "").strip().partition("://")
    if not has_scheme:
        named = [
            one for one in (connection.schema, connection.conn_type) if one in ("http", "https")
        ]
        scheme, address = (named[0] if named else "https"), scheme
    host, slash, path = address.partition("/")
    if not host:
        raise ParameterError(f'the connection "{connection.conn_id}" has no host')
    if connection.port and not host.endswith(f":{connection.port}"):
        host = f"{host}:{connection.port}"
    return f"{scheme}://{host}{slash}{path}"


def _open_session(connection: Connection | None) -> Session:
    """A connection stands alone, so that no variable's secret is sent to its host."""
    if connection is None:
        return Session(Settings.read(os.environ))
    try:
        # `extra_dejson` calls Airflow in a way that the triggerer does not allow.
        extra = dict(json.loads(connection.extra or "{}"))
    except (TypeError, ValueError):
        raise ParameterError(
            f'the extra of the connection "{connection.conn_id}" is no JSON object'
        ) from None
    keys = ("credential_file", "token_file", "ca_cert")
    options = {key: extra[key] for key in keys if extra.get(key)}
    if password := connection.password:
        if connection.login:
            options["credential"] = f"{connection.login}:{password}"
        else:
            options["credential" if _CLIENT_SECRET_PREFIX in password else "token"] = password
    return Session(Settings.read({}, _url_of(connection), **options))


def _snapshots(gate: Gate, contracts: Mapping[str, Contract]) -> Snapshots:
    """A view has no snapshot of its own."""
    return {
        name: None if gate.targets[name].is_view else contract.snapshot_id
        for name, contract in contracts.items()
    }


class FreshnessTrigger(BaseTrigger):
    """The sensor's wait. Airflow stores these arguments, so the connection is only named."""

    def __init__(
        self,
        conn_id: str | None,
        tables: list[dict[str, Any]],
        conditions: dict[str, str],
        deadline: float,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.conn_id = conn_id
        self.tables = tables
        self.conditions = conditions
        # In epoch seconds, so that a triggerer's restart does not begin the wait anew.
        self.deadline = deadline

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = ("conn_id", "tables", "conditions", "deadline")
        return "freshberg.airflow.FreshnessTrigger", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await asyncio.sleep(_HANDOVER_SECONDS)
        try:
            event: dict[str, Any] = {"snapshots": await self._wait()}
        except FreshbergError as error:
            event = {"error": str(error), "is_timeout": isinstance(error, StaleTableError)}
        yield TriggerEvent(event)  # type: ignore[no-untyped-call]

    async def _wait(self) -> Snapshots:
        connection = None if self.conn_id is None else await BaseHook.aget_connection(self.conn_id)
        # This reads certificates and secrets from files.
        session = await asyncio.to_thread(_open_session, connection)
        targets = {one["name"]: Target(tuple(one["parts"]), one["is_view"]) for one in self.tables}
        conditions = Conditions.read(**self.conditions)
        gate = Gate(session, targets, conditions, self.deadline - time.time())
        return _snapshots(gate, await run_async(gate.wait(), session.settings.trust))


class FreshnessSensor(BaseSensorOperator):
    """Succeeds once all the tables pass together, and returns each one's snapshot id by name.

    The conditions are those of `Client.require`. With `conn_id=None`, the catalog comes from the
    FRESHBERG_ variables. With `deferrable=False`, the task waits in its worker.
    """

    template_fields: Sequence[str] = ("tables", "conn_id", *_CONDITIONS)

    def __init__(
        self,
        *,
        tables: str | Sequence[str],
        status: str | Sequence[str] | None = None,
        health: str | Sequence[str] | None = None,
        max_age: Duration | None = None,
        watermark: Time | None = None,
        partition: str | None = None,
        conn_id: str | None = "freshberg_default",
        deferrable: bool = True,
        timeout: Duration | float | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(timeout, str):
            timeout = read_duration("timeout", timeout)
        super().__init__(timeout=timeout, **kwargs)
        if self.reschedule:
            raise ParameterError(
                'mode="reschedule" is not needed: the sensor defers while it waits'
            )
        self.tables = tables
        self.status = status
        self.health = health
        self.max_age = max_age
        self.watermark = watermark
        self.partition = partition
        self.conn_id = conn_id
        self.deferrable = deferrable
        self._given = [name for name in _CONDITIONS if getattr(self, name) is not None]

    def execute(self, context: Context) -> Snapshots:
        try:
            return self._pass(self._check_or_defer())
        except StaleTableError as error:
            self._fail(AirflowSensorTimeout, str(error))
        except ParameterError as error:
            self._fail(AirflowFailException, str(error))
        except FreshbergError as error:
            self._fail(AirflowException, str(error))

    def execute_complete(self, context: Context, event: Mapping[str, Any]) -> Snapshots:
        if "snapshots" not in event:
            self._fail(
                AirflowSensorTimeout if event["is_timeout"] else AirflowException, event["error"]
            )
        return self._pass(event["snapshots"])

    def resume_execution(
        self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context
    ) -> Any:
        # Under `soft_fail` the base class would skip for any error, a refused sign-in too.
        if next_method == "execute_complete":
            return self.execute_complete(context, **(next_kwargs or {}))
        return super().resume_execution(next_method, next_kwargs, context)

    def _check_or_defer(self) -> Snapshots:
        deadline = time.time() + self.timeout
        conditions = self._read_conditions()
        names = read_names(self.tables if isinstance(self.tables, list | tuple) else [self.tables])
        connection = None if self.conn_id is None else BaseHook.get_connection(self.conn_id)
        session = _open_session(connection)
        targets = run(find_all(session, names, self.timeout), session.settings.trust)
        seconds = deadline - time.time()
        may_defer = self.deferrable and seconds > _HANDOVER_SECONDS
        gate = Gate(session, targets, conditions, 0 if may_defer else seconds)
        try:
            return _snapshots(gate, run(gate.wait(), session.settings.trust))
        except (StaleTableError, UnavailableError, NoSuchTableError) as error:
            # The tables were there just now, so the trigger sits out a restart or a replacement.
            if not may_defer or time.time() >= deadline:
                raise
            self.log.info("Waiting: %s", error)
        tables = [
            {"name": name, "parts": list(target.parts), "is_view": target.is_view}
            for name, target in targets.items()
        ]
        self.defer(
            trigger=FreshnessTrigger(self.conn_id, tables, conditions.as_text(), deadline),
            method_name="execute_complete",
            timeout=timedelta(seconds=self.timeout) + _TRIGGER_GRACE,
        )

    def _read_conditions(self) -> Conditions:
        values = {name: getattr(self, name) for name in self._given}
        for name, value in values.items():
            # None would leave the condition out, and so open the gate.
            if value is None:
                raise ParameterError(f"{name}: its template gave None")
            # `render_template_as_native_obj` turns epoch milliseconds into a number.
            if isinstance(value, int):
                values[name] = str(value)
        return Conditions.read(**values)

    def _pass(self, snapshots: Snapshots) -> Snapshots:
        for name, snapshot_id in snapshots.items():
            self.log.info("%s passes, at snapshot %s", printable(name), snapshot_id)
        return snapshots

    def _fail(self, kind: type[Exception], message: str) -> NoReturn:
        is_timeout = kind is AirflowSensorTimeout
        if self.never_fail or (self.soft_fail and is_timeout):
            kind = AirflowSkipException
        raise kind(f"The wait ran out: {message}" if is_timeout else message) from None
