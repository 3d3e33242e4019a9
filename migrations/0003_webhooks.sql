CREATE TABLE webhooks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    url text NOT NULL,
    secret text NOT NULL,
    format text NOT NULL,
    types text[] NOT NULL,
    -- Null for every namespace.
    namespace text COLLATE "C",
    -- At most this many messages of one type about one table within the window.
    burst integer NOT NULL,
    burst_window_ms bigint NOT NULL,
    -- Counts replacements, so that a failure under the old settings does not pause the new ones.
    revision bigint NOT NULL DEFAULT 0,
    -- A server is sending until this time.
    lease_ms bigint NOT NULL DEFAULT 0,
    -- The last attempt failed, and none is made before this time.
    paused_until_ms bigint NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,
    last_attempt_at_ms bigint,
    last_success_at_ms bigint,
    last_error text
);

-- The outbox. The evaluator adds to it in the transaction that records the event.
CREATE TABLE deliveries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    webhook_id bigint NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event_id bigint NOT NULL REFERENCES events ON DELETE CASCADE,
    table_id bigint NOT NULL,
    type text NOT NULL,
    -- Later than the event if the table was flapping.
    scheduled_at_ms bigint NOT NULL,
    -- The events that were held back, and that this one replaced.
    suppressed integer NOT NULL,
    state text NOT NULL DEFAULT 'pending',
    attempts integer NOT NULL DEFAULT 0,
    last_attempt_at_ms bigint,
    last_error text
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, id);
CREATE INDEX deliveries_by_event ON deliveries (event_id);
CREATE INDEX deliveries_by_subject ON deliveries (webhook_id, table_id, type, id);
CREATE INDEX deliveries_pending ON deliveries (webhook_id, id) WHERE state = 'pending';
