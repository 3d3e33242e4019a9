"""Checkpointing Flink jobs, on S3."""

from datetime import timedelta

import pytest

from engines.drivers import EngineError
from engines.flink import streaming
from engines.lake import PATIENCE_SECONDS
from harness import instant, wait_until

EVENT_COLUMNS = "id INT, happened_at TIMESTAMP_LTZ(3)"


@pytest.fixture(scope="module", autouse=True)
def namespace(flink):
    flink.sql("CREATE DATABASE flink WITH ('freshness.stale-after' = '1h')")


def event(number, time):
    return {"id": number, "happened_at": f"2024-05-01T{time}Z"}


def flow_until_fresh(stream):
    """Keeps rows coming, since on a slow machine one commit may be old by the time we look."""

    def is_fresh_after_a_row(_):
        stream.commit(event(stream.rows, "10:00:00"))
        return stream.table.contract()["status"] == "fresh"

    stream.await_contract(is_fresh_after_a_row, "fresh while rows flow")


def is_stale_with_a_live_writer(contract):
    heartbeat = contract["last-heartbeat-at"]
    return heartbeat is not None and instant(heartbeat) > instant(contract["stale-at"])


def assert_stale_only_while_idle(stream):
    for _ in range(3):
        flow_until_fresh(stream)

    contract = stream.await_contract(is_stale_with_a_live_writer, "past its limit")
    assert (contract["status"], contract["reasons"]) == ("stale", ["data-too-old"])
    assert f"flink.{stream.table.name}" in contract["warning"]
    assert stream.table.snapshot_history()[0]["kind"] == "empty"
    last_data = stream.table.last_data_commit()
    assert contract["as-of"]["committed-at"] == last_data["committed-at"]
    assert contract["as-of"]["snapshot-id"] != last_data["snapshot-id"]

    flow_until_fresh(stream)


def test_an_appending_job_is_fresh_while_rows_flow_and_stale_when_idle(flink, lake, tmp_path):
    flink.sql(f"CREATE TABLE flink.clicks ({EVENT_COLUMNS}) WITH ('freshness.stale-after' = '3s')")
    with streaming(flink, lake.table("flink.clicks"), EVENT_COLUMNS, tmp_path / "in") as stream:
        assert_stale_only_while_idle(stream)
    assert sorted(flink.sql("SELECT id FROM flink.clicks")) == [[n] for n in range(stream.rows)]


def test_an_upserting_job_is_fresh_while_rows_flow_and_stale_when_idle(flink, lake, tmp_path):
    flink.sql(f"""
        CREATE TABLE flink.latest ({EVENT_COLUMNS}, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('write.upsert.enabled' = 'true', 'freshness.stale-after' = '3s')""")
    table = lake.table("flink.latest")
    with streaming(flink, table, EVENT_COLUMNS, tmp_path / "in") as stream:
        assert_stale_only_while_idle(stream)
        stream.commit(event(0, "11:00:00"))

    rows = sorted(flink.sql("SELECT * FROM flink.latest"))
    assert [row[0] for row in rows] == list(range(stream.rows - 1))
    assert rows[0] == [0, "2024-05-01T11:00:00Z"]
    assert {commit["kind"] for commit in table.snapshot_history()} == {"data", "empty"}
    assert int(table.metadata()["snapshots"][-1]["summary"]["total-equality-deletes"]) > 0


def test_the_newest_event_is_that_of_a_scan(flink, lake, tmp_path):
    flink.sql(f"""
        CREATE TABLE flink.readings ({EVENT_COLUMNS})
        WITH ('freshness.event-time-column' = 'happened_at')""")
    table = lake.table("flink.readings")
    with streaming(flink, table, EVENT_COLUMNS, tmp_path / "in") as stream:
        stream.commit(event(1, "10:00:00"), event(2, "12:30:45.678"))
        stream.commit(event(3, "09:00:00"))

    times = [instant(time) for [time] in flink.sql("SELECT happened_at FROM flink.readings")]
    assert len(times) == 3
    table.assert_newest_event(max(times), "late-data")
    table.assert_fresh_as_of(table.last_data_commit()["committed-at"])
    table.assert_written_by("flink:")


def test_a_gated_catalog_refuses_a_stale_table_with_its_warning(flink, lake):
    flink.sql("CREATE TABLE flink.gated (id INT)")
    table = lake.table("flink.gated")
    with table.receiving_data():
        flink.sql("INSERT INTO flink.gated VALUES (1)")
    assert flink.sql("SELECT * FROM fresh.flink.gated") == [[1]]
    with table.stale() as warning, pytest.raises(EngineError, match=warning):
        flink.sql("SELECT * FROM fresh.flink.gated")
    assert flink.sql("SELECT * FROM fresh.flink.gated") == [[1]]


def test_drop_purges_data_and_delete_files(flink, lake, stored_files):
    flink.sql("""
        CREATE TABLE flink.purged (id INT, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('write.upsert.enabled' = 'true')""")
    flink.sql("INSERT INTO flink.purged VALUES (1), (1), (2)")
    metadata = lake.table("flink.purged").metadata()
    assert int(metadata["snapshots"][0]["summary"]["total-delete-files"]) > 0
    assert stored_files(metadata["location"])

    flink.sql("DROP TABLE flink.purged")
    wait_until(lambda: not stored_files(metadata["location"]), "the purge", PATIENCE_SECONDS)


def test_the_watermark_recipe_shows_a_job_that_is_behind(flink, lake, recipe, tmp_path):
    flink.sql(recipe("Flink", "sql"))
    table = lake.table("sales.clicks")
    with streaming(flink, table, EVENT_COLUMNS, tmp_path / "in") as stream:
        stream.commit(event(1, "10:00:00"))
        behind = table.await_contract(lambda seen: seen["watermark"]["time"], "read")
        assert (behind["status"], behind["reasons"]) == ("stale", ["watermark-behind"])

        now = behind["evaluated-at"]
        stream.commit({"id": 2, "happened_at": now})

    table.assert_newest_event(instant(now))
    assert instant(table.contract()["watermark"]["time"]) == instant(now) - timedelta(seconds=30)
    table.assert_fresh_as_of(table.last_data_commit()["committed-at"])
