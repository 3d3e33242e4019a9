"""Real rows, written by PyIceberg."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Summary
from pyiceberg.table.update import AddSnapshotUpdate
from pyiceberg.transforms import DayTransform

from harness.clients import RestClient, unique_name
from harness.tables import RawTable

ARROW_SCHEMA = pa.schema([("id", pa.int64()), ("ts", pa.timestamp("us", "UTC"))])


def ago(**duration: float) -> datetime:
    """In whole milliseconds, as the catalog tells times."""
    time = datetime.now(UTC) - timedelta(**duration)
    return time.replace(microsecond=time.microsecond // 1000 * 1000)


def rows(*times: datetime, ids: Iterable[int] | None = None) -> Any:
    return pa.table({"id": list(ids or range(len(times))), "ts": times}, schema=ARROW_SCHEMA)


def create_events(
    catalog: Catalog, namespace: str, properties: dict[str, str] | None = None, by_day: bool = False
) -> Table:
    identifier = (namespace, unique_name("events"))
    table = catalog.create_table(identifier, ARROW_SCHEMA, properties=properties or {})
    if by_day:
        with table.update_spec() as spec:
            spec.add_field("ts", DayTransform(), "day")
    return table


def raw(rest: RestClient, table: Table) -> RawTable:
    *namespace, name = table.name()
    return RawTable(rest, namespace, name)


def compact(table: Table) -> None:
    """Rewrites every file. PyIceberg cannot call that a `replace`, so its overwrite is renamed."""
    transaction = table.transaction()
    with transaction.update_snapshot().overwrite() as rewrite:
        for task in table.scan().plan_files():
            rewrite.delete_data_file(task.file)
        for file in _dataframe_to_data_files(table.metadata, table.scan().to_arrow(), table.io):
            rewrite.append_data_file(file)

    def renamed(update: Any) -> Any:
        if not isinstance(update, AddSnapshotUpdate) or not update.snapshot.summary:
            return update
        summary = Summary(Operation.REPLACE, **update.snapshot.summary.additional_properties)
        return AddSnapshotUpdate(snapshot=update.snapshot.model_copy(update={"summary": summary}))

    table._do_commit(tuple(map(renamed, transaction._updates)), transaction._requirements)
