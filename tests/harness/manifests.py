"""Tables whose tests say which files each snapshot adds and removes."""

from collections.abc import Sequence
from typing import Any

from harness.data_files import MIB, File, compacted, equality_deletes, micros, summary_counts
from harness.processes import wait_until
from harness.snapshots import Manifest, live_files, manifests_of, write_snapshot
from harness.tables import RawTable, bare_request, snapshot_of

__all__ = [
    "BY_DAY",
    "MIB",
    "File",
    "ManifestTable",
    "equality_deletes",
    "findings",
    "micros",
    "surveyed",
]

BY_DAY = {"fields": [{"source-id": 2, "field-id": 1000, "name": "day", "transform": "day"}]}


def _with_request_applied(metadata: Any, request: dict[str, Any], ref: str | None) -> Any:
    """As far as the next snapshot needs it."""
    last = snapshot_of(request)
    return metadata | {
        "snapshots": [last],
        "refs": {ref or "main": {"snapshot-id": last["snapshot-id"]}},
        "last-sequence-number": last["sequence-number"],
        "next-row-id": last.get("first-row-id", 0) + last.get("added-rows", 0),
    }


class ManifestTable(RawTable):
    """`manifests` has those of each snapshot that this object wrote, newest first."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.manifests: dict[int, list[Manifest]] = {}

    def files(self, snapshot_id: int | None) -> list[File]:
        """Those that are live in the snapshot, oldest first."""
        return list(live_files(manifests_of(self.load()["metadata"], snapshot_id)))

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
        after: dict[str, Any] | None = None,
        has_manifest_list: bool = True,
        **fields: Any,
    ) -> dict[str, Any]:
        """Writes the manifests. With `after`, it is that request with one more snapshot."""
        metadata = self.load()["metadata"]
        if after:
            metadata = _with_request_applied(metadata, after, ref)
        request = bare_request(metadata, ref, **fields)
        snapshot = snapshot_of(request)
        manifests = write_snapshot(metadata, snapshot, added, removed, has_manifest_list)
        self.manifests[snapshot["snapshot-id"]] = manifests
        counts = summary_counts(added, removed, list(live_files(manifests)))
        snapshot["summary"] = {"operation": operation, **counts, **(summary or {})}
        return after | {"updates": after["updates"] + request["updates"]} if after else request

    def write(self, *arguments: Any, **options: Any) -> int:
        """Commits what `write_request` makes."""
        return self.send_snapshot(self.write_request(*arguments, **options))

    def compact(self, **options: Any) -> int:
        """Merges the files of each partition of `main` into one."""
        files = self.files(self.head())
        return self.write(compacted(files), files, "replace", **options)


def surveyed(table: RawTable) -> Any:
    """The contract, once the head's manifests have been read without a fault."""
    report = f"{table.path}/freshness/report"
    wait_until(lambda: not table.rest.get(report)["small-files"]["pending"], "the survey")
    return table.contract()


def findings(contract: Any) -> dict[str, Any]:
    return {finding["code"]: finding for finding in contract["health"]["findings"]}
