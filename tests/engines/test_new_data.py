"""What counts as new data, by what real engines write.

No test waits for a limit to pass. It compares as-of times, and then sets a limit that only data
from the operation itself could meet.
"""

from datetime import UTC, datetime, timedelta

import polars
import pyarrow as pa
import pytest

from engines import operations as ops
from engines.drivers import EngineError, Inbox
from engines.flink import streaming
from engines.lake import PATIENCE_SECONDS
from engines.operations import AsOf, Newest, Shape
from engines.workbench import DIALECTS, Workbench
from harness import instant, unique_name, wait_until
from harness.manifests import findings

THOROUGH = pytest.mark.thorough
CASES = {"spark": ops.SPARK_CASES, "trino": ops.TRINO_CASES, "duckdb": ops.DUCKDB_CASES}
FLINK_COLUMNS = "id INT, item STRING, ts TIMESTAMP_LTZ(3)"
CHECKPOINT_OF_AN_ENDED_JOB = str(2**63 - 1)


@pytest.fixture(scope="module")
def new_table(lake):
    """Names a table that does not exist yet."""
    lake.rest.post("/v1/namespaces", {"namespace": ["new_data"]})
    return lambda: lake.table(f"new_data.{unique_name('t')}")


@pytest.fixture
def new_bench(request, new_table, tmp_path):
    def make(engine="spark"):
        if engine == "duckdb":
            sql = request.getfixturevalue("duck").execute
        else:
            sql = request.getfixturevalue(engine).sql
        # The open hour and day must not close during the test.
        wait_until(lambda: datetime.now(UTC).minute < 59, "a new hour", PATIENCE_SECONDS)
        return Workbench(DIALECTS[engine], sql, new_table(), tmp_path / "files")

    return make


@pytest.fixture
def bench(new_bench):
    return new_bench()


def as_of(contract):
    committed_at = (contract["as-of"] or {}).get("committed-at")
    return committed_at and instant(committed_at)


def evaluated_at(contract):
    return instant(contract["evaluated-at"])


def newest_event(contract):
    time = contract["watermark"]["newest-event-at"]
    return time and instant(time)


def verdict(contract):
    return contract["status"], contract["reasons"]


def duration(length):
    return f"{max(1, length // timedelta(milliseconds=1))}ms"


def demanding_data_since(table, contract, limit="stale-after"):
    """The table's contract under a limit that anything from before `contract` has broken."""
    age = evaluated_at(table.contract()) - evaluated_at(contract)
    table.set_properties({f"freshness.{limit}": duration(age)})
    return table.settled_contract()


def kinds_since(table, contract):
    history = table.snapshot_history()
    return [c["kind"] for c in history if instant(c["committed-at"]) > evaluated_at(contract)]


def assert_moved(table, before, evidence):
    after = table.settled_contract()
    assert as_of(after) > evaluated_at(before), "as-of did not move"
    assert as_of(after) == instant(table.last_data_commit()["committed-at"])
    assert after["as-of"]["evidence"] == evidence


def assert_stayed(table, before, evidence):
    after = table.settled_contract()
    assert as_of(after) == as_of(before), "as-of did not stay"
    assert "data" not in kinds_since(table, before)
    assert after["as-of"]["evidence"] == evidence


def assert_went_back(table, earlier, evidence):
    after = table.settled_contract()
    assert as_of(after) == as_of(earlier), "as-of did not go back"
    assert after["as-of"]["evidence"] == evidence


def assert_ended(table, before):
    after = table.settled_contract()
    assert as_of(after) is None, "as-of did not end"
    assert verdict(after) == ("unknown", ["no-data"])
    assert after["stale-at"] == before["stale-at"], "emptying put off stale-at"
    assert verdict(demanding_data_since(table, before)) == ("stale", ["no-data"])


def assert_too_old(table, before):
    status, reasons = verdict(demanding_data_since(table, before))
    assert status == "stale" and "data-too-old" in reasons


def expected_newest(case, created, before, now):
    usual = ops.USUAL_NEWEST[case.as_of] if case.table.evidence == "event-time" else Newest.NONE
    match case.newest or usual:
        case Newest.AS_BEFORE:
            assert newest_event(before)
            return newest_event(before)
        case Newest.AS_CREATED:
            assert newest_event(created)
            return newest_event(created)
        case Newest.NOW:
            return now
        case Newest.THIS_HOUR:
            return now.replace(minute=0, second=0, microsecond=0)
        case Newest.NONE:
            return None
        case time:
            return time


