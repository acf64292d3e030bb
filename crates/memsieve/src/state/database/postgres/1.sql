-- Format 1. The columns are those of SQLite's newest format.
-- A label may be longer than a B-tree's keys, so labels have hash indexes.

CREATE TABLE format (number BIGINT NOT NULL);
INSERT INTO format VALUES (0);

CREATE TABLE keys (seq BIGSERIAL PRIMARY KEY, secret BYTEA NOT NULL);

CREATE TABLE baselines (seq BIGSERIAL PRIMARY KEY, scope TEXT NOT NULL, id TEXT NOT NULL, body BYTEA NOT NULL);
CREATE INDEX ON baselines USING hash (scope);

CREATE TABLE queries (
    seq BIGSERIAL PRIMARY KEY,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    text TEXT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX ON queries USING hash (scope);

CREATE TABLE recent_writes (seq BIGSERIAL PRIMARY KEY, scope TEXT NOT NULL, key TEXT UNIQUE, body BYTEA NOT NULL);
CREATE INDEX ON recent_writes USING hash (scope);

CREATE TABLE decisions (
    seq BIGSERIAL PRIMARY KEY,
    at BIGINT NOT NULL,
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    source TEXT NOT NULL,
    retry_key TEXT UNIQUE,
    verdict TEXT NOT NULL,
    action TEXT NOT NULL,
    held TEXT,
    destination TEXT NOT NULL,
    entry_id TEXT,
    text_bytes BIGINT NOT NULL,
    is_unusual BIGINT
);
CREATE INDEX ON decisions (at);
CREATE INDEX ON decisions USING hash (entry_id);
CREATE INDEX ON decisions (held) WHERE held IS NOT NULL;
CREATE INDEX ON decisions USING hash (source) WHERE action = 'block';

CREATE TABLE held (
    seq BIGSERIAL PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    since BIGINT NOT NULL,
    scope TEXT NOT NULL,
    screenings BIGINT NOT NULL DEFAULT 0,
    due BIGINT NOT NULL DEFAULT 0,
    entry TEXT NOT NULL,
    verdict TEXT NOT NULL,
    source TEXT NOT NULL,
    action TEXT NOT NULL,
    screening TEXT NOT NULL,
    is_answered BIGINT NOT NULL DEFAULT 0,
    destination TEXT,
    entry_id TEXT,
    is_superseded BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX ON held (status, since);
CREATE INDEX ON held (status, due);
CREATE INDEX ON held USING hash (entry_id);

CREATE TABLE recalls (
    digest TEXT NOT NULL, -- of the scope and the text
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    is_confirmed BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (digest, origin, is_confirmed)
);
CREATE INDEX ON recalls (at);

CREATE TABLE vouched (
    digest TEXT PRIMARY KEY, -- of the scope and the text
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    at BIGINT NOT NULL
);

CREATE TABLE revocations (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON
);

CREATE TABLE tokens (
    digest TEXT PRIMARY KEY, -- of the secret
    id TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL -- JSON
);
