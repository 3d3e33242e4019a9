"""Makes up the files that a snapshot's summary speaks of.

The manifests agree with the summary on what kind of change it is, though not on every count: a
delete of five rows must work on a table of any size.
"""

import struct
from datetime import datetime, timedelta
from typing import Any

from harness.data_files import EPOCH, MIB, File, compacted, data_files, equality_deletes, micros
from harness.snapshots import (
    current_schema,
    live_files,
    manifests_of,
    partition_fields,
    write_snapshot,
)

# So that many appends raise no finding of small files.
FILE_BYTES = 128 * MIB
MOST_FILES = 100

# What is added, and what is removed.
Change = tuple[list[File], list[File]]


def _count(summary: dict[str, str], key: str, default: int = 0) -> int:
    text = str(summary.get(key))
    return int(text) if text.isdecimal() else default


def _time_bounds(columns: Any, now: datetime) -> dict[int, bytes]:
    bounds: dict[int, bytes] = {}
    for column in columns:
        kind = column["type"]
        if isinstance(kind, dict):
            bounds |= _time_bounds(kind.get("fields", []), now)
        elif kind == "date":
            bounds[column["id"]] = struct.pack("<i", (now - EPOCH).days)
        elif kind.endswith("_ns"):
            bounds[column["id"]] = struct.pack("<q", struct.unpack("<q", micros(now))[0] * 1000)
        elif kind.startswith("timestamp"):
            bounds[column["id"]] = micros(now)
    return bounds


def _new_files(metadata: Any, summary: dict[str, str], now: datetime) -> list[File]:
    years = now.year - EPOCH.year
    partitions = {
        "hour": (now - EPOCH) // timedelta(hours=1),
        "day": (now - EPOCH).days,
        "month": years * 12 + now.month - 1,
        "year": years,
    }
    count = min(max(_count(summary, "added-data-files"), 1), MOST_FILES)
    return [
        File(
            size=_count(summary, "added-files-size", FILE_BYTES * count) // count,
            records=_count(summary, "added-records", 10 * count) // count,
            day=tuple(partitions.get(field["transform"]) for field in partition_fields(metadata)),
            bounds=_time_bounds(current_schema(metadata)["fields"], now),
        )
        for _ in range(count)
    ]


def _halve(file: File) -> Change:
    """As a copy-on-write DELETE does."""
    records = max(file.records // 2, 1)
    return [file.rewritten(records=records, size=file.size // 2, changed_rows=0)], [file]


def _delete_some(metadata: Any, live: list[File]) -> Change:
    oldest, *others = data_files(live)
    deletes = [file for file in live if file.target is oldest]
    if others:
        return [], [oldest, *deletes]
    if metadata["format-version"] == 1:
        return _halve(oldest)
    deleted = sum(file.records for file in deletes)
    return [oldest.position_deletes((oldest.records + deleted) // 2)], deletes


def _change(metadata: Any, snapshot: dict[str, Any], now: datetime) -> Change:
    summary = snapshot.get("summary") or {}
    operation = summary.get("operation", "append")
    live = list(live_files(manifests_of(metadata, snapshot.get("parent-snapshot-id"))))
    data = data_files(live)
    has_counts = any(key.startswith(("added-", "deleted-", "total-")) for key in summary)
    adds = _count(summary, "added-records") or _count(summary, "added-data-files")
    is_total_zero = "0" in (summary.get("total-data-files"), summary.get("total-records"))

    if is_total_zero and operation != "append" and not adds:
        return [], live
    source_id = _count(summary, "source-snapshot-id", -1)
    if picked := live_files(manifests_of(metadata, source_id)):
        return [file for file, origin in picked.items() if origin.snapshot_id == source_id], []
    if operation == "replace" or summary.get("snapshot.producer") == "OPTIMIZE":
        return compacted(live), live
    deletes = [equality_deletes(1, day=None)] if _count(summary, "added-delete-files") else []
    if not adds and (has_counts or operation == "delete"):
        is_deletion = operation != "append" and data and not deletes
        return _delete_some(metadata, live) if is_deletion else (deletes, [])
    deleted = _count(summary, "deleted-records")
    if data and deleted > _count(summary, "added-records"):
        return _halve(data[-1])
    return _new_files(metadata, summary, now) + deletes, data[:1] if deleted else []


def write_as_summarized(
    metadata: Any, snapshot: dict[str, Any], now: datetime, has_manifest_list: bool = True
) -> None:
    """New rows have the event time `now` in every time column."""
    write_snapshot(metadata, snapshot, *_change(metadata, snapshot, now), has_manifest_list)
