ALTER TABLE webhooks
    -- One with a receiver has no destination of its own.
    ALTER COLUMN url DROP NOT NULL,
    ALTER COLUMN secret DROP NOT NULL,
    ALTER COLUMN format DROP NOT NULL,
    ADD COLUMN headers json,
    ADD COLUMN routing_key text,
    -- A shared one sends nothing itself, and is the receiver of others.
    ADD COLUMN is_shared boolean NOT NULL DEFAULT false,
    ADD COLUMN receiver_id bigint REFERENCES webhooks,
    -- Null for every namespace. `namespace` is set as well if the request gave it that way.
    ADD COLUMN namespaces text[] COLLATE "C",
    ADD COLUMN owner text,
    -- A bit for each status, from 1 for fresh to 8 for stale. 0 is no filter.
    ADD COLUMN statuses integer NOT NULL DEFAULT 0,
    -- How many messages have followed closely on one another.
    ADD COLUMN streak integer NOT NULL DEFAULT 0,
    -- The rest is for the formats that page. server/alerts/paging.h has the form of `alerts`.
    ADD COLUMN alerts json,
    ADD COLUMN alert_prefix uuid NOT NULL DEFAULT gen_random_uuid(),
    ADD COLUMN open_alerts integer NOT NULL DEFAULT 0,
    ADD COLUMN unsent_alerts integer NOT NULL DEFAULT 0,
    ADD COLUMN unsent_since_ms bigint,
    -- The alerts are compared with `troubles` at this time, or when that has another version.
    ADD COLUMN review_at_ms bigint NOT NULL DEFAULT 0,
    ADD COLUMN seen_version bigint NOT NULL DEFAULT 0,
    ADD COLUMN revision bigint NOT NULL DEFAULT 0,
    -- Set in a copy that is left only to resolve the alerts at a former destination.
    ADD COLUMN removed_at_ms bigint,
    DROP CONSTRAINT webhooks_name_key;
CREATE UNIQUE INDEX webhooks_by_name ON webhooks (name) WHERE removed_at_ms IS NULL;
UPDATE webhooks SET namespaces = ARRAY[namespace] WHERE namespace IS NOT NULL;

-- The trouble that a webhook has sent an event about, and owes a recovery for.
CREATE TABLE announcements (
    webhook_id bigint NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    table_id bigint NOT NULL,
    type text NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    PRIMARY KEY (table_id, type, webhook_id)
);
CREATE INDEX announcements_by_name ON announcements (namespace, name);

-- Each table that is not fresh, as the evaluator last saw it.
CREATE TABLE troubles (
    table_id bigint PRIMARY KEY REFERENCES relations ON DELETE CASCADE,
    status text NOT NULL,
    details json NOT NULL
);
CREATE INDEX troubles_by_status ON troubles (status);
INSERT INTO changed_tables (table_id, is_bulk)
    SELECT table_id, true FROM evaluations WHERE evaluation ->> 'status' <> 'fresh';

-- One row. It counts the changes to troubles and silences, all made under the evaluator's lock.
CREATE TABLE troubles_version (
    is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    version bigint NOT NULL DEFAULT 0
);
INSERT INTO troubles_version DEFAULT VALUES;

CREATE TABLE silences (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace text COLLATE "C" NOT NULL,
    -- Null for the whole namespace. It is a name, so that it holds while a table is replaced.
    name text COLLATE "C",
    reason text NOT NULL,
    principal text,
    starts_at_ms bigint NOT NULL DEFAULT now_ms(),
    -- The row is deleted by the transaction that queues what it held back.
    ends_at_ms bigint NOT NULL
);

-- Like a grant, what a namespace's own people set up does not pass to a new one of that name.
CREATE FUNCTION forget_alerts_of_namespace() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE freshberg.webhooks SET namespace = NULL, namespaces = array_remove(namespaces, OLD.name)
        WHERE receiver_id IS NOT NULL AND OLD.name = ANY(namespaces);
    RETURN OLD;
END $$;
CREATE TRIGGER forget_alerts BEFORE DELETE ON namespaces FOR EACH ROW
    EXECUTE FUNCTION forget_alerts_of_namespace();