@pytest.mark.parametrize(
    ("engine", "case"),
    [
        pytest.param(
            engine, case, id=f"{engine}-{case.name}", marks=[] if case.always else THOROUGH
        )
        for engine, cases in CASES.items()
        for case in cases
    ],
)
def test_an_operation_gets_its_verdict(new_bench, engine, case):
    bench = new_bench(engine)
    table = bench.table
    created = bench.create(case.table)
    before = bench.run(case.set_up)
    head = table.metadata()["current-snapshot-id"]

    after = bench.run(case.operation)
    assert (table.metadata()["current-snapshot-id"] != head) == case.commits

    assert newest_event(after) == expected_newest(case, created, before, bench.now)

    evidence = case.evidence or case.table.evidence
    match case.as_of:
        case AsOf.MOVES:
            assert_moved(table, before, evidence)
        case AsOf.STAYS:
            assert_stayed(table, before, evidence)
        case AsOf.GOES_BACK:
            assert as_of(before) > as_of(created)
            assert_went_back(table, created, evidence)
        case AsOf.ENDS:
            assert_ended(table, before)
            return
    assert verdict(after) == ("stale" if case.reasons else "fresh", list(case.reasons))
    if case.as_of is not AsOf.MOVES:
        assert_too_old(table, created if case.as_of is AsOf.GOES_BACK else before)


def test_the_warning_names_the_remedies_when_commits_arrive_and_none_counts(bench):
    before = bench.create(ops.BY_CREATION)
    bench.run(ops.TOUCH_ONE)
    warning = demanding_data_since(bench.table, before)["warning"]
    assert "event-time-column" in warning and "new-data" in warning
    assert f"{ops.OLD:%F}" in warning


@THOROUGH
def test_a_corrected_row_does_not_meet_a_deadline(bench):
    before = bench.create(ops.EVENTS)
    due = (evaluated_at(before) + timedelta(minutes=30)).replace(second=0, microsecond=0)
    # The window opens after the first load, so the deadline waits for another.
    window = duration(due - evaluated_at(before))
    policy = {"deadline": f"{due.minute} {due.hour} * * *", "deadline-window": window}
    bench.table.rest.put(f"{bench.table.path}/freshness/policy", policy | {"stale-after": None})

    assert instant(bench.run(ops.CORRECT_ONE)["stale-at"]) == due, "the deadline was met"
    assert instant(bench.run(ops.APPEND_NEW)["stale-at"]) == due + timedelta(days=1)


@THOROUGH
def test_a_published_branch_is_as_old_as_its_write(bench):
    bench.create(ops.EVENTS)
    before = bench.run(ops.WRITE_TO_BRANCH)
    written = bench.table.contract(ref="audit")
    assert as_of(written) > as_of(before)

    after = bench.run(ops.FAST_FORWARD)
    assert (as_of(after), newest_event(after)) == (as_of(written), bench.now)
    assert after["as-of"]["evidence"] == "event-time"
    assert_too_old(bench.table, before)


def test_a_cherry_pick_takes_no_watermark_that_its_snapshot_did_not_declare(bench, spark):
    table = bench.table
    bench.create(ops.EVENTS)
    bench.run("ALTER TABLE <table> CREATE BRANCH side")
    spark.call(
        "append",
        text=bench.expand("<old 100 110>"),
        table=f"{table.dotted}.branch_side",
        option="snapshot-property.freshness.watermark",
        value=table.contract()["evaluated-at"],
    )
    bench.run("INSERT INTO <table>.branch_side <old 110 120>; INSERT INTO <table> <old 301 302>")
    assert table.contract(ref="side")["watermark"]["kind"] == "declared"

    undeclared = table.metadata()["refs"]["side"]["snapshot-id"]
    watermark = bench.run(f"CALL system.cherrypick_snapshot('<table>', {undeclared})")["watermark"]
    assert watermark["kind"] == "observed"
    assert instant(watermark["time"]) == ops.old(301)


@THOROUGH
def test_dropping_the_time_partition_moves_nothing(bench):
    before = bench.create(Shape("<now 0 10>", "event-time", ops.LIMIT | ops.LAG, "hours(ts)"))
    after = bench.run("ALTER TABLE <table> DROP PARTITION FIELD hours(ts)")
    assert as_of(after) == as_of(before)
    assert verdict(after) == ("unknown", ["watermark-unknown"])


