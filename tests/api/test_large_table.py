"""Commits that expire 100,000 snapshots, with default flags. `-s` shows what each step took.

The requests always name that many. FRESHBERG_TEST_SNAPSHOTS says how many of them exist.
"""

import json
import os
import time
from pathlib import Path

from harness import RawTable, table_path
from harness.tables import set_ref

EXPIRED = 100_000
SNAPSHOTS = int(os.environ.get("FRESHBERG_TEST_SNAPSHOTS", "1000"))
BATCH = 25_000
FIRST_ID = 5_000_000_000_000_000_000


def snapshot(number, location, start_ms):
    """With the fields, and so the size, of one that Flink writes."""
    counts = {"data-files": 2, "records": 4096, "files-size": 180_000}
    return {
        "snapshot-id": FIRST_ID + number,
        **({"parent-snapshot-id": FIRST_ID + number - 1} if number else {}),
        "sequence-number": number + 1,
        "timestamp-ms": start_ms + number,
        "schema-id": 0,
        "manifest-list": f"{location}/metadata/snap-{FIRST_ID + number}-1-{number:036}.avro",
        "summary": {
            "operation": "append",
            "flink.job-id": "f" * 32,
            "flink.operator-id": "0" * 32,
            "flink.max-committed-checkpoint-id": str(number),
            **{f"added-{name}": str(count) for name, count in counts.items()},
            **{f"total-{name}": str(count * (number + 1)) for name, count in counts.items()},
            **{f"total-{name}": "0" for name in ["delete-files", "position-deletes"]},
        },
    }


def step(server, what, method, path, body=None):
    """The answer as bytes: checking 80 MB against a schema would take minutes."""
    content = json.dumps(body).encode() if body else b""
    started, cpu_before = time.monotonic(), server.cpu_seconds()
    response = server.rest.send(method, path, data=content, timeout=300)
    assert response.ok, response.text[:1000]
    sizes = len(content), len(response.content), server.memory_bytes(), server.memory_bytes("VmHWM")
    print(
        f"{what}: {time.monotonic() - started:.2f} s, CPU {server.cpu_seconds() - cpu_before:.2f};",
        "sent {:.1f}, got {:.1f}, resident {:.0f}, peak {:.0f} MiB".format(
            *(size / 2**20 for size in sizes)
        ),
    )
    return response.content


def test_a_long_history_is_built_loaded_registered_and_expired(start_server):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales")
    location = table.load()["metadata"]["location"]
    start_ms = int(time.time() * 1000) - 2 * SNAPSHOTS
    head = FIRST_ID + SNAPSHOTS
    for first in range(0, SNAPSHOTS, BATCH):
        numbers = range(first + (first > 0), min(first + BATCH, SNAPSHOTS) + 1)
        added = [snapshot(number, location, start_ms) for number in numbers]
        updates = [{"action": "add-snapshot", "snapshot": one} for one in added]
        updates.append(set_ref(added[-1]["snapshot-id"]))
        step(server, f"add {len(added)}", "POST", table.path, {"updates": updates})
    assert step(server, "load", "GET", table.path).count(b'"manifest-list"') == SNAPSHOTS + 1

    file = max(Path(location.removeprefix("file://")).glob("metadata/*.metadata.json"))
    registration = {"name": "copy", "metadata-location": str(file)}
    step(server, "register", "POST", "/v1/namespaces/sales/register", registration)

    ids = list(range(head - max(EXPIRED, SNAPSHOTS), head))
    as_one = [{"action": "remove-snapshots", "snapshot-ids": ids}]
    as_java = [{"action": "remove-snapshots", "snapshot-ids": [one]} for one in ids]
    for what, path, updates in [
        ("expire in one action", table_path("sales", "copy"), as_one),
        ("expire in one action each", table.path, as_java),
    ]:
        answer = json.loads(step(server, what, "POST", path, {"updates": updates}))
        assert [one["snapshot-id"] for one in answer["metadata"]["snapshots"]] == [head]
        assert answer["freshness"]["as-of"]["snapshot-id"] == str(head)
