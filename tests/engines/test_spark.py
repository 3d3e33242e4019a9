"""Spark SQL, its maintenance procedures and Structured Streaming, on S3."""

import re
import time

import pytest

from engines import manual
from engines.drivers import EngineError, Inbox
from engines.freshness_view import assert_shows_contracts
from engines.lake import PATIENCE_SECONDS
from harness import instant, wait_until
from harness.tables import EMPTY


@pytest.fixture(scope="module", autouse=True)
def namespace(spark):
    spark.sql("CREATE NAMESPACE spark WITH PROPERTIES ('freshness.stale-after' = '1h')")
    spark.sql("USE spark")


@pytest.fixture
def create(spark, lake):
    """Makes a table of (id, item) that holds the rows (1, 'a') and (2, 'b') in one file."""

    def create_table(name, clauses=""):
        table = lake.table(f"spark.{name}")
        with table.receiving_data():
            spark.sql(f"""
                CREATE TABLE {name} USING iceberg {clauses} AS
                SELECT /*+ COALESCE(1) */ * FROM VALUES (1, 'a'), (2, 'b') AS t(id, item)""")
        return table

    return create_table


def ids(spark, source):
    return sorted(row[0] for row in spark.sql(f"SELECT id FROM {source}"))


def merge_into(spark, name):
    spark.sql(f"""
        MERGE INTO {name} t USING (VALUES (2, 'changed'), (3, 'c') AS v(id, item)) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    assert sorted(spark.sql(f"SELECT * FROM {name}")) == [[1, "a"], [2, "changed"], [3, "c"]]


def test_a_new_table_is_unknown_until_its_first_insert(spark, lake):
    spark.sql("CREATE TABLE plain (id INT, at TIMESTAMP) USING iceberg PARTITIONED BY (days(at))")
    table = lake.table("spark.plain")
    assert table.metadata()["location"].startswith("s3://")
    table.assert_has_no_data()

    with table.receiving_data():
        spark.sql("INSERT INTO plain VALUES (1, TIMESTAMP '2024-05-01 10:00:00')")
    assert spark.sql("SELECT * FROM plain") == [[1, "2024-05-01T10:00:00Z"]]
    assert table.contract()["policy"]["from"] == "namespace:spark"
    table.assert_newest_event(instant("2024-05-01T10:00:00Z"))
    table.assert_written_by("spark")


def test_a_table_in_a_local_folder(spark, create, tmp_path):
    table = create("on_disk", f"LOCATION '{tmp_path.as_uri()}'")
    with table.receiving_data():
        merge_into(spark, "on_disk")
    assert list(tmp_path.glob("data/*.parquet"))


def test_a_gated_catalog_refuses_a_stale_table_with_its_warning(spark, create):
    table = create("gated")
    assert ids(spark, "fresh.spark.gated") == [1, 2]
    with table.stale() as warning:
        with pytest.raises(EngineError, match=warning):
            ids(spark, "fresh.spark.gated")
        # The writer's catalog has no gate, or a stale table could never recover.
        spark.sql("INSERT INTO gated VALUES (3, 'c')")
    assert ids(spark, "fresh.spark.gated") == [1, 2, 3]


def test_overwrites_that_change_rows_are_data_and_truncation_leaves_none(spark, create):
    table = create("rebuilt")
    with table.receiving_data():
        spark.sql("INSERT OVERWRITE rebuilt VALUES (3, 'c'), (4, 'd')")
    with table.receiving_data():
        spark.sql("INSERT OVERWRITE rebuilt VALUES (5, 'e')")
    with table.keeping_its_age("rewrite"):
        spark.sql("INSERT OVERWRITE rebuilt VALUES (5, 'e')")
    spark.sql("ALTER TABLE rebuilt SET TBLPROPERTIES ('freshness.overwrite-is-data' = 'true')")
    with table.receiving_data():
        spark.sql("INSERT OVERWRITE rebuilt VALUES (5, 'e')")

    spark.sql("TRUNCATE TABLE rebuilt")
    table.assert_has_no_data()


def test_create_and_replace_as_select(spark, create):
    table = create("copied")
    assert ids(spark, "copied") == [1, 2]
    with table.receiving_data():
        spark.sql("REPLACE TABLE copied USING iceberg AS SELECT 7 AS id, 1.5D AS price")
    assert spark.sql("SELECT * FROM copied") == [[7, 1.5]]


def test_a_replace_may_change_types_and_partitions(spark):
    replace = "CREATE OR REPLACE TABLE retyped"
    spark.sql(f"{replace} (id BIGINT, v BIGINT) USING iceberg PARTITIONED BY (bucket(4, id))")
    spark.sql(f"{replace} (id INT, v STRING) USING iceberg PARTITIONED BY (v)")
    spark.sql("INSERT INTO retyped VALUES (1, 'a')")
    spark.sql(f"{replace} USING iceberg PARTITIONED BY (id) AS SELECT 'x' AS id, 2 AS v")
    assert spark.sql("SELECT * FROM retyped") == [["x", 2]]


def test_the_commit_report_of_a_staged_create_is_accepted(create, s3_server):
    """It precedes the table, and Spark logs a stack trace for any refusal."""
    table = create("reported")
    logged = re.compile(rf"path={table.path}/metrics status=(\d+)")
    report = wait_until(lambda: logged.search(s3_server.log), "the report", PATIENCE_SECONDS)
    assert report[1] == "204"


def test_merge_is_data_and_delete_is_not(spark, create):
    table = create("merged")
    with table.receiving_data():
        merge_into(spark, "merged")
    with table.keeping_its_age("rewrite"):
        spark.sql("DELETE FROM merged WHERE id = 2")
    assert ids(spark, "merged") == [1, 3]


def test_schema_changes_and_rename_keep_the_age(spark, lake, create):
    table = create("evolving")
    with table.keeping_its_age():
        spark.sql("ALTER TABLE evolving ADD COLUMN price DECIMAL(9, 2)")
        spark.sql("ALTER TABLE evolving ADD PARTITION FIELD bucket(4, id)")
        spark.sql("ALTER TABLE evolving WRITE ORDERED BY item")
    committed_at = table.contract()["as-of"]["committed-at"]

    spark.sql("ALTER TABLE evolving RENAME TO spark.evolved")
    lake.table("spark.evolved").assert_fresh_as_of(committed_at)
    assert sorted(spark.sql("SELECT * FROM evolved")) == [[1, "a", None], [2, "b", None]]

    spark.sql("DROP TABLE evolved PURGE")
    assert not lake.table("spark.evolved").exists()


def test_a_misspelt_policy_is_refused_with_the_right_spelling(spark, create):
    create("misspelt")
    with pytest.raises(EngineError, match=r"freshness\.stale-after"):
        spark.sql("ALTER TABLE misspelt SET TBLPROPERTIES ('freshness.stale-afer' = '5m')")


def test_views(spark, create):
    create("viewed")
    spark.sql("CREATE VIEW chosen AS SELECT id FROM viewed WHERE id = 1")
    assert ids(spark, "chosen") == [1]
    spark.sql("CREATE OR REPLACE VIEW chosen AS SELECT id FROM viewed WHERE id = 2")
    spark.sql("ALTER VIEW chosen RENAME TO spark.picked")
    assert ids(spark, "picked") == [2]
    assert [row[1] for row in spark.sql("SHOW VIEWS")] == ["picked"]
    spark.sql("DROP VIEW picked")
    assert spark.sql("SHOW VIEWS") == []


def test_a_branch_counts_once_main_reaches_it_and_until_a_rollback(spark, create):
    table = create("branched")
    first = table.contract()["as-of"]
    with table.keeping_its_age("data"):
        spark.sql("ALTER TABLE branched CREATE BRANCH audit")
        spark.sql("INSERT INTO spark.branched.branch_audit VALUES (3, 'c')")
    written_at = table.snapshot_history()[0]["committed-at"]
    assert ids(spark, "branched") == [1, 2]
    assert table.contract(ref="audit")["as-of"]["committed-at"] == written_at

    spark.sql("CALL system.fast_forward('spark.branched', 'main', 'audit')")
    assert ids(spark, "branched") == [1, 2, 3]
    table.assert_fresh_as_of(written_at)

    spark.sql(f"CALL system.rollback_to_snapshot('spark.branched', {first['snapshot-id']})")
    assert ids(spark, "branched") == [1, 2]
    table.assert_fresh_as_of(first["committed-at"])


def test_java_loads_a_table_after_skewed_snapshots_and_a_rollback(spark, create):
    """Java refuses metadata whose logs step back by more than a minute."""
    table = create("skewed")
    first = table.contract()["as-of"]
    [written] = table.metadata()["snapshots"]

    def dated(seconds_ahead):
        now_ms = int(time.time() * 1000)
        fields = {"timestamp-ms": now_ms + seconds_ahead * 1000}
        return table.snapshot_request(
            EMPTY, **fields, **{"manifest-list": written["manifest-list"]}
        )

    refusal = table.rest.error("POST", table.path, 400, json=dated(300))
    assert "clock skew" in refusal["message"]
    for seconds_ahead in [-300, 50, -600]:
        table.rest.post(table.path, dated(seconds_ahead))
        spark.sql("REFRESH TABLE skewed")
        assert ids(spark, "skewed") == [1, 2]

    spark.sql(f"CALL system.rollback_to_snapshot('spark.skewed', {first['snapshot-id']})")
    table.assert_fresh_as_of(first["committed-at"])
    with table.receiving_data():
        spark.sql("INSERT INTO skewed VALUES (3, 'c')")
    assert ids(spark, "fresh.spark.skewed") == [1, 2, 3]
    assert spark.sql("SELECT count(*) FROM fresh.spark.skewed.history") == [[6]]


def test_a_staged_write_counts_once_published_with_the_time_it_was_written(spark, create):
    table = create("audited", "TBLPROPERTIES ('write.wap.enabled' = 'true')")
    spark.sql("SET spark.wap.id = nightly")
    try:
        with table.keeping_its_age("data"):
            spark.sql("INSERT INTO audited VALUES (3, 'c')")
    finally:
        spark.sql("RESET spark.wap.id")
    staged_at = table.snapshot_history()[0]["committed-at"]
    assert ids(spark, "audited") == [1, 2]

    # Main moves on without new data, so publishing must cherry-pick instead of fast-forwarding.
    with table.keeping_its_age("rewrite"):
        spark.sql("DELETE FROM audited WHERE id = 1")
    spark.sql("CALL system.publish_changes('spark.audited', 'nightly')")
    assert ids(spark, "audited") == [2, 3]
    table.assert_fresh_as_of(staged_at)


def test_compaction_and_expiry_do_not_make_a_table_younger(spark, create):
    table = create("compacted")
    spark.sql("INSERT INTO compacted VALUES (3, 'c')")
    with table.keeping_its_age("maintenance"):
        spark.sql("CALL system.rewrite_manifests('spark.compacted')")
    with table.keeping_its_age():
        spark.sql("CALL system.compute_table_stats('spark.compacted')")
    with table.keeping_its_age("maintenance"):
        spark.sql("""
            CALL system.rewrite_data_files(
              table => 'spark.compacted', options => map('rewrite-all', 'true'))""")
    assert spark.sql("SELECT count(*) FROM spark.compacted.files") == [[1]]

    with table.keeping_its_age():
        spark.sql("CALL system.expire_snapshots('spark.compacted', TIMESTAMP '2999-01-01', 1)")
    [survivor] = table.metadata()["snapshots"]
    assert survivor["summary"]["operation"] == "replace"
    assert not table.metadata().get("statistics")
    assert ids(spark, "compacted") == [1, 2, 3]


def test_version_3_with_deletion_vectors_and_row_lineage(spark, create):
    table = create(
        "third",
        """TBLPROPERTIES ('format-version' = '3',
             'write.merge.mode' = 'merge-on-read', 'write.delete.mode' = 'merge-on-read')""",
    )
    with table.receiving_data():
        merge_into(spark, "third")
    with table.keeping_its_age("delete"):
        spark.sql("DELETE FROM third WHERE id = 3")
    assert table.metadata()["format-version"] == 3
    assert sorted(spark.sql("SELECT id, _row_id FROM third")) == [[1, 0], [2, 1]]
    assert spark.sql("SELECT DISTINCT file_format FROM spark.third.delete_files") == [["PUFFIN"]]


def test_an_upgraded_table_gives_row_ids(spark, create):
    table = create("upgraded")
    with table.keeping_its_age():
        spark.sql("ALTER TABLE upgraded SET TBLPROPERTIES ('format-version' = '3')")
    with table.receiving_data():
        spark.sql("INSERT INTO upgraded VALUES (3, 'c')")
    assert sorted(spark.sql("SELECT _row_id FROM upgraded")) == [[0], [1], [2]]


def test_structured_streaming(spark, lake, tmp_path):
    spark.sql("CREATE TABLE events (id INT, at TIMESTAMP) USING iceberg PARTITIONED BY (hours(at))")
    table = lake.table("spark.events")
    inbox = Inbox(tmp_path / "inbox")
    query = {"table": "events", "folder": str(inbox.folder), "state": str(tmp_path / "state")}

    inbox.deliver({"id": 1, "at": "2024-05-01T10:00:00Z"})
    inbox.deliver({"id": 2, "at": "2024-05-01T12:30:45.678Z"})
    with table.recording("data", "data"):
        spark.call("stream", **query)
    inbox.deliver({"id": 3, "at": "2024-05-01T11:00:00Z"})
    with table.receiving_data():
        spark.call("stream", **query)

    assert ids(spark, "events") == [1, 2, 3]
    # Not max(at), which Spark would answer from the very bounds that the catalog reads.
    newest = max(instant(at) for [at] in spark.sql("SELECT at FROM events"))
    table.assert_newest_event(newest, "late-data")
    table.assert_written_by("spark:")


def test_the_watermark_recipes(spark, lake, recipe):
    spark.sql(recipe("Spark", "sql"))
    table = lake.table("sales.visits")
    spark.sql("INSERT INTO sales.visits VALUES (1, TIMESTAMP '2024-05-01 10:00:00')")
    table.assert_newest_event(instant("2024-05-01T10:00:00Z"))
    contract = table.contract()
    assert contract["watermark"]["time"] == "2024-05-01T09:59:30.000Z"
    assert (contract["status"], contract["reasons"]) == ("stale", ["watermark-behind"])

    # The recipe is PySpark, which forwards these calls to the Java API that the driver uses.
    calls = r'writeTo\("(.+)"\)\s+\.option\("(.+)", ".+"\)\s+\.append\(\)'
    name, option = re.search(calls, recipe("Spark", "python")).groups()
    now = table.contract()["evaluated-at"]
    with table.receiving_data():
        rows = "SELECT 2L AS id, now() AS happened_at"
        spark.call("append", text=rows, table=name, option=option, value=now)
    watermark = table.contract()["watermark"]
    assert (watermark["kind"], watermark["time"]) == ("declared", now)


def test_the_freshness_view(spark, lake):
    assert_shows_contracts(spark.sql, lake, "unix_millis(as_of)")
    assert [row[1] for row in spark.sql("SHOW VIEWS IN freshberg")] == ["freshness"]


def test_a_credential_outlasts_its_tokens(spark, guarded):
    writer = guarded.new_writer()
    set_up = writer.set_up("Spark", "properties")
    set_up += writer.set_up("Spark with a credential", "properties")
    for key, value in manual.properties(set_up).items():
        if key.startswith("spark.sql.catalog.lake"):
            spark.sql(f"SET `{key.replace('lake', 'guarded')}` = `{value}`")
    table = f"guarded.{writer.namespace}.orders"
    assert spark.sql("SELECT * FROM guarded.freshberg.freshness") == []
    spark.sql(f"CREATE TABLE {table} AS SELECT 1 AS id")
    writer.outlive_tokens()
    spark.sql(f"INSERT INTO {table} VALUES (2)")
    assert sorted(spark.sql(f"SELECT * FROM {table}")) == [[1], [2]]
    writer.assert_wrote("orders")
