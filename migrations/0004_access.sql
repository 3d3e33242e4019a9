-- Secrets and tokens are random and 256 bits long, so a plain SHA-256 keeps them from a reader.
CREATE TABLE clients (
    name text COLLATE "C" PRIMARY KEY,
    secret_hash text NOT NULL UNIQUE,
    -- Tokens of an earlier epoch are revoked, even one that an exchange was issuing just then.
    token_epoch uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at_ms bigint NOT NULL DEFAULT now_ms()
);

-- The client `admin` has a row for its epoch. Its secret is the server's flag, and is not stored.
INSERT INTO clients (name, secret_hash) VALUES ('admin', '');

CREATE TABLE tokens (
    hash text COLLATE "C" PRIMARY KEY,
    client text COLLATE "C" NOT NULL REFERENCES clients ON DELETE CASCADE,
    epoch uuid NOT NULL,
    -- For `admin`: its secret under an HMAC keyed by the token, so that a new secret ends it.
    seal text,
    expires_at_ms bigint NOT NULL
);
CREATE INDEX tokens_by_client ON tokens (client);
CREATE INDEX tokens_by_expiry ON tokens (expires_at_ms);

-- With neither a namespace nor a relation, a grant is on the whole catalog.
CREATE TABLE grants (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    principal text COLLATE "C" NOT NULL,
    -- The principal again, unless an identity provider vouches for it.
    client text COLLATE "C" REFERENCES clients ON DELETE CASCADE,
    privilege text NOT NULL,
    namespace text COLLATE "C" REFERENCES namespaces ON DELETE CASCADE,
    relation_id bigint REFERENCES relations ON DELETE CASCADE,
    CHECK (namespace IS NULL OR relation_id IS NULL)
);
CREATE UNIQUE INDEX grants_by_principal
    ON grants (principal, coalesce(namespace, ''), coalesce(relation_id, 0));
CREATE INDEX grants_by_namespace ON grants (namespace) WHERE namespace IS NOT NULL;
CREATE INDEX grants_by_relation ON grants (relation_id) WHERE relation_id IS NOT NULL;

CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at_ms bigint NOT NULL DEFAULT now_ms(),
    principal text COLLATE "C",
    address text,
    request_id text NOT NULL,
    method text NOT NULL,
    path text NOT NULL,
    subject text,
    status integer NOT NULL
);
CREATE INDEX audit_by_principal ON audit (principal, id);
CREATE INDEX audit_by_time ON audit (at_ms);

-- Who staged the create, and under which name.
ALTER TABLE reservations
    ADD COLUMN principal text,
    ADD COLUMN namespace text COLLATE "C",
    ADD COLUMN name text COLLATE "C";
