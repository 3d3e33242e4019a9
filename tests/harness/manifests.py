"""Tables with real manifests, whose data files are only described and so can have any size."""

import struct
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table.metadata import TableMetadataUtil
from pyiceberg.typedef import Record

from harness.processes import wait_until
from harness.tables import RawTable

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
BY_DAY = {"fields": [{"source-id": 2, "field-id": 1000, "name": "day", "transform": "day"}]}
MIB = 1024 * 1024


@dataclass(frozen=True)
class File:
    """`newest` is the upper bound of column 2, and `bounds` has those of others."""

    newest: datetime | None = None
    size: int = 1000
    records: int = 10
    day: int = 0
    is_delete: bool = False
    bounds: dict[int, bytes] = field(default_factory=dict, hash=False)
    format: str = "PARQUET"
    name: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class Manifest:
    listed: ManifestFile
    added_by: dict[File, int]

    @property
    def path(self) -> Path:
        return Path(self.listed.manifest_path.removeprefix("file://"))


class _DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES


def micros(time: datetime) -> bytes:
    return struct.pack("<q", (time - EPOCH) // timedelta(microseconds=1))


def _describe(file: File, location: str, is_partitioned: bool) -> DataFile:
    return DataFile.from_args(
        content=DataFileContent.POSITION_DELETES if file.is_delete else DataFileContent.DATA,
        file_path=file.name if ":" in file.name else f"{location}/data/{file.name}",
        file_format=FileFormat(file.format),
        partition=Record(file.day) if is_partitioned else Record(),
        record_count=file.records,
        file_size_in_bytes=file.size,
        upper_bounds={**({2: micros(file.newest)} if file.newest else {}), **file.bounds},
    )


def _counts(added: Sequence[File], removed: Sequence[File], live: Sequence[File]) -> dict[str, str]:
    def data(files: Sequence[File]) -> list[File]:
        return [file for file in files if not file.is_delete]

    changes = {
        "added-data-files": len(data(added)),
        "added-delete-files": len(added) - len(data(added)),
        "added-records": sum(file.records for file in data(added)),
        "added-files-size": sum(file.size for file in added),
        "deleted-data-files": len(data(removed)),
        "deleted-records": sum(file.records for file in data(removed)),
    }
    totals = {
        "total-data-files": len(data(live)),
        "total-delete-files": len(live) - len(data(live)),
        "total-records": sum(file.records for file in data(live)),
        "total-position-deletes": sum(file.records for file in live if file.is_delete),
        "total-files-size": sum(file.size for file in live),
    }
    counts = {key: count for key, count in changes.items() if count} | totals
    return {key: str(count) for key, count in counts.items()}


class ManifestTable(RawTable):
    """Unpartitioned, or partitioned by one field whose value is each file's `day`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.manifests: dict[int | None, list[Manifest]] = {None: []}

    def files(self, snapshot_id: int | None) -> list[File]:
        return [file for manifest in self.manifests[snapshot_id] for file in manifest.added_by]

    def head(self, ref: str = "main") -> int | None:
        snapshot_id: int | None = self.load()["metadata"]["refs"].get(ref, {}).get("snapshot-id")
        return snapshot_id

    def write_request(
        self,
        added: Sequence[File] = (),
        removed: Sequence[File] = (),
        operation: str = "append",
        summary: dict[str, str] | None = None,
        ref: str | None = "main",
        **fields: Any,
    ) -> dict[str, Any]:
        """Writes the manifests. Only those that lose a file are rewritten."""
        request = self.snapshot_request({}, ref, **fields)
        snapshot = request["updates"][0]["snapshot"]
        snapshot_id, parent_id = snapshot["snapshot-id"], snapshot["parent-snapshot-id"]
        kept = [old for old in self.manifests[parent_id] if old.added_by.keys().isdisjoint(removed)]
        unlisted = dict.fromkeys(added, snapshot_id)
        for old in self.manifests[parent_id]:
            if old not in kept:
                unlisted |= {file: by for file, by in old.added_by.items() if file not in removed}
        for is_delete in (False, True):
            files = {file: by for file, by in unlisted.items() if file.is_delete == is_delete}
            if files:
                kept.insert(0, self._write_manifest(snapshot, files, is_delete))
        self.manifests[snapshot_id] = kept
        output = PyArrowFileIO().new_output(snapshot["manifest-list"])
        sequence = snapshot["sequence-number"]
        with write_manifest_list(2, output, snapshot_id, parent_id, sequence, "deflate") as writer:
            writer.add_manifests([manifest.listed for manifest in kept])
        counts = _counts(added, removed, self.files(snapshot_id))
        snapshot["summary"] = {"operation": operation, **counts, **(summary or {})}
        return request

    def write(self, *arguments: Any, **options: Any) -> int:
        """Commits what `write_request` makes."""
        return self.send_snapshot(self.write_request(*arguments, **options))

    def compact(self, **options: Any) -> int:
        """Merges the files of each partition of `main` into one."""
        files = self.files(self.head())
        merged = []
        for day in {file.day for file in files}:
            group = [file for file in files if file.day == day and not file.is_delete]
            newest = max((file.newest for file in group if file.newest), default=None)
            size, records = sum(file.size for file in group), sum(file.records for file in group)
            merged.append(File(newest, size, records, day))
        return self.write(merged, files, "replace", **options)

    def _write_manifest(
        self, snapshot: dict[str, Any], files: dict[File, int], is_delete: bool
    ) -> Manifest:
        metadata = TableMetadataUtil.parse_obj(self.load()["metadata"])
        output = PyArrowFileIO().new_output(f"{metadata.location}/metadata/{uuid.uuid4()}.avro")
        kind = _DeleteManifestWriter if is_delete else ManifestWriterV2
        spec, own_id = metadata.spec(), snapshot["snapshot-id"]
        with kind(spec, metadata.schema(), output, own_id, "deflate") as writer:
            for file, added_by in files.items():
                is_new = added_by == own_id
                entry = ManifestEntry.from_args(
                    status=ManifestEntryStatus.ADDED if is_new else ManifestEntryStatus.EXISTING,
                    snapshot_id=added_by,
                    sequence_number=snapshot["sequence-number"],
                    file_sequence_number=snapshot["sequence-number"],
                    data_file=_describe(file, metadata.location, bool(spec.fields)),
                )
                writer.add_entry(entry)
        listed = writer.to_manifest_file()
        listed.sequence_number = listed.min_sequence_number = snapshot["sequence-number"]
        return Manifest(listed, files)


def surveyed(table: RawTable) -> Any:
    """The contract, once the head's manifests have been read without a fault."""
    report = f"{table.path}/freshness/report"
    wait_until(lambda: not table.rest.get(report)["small-files"]["pending"], "the survey")
    return table.contract()


def findings(contract: Any) -> dict[str, Any]:
    return {finding["code"]: finding for finding in contract["health"]["findings"]}
