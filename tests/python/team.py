"""A lake of many tables with a past, for the manual's page on putting a team on call."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import RawTable, RestClient
from harness.clients import namespace_path
from harness.regions import with_past

OWNERS = {"shop": "checkout", "web": "web", "finance": "finance"}


def register_copy(rest: RestClient, metadata: dict[str, object], team: str, name: str) -> None:
    """With a folder and a UUID of its own, and the original's manifests."""
    folder = Path(f"{metadata['location']}-{name}".removeprefix("file://"))
    file = folder / "metadata" / "00001-copy.metadata.json"
    file.parent.mkdir(parents=True)
    own = {"table-uuid": str(uuid.uuid4()), "location": folder.as_uri(), "metadata-log": []}
    file.write_text(json.dumps(metadata | own))
    body = {"name": name, "metadata-location": file.as_uri()}
    rest.post(f"{namespace_path(['lake', team])}/register", body)


def fill_lake(rest: RestClient, table_count: int) -> RawTable:
    """Gives the stream. The other tables load daily, and did so three hours ago."""
    for levels in [["elsewhere"], ["lake"], *(["lake", team] for team in OWNERS)]:
        rest.post("/v1/namespaces", {"namespace": levels})
    now = datetime.now(UTC)

    def loaded(times: list[datetime]) -> dict[str, object]:
        metadata: dict[str, object] = with_past(rest, "elsewhere", times).load()["metadata"]
        return metadata

    daily = loaded([now - timedelta(days=back, hours=3) for back in range(8, -1, -1)])
    stream = loaded([now - timedelta(hours=back) for back in range(8 * 24, -1, -4)])
    register_copy(rest, stream, "web", "clicks")
    register_copy(rest, daily, "finance", "revenue")

    for number in range(table_count - 2):
        register_copy(rest, daily, list(OWNERS)[number % 3], f"t{number:04}")
    return RawTable(rest, ["lake", "web"], "clicks")
