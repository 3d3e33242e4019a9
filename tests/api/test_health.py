"""Each health check, and the counts per partition behind them."""

from collections import Counter

import pytest
from pyiceberg.transforms import IdentityTransform

from harness import CatalogClock, RawTable, rfc3339
from harness.manifests import BY_DAY, MIB, File, ManifestTable, findings, surveyed
from harness.rows import ago, compact, create_events, raw, rows
from harness.tables import DATA, set_ref

GIB = 1024 * MIB
DAY = 20458


@pytest.fixture
def table(rest, namespace):
    return ManifestTable.create(rest, namespace, **{"partition-spec": BY_DAY})


@pytest.fixture
def clocked(start_server):
    """A table on a server whose time can be moved, and that server's clock."""
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    return RawTable.create(server.rest, "sales"), CatalogClock(server)


def files(count, day=DAY, **fields):
    return [File(ago(minutes=1), day=day, **fields) for _ in range(count)]


def finding(table, code):
    found = findings(surveyed(table)).get(code)
    return found and (found["severity"], found["value"], found["threshold"])


def test_small_files_are_counted_in_one_partition(table):
    table.write([File(ago(minutes=1), day=day) for day in range(150)])
    table.write(files(99) + files(5, size=64 * MIB))
    assert surveyed(table)["health"] == {"status": "healthy", "findings": []}
    table.write(files(1))
    assert finding(table, "small-files") == ("warning", 100, 100)
    message = findings(table.contract())["small-files"]["message"]
    assert message.startswith("partition day=2026-01-05 has 100 files under 64 MiB; compact it")
    table.write(files(900))
    assert finding(table, "small-files") == ("critical", 1000, 1000)
    assert table.contract()["health"]["status"] == "critical"
    table.compact()
    assert finding(table, "small-files") is None


def test_a_smaller_target_file_size_lowers_what_is_small(table):
    table.write(files(100, size=10 * MIB))
    assert finding(table, "small-files")
    table.set_properties({"write.target-file-size-bytes": str(20 * MIB)})
    assert finding(table, "small-files") is None


def test_a_threshold_can_be_moved_or_turned_off(table):
    table.write(files(5))
    table.set_properties({"freshness.health.small-files.warning": "3"})
    assert finding(table, "small-files") == ("warning", 5, 3)
    table.set_properties({"freshness.health.small-files.critical": "5"})
    assert finding(table, "small-files") == ("critical", 5, 5)
    off = {f"freshness.health.small-files.{level}": "off" for level in ("warning", "critical")}
    table.set_properties(off)
    assert finding(table, "small-files") is None


def test_a_summary_gives_findings_before_any_manifest_is_read(server, rest, namespace):
    table = RawTable.create(rest, namespace)
    totals = {"total-data-files": "412", "total-files-size": "9000", "total-delete-files": "60"}
    with server.manifest_reader_held(table):
        contract = rest.post(table.path, table.snapshot_request({**DATA, **totals}))["freshness"]
    values = {code: found["value"] for code, found in findings(contract).items()}
    assert values == {"small-files": 412, "delete-files": 60}


def test_delete_files_are_counted_in_one_partition(table):
    table.write(files(1, records=10**6) + files(49, is_delete=True))
    table.write(files(49, day=1, is_delete=True), operation="delete")
    assert finding(table, "delete-files") is None
    table.write(files(1, is_delete=True), operation="delete")
    assert finding(table, "delete-files") == ("warning", 50, 50)
    table.write(files(450, is_delete=True), operation="delete")
    assert finding(table, "delete-files") == ("critical", 500, 500)


def test_the_delete_ratio_counts_from_a_thousand_delete_records(table):
    table.write(files(1, records=4000) + files(1, records=999, is_delete=True))
    assert finding(table, "delete-ratio") is None
    table.write(files(1, records=1, is_delete=True), operation="delete")
    assert finding(table, "delete-ratio") == ("warning", 0.25, 0.1)
    table.write(files(1, records=1000, is_delete=True), operation="delete")
    assert finding(table, "delete-ratio") == ("critical", 0.5, 0.5)


def test_too_many_snapshots_clears_with_expiry(table):
    table.write(files(1))
    staged = table.snapshot_request(ref=None)["updates"][0]
    sequence = staged["snapshot"]["sequence-number"]
    copies = [{"snapshot-id": n, "sequence-number": sequence + n} for n in range(1, 500)]
    table.commit(*({**staged, "snapshot": staged["snapshot"] | copy} for copy in copies))
    assert finding(table, "too-many-snapshots") == ("warning", 500, 500)
    table.commit({"action": "remove-snapshots", "snapshot-ids": [1]})
    assert finding(table, "too-many-snapshots") is None


def test_too_many_manifests_counts_those_of_the_head(table):
    table.set_properties({"freshness.health.too-many-manifests.warning": "3"})
    for _ in range(3):
        table.write(files(1))
    assert finding(table, "too-many-manifests") == ("warning", 3, 3)
    table.compact()
    assert finding(table, "too-many-manifests") is None


