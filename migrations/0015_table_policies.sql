-- The tables' entries of policy files. Each belongs to a name, which no table need have.
CREATE TABLE table_policies (
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    -- From a hash of the name. A server reads and caches a whole bucket at a time.
    bucket smallint NOT NULL,
    properties json NOT NULL,
    -- In the form of `relations.upstreams`, whose place it takes. Null if the entry has no list.
    upstreams jsonb,
    PRIMARY KEY (namespace, name)
);
CREATE INDEX table_policies_by_bucket ON table_policies (bucket);
CREATE INDEX table_policies_by_upstream ON table_policies USING gin (upstreams jsonb_path_ops)
    WHERE upstreams IS NOT NULL;
