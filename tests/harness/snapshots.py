"""Writes the manifests and the manifest list of a snapshot, in the table's format version."""

import json
import struct
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness import avro
from harness.data_files import File, data_files, micros
from harness.files import local_path, write_file

EXISTING, ADDED, DELETED = range(3)
DELETED_FILE_PATH_ID = 2147483546
LAST_UPDATED_SEQUENCE_NUMBER_ID = 2147483539
MAX_LONG = 2**63 - 1


class Origin(NamedTuple):
    """The snapshot that added a file."""

    snapshot_id: int
    sequence_number: int


@dataclass(frozen=True, eq=False)
class Manifest:
    location: str
    live: dict[File, Origin]
    # Its row of a manifest list, encoded in each format version.
    rows: dict[int, bytes]

    @property
    def path(self) -> Path:
        return local_path(self.location)


# By the manifest list's location, so that any object of the table, or of a copy, can build on it.
_written: dict[str, list[Manifest]] = {}


def manifests_of(metadata: Any, snapshot_id: int | None) -> list[Manifest]:
    """Newest first. There are none for a snapshot that a real client wrote."""
    for snapshot in reversed(metadata.get("snapshots", [])):
        if snapshot["snapshot-id"] == snapshot_id:
            return _written.get(snapshot.get("manifest-list"), [])
    return []


def live_files(manifests: Sequence[Manifest]) -> dict[File, Origin]:
    """Oldest first."""
    pairs = [pair for manifest in reversed(manifests) for pair in manifest.live.items()]
    return dict(sorted(pairs, key=lambda pair: pair[1].sequence_number))


def current_schema(metadata: Any) -> Any:
    schemas = metadata["schemas"]
    return next(one for one in schemas if one["schema-id"] == metadata["current-schema-id"])


def partition_fields(metadata: Any) -> Any:
    specs = metadata["partition-specs"]
    return next(one for one in specs if one["spec-id"] == metadata["default-spec-id"])["fields"]


def _field(field_id: int, name: str, kind: Any) -> dict[str, Any]:
    default = {"default": None} if isinstance(kind, list) else {}
    return {"name": name, "type": kind, "field-id": field_id, **default}


