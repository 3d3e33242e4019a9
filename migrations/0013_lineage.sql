-- Finds what is made from a table. A commit leaves the column as it is, and so rewrites no index.
CREATE INDEX relations_by_upstream ON relations USING gin (upstreams jsonb_path_ops)
    WHERE upstreams IS NOT NULL;
-- For the job that reads the SQL of views.
CREATE INDEX relations_views ON relations (id) WHERE is_view;

-- What the events of an OpenLineage run have named so far. The row goes when the run ends.
CREATE TABLE lineage_runs (
    -- Empty without authentication, here and below.
    principal text NOT NULL,
    run_id text NOT NULL,
    -- By the sender's clock.
    started_at_ms bigint NOT NULL,
    seen_at_ms bigint NOT NULL DEFAULT now_ms(),
    datasets jsonb NOT NULL,
    PRIMARY KEY (principal, run_id)
);

-- The tables that each engine's application has scanned since its last commit. Every query adds to
-- it, and losing it loses only a suggestion, so it is kept out of the write-ahead log.
CREATE UNLOGGED TABLE reported_scans (
    principal text NOT NULL,
    application text NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    seen_at_ms bigint NOT NULL DEFAULT now_ms(),
    PRIMARY KEY (principal, application, namespace, name)
);

-- What was scanned before the last commit to a table. It goes by name, since an engine reports the
-- commit of a staged create before the table exists.
CREATE TABLE suggested_upstreams (
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    application text NOT NULL,
    seen_at_ms bigint NOT NULL DEFAULT now_ms(),
    -- In the form of `relations.upstreams`.
    upstreams jsonb NOT NULL,
    PRIMARY KEY (namespace, name)
);