def rebuild(mart, raw):
    return mart.run(f"INSERT OVERWRITE <table> SELECT * FROM {raw.table.dotted}")


def mart_of(raw, properties):
    return Shape(f"SELECT * FROM {raw.table.dotted}", "files", ops.LIMIT | properties)


@pytest.mark.parametrize(
    "upstream_operation",
    [pytest.param("", id="idle", marks=THOROUGH), pytest.param(ops.CORRECT_ONE, id="corrected")],
)
def test_a_mart_is_as_old_as_its_stalled_upstream(new_bench, upstream_operation):
    raw, mart = new_bench(), new_bench()
    loaded = raw.create(ops.EVENTS)
    mart.create(mart_of(raw, {"freshness.upstreams": raw.table.dotted}))
    raw.run(upstream_operation)
    rebuild(mart, raw)
    contract = demanding_data_since(mart.table, loaded, "max-source-age")
    assert instant(contract["source-as-of"]) == as_of(loaded), "source-as-of moved"
    assert verdict(contract) == ("stale", ["source-too-old"])

    reloaded = raw.run(ops.APPEND_NEW)
    assert instant(rebuild(mart, raw)["source-as-of"]) == as_of(reloaded)


@THOROUGH
def test_a_mart_without_upstreams_cannot_tell_a_correction_from_new_rows(new_bench):
    raw, mart = new_bench(), new_bench()
    raw.create(ops.EVENTS)
    before = mart.create(mart_of(raw, {}))
    raw.run(ops.CORRECT_ONE)
    rebuild(mart, raw)
    assert_moved(mart.table, before, "files")


def test_a_first_load_of_an_archive_counts_unless_the_lag_is_limited(bench):
    legacy = f"spark_catalog.default.{bench.table.name}"
    contract = bench.run(f"""
        {ops.WRITE_ARCHIVE};
        CREATE TABLE {legacy} USING parquet LOCATION '<folder>';
        CALL system.snapshot(
          source_table => '{legacy}', table => 'lake.<table>',
          properties => map('freshness.stale-after', '1h', 'freshness.event-time-column', 'ts'))""")
    assert verdict(contract) == ("fresh", [])
    assert newest_event(contract) == ops.ANCIENT + timedelta(seconds=1)
    assert contract["as-of"]["evidence"] == "event-time"

    bench.table.set_properties(ops.LAG)
    assert verdict(bench.table.contract()) == ("stale", ["watermark-behind"])


WIDE_ROW = f"SELECT {', '.join(f'0 c{n}' for n in range(101))}, now() ts"
STRING_DAY = "SELECT 1 id, CAST(current_date() AS STRING) ts"
IN_MS = {"freshness.event-time-unit": "ms"}


@pytest.mark.parametrize(
    ("shape", "expected", "advice"),
    [
        pytest.param(
            Shape(ops.TODAY, "event-time", {"freshness.max-watermark-lag": "1m"}, "ts"),
            ("fresh", []),
            None,
            id="datecol",
        ),
        pytest.param(
            Shape(STRING_DAY, "event-time", ops.LAGGED.properties, "ts"),
            ("fresh", []),
            None,
            id="strcol",
        ),
        pytest.param(
            Shape("SELECT unix_seconds(now()) ts", "event-time", ops.LAGGED.properties | IN_MS),
            ("stale", ["watermark-behind"]),
            "event-time-unit",
            id="long_wrong_unit",
        ),
        pytest.param(
            Shape(WIDE_ROW, "files", ops.LAGGED.properties),
            ("unknown", ["watermark-unknown"]),
            "write.metadata.metrics",
            id="wide",
            marks=THOROUGH,
        ),
        pytest.param(
            Shape("<old 0 100>", "event-time", {}, "days(ts)"),
            ("unknown", ["no-policy"]),
            "freshness.stale-after",
            id="zero_config",
            marks=THOROUGH,
        ),
    ],
)
def test_a_first_load_gets_its_verdict(bench, shape, expected, advice):
    contract = bench.create(shape)
    assert verdict(contract) == expected
    assert advice in contract["warning"] if advice else contract["warning"] is None
    assert contract["as-of"]["evidence"] == shape.evidence


