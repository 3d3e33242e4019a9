"""The contract of a table that Debezium and Iceberg's sink keep."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from cdc.pipeline import VALID_THROUGH
from harness import instant, rfc3339
from harness.commands import Commands

FIRST_ORDERS = 20
BACKLOG = 100_000
LIMIT = timedelta(seconds=12)
STOPPED = "not just a quiet source: Debezium or the sink seems to have stopped"


@pytest.fixture
def freshberg(server):
    return Commands(server.url)


def now():
    """Rounded up, so that it is later than the source time of every change so far."""
    return rfc3339(datetime.now(UTC) + timedelta(milliseconds=1))


def newest_source_time(pipeline):
    times = pipeline.table().scan().to_arrow()["__source_ts_ms"].to_pylist()
    return datetime.fromtimestamp(max(times) / 1000, UTC)


def finding_severities(contract):
    return {finding["code"]: finding["severity"] for finding in contract["health"]["findings"]}


def wait_for_status(pipeline, status):
    return pipeline.wait_for_contract(lambda contract: contract["status"] == status, status)


def wait_for_both_limits(pipeline):
    both = {"data-too-old", "watermark-behind"}
    return pipeline.wait_for_contract(lambda contract: set(contract["reasons"]) == both, "limits")


def keep_envelopes(pipeline):
    pipeline.source = {
        key: value for key, value in pipeline.source.items() if not key.startswith("transforms")
    }


def change(pipeline, statement):
    """Returns once every changed row has arrived."""
    before = pipeline.rows()
    pipeline.wait_for_rows(before + pipeline.sql(statement))


def feed_one_partition(pipeline):
    change(pipeline, "UPDATE orders SET cents = cents + 1 WHERE id = 1")
    assert VALID_THROUGH not in pipeline.summary()


def feed_every_partition(pipeline):
    # A commit may fall in the middle of the update, and leave the last one a single partition.
    def is_declared():
        change(pipeline, "UPDATE orders SET cents = cents + 1")
        return VALID_THROUGH in pipeline.summary()

    pipeline.wait_for(is_declared, "a commit from every partition")


def test_a_quiet_source_stays_fresh_and_its_gates_open(pipeline, freshberg):
    pipeline.set_limits(LIMIT)
    pipeline.start(FIRST_ORDERS)
    wait_for_status(pipeline, "fresh")

    quiet_until = datetime.now(UTC) + 3 * LIMIT

    def has_stayed_fresh():
        contract = pipeline.contract()
        assert contract["status"] == "fresh", contract["warning"]
        return instant(contract["evaluated-at"]) > quiet_until

    pipeline.wait_for(has_stayed_fresh, "three limits to pass")
    freshberg("check", pipeline.identifier, "--watermark", now(), "--wait=30s")
    assert pipeline.rows() == FIRST_ORDERS


def test_a_source_that_falls_quiet_raises_no_finding(pipeline):
    pipeline.start(FIRST_ORDERS)

    def wait_for_commits(count, each_time=lambda: None):
        wanted = len(pipeline.table().snapshots()) + count

        def are_made():
            each_time()
            return len(pipeline.table().snapshots()) >= wanted

        pipeline.wait_for(are_made, f"{count} commits")

    # Enough of both kinds that any other stream would have a `volume-drop`.
    wait_for_commits(12, lambda: pipeline.insert(200))
    wait_for_commits(6)
    assert int(pipeline.summary()["added-records"]) < 20
    assert finding_severities(pipeline.contract()) == {}


@pytest.mark.parametrize("part", ["Debezium", "the sink"])
def test_a_stopped_part_turns_the_table_stale_until_it_resumes(pipeline, freshberg, part):
    pipeline.set_limits(LIMIT)
    pipeline.start(FIRST_ORDERS)
    wait_for_status(pipeline, "fresh")

    pipeline.stop(part)
    gate = ["check", pipeline.identifier, "--watermark", now()]
    first = wait_for_status(pipeline, "stale")
    assert STOPPED in first["warning"]
    assert STOPPED in wait_for_both_limits(pipeline)["warning"]
    freshberg(*gate, status=1)

    pipeline.resume(part)
    wait_for_status(pipeline, "fresh")
    freshberg(*gate, "--wait=30s")
    assert pipeline.rows() == FIRST_ORDERS


def test_with_no_heartbeat_the_warning_admits_that_the_source_may_be_quiet(pipeline):
    pipeline.omit_heartbeat()
    pipeline.set_limits(LIMIT)
    pipeline.start(FIRST_ORDERS)
    warning = wait_for_both_limits(pipeline)["warning"]
    assert "Its source is quiet, or Debezium or the sink has stopped" in warning


@pytest.mark.parametrize("part", ["Debezium", "the sink"])
def test_after_an_outage_the_gate_opens_only_once_the_backlog_is_in(pipeline, freshberg, part):
    pipeline.set_limits(LIMIT)
    # Or a fast machine may take the whole backlog in one commit.
    pipeline.sink["consumer.override.max.partition.fetch.bytes"] = "16384"
    pipeline.start(FIRST_ORDERS)
    pipeline.stop(part)
    pipeline.insert(BACKLOG)
    due, cutoff = FIRST_ORDERS + BACKLOG, now()
    gate = ["check", pipeline.identifier, "--watermark", cutoff]
    freshberg(*gate, f"--wait={LIMIT.seconds}s", status=1)
    stopped = wait_for_both_limits(pipeline)
    assert STOPPED in stopped["warning"]

    first_seen = {}

    def has_opened():
        contract = pipeline.contract()
        first_seen.setdefault(int(contract["as-of"]["snapshot-id"]), contract)
        return check.process.poll() is not None

    with freshberg.start(*gate, "--wait=10m", "--json") as check:
        pipeline.resume(part)
        pipeline.wait_for(has_opened, "the gate")
        assert check.finish() == 0, check.said
        passed = json.loads(check.said.splitlines()[-1])["tables"][0]["freshness"]

    arrived = len(pipeline.changes(int(passed["as-of"]["snapshot-id"]))["id"].unique())
    assert arrived == due, f"the gate opened on {arrived} of {due} rows: {passed['watermark']}"
    assert (passed["watermark"]["kind"], passed["as-of"]["evidence"]) == ("declared", "stream")

    first_seen.pop(int(stopped["as-of"]["snapshot-id"]), None)
    rows = {snapshot_id: len(pipeline.changes(snapshot_id)) for snapshot_id in first_seen}
    held = [snapshot_id for snapshot_id in first_seen if rows[snapshot_id] < due]
    assert held, "the backlog came in one commit, which tests nothing"
    for snapshot_id in held:
        contract = first_seen[snapshot_id]
        print(f"At {rows[snapshot_id]} rows: {contract['warning']}")
        assert (contract["status"], contract["reasons"]) == ("stale", ["watermark-behind"])
        assert "working through a backlog" in contract["warning"]
    assert any(f"{part} is working" in first_seen[each]["warning"] for each in held)

    if part == "Debezium":
        table = pipeline.table()
        claims = [table.snapshot_by_id(each).summary[VALID_THROUGH] for each in held]
        assert any(claim and instant(claim) >= instant(cutoff) for claim in claims)
    assert finding_severities(wait_for_status(pipeline, "fresh")) == {}


def test_a_table_that_a_heartbeat_created_takes_the_changes_too(pipeline, freshberg):
    pipeline.start(0)
    freshberg("check", pipeline.identifier, "--watermark", now(), "--wait=30s")
    assert "cents" not in pipeline.table().schema().column_names

    pipeline.insert(2)
    freshberg("check", pipeline.identifier, "--watermark", now(), "--wait=30s")
    changes = pipeline.changes().sort_by("id").to_pylist()
    assert [(row["id"], row["cents"]) for row in changes] == [(1, 1), (2, 2)]
    assert not [key for key in pipeline.table().properties if key.startswith("freshness.")]


def test_old_heartbeats_can_be_deleted(pipeline, freshberg):
    pipeline.start(FIRST_ORDERS)
    cutoff = now()
    freshberg("check", pipeline.identifier, "--watermark", cutoff, "--wait=30s")
    # The sink would win most races with PyIceberg's commit.
    pipeline.stop("Debezium")
    pipeline.stop("the sink")
    before = pipeline.contract()

    old = f"__heartbeat = true AND __source_ts_ms < {int(instant(cutoff).timestamp() * 1000)}"
    assert len(pipeline.table().scan(old).to_arrow()) > 0
    pipeline.table().delete(old)
    assert len(pipeline.table().scan(old).to_arrow()) == 0
    assert pipeline.rows() == FIRST_ORDERS
    after = pipeline.contract()
    assert after["watermark"]["time"] == before["watermark"]["time"]
    assert after["as-of"]["committed-at"] == before["as-of"]["committed-at"]


def test_each_kind_of_change_moves_the_watermark_to_its_source_time(pipeline, freshberg):
    pipeline.omit_heartbeat()
    pipeline.start(FIRST_ORDERS)
    for statement in (
        "INSERT INTO orders (cents) VALUES (5)",
        "UPDATE orders SET cents = 0 WHERE id = 1",
        "DELETE FROM orders WHERE id = 2",
    ):
        gate = ["check", pipeline.identifier, "--watermark", now()]
        freshberg(*gate, status=1)
        change(pipeline, statement)
        freshberg(*gate, "--wait=10s")
        contract = pipeline.contract()
        assert contract["watermark"]["kind"] == "declared"
        assert instant(contract["watermark"]["time"]) == newest_source_time(pipeline)
        assert contract["as-of"]["evidence"] == "stream"

    changes = pipeline.table().scan("__op != 'r'").to_arrow().sort_by("__source_ts_ms").to_pylist()
    assert [(row["id"], row["__op"], row["__deleted"]) for row in changes] == [
        (FIRST_ORDERS + 1, "c", "false"),
        (1, "u", "false"),
        (2, "d", "true"),
    ]


@pytest.mark.parametrize("column", ["__source_ts_us", "__source_ts_ns", "source.ts_ms"])
def test_the_other_forms_of_source_time_need_no_setting_either(pipeline, column):
    pipeline.omit_heartbeat()
    if column == "source.ts_ms":
        keep_envelopes(pipeline)
    else:
        pipeline.source["transforms.flatten.add.fields"] = column.replace("__source_", "source.")
    pipeline.start(FIRST_ORDERS)
    pipeline.stop("Debezium")
    before = datetime.now(UTC)
    pipeline.insert(1)
    after = datetime.now(UTC)
    pipeline.resume("Debezium")
    pipeline.wait_for_rows(FIRST_ORDERS + 1)

    assert pipeline.table().schema().find_field(column)
    assert instant(pipeline.summary()[VALID_THROUGH]) > after
    assert instant(rfc3339(before)) <= instant(pipeline.contract()["watermark"]["time"]) <= after


def test_while_a_partition_idles_the_source_time_serves(pipeline):
    pipeline.omit_heartbeat()
    pipeline.source["topic.creation.default.partitions"] = "2"
    pipeline.start(FIRST_ORDERS)
    feed_every_partition(pipeline)

    feed_one_partition(pipeline)
    idle = pipeline.contract()
    assert idle["watermark"]["kind"] == "observed"
    assert instant(idle["watermark"]["time"]) == newest_source_time(pipeline)
    assert finding_severities(idle).get("idle-partition") == "info"

    feed_every_partition(pipeline)
    busy = pipeline.contract()
    assert busy["watermark"]["kind"] == "declared"
    assert "idle-partition" not in finding_severities(busy)


def test_with_no_source_time_an_idle_partition_is_named_as_the_cause(pipeline):
    pipeline.omit_heartbeat()
    pipeline.source["topic.creation.default.partitions"] = "2"
    pipeline.source["transforms.flatten.add.fields"] = "op"
    pipeline.sink["iceberg.tables.auto-create-props.freshness.max-watermark-lag"] = "1s"
    pipeline.start(FIRST_ORDERS)
    feed_every_partition(pipeline)
    declared = pipeline.contract()["watermark"]["time"]

    feed_one_partition(pipeline)
    pipeline.wait_for(lambda: pipeline.contract()["status"] != "fresh", "the limit to pass")
    idle = pipeline.contract()
    assert idle["watermark"]["time"] == declared
    assert "idle" in f"{idle['warning']} {idle['watermark']['reason']}"


def test_a_cdc_struct_gives_no_watermark_and_the_reason_gives_the_recipe(pipeline, freshberg):
    pipeline.omit_heartbeat()
    keep_envelopes(pipeline)
    pipeline.sink |= {
        "transforms": "cdc",
        "transforms.cdc.type": "org.apache.iceberg.connect.transforms.DebeziumTransform",
    }
    before_any_row = now()
    pipeline.start(FIRST_ORDERS)
    feed_every_partition(pipeline)
    assert pipeline.table().schema().find_field("_cdc.ts")

    watermark = pipeline.contract()["watermark"]
    assert (watermark["kind"], watermark["time"]) == ("unknown", None)
    assert "add.fields" in watermark["reason"] and "source.ts_ms" in watermark["reason"]
    freshberg("check", pipeline.identifier, "--watermark", before_any_row, status=1)
