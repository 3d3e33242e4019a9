-- Null in a row that an earlier release made, until its table is next surveyed.
ALTER TABLE partitions
    ADD COLUMN spec_id integer,
    -- JSON: each field's value by its id, as far as SQL can name it.
    ADD COLUMN field_values text,
    -- When a streaming writer last added a file to it.
    ADD COLUMN streamed_at_ms bigint;

-- When each engine should next look at a table whose policy has `maintenance=run`.
CREATE TABLE maintenance_agenda (
    table_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    engine text NOT NULL,
    due_at_ms bigint,
    -- What the latest request was for, and how many there have been.
    wanted text,
    requests bigint NOT NULL DEFAULT 0,
    -- Set by a restore. Nothing runs while the table still points at this file.
    restored_file text,
    PRIMARY KEY (table_id, engine)
);
CREATE INDEX maintenance_agenda_by_due_time ON maintenance_agenda (engine, due_at_ms)
    WHERE due_at_ms IS NOT NULL;

CREATE TABLE maintenance_runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    operation text NOT NULL,
    state text NOT NULL,
    -- Whether someone asked for it, and who.
    is_requested boolean NOT NULL,
    requested_by text,
    engine text,
    -- The principal of the worker that leased it.
    holder text,
    statements json,
    -- The name by which they know the table.
    table_key text,
    -- The engine's name for the statement under way, by which an heir can cancel it.
    query_id text,
    created_at_ms bigint NOT NULL DEFAULT now_ms(),
    started_at_ms bigint,
    deadline_ms bigint,
    -- Unless it is renewed or started by this time, any server ends it.
    lease_ms bigint,
    finished_at_ms bigint,
    message text,
    effect json,
    -- How many runs of its operation in a row, up to this one, failed or changed nothing.
    streak integer NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX maintenance_runs_running ON maintenance_runs (table_id) WHERE state = 'running';
CREATE UNIQUE INDEX maintenance_runs_queued ON maintenance_runs (table_id, operation)
    WHERE state = 'queued';
CREATE INDEX maintenance_runs_by_lease ON maintenance_runs (lease_ms) WHERE lease_ms IS NOT NULL;
CREATE INDEX maintenance_runs_by_table ON maintenance_runs (table_id, operation, finished_at_ms);
CREATE INDEX maintenance_runs_by_end ON maintenance_runs (finished_at_ms);

-- `run` did nothing before, so have the evaluator look at each table again.
INSERT INTO changed_tables (table_id)
    SELECT table_id FROM verdicts WHERE verdict -> 'settings' -> 'maintenance' IS NOT NULL;