@THOROUGH
def test_a_column_of_plain_numbers_needs_its_unit(bench):
    shape = Shape("SELECT unix_millis(now()) ts", "event-time", ops.LAGGED.properties)
    with pytest.raises(EngineError, match="event-time-unit"):
        bench.create(shape)
    assert verdict(bench.create(shape.having(IN_MS))) == ("fresh", [])


def event(number, item, seconds):
    return {"id": number, "item": item, "ts": f"{ops.old(seconds):%FT%TZ}"}


def test_each_batch_of_spark_structured_streaming_counts(bench, spark, tmp_path):
    table = bench.table
    before = bench.create(ops.LAGGED)
    inbox = Inbox(tmp_path / "inbox")
    query = {"table": table.dotted, "folder": str(inbox.folder), "state": str(tmp_path / "state")}

    # First a backlog, and then a late row.
    for seconds in [201, 7]:
        inbox.deliver(event(seconds, "a", seconds))
        spark.call("stream", **query)
        assert_moved(table, before, "stream")
        before = table.settled_contract()
        assert newest_event(before) == ops.old(201)
        assert verdict(before) == ("stale", ["watermark-behind"])


def create_in_flink(flink, table, key="", upserts=False):
    flink.sql(f"""
        CREATE TABLE {table.dotted} ({FLINK_COLUMNS} {key}) WITH (
          'freshness.stale-after' = '1h', 'freshness.event-time-column' = 'ts',
          'write.upsert.enabled' = '{upserts}')""")


def test_a_flink_upsert_counts_with_no_newer_event(flink, new_table, tmp_path):
    table = new_table()
    create_in_flink(flink, table, ", PRIMARY KEY (id) NOT ENFORCED", upserts=True)
    with streaming(flink, table, FLINK_COLUMNS, tmp_path / "in") as stream:
        stream.commit(event(1, "a", 1), event(2, "b", 2))
        before = table.settled_contract()
        stream.commit(event(1, "changed", 1))

    assert table.last_data_commit()["counts"]["added-equality-deletes"] == 1
    assert_moved(table, before, "stream")
    after = table.settled_contract()
    assert (verdict(after), newest_event(after)) == (("fresh", []), ops.old(2))


def test_a_finished_flink_batch_job_is_no_stream(flink, new_table):
    table = new_table()
    create_in_flink(flink, table)
    load = f"INSERT INTO {table.dotted} VALUES (1, 'a', TIMESTAMP '2024-05-01 12:00:01')"
    created = table.contract()
    flink.call("batch", text=load)
    assert_moved(table, created, "event-time")
    [first] = table.metadata()["snapshots"]
    assert first["summary"]["flink.max-committed-checkpoint-id"] == CHECKPOINT_OF_AN_ENDED_JOB

    before = table.contract()
    flink.call("batch", text=load)
    assert_stayed(table, before, "event-time")
    assert_too_old(table, before)


def test_a_finished_flink_batch_job_needs_no_snapshot_kept(flink, lake, new_table):
    table = new_table()
    create_in_flink(flink, table)
    flink.call("batch", text=f"INSERT INTO {table.dotted} VALUES (1, 'a', CURRENT_TIMESTAMP)")
    [written] = table.metadata()["snapshots"]

    iceberg = lake.pyiceberg().load_table(table.dotted)
    iceberg.append(pa.Table.from_pylist([{"id": 2, "ts": ops.OLD}], iceberg.schema().as_arrow()))
    table.commit({"action": "remove-snapshots", "snapshot-ids": [written["snapshot-id"]]})
    assert "checkpoint-expired" not in findings(table.settled_contract())


@pytest.mark.parametrize(
    ("policy", "evidence"), [(ops.BY_TS, "event-time"), ({}, "files")], ids=["events", "no-time"]
)
def test_an_empty_frame_from_polars_is_no_data(lake, new_table, policy, evidence):
    table = new_table()
    frame = polars.DataFrame({"id": [1], "ts": [ops.old(1)]})
    iceberg = lake.pyiceberg().create_table(
        table.dotted, frame.to_arrow().schema, properties=ops.LIMIT | policy
    )
    frame.lazy().sink_iceberg(iceberg, mode="append")
    before = table.settled_contract()

    frame.lazy().filter(polars.col("id") < 0).sink_iceberg(iceberg, mode="append")
    assert table.snapshot_history()[0]["counts"]["added-data-files"] == 1
    assert_stayed(table, before, evidence)
    assert_too_old(table, before)