def test_skew_counts_from_a_gibibyte(table):
    table.write([File(ago(minutes=1), size=64 * MIB, day=day) for day in range(4)])
    table.write(files(1, size=GIB - 1))
    assert finding(table, "partition-skew") is None
    table.write(files(1, size=1))
    assert finding(table, "partition-skew") == ("warning", 16, 10)


def test_conflicts_count_for_an_hour(clocked):
    table, clock = clocked
    wrong = [{"type": "assert-current-schema-id", "current-schema-id": 7}]

    def conflict(times):
        for _ in range(times):
            table.commit(requirements=wrong, expect=409)
        return findings(table.contract()).get("commit-conflicts")

    for count in range(9):
        table.set_properties({"n": str(count)})
    assert conflict(9) is None
    assert (conflict(1)["value"], conflict(0)["severity"]) == (0.5, "warning")
    assert conflict(20)["severity"] == "critical"
    clock.advance(minutes=66)
    assert conflict(0) is None


def test_a_streaming_writer_that_falls_silent_while_others_go_on(clocked):
    table, clock = clocked

    def commit(operator, job):
        stamp = {"timestamp-ms": int(clock.now().timestamp() * 1000)}
        table.add_snapshot({**DATA, "flink.operator-id": operator, "flink.job-id": job}, **stamp)
        return findings(table.contract()).get("writer-silent")

    for _ in range(21):
        assert commit("eu", "first") is commit("us", "first") is None
    clock.advance(minutes=2)
    assert "writer-silent" not in findings(table.contract())
    assert 'writer "flink:eu" has been silent' in commit("us", "first")["message"]
    assert commit("eu", "restarted") is None
    clock.advance(minutes=2)
    assert 'writer "flink:us"' in commit("eu", "restarted")["message"]
    table.rest.delete(f"{table.path}/freshness/writers/flink:us")
    assert "writer-silent" not in findings(table.contract())


def test_a_writer_that_is_a_week_overdue_is_forgotten_whoever_goes_on(clocked):
    table, clock = clocked
    for _ in range(21):
        table.add_snapshot({**DATA, "flink.operator-id": "eu"})
    clock.advance(days=6)
    table.add_snapshot()
    assert "writer-silent" in findings(table.contract())
    clock.advance(days=2)
    table.add_snapshot()
    assert "writer-silent" not in findings(table.contract())


def test_a_fault_in_a_commit_is_reported_while_it_is_recent(clocked):
    table, clock = clocked
    fault = {**DATA, "freshness.watermark": rfc3339(ago(days=-9))}
    table.add_snapshot(fault)
    for _ in range(20):
        assert "future-event-time" in findings(table.contract())
        table.add_snapshot()
    assert "future-event-time" not in findings(table.contract())
    table.add_snapshot(fault)
    clock.advance(hours=25)
    assert "future-event-time" not in findings(table.contract())


def test_refs_without_retention_are_only_information(table):
    head = table.write(files(1))
    table.commit(set_ref(head, "v1", "tag"), {**set_ref(head, "v2", "tag"), "max-ref-age-ms": 1000})
    assert finding(table, "unbounded-refs") == ("info", 1, 1)
    assert table.contract()["health"]["status"] == "healthy"


def test_partition_counts_equal_pyicebergs_after_each_kind_of_change(rest, catalog, namespace):
    table = create_events(catalog, namespace, by_day=True)
    plain = raw(rest, table)

    def check():
        counts, sizes = Counter(), Counter()
        for file in table.inspect.files().to_pylist():
            names = [field.name for field in table.specs()[file["spec_id"]].fields]
            label = "/".join(f"{name}={file['partition'][name]}" for name in names)
            counts[label] += 1
            sizes[label] += file["file_size_in_bytes"]
        surveyed(plain)
        partitions = rest.get(f"{plain.path}/freshness/report")["small-files"]["partitions"]
        assert {one["partition"]: one["data-files"] for one in partitions} == counts
        assert {one["partition"]: one["small-files"] for one in partitions} == counts
        assert {one["partition"]: one["bytes"] for one in partitions} == sizes
        return counts

    for first in (0, 3, 6):
        table.append(rows(ago(days=1), ago(days=2), ago(days=first), ids=range(first, first + 3)))
        check()
    before_deletes, appended = table.current_snapshot().snapshot_id, check()
    assert sorted(appended.values()) == [1, 1, 1, 3, 3]
    table.delete("id = 8 or id = 0")
    assert len(check()) == 4
    compact(table)
    assert set(check().values()) == {1}
    table.manage_snapshots().rollback_to_snapshot(before_deletes).commit()
    assert check() == appended
    with table.update_spec() as spec:
        spec.add_field("id", IdentityTransform(), "id")
    table.append(rows(ago(days=1), ago(days=1)))
    assert len(check()) == 7
    table.delete()
    assert not check()