def _record(name: str, *fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": list(fields)}


def _by_column(key_id: int, kind: str) -> list[Any]:
    key, value = _field(key_id, "key", "int"), _field(key_id + 1, "value", kind)
    pair = _record(f"k{key_id}_v{key_id + 1}", key, value)
    return ["null", {"type": "array", "logicalType": "map", "items": pair}]


def _partition_type(metadata: Any, field: Any) -> Any:
    if field["transform"] == "day":
        return {"type": "int", "logicalType": "date"}
    if not field["transform"].startswith(("identity", "truncate")):
        return "int"
    kinds = {column["id"]: column["type"] for column in current_schema(metadata)["fields"]}
    kind = kinds.get(field["source-id"])
    return kind if kind in ("string", "boolean", "int") else "int" if kind == "date" else "long"


def _entry_schema(metadata: Any) -> Any:
    version = metadata["format-version"]
    partition = [
        _field(field["field-id"], f"p{place}", ["null", _partition_type(metadata, field)])
        for place, field in enumerate(partition_fields(metadata))
    ]
    file = [
        _field(100, "file_path", "string"),
        _field(101, "file_format", "string"),
        _field(102, "partition", _record("r102", *partition)),
        _field(103, "record_count", "long"),
        _field(104, "file_size_in_bytes", "long"),
        _field(109, "value_counts", _by_column(119, "long")),
        _field(110, "null_value_counts", _by_column(121, "long")),
        _field(125, "lower_bounds", _by_column(126, "bytes")),
        _field(128, "upper_bounds", _by_column(129, "bytes")),
    ]
    entry = [_field(0, "status", "int"), _field(1, "snapshot_id", ["null", "long"])]
    if version == 1:
        file.insert(5, _field(105, "block_size_in_bytes", "long"))
    else:
        column_ids = {"type": "array", "items": "int", "element-id": 136}
        file.insert(0, _field(134, "content", "int"))
        file.append(_field(135, "equality_ids", ["null", column_ids]))
        file.append(_field(143, "referenced_data_file", ["null", "string"]))
        entry.append(_field(3, "sequence_number", ["null", "long"]))
        entry.append(_field(4, "file_sequence_number", ["null", "long"]))
    return _record("manifest_entry", *entry, _field(2, "data_file", _record("r2", *file)))


def _list_schema(version: int) -> Any:
    since_2 = [
        _field(517, "content", "int"),
        _field(515, "sequence_number", "long"),
        _field(516, "min_sequence_number", "long"),
    ]
    return _record(
        "manifest_file",
        _field(500, "manifest_path", "string"),
        _field(501, "manifest_length", "long"),
        _field(502, "partition_spec_id", "int"),
        *(since_2 if version > 1 else []),
        _field(503, "added_snapshot_id", "long"),
        _field(504, "added_files_count", "int"),
        _field(505, "existing_files_count", "int"),
        _field(506, "deleted_files_count", "int"),
        _field(512, "added_rows_count", "long"),
        _field(513, "existing_rows_count", "long"),
        _field(514, "deleted_rows_count", "long"),
    )


_LIST_SCHEMAS = {version: _list_schema(version) for version in (1, 2, 3)}


def _location(metadata: Any, file: File) -> str:
    return file.name if ":" in file.name else f"{metadata['location']}/data/{file.name}"


def _pairs(by_column: Mapping[int, Any]) -> list[Any]:
    return [{"key": key, "value": value} for key, value in by_column.items() if value is not None]


def _metrics(metadata: Any, file: File) -> dict[str, Any]:
    lower: dict[int, bytes | None] = {}
    upper = {2: micros(file.newest)} if file.newest else {}
    if file.ids and (file.equality_ids or not file.is_delete):
        lower[1], upper[1] = (struct.pack("<q", bound) for bound in file.ids)
    if file.oldest:
        lower[2] = micros(file.oldest)
    if file.target and file.names_target_by_bounds:
        upper[DELETED_FILE_PATH_ID] = _location(metadata, file.target).encode()
    null_counts = dict.fromkeys(upper | file.bounds, 0) | file.null_counts
    if file.changed_rows is not None and metadata["format-version"] >= 3:
        null_counts[LAST_UPDATED_SEQUENCE_NUMBER_ID] = file.changed_rows
    return {
        "value_counts": _pairs(dict.fromkeys(null_counts, min(file.records, MAX_LONG))),
        "null_value_counts": _pairs(null_counts),
        "lower_bounds": _pairs({**upper, **lower, **file.bounds, **file.lower_bounds}),
        "upper_bounds": _pairs(upper | file.bounds),
    }


def _describe(metadata: Any, file: File) -> dict[str, Any]:
    values = file.day if isinstance(file.day, tuple) else (file.day,)
    referenced = None if file.names_target_by_bounds else file.target
    return {
        "content": 2 if file.equality_ids else int(file.is_delete),
        "file_path": _location(metadata, file),
        "file_format": file.format,
        "partition": {f"p{place}": value for place, value in enumerate(values)},
        "record_count": min(file.records, MAX_LONG),
        "file_size_in_bytes": min(file.size, MAX_LONG),
        "block_size_in_bytes": 0,
        "equality_ids": file.equality_ids or None,
        "referenced_data_file": referenced and _location(metadata, referenced),
        **_metrics(metadata, file),
    }


def _write_manifest(
    metadata: Any, own: Origin, files: dict[File, Origin], removed: Sequence[File]
) -> Manifest:
    statuses = {
        file: DELETED if file in removed else ADDED if origin == own else EXISTING
        for file, origin in files.items()
    }
    entries = [
        {
            "status": statuses[file],
            "snapshot_id": (origin if statuses[file] == EXISTING else own).snapshot_id,
            "sequence_number": None if origin == own else origin.sequence_number,
            "file_sequence_number": None if origin == own else origin.sequence_number,
            "data_file": _describe(metadata, file),
        }
        for file, origin in files.items()
    ]
    is_of_deletes = not data_files(list(files))
    header = {
        "schema": json.dumps(current_schema(metadata)),
        "partition-spec": json.dumps(partition_fields(metadata)),
        "partition-spec-id": str(metadata["default-spec-id"]),
        "format-version": str(metadata["format-version"]),
        "content": "deletes" if is_of_deletes else "data",
    }
    schema = _entry_schema(metadata)
    content = avro.container(schema, [avro.encode(schema, entry) for entry in entries], header)
    location = f"{metadata['location']}/metadata/{uuid.uuid4()}-m0.avro"
    write_file(location, content)

    live = {file: origin for file, origin in files.items() if statuses[file] != DELETED}
    row = {
        "manifest_path": location,
        "manifest_length": len(content),
        "partition_spec_id": metadata["default-spec-id"],
        "content": int(is_of_deletes),
        "sequence_number": own.sequence_number,
        "min_sequence_number": min(origin.sequence_number for origin in [own, *live.values()]),
        "added_snapshot_id": own.snapshot_id,
    }
    for status, word in enumerate(["existing", "added", "deleted"]):
        group = [file for file in files if statuses[file] == status]
        row[f"{word}_files_count"] = len(group)
        row[f"{word}_rows_count"] = min(sum(file.records for file in group), MAX_LONG)
    rows = {version: avro.encode(schema, row) for version, schema in _LIST_SCHEMAS.items()}
    return Manifest(location, live, rows)


def write_snapshot(
    metadata: Any,
    snapshot: dict[str, Any],
    added: Sequence[File],
    removed: Sequence[File],
    has_manifest_list: bool = True,
) -> list[Manifest]:
    """Of the parent's manifests, only those that lose a file are rewritten."""
    version = metadata["format-version"]
    own = Origin(snapshot["snapshot-id"], snapshot.get("sequence-number", 0))
    manifests = []
    unlisted = dict.fromkeys(added, own)
    for old in manifests_of(metadata, snapshot.get("parent-snapshot-id")):
        if not old.live.keys().isdisjoint(removed):
            unlisted |= old.live
        elif old.live:
            manifests.append(old)
    for is_delete in (False, True):
        files = {file: origin for file, origin in unlisted.items() if file.is_delete == is_delete}
        if files:
            manifests.insert(0, _write_manifest(metadata, own, files, removed))
    if has_manifest_list:
        rows = [manifest.rows[version] for manifest in manifests]
        content = avro.container(_LIST_SCHEMAS[version], rows, {"format-version": str(version)})
        write_file(snapshot["manifest-list"], content)
    if version >= 3:
        snapshot.setdefault("first-row-id", metadata["next-row-id"])
        snapshot.setdefault("added-rows", sum(file.records for file in data_files(added)))
    _written[snapshot["manifest-list"]] = manifests
    return manifests
