CREATE TABLE named_policies (
    name text COLLATE "C" PRIMARY KEY,
    document json NOT NULL
);

-- The evaluator's inbox. Whatever may alter a table's contract adds a row in its own transaction.
CREATE TABLE changed_tables (
    table_id bigint NOT NULL,
    changed_at_ms bigint NOT NULL DEFAULT now_ms()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- What the evaluator last concluded about each table.
CREATE TABLE verdicts (
    table_id bigint PRIMARY KEY REFERENCES relations ON DELETE CASCADE,
    -- When time alone may change it.
    due_at_ms bigint,
    -- The names of its upstreams, at any depth.
    upstream_keys text[],
    verdict json NOT NULL
);
CREATE INDEX verdicts_by_due_time ON verdicts (due_at_ms) WHERE due_at_ms IS NOT NULL;
CREATE INDEX verdicts_by_upstream ON verdicts USING gin (upstream_keys)
    WHERE upstream_keys IS NOT NULL;

-- Only the evaluator adds events, under one lock, so ids are in commit order and a cursor over
-- them skips nothing.
CREATE TABLE events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_id bigint NOT NULL,
    at_ms bigint NOT NULL,
    type text NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    details json NOT NULL
);
CREATE INDEX events_by_table ON events (table_id, type, at_ms, id);
CREATE INDEX events_by_time ON events (at_ms);

-- What the manifests of each table's head showed, and whether they need reading again.
CREATE TABLE surveys (
    table_id bigint PRIMARY KEY REFERENCES relations ON DELETE CASCADE,
    due_at_ms bigint,
    -- What the latest request was for, and how many there have been.
    wanted text,
    requests bigint NOT NULL DEFAULT 0,
    -- A server holds the survey until this time, and renews that while it works.
    lease_ms bigint NOT NULL DEFAULT 0,
    -- Counts the leases, so that a server that lost its own records nothing.
    lease_number bigint NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,
    result json
);
CREATE INDEX surveys_by_due_time ON surveys (due_at_ms) WHERE due_at_ms IS NOT NULL;

-- A summary of each manifest that has been read.
CREATE TABLE manifests (
    table_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    -- A hash of its path and of how it was read.
    key bigint NOT NULL,
    -- Null while it belongs to the head and counts toward the partitions below.
    idle_since_ms bigint DEFAULT now_ms(),
    events json NOT NULL,
    partitions json NOT NULL,
    PRIMARY KEY (table_id, key)
);
CREATE INDEX manifests_idle ON manifests (idle_since_ms) WHERE idle_since_ms IS NOT NULL;
CREATE INDEX manifests_counted ON manifests (table_id, key) WHERE idle_since_ms IS NULL;

-- The live files of each partition of the head.
CREATE TABLE partitions (
    table_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    -- A hash of its spec and values.
    key bigint NOT NULL,
    data_files bigint NOT NULL,
    small_files bigint NOT NULL,
    delete_files bigint NOT NULL,
    size_bytes numeric NOT NULL,
    label text NOT NULL,
    PRIMARY KEY (table_id, key)
);
CREATE INDEX partitions_by_small_files ON partitions (table_id, small_files);
CREATE INDEX partitions_by_delete_files ON partitions (table_id, delete_files)
    WHERE delete_files > 0;
CREATE INDEX partitions_by_size ON partitions (table_id, size_bytes) WHERE data_files > 0;
