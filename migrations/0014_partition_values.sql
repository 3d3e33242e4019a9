-- The freshness of each value of a partition field, such as `region=eu`. The manifest reader writes
-- the rows that a commit touches, and finds the worst of the others by these indexes.
CREATE TABLE partition_values (
    table_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    label text COLLATE "C" NOT NULL,
    field text NOT NULL,
    -- Its field is that of `freshness.partition-by`.
    is_promised boolean NOT NULL,
    -- Its newest data is in this manifest.
    manifest_key bigint NOT NULL,
    -- Its next data makes this null again.
    retired_at_ms bigint,
    -- server/freshness/ledger/value_state.h has the fields. The columns below repeat some of them.
    state json NOT NULL,
    as_of_ms bigint NOT NULL,
    newest_event_ms bigint,
    is_empty boolean NOT NULL,
    is_age_unknown boolean NOT NULL,
    -- When its next data is due. Without a cadence, the number of its last load, if it is steady.
    due_ms bigint,
    last_load bigint,
    PRIMARY KEY (table_id, label)
);
CREATE INDEX partition_values_by_manifest ON partition_values (table_id, manifest_key) WHERE is_promised;
CREATE INDEX partition_values_by_age ON partition_values (table_id, as_of_ms, label)
    WHERE is_promised AND retired_at_ms IS NULL;
CREATE INDEX partition_values_by_event ON partition_values (table_id, newest_event_ms NULLS FIRST, label)
    WHERE is_promised AND retired_at_ms IS NULL;
CREATE INDEX partition_values_in_doubt ON partition_values (table_id, is_empty, label)
    WHERE is_promised AND retired_at_ms IS NULL AND (is_empty OR is_age_unknown);
CREATE INDEX partition_values_by_due_time ON partition_values (table_id, due_ms)
    WHERE due_ms IS NOT NULL AND retired_at_ms IS NULL;
CREATE INDEX partition_values_by_load ON partition_values (table_id, last_load)
    WHERE last_load IS NOT NULL AND retired_at_ms IS NULL;

-- How many of the table's values have been retired, and how many of those its stats allow for.
ALTER TABLE head_stats
    ADD COLUMN retirements bigint NOT NULL DEFAULT 0,
    ADD COLUMN read_retirements bigint NOT NULL DEFAULT 0;
