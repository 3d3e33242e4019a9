"""A report from the hourly sums must equal one from the entries."""

import random

import pytest

from harness import RawTable, wait_until
from harness.clock import stop_clock
from harness.manifests import surveyed
from harness.rows import ago
from harness.summaries import write_as_summarized
from harness.tables import DATA, EMPTY

HOUR_MS = 3_600_000
UNFINISHED = """SELECT FROM freshberg.work WHERE kind IN ('sums', 'manifests')
    AND due_at_ms <= freshberg.now_ms()"""


@pytest.fixture
def server(start_server):
    private = start_server()
    private.rest.post("/v1/namespaces", {"namespace": ["db"]})
    return private


def past_stream(server, seed, hours=5, count=300):
    """Registered, so that its commits can bear past times. One of its hours is almost quiet."""
    draw = random.Random(seed)
    source = RawTable.create(server.rest, "db")
    source.add_snapshot()
    metadata = source.load()["metadata"]
    end_ms = round(ago(hours=1).timestamp() * 1000)
    times = [end_ms - draw.randrange(hours * HOUR_MS) for _ in range(count)]
    quiet_hour = end_ms // HOUR_MS - 2
    times = sorted(ms for ms in times if ms // HOUR_MS != quiet_hour or draw.random() < 0.05)

    def extend(snapshots):
        head = snapshots.pop()
        for n, ms in enumerate(times, 1):
            sized = DATA | {"added-files-size": str(draw.choice([1000, 2**20, 2**27]))}
            summary = (sized if n == 1 else draw.choice([sized, sized, sized, EMPTY])) | {
                "freshness.writer": draw.choice(["east", "west"])
            }
            own = {
                "snapshot-id": head["snapshot-id"] if n == len(times) else n,
                "manifest-list": f"{head['manifest-list']}.{n}",
                "timestamp-ms": ms,
                "summary": summary,
            }
            snapshots.append(head | own | ({"parent-snapshot-id": n - 1} if n > 1 else {}))
            write_as_summarized(metadata | {"snapshots": snapshots}, snapshots[-1], ago(hours=7))

    table = source.register_foreign_copy(extend)
    surveyed(table)
    # They came in one revision, which is summed once the hour of the registration is over.
    stop_clock(server, later_by_ms=2 * HOUR_MS)
    wait_until(lambda: summed_commits(server) > 150, "the sums")
    return table


def reports(table):
    path = f"{table.path}/freshness/report"
    found = [table.rest.get(path, params={"window": window}) for window in ["1d", "320m", "6h"]]
    return [
        {key: one[key] for key in ["commits", "writers", "small-files", "projection"]}
        for one in found
    ]


def summed_commits(server):
    return server.sql("SELECT coalesce(sum(commits), 0) FROM freshberg.ledger_hours")[0][0]


def assert_sums_equal_entries(server, table):
    """Hours that have no row are read entry by entry."""
    server.wait_for_no_rows(UNFINISHED)
    from_sums = reports(table)
    server.sql("CREATE TABLE kept AS TABLE freshberg.ledger_hours")
    server.sql("DELETE FROM freshberg.ledger_hours")
    assert reports(table) == from_sums
    server.sql("INSERT INTO freshberg.ledger_hours TABLE kept; DROP TABLE kept")
    return from_sums


@pytest.mark.parametrize("seed", [1, 2])
def test_closed_hours_are_summed_and_reports_use_them(server, seed):
    table = past_stream(server, seed)
    whole = assert_sums_equal_entries(server, table)[0]["commits"]
    assert whole["count"] > summed_commits(server)
    server.sql("UPDATE freshberg.ledger_hours SET records = records + 1000000")
    assert reports(table)[0]["commits"]["added-records"] > whole["added-records"] + 1_000_000


def test_a_backdated_entry_outdates_its_hour(server):
    table = past_stream(server, 3)
    before = reports(table)[0]["commits"]["count"]
    request = table.snapshot_request()
    # As if a registered file had brought it: only the time of its entry is from long ago.
    table.send_snapshot(request)
    surveyed(table)
    server.sql(
        "UPDATE freshberg.ledger SET committed_at_ms = (SELECT min(start_ms) + %s"
        " FROM freshberg.ledger_hours) WHERE snapshot_id = %s",
        HOUR_MS - 1,
        request["updates"][0]["snapshot"]["snapshot-id"],
    )
    assert assert_sums_equal_entries(server, table)[0]["commits"]["count"] == before + 1


def test_another_size_of_small_files_applies_to_summed_hours(server):
    def small_files(found):
        return sum(day["added-small-files"] for day in found[0]["small-files"]["days"])

    table = past_stream(server, 4)
    before = small_files(reports(table))
    table.set_properties({"write.target-file-size-bytes": "10000"})
    surveyed(table)
    assert 0 < small_files(assert_sums_equal_entries(server, table)) < before
