"""Tables driven by plain requests, for commits that a client would not or could not send."""

import copy
import json
import random
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from harness.clients import RestClient, namespace_path, table_path, unique_name
from harness.clock import instant
from harness.summaries import write_as_summarized

SCHEMA = {
    "type": "struct",
    "fields": [
        {"id": 1, "name": "id", "type": "long", "required": False},
        {"id": 2, "name": "ts", "type": "timestamptz", "required": False},
    ],
}

# Summaries of each kind of snapshot.
DATA = {"operation": "append", "added-records": "10", "added-data-files": "1"}
EMPTY = {"operation": "append", "total-records": "10"}
COMPACTION = {"operation": "replace", "added-data-files": "1", "deleted-data-files": "5"}
DELETE = {"operation": "delete", "deleted-records": "5", "deleted-data-files": "1"}
REWRITE = {"operation": "overwrite", "added-records": "5", "deleted-records": "10"}
# Its commit does not wait for its manifests to be read.
STREAMED = {**DATA, "flink.job-id": "job", "flink.operator-id": "sink"}


def set_ref(snapshot_id: int, name: str = "main", kind: str = "branch") -> dict[str, Any]:
    return {
        "action": "set-snapshot-ref",
        "ref-name": name,
        "type": kind,
        "snapshot-id": snapshot_id,
    }


def creation(namespace: str, *updates: Any, name: str | None = None) -> dict[str, Any]:
    """The part of a transaction that creates a table."""
    return {
        "identifier": {"namespace": [namespace], "name": name or unique_name("t")},
        "requirements": [{"type": "assert-create"}],
        "updates": [
            {"action": "add-schema", "schema": SCHEMA},
            {"action": "set-current-schema", "schema-id": -1},
            {"action": "add-spec", "spec": {"fields": []}},
            {"action": "set-default-spec", "spec-id": -1},
            {"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}},
            {"action": "set-default-sort-order", "sort-order-id": -1},
            *updates,
        ],
    }


def bare_request(metadata: Any, ref: str | None, **fields: Any) -> dict[str, Any]:
    """The commit of a snapshot whose manifests have yet to be written."""
    refs = metadata.get("refs", {})
    head = refs.get(ref, {}).get("snapshot-id")
    parent = head or refs.get("main", {}).get("snapshot-id")
    is_sequenced = metadata["format-version"] > 1
    snapshot_id = random.SystemRandom().randrange(1, 2**63)
    snapshot = {
        "snapshot-id": snapshot_id,
        "parent-snapshot-id": parent,
        "sequence-number": metadata["last-sequence-number"] + 1 if is_sequenced else 0,
        "timestamp-ms": int(time.time() * 1000),
        "manifest-list": f"{metadata['location']}/metadata/snap-{snapshot_id}.avro",
        **fields,
    }
    added = {"action": "add-snapshot", "snapshot": snapshot}
    if not ref:
        return {"requirements": [], "updates": [added]}
    requirement = {"type": "assert-ref-snapshot-id", "ref": ref, "snapshot-id": head}
    return {"requirements": [requirement], "updates": [added, set_ref(snapshot_id, ref)]}


def snapshot_of(request: dict[str, Any]) -> Any:
    """The last that the request adds."""
    return [update["snapshot"] for update in request["updates"] if "snapshot" in update][-1]


class RawTable:
    """Its snapshots have real manifests, of files that are made up to fit their summaries."""

    def __init__(self, rest: RestClient, namespace: str | Sequence[str], name: str) -> None:
        self.rest = rest
        self.namespace = namespace
        self.name = name
        self.path = table_path(namespace, name)

    @classmethod
    def create(
        cls,
        rest: RestClient,
        namespace: str | Sequence[str],
        properties: dict[str, str] | None = None,
        name: str | None = None,
        **fields: Any,
    ) -> Self:
        name = name or unique_name("t")
        body = {"name": name, "schema": SCHEMA, "properties": properties or {}, **fields}
        rest.post(f"{namespace_path(namespace)}/tables", body)
        return cls(rest, namespace, name)

    @property
    def identifier(self) -> dict[str, Any]:
        levels = [self.namespace] if isinstance(self.namespace, str) else list(self.namespace)
        return {"namespace": levels, "name": self.name}

    @property
    def dotted(self) -> str:
        return ".".join([*self.identifier["namespace"], self.name])

    def load(self) -> Any:
        return self.rest.get(self.path)

    def contract(self, **parameters: Any) -> Any:
        """Underscores in the parameters' names stand for hyphens."""
        query = {name.replace("_", "-"): value for name, value in parameters.items()}
        return self.rest.get(f"{self.path}/freshness", params=query)

    def history(self) -> Any:
        return self.rest.get(f"{self.path}/freshness/history")["commits"]

    def commit(self, *updates: Any, requirements: Sequence[Any] = (), **options: Any) -> Any:
        body = {"requirements": list(requirements), "updates": list(updates)}
        return self.rest.post(self.path, body, **options)

    def set_properties(self, properties: dict[str, str], **options: Any) -> Any:
        return self.commit({"action": "set-properties", "updates": properties}, **options)

    def snapshot_request(
        self,
        summary: dict[str, str] = DATA,
        ref: str | None = "main",
        has_manifest_list: bool = True,
        **fields: Any,
    ) -> dict[str, Any]:
        """The commit of a child of the ref's head, or of `main`'s. With no ref it is staged.

        Its manifests are written now, unless `fields` name a `manifest-list`.
        """
        loaded = self.load()
        request = bare_request(loaded["metadata"], ref, summary=summary, **fields)
        if "manifest-list" not in fields:
            now = instant(loaded["freshness"]["evaluated-at"])
            write_as_summarized(loaded["metadata"], snapshot_of(request), now, has_manifest_list)
        return request

    def add_snapshot(
        self, summary: dict[str, str] = DATA, ref: str | None = "main", **fields: Any
    ) -> int:
        return self.send_snapshot(self.snapshot_request(summary, ref, **fields))

    def send_snapshot(self, request: dict[str, Any]) -> int:
        self.rest.post(self.path, request)
        snapshot_id: int = snapshot_of(request)["snapshot-id"]
        return snapshot_id

    def rename(self, name: str) -> Self:
        renamed = copy.copy(self)
        renamed.name, renamed.path = name, table_path(self.namespace, name)
        body = {"source": self.identifier, "destination": renamed.identifier}
        self.rest.post("/v1/tables/rename", body)
        return renamed

    def register_foreign_copy(self, edit_snapshots: Callable[[list[Any]], object]) -> "RawTable":
        """Registers the metadata under a new UUID, as another catalog might have left it."""
        metadata = {**self.load()["metadata"], "table-uuid": str(uuid.uuid4()), "snapshot-log": []}
        edit_snapshots(metadata["snapshots"])
        name = unique_name("adopted")
        file = Path(metadata["location"].removeprefix("file://")) / f"{name}.metadata.json"
        file.write_text(json.dumps(metadata))
        body = {"name": name, "metadata-location": str(file)}
        self.rest.post(f"{namespace_path(self.namespace)}/register", body)
        return RawTable(self.rest, self.namespace, name)
