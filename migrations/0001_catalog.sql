-- Times are milliseconds since 1970, by this database's clock.
CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql VOLATILE
    AS 'SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint';

-- One row. Servers cache inherited policy under its version.
CREATE TABLE settings (
    is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    policy_version uuid NOT NULL DEFAULT gen_random_uuid(),
    -- With an event's id, this names it among the events of all catalogs.
    catalog_id uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO settings DEFAULT VALUES;

-- A namespace's name is its levels, joined by the byte 0x1F.
CREATE TABLE namespaces (
    name text COLLATE "C" PRIMARY KEY,
    parent text COLLATE "C" REFERENCES namespaces,
    properties jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX namespaces_by_parent ON namespaces (parent, name);

-- Tables and views. Half of each page stays free, so that a commit rewrites no index.
CREATE TABLE relations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    is_view boolean NOT NULL,
    -- Null once dropped, so that a tombstone blocks neither its name nor its namespace.
    namespace text COLLATE "C" REFERENCES namespaces,
    name text COLLATE "C" NOT NULL,
    uuid text NOT NULL,
    -- Adopted from a file, and so possibly with files outside its own locations.
    is_registered boolean NOT NULL,
    -- Grows with each change. A swap succeeds only on the revision that it read.
    revision bigint NOT NULL DEFAULT 0,
    -- A server that keeps losing the swap claims the row for a moment, and no other server swaps
    -- it meanwhile. This is for fairness alone: the revision is what keeps commits apart.
    claimed_by uuid,
    claimed_until_ms bigint NOT NULL DEFAULT 0,
    metadata_location text,
    state json,
    gaps json,
    upstreams jsonb,
    conflict_tally jsonb NOT NULL DEFAULT '{}',
    conflict_count bigint NOT NULL DEFAULT 0,
    dropped_from text COLLATE "C",
    dropped_at_ms bigint,
    purge_requested boolean NOT NULL DEFAULT false,
    -- Set from the first attempt to delete its files, after which it cannot be restored.
    purge_lease_ms bigint,
    -- When it stopped being restorable. The row stays for the sake of its ledger.
    buried_at_ms bigint,
    CONSTRAINT relations_by_name UNIQUE (namespace, name),
    CHECK ((namespace IS NULL) = (dropped_at_ms IS NOT NULL))
) WITH (fillfactor = 50);
CREATE INDEX relations_by_uuid ON relations (uuid);
CREATE INDEX relations_dropped ON relations (dropped_at_ms) WHERE dropped_at_ms IS NOT NULL;

-- Every prefix under which a relation has kept files, in canonical form.
CREATE TABLE locations (
    relation_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    prefix text COLLATE "C" NOT NULL,
    PRIMARY KEY (relation_id, prefix)
);
CREATE INDEX locations_by_prefix ON locations (prefix);

-- Folders outside a table's own locations in which its snapshots name files, in canonical form.
-- A table that owns one of them is not purged.
CREATE TABLE borrowed_folders (
    relation_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    folder text COLLATE "C" NOT NULL,
    PRIMARY KEY (relation_id, folder)
);
CREATE INDEX borrowed_folders_by_folder ON borrowed_folders (folder);

-- The prefixes of staged creates.
CREATE TABLE reservations (
    prefix text COLLATE "C" NOT NULL,
    uuid text NOT NULL,
    expires_at_ms bigint NOT NULL,
    PRIMARY KEY (prefix, uuid)
);

-- One row for each snapshot that a commit added, or one for a commit that added none.
CREATE TABLE ledger (
    table_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    -- The revision that the commit made.
    sequence bigint NOT NULL,
    committed_at_ms bigint NOT NULL,
    snapshot_id bigint,
    parent_id bigint,
    -- What the manifests showed, once they were read.
    newest_event_ms bigint,
    observed_watermark_ms bigint,
    position integer NOT NULL,
    -- A live snapshot inherits from this row, which therefore is not pruned.
    is_live boolean NOT NULL,
    kind text NOT NULL,
    writer text,
    details json NOT NULL,
    -- The table's head after the commit, on the commit's last row.
    head json,
    -- The snapshot's own progress, unless it is the head's.
    progress json,
    PRIMARY KEY (table_id, sequence, position)
);
CREATE INDEX ledger_by_snapshot ON ledger (table_id, snapshot_id, sequence)
    WHERE kind <> 'metadata';
CREATE INDEX ledger_by_time ON ledger (table_id, committed_at_ms);

-- The outcomes of requests that carried an Idempotency-Key.
CREATE TABLE receipts (
    principal text NOT NULL,
    key uuid NOT NULL,
    fingerprint text NOT NULL,
    -- Null if the request succeeded.
    error_status integer,
    relation_id bigint,
    body text,
    created_at_ms bigint NOT NULL DEFAULT now_ms(),
    CONSTRAINT receipts_by_key PRIMARY KEY (principal, key)
);
CREATE INDEX receipts_by_time ON receipts (created_at_ms);
