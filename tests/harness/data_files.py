"""Data and delete files that are only described, and so can have any size and bounds."""

import itertools
import struct
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MIB = 1024 * 1024

_first_ids = itertools.count(1000, 1000)


def micros(time: datetime) -> bytes:
    return struct.pack("<q", (time - EPOCH) // timedelta(microseconds=1))


def _new_ids() -> tuple[int, int]:
    first = next(_first_ids)
    return first, first + 999


def _new_name() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True, eq=False)
class File:
    """By default it holds rows that no other file has."""

    # The upper bound of column 2.
    newest: datetime | None = None
    size: int = 1000
    records: int = 10
    # The value of the partition's first field, or a tuple with that of each.
    day: Any = 0
    is_delete: bool = False
    # Upper bounds by column id. They win over `newest` and `ids`.
    bounds: dict[int, bytes] = field(default_factory=dict)
    format: str = "PARQUET"
    name: str = field(default_factory=_new_name)
    # The bounds of column 1.
    ids: tuple[int, int] | None = field(default_factory=_new_ids)
    # Lower bounds equal the upper ones but for these: column 2's, and any by id (None for none).
    oldest: datetime | None = None
    lower_bounds: dict[int, bytes | None] = field(default_factory=dict)
    null_counts: dict[int, int] = field(default_factory=dict)
    # Format 3: how many rows were inserted or changed, where the others are copies.
    changed_rows: int | None = None
    # A delete file deletes by position unless it has `equality_ids`.
    equality_ids: tuple[int, ...] = ()
    target: "File | None" = None
    names_target_by_bounds: bool = False

    def rewritten(self, **changes: Any) -> "File":
        """The same rows in a new file, but for `changes`."""
        return replace(self, name=_new_name(), **changes)

    def position_deletes(self, records: int | None = None, **fields: Any) -> "File":
        """A delete file that names this one, and by default deletes all of its rows."""
        count = self.records if records is None else records
        return File(records=count, day=self.day, is_delete=True, target=self, **fields)


def equality_deletes(records: int = 10, **fields: Any) -> File:
    return File(records=records, is_delete=True, equality_ids=(1,), **fields)


def data_files(files: Sequence[File]) -> list[File]:
    return [file for file in files if not file.is_delete]


def compacted(files: Sequence[File]) -> list[File]:
    """One file for each partition, without the rows that position deletes name."""
    data = data_files(files)
    merged = []
    for day in dict.fromkeys(file.day for file in data):
        group = [file for file in data if file.day == day]
        times = [time for file in group for time in (file.oldest, file.newest) if time]
        ids = [bound for file in group for bound in file.ids or ()]
        deleted = sum(file.records for file in files if file.target in group)
        merged.append(
            File(
                newest=max(times, default=None),
                oldest=min(times, default=None),
                size=sum(file.size for file in group),
                records=sum(file.records for file in group) - deleted,
                day=day,
                bounds=group[-1].bounds,
                lower_bounds={**group[0].bounds, **group[0].lower_bounds},
                ids=(min(ids), max(ids)) if ids else None,
                changed_rows=0,
            )
        )
    return merged


def summary_counts(
    added: Sequence[File], removed: Sequence[File], live: Sequence[File]
) -> dict[str, str]:
    def records(files: Sequence[File]) -> int:
        return sum(file.records for file in files)

    def by_position(files: Sequence[File]) -> list[File]:
        return [file for file in files if file.is_delete and not file.equality_ids]

    def by_equality(files: Sequence[File]) -> list[File]:
        return [file for file in files if file.equality_ids]

    changes = {
        "added-data-files": len(data_files(added)),
        "added-delete-files": len(added) - len(data_files(added)),
        "added-records": records(data_files(added)),
        "added-position-deletes": records(by_position(added)),
        "added-equality-deletes": records(by_equality(added)),
        "added-files-size": sum(file.size for file in added),
        "deleted-data-files": len(data_files(removed)),
        "deleted-records": records(data_files(removed)),
    }
    totals = {
        "total-data-files": len(data_files(live)),
        "total-delete-files": len(live) - len(data_files(live)),
        "total-records": records(data_files(live)),
        "total-position-deletes": records(by_position(live)),
        "total-equality-deletes": records(by_equality(live)),
        "total-files-size": sum(file.size for file in live),
    }
    counts = {key: count for key, count in changes.items() if count} | totals
    return {key: str(count) for key, count in counts.items()}
