-- A table's place in the list of all tables, worst first, as of its last verdict: a digit for its
-- status, one for its health, and its name. Generated, so that any release's evaluator keeps it.
ALTER TABLE verdicts
    ADD COLUMN rank text COLLATE "C" GENERATED ALWAYS AS (
        CASE verdict ->> 'status'
            WHEN 'stale' THEN '0' WHEN 'late' THEN '1' WHEN 'unknown' THEN '2' WHEN 'fresh' THEN '3'
        END
        || CASE verdict ->> 'health' WHEN 'critical' THEN '0' WHEN 'warning' THEN '1' ELSE '2' END
        || (verdict ->> 'key')) STORED,
    ADD COLUMN namespace text COLLATE "C" GENERATED ALWAYS AS (
        regexp_replace(verdict ->> 'key', E'\x1f[^\x1f]*$', '')) STORED;
