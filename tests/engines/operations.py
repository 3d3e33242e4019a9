"""Operations of Spark, Trino and DuckDB, each with the verdict that the table's owner expects.

The verdicts are model-labelled. Statements hold placeholders, which `workbench.py` fills in:

    <table>          the case's table
    <old 0 100>      a query for the ids 0 to 99, which happened that many seconds after `OLD`
    <ancient 0 100>  the same, 400 days earlier
    <now 0 100>      the same ids, which all happened just now
    <dim 0 100>      the same ids, with a tier and no time
    <now>, <folder>, <properties>, <first snapshot>
                     that time, a local folder, the table's clause of properties, and an id
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import Enum, auto

OLD = datetime(2024, 5, 1, 12, tzinfo=UTC)
ANCIENT = OLD - timedelta(days=400)


class AsOf(Enum):
    STAYS = auto()
    MOVES = auto()
    GOES_BACK = auto()  # To where it was before the case's set-up.
    ENDS = auto()  # The table is empty.


class Newest(Enum):
    """Where the newest event ends up."""

    AS_BEFORE = auto()
    AS_CREATED = auto()
    NOW = auto()
    THIS_HOUR = auto()
    NONE = auto()


STAYS, MOVES, GOES_BACK, ENDS = AsOf
USUAL_NEWEST = {
    STAYS: Newest.AS_BEFORE,
    MOVES: Newest.NOW,
    GOES_BACK: Newest.AS_CREATED,
    ENDS: Newest.NONE,
}


@dataclass(frozen=True)
class Shape:
    """A table and its first rows. `evidence` is what its commits are judged by."""

    rows: str
    evidence: str
    properties: Mapping[str, str] = field(default_factory=dict)
    partitioned_by: str = ""
    is_local: bool = (
        False  # In a folder, for procedures that cannot reach S3 without Hadoop's jars.
    )

    def having(self, properties: Mapping[str, str], evidence: str = "") -> "Shape":
        merged = {**self.properties, **properties}
        return replace(self, properties=merged, evidence=evidence or self.evidence)


@dataclass(frozen=True)
class Case:
    name: str
    as_of: AsOf
    operation: str  # Statements, with semicolons between them.
    table: Shape
    set_up: str = ""
    newest: Newest | datetime | None = None  # By default, the usual one for `as_of`.
    evidence: str = ""  # By default, the table's.
    reasons: Sequence[str] = ()  # While the data is younger than `stale-after`.
    commits: bool = True  # False where the engine finds nothing to write.
    always: bool = False  # One of each kind is; the others are for the thorough run.


LIMIT = {"freshness.stale-after": "1h"}
LAG = {"freshness.max-watermark-lag": "1h"}
BY_TS = {"freshness.event-time-column": "ts"}
V3 = {"format-version": "3"}
MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ["update", "delete", "merge"]}

EVENTS = Shape("<old 0 100>", "event-time", LIMIT | BY_TS)
EVENTS_V3 = EVENTS.having(V3)
MOR = EVENTS.having(MERGE_ON_READ)
MOR_V3 = MOR.having(V3)
LAGGED = EVENTS.having(LAG)
CURRENT = replace(LAGGED, rows="<now 0 50>")
UNDECLARED = Shape("<old 0 100>", "files", LIMIT)
DIM = Shape("<dim 0 100>", "files", LIMIT)
DIM_V3 = DIM.having(V3, "row-lineage")
STAMPED_ROWS = "SELECT *, now() loaded_at FROM (<old 0 100>)"
BY_CREATION = Shape("SELECT *, ts updated_at FROM (<old 0 100>)", "event-time", LIMIT, "days(ts)")
HOURLY = Shape("SELECT date_trunc('hour', now()) ts, 1 n", "event-time", LIMIT | BY_TS)
TODAY = "SELECT id, current_date() ts FROM range(0, 10, 1, 1)"
CLOSED_DAY = "SELECT id, DATE '2024-05-01' ts FROM range(0, 10, 1, 1)"

BEHIND = ["watermark-behind"]
CORRECT_ONE = "UPDATE <table> SET email = 'redacted' WHERE id = 7"
DELETE_ONE = "DELETE FROM <table> WHERE id = 7"
APPEND_NEW = "INSERT INTO <table> <now 100 200>"
DELETE_NEW = "DELETE FROM <table> WHERE id >= 100"
APPEND_NOTHING = "INSERT INTO <table> SELECT * FROM (<old 0 100>) WHERE id < 0"
REBUILD = "CREATE OR REPLACE TABLE <table> USING iceberg AS"
COMPACT = (
    "CALL system.rewrite_data_files(table => '<table>', options => map('rewrite-all', 'true'))"
)
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
UPSERT_IF_NEWER = UPSERT.replace("MATCHED", "MATCHED AND s.ts > t.ts", 1)


def merge(source: str, clauses: str = UPSERT) -> str:
    return f"MERGE INTO <table> t USING ({source}) s ON t.id = s.id {clauses}"


def old(seconds: int) -> datetime:
    return OLD + timedelta(seconds=seconds)


LOOKBACK = merge("<old 50 100>")
GUARDED_LOOKBACK = merge("<old 50 100>", UPSERT_IF_NEWER)
# Six deletes, four updates and five inserts.
SHRINKING_CDC = merge(
    "<now 0 10> UNION ALL <now 100 105>", f"WHEN MATCHED AND s.id < 6 THEN DELETE {UPSERT}"
)

COPY_ON_WRITE_CASES = [
    Case("cow_update", STAYS, CORRECT_ONE, EVENTS, always=True),
    Case("cow_delete", STAYS, DELETE_ONE, EVENTS, always=True),
    Case("cow_merge_same", STAYS, LOOKBACK, EVENTS, always=True),
    Case(
        "cow_merge_nothing",
        STAYS,
        merge("<old 500 510>", "WHEN MATCHED THEN UPDATE SET *"),
        EVENTS,
        always=True,
    ),
    Case("cow_merge_guarded", STAYS, GUARDED_LOOKBACK, EVENTS),
    Case("cow_merge_empty_source", STAYS, merge("<old 0 0>"), EVENTS),
    Case("cow_delete_nothing", STAYS, "DELETE FROM <table> WHERE email = 'u50x'", EVENTS),
    Case("cow_cdc_net_shrink", MOVES, SHRINKING_CDC, EVENTS, always=True),
    Case("cow_dim_upsert", MOVES, merge("<now 0 5>"), EVENTS, always=True),
    Case("cow3_update", STAYS, CORRECT_ONE, EVENTS_V3),
    Case("cow3_merge_guarded", STAYS, GUARDED_LOOKBACK, EVENTS_V3),
    Case("cow3_cdc_net_shrink", MOVES, SHRINKING_CDC, EVENTS_V3),
]

MERGE_ON_READ_CASES = [
    Case("mor2_update", STAYS, CORRECT_ONE, MOR),
    Case("mor2_delete", STAYS, DELETE_ONE, MOR),
    Case("mor2_merge_same", STAYS, LOOKBACK, MOR, always=True),
    Case("mor2_merge_guarded", STAYS, GUARDED_LOOKBACK, MOR),
    Case("mor2_cdc_net_shrink", MOVES, SHRINKING_CDC, MOR),
    Case("mor3_update", STAYS, CORRECT_ONE, MOR_V3),
    Case("mor3_second_update", STAYS, f"DELETE FROM <table> WHERE id < 5; {CORRECT_ONE}", MOR_V3),
    Case("mor3_merge_mixed", MOVES, merge("<now 95 103>"), MOR_V3, always=True),
    # The remainder keeps Spark from dropping the file whole, so it writes deletes instead.
    Case("mor2_bad_load", GOES_BACK, f"{DELETE_NEW} AND id % 1 = 0", MOR, APPEND_NEW),
    Case(
        "mor3_bad_load", GOES_BACK, f"{DELETE_NEW} AND id % 1 = 0", MOR_V3, APPEND_NEW, always=True
    ),
]

SWAP = """
    CREATE TABLE <table>__dbt_tmp USING iceberg <properties> AS SELECT * FROM <table>;
    ALTER TABLE <table> RENAME TO <table>__dbt_backup;
    ALTER TABLE <table>__dbt_tmp RENAME TO <table>"""

REBUILD_CASES = [
    Case("overwrite_same", STAYS, "INSERT OVERWRITE <table> <old 0 100>", EVENTS, always=True),
    Case("overwrite_shrinks", MOVES, "INSERT OVERWRITE <table> <now 0 99>", EVENTS),
    Case(
        "dyn",
        STAYS,
        """SET spark.sql.sources.partitionOverwriteMode = dynamic;
           INSERT OVERWRITE <table> <old 0 100>;
           RESET spark.sql.sources.partitionOverwriteMode""",
        replace(EVENTS, partitioned_by="days(ts)"),
    ),
    Case("rtas_same", STAYS, f"{REBUILD} <old 0 100>", EVENTS, always=True),
    Case("rtas_shrinks", MOVES, f"{REBUILD} <now 0 99>", EVENTS),
    Case("rtas_empty", ENDS, f"{REBUILD} <old 0 0>", EVENTS),
    Case("empty_loop", ENDS, f"{REBUILD} <old 0 0>;" * 6, EVENTS, always=True),
    Case("truncate", ENDS, "TRUNCATE TABLE <table>", EVENTS),
    Case(
        "delete_insert_same",
        STAYS,
        "DELETE FROM <table> WHERE id >= 50; INSERT INTO <table> <old 50 100>",
        EVENTS,
        always=True,
    ),
    Case("swap", STAYS, SWAP, EVENTS, always=True),
    Case(
        "dropcreate",
        STAYS,
        "DROP TABLE <table>; CREATE TABLE <table> USING iceberg AS <old 0 100>",
        EVENTS,
        always=True,
    ),
]

# Spark's default timestamp type in Parquet has no bounds.
WRITE_ARCHIVE = """
    SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS;
    INSERT OVERWRITE DIRECTORY '<folder>' USING parquet <ancient 0 2>;
    RESET spark.sql.parquet.outputTimestampType"""

APPEND_CASES = [
    Case("insert_empty", STAYS, APPEND_NOTHING, EVENTS),
    Case("backfill", STAYS, "INSERT INTO <table> <ancient 1000 1100>", EVENTS, always=True),
    Case("replay_duplicate", STAYS, "INSERT INTO <table> <old 0 100>", EVENTS, always=True),
    Case(
        "add_files",
        STAYS,
        "CALL system.add_files(table => '<table>', source_table => '`parquet`.`<folder>`')",
        replace(EVENTS, is_local=True),
        WRITE_ARCHIVE,
        always=True,
    ),
    Case("bad_load", GOES_BACK, DELETE_NEW, EVENTS, APPEND_NEW, always=True),
    Case(
        "backlog",
        MOVES,
        "INSERT INTO <table> <old 200 300>",
        LAGGED,
        "INSERT INTO <table> <old 100 200>",
        newest=old(299),
        reasons=BEHIND,
        always=True,
    ),
    # One earlier load is too few to show that a partition lags, or that the volume is low.
    Case(
        "region",
        MOVES,
        "INSERT INTO <table> SELECT * FROM (<now 100 120>) WHERE region = '0'",
        replace(LAGGED, partitioned_by="region"),
    ),
    Case(
        "trickle",
        MOVES,
        "INSERT INTO <table> <now 200000 200001>",
        replace(LAGGED, rows="<old 0 100000>"),
    ),
]

BUCKET_CASES = [
    Case(
        "rollup",
        MOVES,
        "UPDATE <table> SET n = n + 5",
        HOURLY,
        newest=Newest.AS_BEFORE,
        always=True,
    ),
    Case(
        "second_load_of_today",
        MOVES,
        "INSERT INTO <table> SELECT id, current_date() FROM range(10, 25, 1, 1)",
        Shape(TODAY, "event-time", LIMIT | LAG, "ts"),
        newest=Newest.AS_BEFORE,
        always=True,
    ),
    Case(
        "second_load_of_a_closed_day",
        STAYS,
        f"INSERT INTO <table> {CLOSED_DAY}",
        Shape(CLOSED_DAY, "event-time", LIMIT, "ts"),
    ),
]

FUTURE = "TIMESTAMP '2099-01-01 00:00:00'"
FUTURE_ROW = f"SELECT 199, '0', 'x', {FUTURE}"
APPEND_FUTURE_ROW = f"INSERT INTO <table> {FUTURE_ROW}"
APPEND_TEST_ROW = """
    INSERT INTO <table> SELECT /*+ COALESCE(1) */ * FROM (<old 200 210> UNION ALL <now 500 501>)"""
DELETE_TEST_ROW = "DELETE FROM <table> WHERE id = 500"

BOUND_CASES = [
    Case("future", MOVES, f"INSERT INTO <table> <now 100 199> UNION ALL {FUTURE_ROW}", LAGGED),
    Case(
        "future_one_file",
        MOVES,
        f"""INSERT INTO <table>
            SELECT id, region, email, IF(id = 150, {FUTURE}, ts) FROM (<now 100 200>)""",
        LAGGED,
        always=True,
    ),
    Case("future_compact", STAYS, COMPACT, CURRENT, APPEND_FUTURE_ROW),
    Case(
        "future_compact_then_update", STAYS, CORRECT_ONE, CURRENT, f"{APPEND_FUTURE_ROW};{COMPACT}"
    ),
    Case(
        "nostats",
        MOVES,
        "INSERT INTO <table> <now 100 110>",
        replace(
            LAGGED.having({"write.metadata.metrics.default": "none"}), partitioned_by="hours(ts)"
        ),
        newest=Newest.THIS_HOUR,
        always=True,
    ),
    # A position delete does not say which times it removes, so the bound stays until compaction.
    Case("mor_del_newest", STAYS, DELETE_TEST_ROW, MOR.having(LAG), APPEND_TEST_ROW),
    Case(
        "mor_del_newest_compact",
        STAYS,
        COMPACT,
        MOR.having(LAG),
        f"{APPEND_TEST_ROW}; {DELETE_TEST_ROW}",
        newest=old(209),
        reasons=BEHIND,
        always=True,
    ),
]

WRITE_TO_BRANCH = """
    ALTER TABLE <table> CREATE BRANCH audit;
    INSERT INTO <table>.branch_audit <now 100 110>"""
FAST_FORWARD = "CALL system.fast_forward('<table>', 'main', 'audit')"

PROCEDURE_CASES = [
    Case(
        "rewrite_procedures",
        STAYS,
        f"""{COMPACT.replace("data_files", "position_delete_files")};
            {COMPACT};
            CALL system.rewrite_manifests('<table>')""",
        MOR,
        "INSERT INTO <table> <old 100 200>; DELETE FROM <table> WHERE id IN (7, 107)",
        always=True,
    ),
    Case(
        "rollback",
        GOES_BACK,
        "CALL system.rollback_to_snapshot('<table>', <first snapshot>)",
        EVENTS,
        APPEND_NEW,
        always=True,
    ),
    Case("ff", MOVES, f"{WRITE_TO_BRANCH}; {FAST_FORWARD}", EVENTS, always=True),
    Case(
        "wap",
        MOVES,
        f"""SET spark.wap.id = w1; {APPEND_NEW}; RESET spark.wap.id;
            CALL system.publish_changes('<table>', 'w1')""",
        EVENTS.having({"write.wap.enabled": "true"}),
        always=True,
    ),
]

CHANGE_TIER = "UPDATE <table> SET tier = 5 WHERE id = 7"
GUARDED_TIERS = merge("<dim 50 100>", UPSERT.replace("MATCHED", "MATCHED AND s.tier <> t.tier", 1))
# Two deletes and three updates, all within the bounds of every column.
SHRINK_AND_CHANGE_TIERS = merge(
    "<dim 10 15>", "WHEN MATCHED AND s.id < 12 THEN DELETE WHEN MATCHED THEN UPDATE SET tier = 5"
)

DIMENSION_CASES = [
    Case("dim_same", STAYS, "INSERT OVERWRITE <table> <dim 0 100>", DIM, always=True),
    Case("dim_rtas_same", STAYS, f"{REBUILD} <dim 0 100>", DIM),
    Case("dim_interior", MOVES, CHANGE_TIER, DIM, always=True),
    Case("dim_delete", STAYS, DELETE_ONE, DIM, always=True),
    Case("dim_shrink_new", MOVES, "INSERT OVERWRITE <table> <dim 5 103>", DIM, always=True),
    Case("dim3_interior", MOVES, CHANGE_TIER, DIM_V3),
]

REORDER = "INSERT OVERWRITE <table> <{} 0 100> ORDER BY hash(id)"
TOUCH_ONE = "UPDATE <table> SET email = 'new', updated_at = <now> WHERE id = 7"

# Metadata cannot decide these. The first of each group gets the manual's default, which is not
# what the owner expects; the others get the owner's verdict through one of the manual's remedies.
UNDECIDABLE_CASES = [
    # The same rows in another order.
    Case("dim_reordered", MOVES, REORDER.format("dim"), DIM),
    Case("dim_reordered_with_event_time", STAYS, REORDER.format("old"), EVENTS),
    # A MERGE that changes no row, but copies the file. A first load's files hold no row lineage.
    Case("dim_guarded", MOVES, GUARDED_TIERS, DIM, always=True),
    Case("dim3_guarded", STAYS, GUARDED_TIERS, DIM_V3, evidence="files", always=True),
    # A rebuild that stamps the same rows with a new time.
    Case(
        "loaded_at_undeclared",
        MOVES,
        f"{REBUILD} {STAMPED_ROWS}",
        replace(UNDECLARED, rows=STAMPED_ROWS),
    ),
    Case("loaded_at", STAYS, f"{REBUILD} {STAMPED_ROWS}", replace(EVENTS, rows=STAMPED_ROWS)),
    # Updates among more deletes.
    Case("dim_shrink_interior", STAYS, SHRINK_AND_CHANGE_TIERS, DIM, always=True),
    Case("dim3_shrink_interior", MOVES, SHRINK_AND_CHANGE_TIERS, DIM_V3, always=True),
    Case(
        "dim_shrink_interior_with_overwrite_is_data",
        MOVES,
        SHRINK_AND_CHANGE_TIERS,
        DIM.having({"freshness.overwrite-is-data": "true"}),
        evidence="writer",
        always=True,
    ),
    # Only updates, in a table partitioned by creation time.
    Case("created_only", STAYS, TOUCH_ONE, BY_CREATION, always=True),
    Case(
        "created_only_with_updated_at",
        MOVES,
        TOUCH_ONE,
        BY_CREATION.having({"freshness.event-time-column": "updated_at"}),
        always=True,
    ),
    Case(
        "created_only_with_changed_rows",
        MOVES,
        TOUCH_ONE,
        BY_CREATION.having({"freshness.new-data": "changed-rows"}, "files"),
        newest=Newest.AS_BEFORE,
        always=True,
    ),
]

SPARK_CASES = [
    *COPY_ON_WRITE_CASES,
    *MERGE_ON_READ_CASES,
    *REBUILD_CASES,
    *APPEND_CASES,
    *BUCKET_CASES,
    *BOUND_CASES,
    *PROCEDURE_CASES,
    *DIMENSION_CASES,
    *UNDECIDABLE_CASES,
]

TRINO_UPSERT = """
    THEN UPDATE SET email = s.email, ts = s.ts
    WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.region, s.email, s.ts)"""
TRINO_REBUILD = "CREATE OR REPLACE TABLE <table>"

TRINO_CASES = [
    Case("update", STAYS, CORRECT_ONE, EVENTS),
    Case("delete", STAYS, DELETE_ONE, EVENTS),
    Case(
        "merge_same",
        STAYS,
        merge("<old 50 100>", f"WHEN MATCHED {TRINO_UPSERT}"),
        EVENTS,
        always=True,
    ),
    Case(
        "merge_guarded",
        STAYS,
        merge("<old 50 100>", f"WHEN MATCHED AND s.ts > t.ts {TRINO_UPSERT}"),
        EVENTS,
        commits=False,
    ),
    Case(
        "merge_new",
        MOVES,
        merge("<now 95 105>", f"WHEN MATCHED {TRINO_UPSERT}"),
        EVENTS,
        always=True,
    ),
    Case("insert_empty", STAYS, APPEND_NOTHING, EVENTS, commits=False),
    Case("rtas_same", STAYS, f"{TRINO_REBUILD} AS <old 0 100>", EVENTS, always=True),
    Case("rtas_props", STAYS, f"{TRINO_REBUILD} <properties> AS <old 0 100>", EVENTS),
    Case(
        "rtas_empty", ENDS, f"{TRINO_REBUILD} AS SELECT * FROM (<old 0 100>) WHERE id < 0", EVENTS
    ),
    Case(
        "optimize",
        STAYS,
        f"{DELETE_ONE}; ALTER TABLE <table> EXECUTE optimize; ANALYZE <table>",
        EVENTS,
        always=True,
    ),
    Case("bad_load", GOES_BACK, DELETE_NEW, EVENTS, APPEND_NEW, always=True),
    Case("delete_all", ENDS, "DELETE FROM <table> WHERE id >= 0", EVENTS),
]

DUCKDB_CASES = [
    Case("update", STAYS, CORRECT_ONE, EVENTS, always=True),
    Case(
        "update_nothing",
        STAYS,
        "UPDATE <table> SET email = 'x' WHERE id = 777",
        EVENTS,
        commits=False,
    ),
    Case("delete", STAYS, DELETE_ONE, EVENTS),
    Case("insert_empty", STAYS, APPEND_NOTHING, EVENTS, commits=False),
    Case("insert_now", MOVES, "INSERT INTO <table> <now 500 501>", EVENTS, always=True),
    Case(
        "merge_same",
        STAYS,
        merge("<old 50 100>", "WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"),
        EVENTS,
    ),
    Case(
        "reload",
        STAYS,
        "BEGIN; DELETE FROM <table>; INSERT INTO <table> <old 0 100>; COMMIT",
        EVENTS,
        always=True,
    ),
    Case("delete_all", ENDS, "DELETE FROM <table>", EVENTS, always=True),
    # DuckDB files the bounds of a delete file's path under the id of `_file`, not of `file_path`.
    Case("bad_load", GOES_BACK, DELETE_NEW, EVENTS, APPEND_NEW, always=True),
]
