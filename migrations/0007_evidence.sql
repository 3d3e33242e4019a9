-- What the manifests showed of an entry's snapshot, or of the head after it. Whether they decide
-- its kind is false for every entry so far: those stay as their summaries had it.
ALTER TABLE ledger
    ADD COLUMN needs_manifests boolean NOT NULL DEFAULT false,
    ADD COLUMN evidence json;
CREATE INDEX ledger_with_evidence ON ledger (table_id, sequence) WHERE evidence IS NOT NULL;

-- The evidence of `main` after a commit: that of the last head which had been read by then. Entries
-- from before there was evidence have at most a newest event and a learned limit.
CREATE FUNCTION evidence_at(of_table bigint, at_sequence bigint) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT evidence FROM ledger WHERE table_id = of_table AND sequence <= at_sequence
            AND evidence IS NOT NULL AND head IS NOT NULL
            AND snapshot_id IS NOT DISTINCT FROM CASE WHEN (head ->> 'has-head')::boolean
                THEN coalesce((head ->> 'head-id')::bigint, 0) END
            ORDER BY sequence DESC LIMIT 1),
        (SELECT json_build_object('removals', found.head -> 'removals',
            'learned-limit', found.head -> 'learned-limit', 'intervals', found.head -> 'gaps',
            'newest-event', (SELECT newest_event_ms FROM (
                    SELECT newest_event_ms, snapshot_id, head FROM ledger WHERE table_id = of_table
                    AND sequence <= at_sequence ORDER BY sequence DESC, position DESC LIMIT 1000) AS recent
                WHERE newest_event_ms IS NOT NULL AND snapshot_id = coalesce((head ->> 'head-id')::bigint, 0)
                AND head ->> 'removals' IS NOT DISTINCT FROM found.head ->> 'removals' LIMIT 1))
            FROM ledger AS found WHERE table_id = of_table AND sequence = at_sequence AND head IS NOT NULL))
$$;

ALTER TABLE surveys
    -- What the manifest reader remembers of `main`: when each newest event came, and the cadence.
    ADD COLUMN history json,
    -- A busy stream is not read again before this time. -1 while somebody waits for the reading.
    ADD COLUMN rest_until_ms bigint NOT NULL DEFAULT 0,
    -- When to look whether the files of an idle head are still there.
    ADD COLUMN probe_at_ms bigint,
    -- Each reading updates its row four times, and so needs room in the page.
    SET (fillfactor = 30);
CREATE INDEX surveys_awaited ON surveys (due_at_ms) WHERE rest_until_ms < 0;
CREATE INDEX surveys_by_probe_time ON surveys (probe_at_ms) WHERE probe_at_ms IS NOT NULL;

-- The newest event and the learned cadence move into the evidence, and every head is read again.
INSERT INTO surveys (table_id) SELECT id FROM relations WHERE gaps -> 'data' IS NOT NULL
    ON CONFLICT DO NOTHING;
UPDATE surveys SET due_at_ms = now_ms(), lease_ms = 0, failures = 0,
    history = json_build_object('intervals', gaps -> 'data',
        'last-data', json_build_object('at', gaps -> 'last-data-at')),
    result = (coalesce(result::jsonb, '{}') - 'newest-event' - 'removals' - 'content-id')
        || jsonb_build_object('evidence', json_build_object(
            'newest-event', result -> 'newest-event', 'removals', result -> 'removals',
            'learned-limit', state -> 'learned-limit', 'intervals', state -> 'gaps'))
    FROM relations WHERE id = table_id;
UPDATE relations SET gaps = gaps::jsonb - 'data' - 'last-data-at' WHERE gaps -> 'last-data-at' IS NOT NULL;
UPDATE verdicts SET verdict = (verdict::jsonb - 'newest-event') || jsonb_build_object(
    'evidence', json_build_object(
        'newest-event', verdict -> 'newest-event', 'removals', verdict -> 'head' -> 'removals',
        'learned-limit', verdict -> 'head' -> 'learned-limit', 'intervals', verdict -> 'head' -> 'gaps'));
INSERT INTO changed_tables (table_id) SELECT id FROM relations WHERE namespace IS NOT NULL;

-- Which branch had the last data that has not reached `main`, unless it has been dropped since.
UPDATE relations SET state = state::jsonb
        || jsonb_build_object('unpublished-branch', branch, 'unpublished-id', snapshot_id)
    FROM (SELECT DISTINCT ON (id) id AS table_id, sequence, snapshot_id, details ->> 'ref' AS branch
        FROM relations JOIN ledger ON table_id = id AND committed_at_ms = (state ->> 'unpublished-at')::bigint
        WHERE kind = 'data' AND is_live AND details ->> 'ref' IS DISTINCT FROM 'main'
        ORDER BY id, sequence DESC, position DESC) AS last
    WHERE id = last.table_id AND NOT EXISTS (SELECT FROM ledger WHERE table_id = id
        AND sequence > last.sequence AND json_typeof(details -> 'refs-moved' -> branch) = 'null');

-- The times that this database's clock was seen to step back.
ALTER TABLE settings ADD COLUMN clock_steps jsonb NOT NULL DEFAULT '[]';

-- A table as it was when it left a name, for whichever takes that name next.
CREATE TABLE vacated_names (
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    table_id bigint NOT NULL,
    uuid text NOT NULL,
    left_at_ms bigint NOT NULL,
    state json,
    survey json,
    history json,
    PRIMARY KEY (namespace, name)
);

-- A table took a name over. The table's state has the id of its last such row.
CREATE TABLE successions (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    predecessor_id bigint NOT NULL,
    predecessor_uuid text NOT NULL,
    -- By which the predecessor had come to the name.
    previous_id bigint,
    left_at_ms bigint NOT NULL,
    taken_at_ms bigint NOT NULL,
    -- What the manifest reader starts the successor from.
    evidence json,
    history json
);
CREATE INDEX successions_by_predecessor ON successions (predecessor_id);
CREATE INDEX successions_by_time ON successions (taken_at_ms);

-- A table, and those that held its name before it, back to the one that had left it by `from_ms`.
CREATE FUNCTION name_holders(of_table bigint, from_ms bigint)
    RETURNS TABLE (holder_id bigint, since_ms bigint, until_ms bigint, depth integer)
    LANGUAGE sql STABLE ROWS 2 AS $$
    WITH RECURSIVE chain (holder_id, succession_id, until_ms, depth) AS (
        SELECT id, (state ->> 'succession')::bigint, 9223372036854775807, 0 FROM relations WHERE id = of_table
        UNION ALL SELECT predecessor_id, previous_id, left_at_ms, depth + 1 FROM chain,
            LATERAL (SELECT * FROM successions WHERE id = succession_id OFFSET 0) AS found
            WHERE until_ms >= from_ms)
    SELECT holder_id, coalesce((SELECT taken_at_ms FROM successions WHERE id = succession_id), 0),
        until_ms, depth FROM chain
$$;
