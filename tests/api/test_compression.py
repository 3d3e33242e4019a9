"""Loads in gzip."""

import pytest

from harness import RawTable

LARGE = {f"key-{n}": "a value " * 10 for n in range(500)}


def large_table(server):
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    return RawTable.create(server.rest, "sales", LARGE | {"freshness.stale-after": "1h"})


def load(table, coding):
    return table.rest.send("GET", table.path, headers={"Accept-Encoding": coding})


def test_each_version_is_compressed_and_carries_the_present_contract(start_server):
    server = start_server("--compress", "Always")
    table = large_table(server)
    for _ in range(3):
        head = table.add_snapshot()
        plain, first, second = load(table, "identity"), load(table, "gzip"), load(table, "gzip")
        assert first.json()["metadata"] == second.json()["metadata"] == plain.json()["metadata"]
        assert first.json()["freshness"]["as-of"]["snapshot-id"] == str(head)
        assert int(first.headers["Content-Length"]) < len(plain.content) / 4
        assert plain.headers["Vary"] == "Accept-Encoding"
    table.rest.post(f"{table.path}/freshness/heartbeat", {"writer": "job"})
    assert load(table, "gzip").json()["freshness"] != second.json()["freshness"]
    assert server.catalog().load_table(table.dotted).current_snapshot().snapshot_id == head
    for coding, is_taken in [
        ("deflate, GZIP;q=0.5", True),
        ("gzip;q=0", False),
        ("gzip; q=0.0, br", False),
        ("gzipped", False),
        ("", False),
    ]:
        assert ("Content-Encoding" in load(table, coding).headers) == is_taken, coding


@pytest.mark.parametrize("flags", [[], ["--compress", "never"]])
def test_a_client_on_this_machine_gets_plain_text(start_server, flags):
    assert "Content-Encoding" not in load(large_table(start_server(*flags)), "gzip").headers
