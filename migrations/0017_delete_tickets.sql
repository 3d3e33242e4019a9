-- What a client may have the catalog delete for it. As with tokens, only a hash is kept.
CREATE TABLE delete_tickets (
    hash text COLLATE "C" PRIMARY KEY,
    -- Null for the default one.
    warehouse text,
    folders text[] NOT NULL,
    expires_at_ms bigint NOT NULL
);
CREATE INDEX delete_tickets_by_expiry ON delete_tickets (expires_at_ms);
