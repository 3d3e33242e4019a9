"""The contract of a table that Debezium and Iceberg's sink keep."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from cdc.pipeline import VALID_THROUGH
from harness import instant, rfc3339
from harness.commands import Commands

FIRST_ORDERS = 20
BACKLOG = 100_000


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


def test_after_an_outage_the_gate_opens_only_once_the_backlog_is_in(pipeline, freshberg):
    pipeline.start(FIRST_ORDERS)
    pipeline.stop_debezium()
    pipeline.insert(BACKLOG)
    due, cutoff = FIRST_ORDERS + BACKLOG, now()
    gate = ["check", pipeline.identifier, "--watermark", cutoff]
    freshberg(*gate, "--wait=2s", status=1)
    # Only a later change can show that nothing before the cutoff is missing.
    pipeline.insert(1)

    with freshberg.start(*gate, "--wait=10m", "--json") as check:
        pipeline.resume_debezium()
        pipeline.wait_for(lambda: check.process.poll() is not None, "the gate")
        assert check.finish() == 0, check.said
        passed = json.loads(check.said.splitlines()[-1])["tables"][0]["freshness"]

    table = pipeline.table()
    scan = table.scan(f"id <= {due}", ("id",), snapshot_id=int(passed["as-of"]["snapshot-id"]))
    arrived = len(scan.to_arrow()["id"].unique())
    assert arrived == due, f"the gate opened on {arrived} of {due} rows: {passed['watermark']}"
    assert (passed["watermark"]["kind"], passed["as-of"]["evidence"]) == ("declared", "stream")
    assert not [key for key in table.properties if key.startswith("freshness.")]

    early_claims = [
        int(summary["total-records"])
        for summary in (snapshot.summary for snapshot in table.snapshots())
        if summary[VALID_THROUGH]
        and instant(summary[VALID_THROUGH]) >= instant(cutoff)
        and int(summary["total-records"]) < due
    ]
    print(f"The gate held back the commits that left {early_claims} rows.")
    assert early_claims, "the backlog came in one commit, which tests nothing"


def test_each_kind_of_change_moves_the_watermark_to_its_source_time(pipeline, freshberg):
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
    if column == "source.ts_ms":
        keep_envelopes(pipeline)
    else:
        pipeline.source["transforms.flatten.add.fields"] = column.replace("__source_", "source.")
    pipeline.start(FIRST_ORDERS)
    pipeline.stop_debezium()
    before = datetime.now(UTC)
    pipeline.insert(1)
    after = datetime.now(UTC)
    pipeline.resume_debezium()
    pipeline.wait_for_rows(FIRST_ORDERS + 1)

    assert pipeline.table().schema().find_field(column)
    assert instant(pipeline.summary()[VALID_THROUGH]) > after
    assert instant(rfc3339(before)) <= instant(pipeline.contract()["watermark"]["time"]) <= after


def test_while_a_partition_idles_the_source_time_serves(pipeline):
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
