-- Format 1. An empty `scope` or `source` means none. Times are seconds since 1970.

CREATE TABLE keys (
    seq INTEGER PRIMARY KEY,
    secret BLOB NOT NULL
) STRICT;

CREATE TABLE baselines (
    scope TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    body BLOB NOT NULL -- MessagePack
) STRICT;

CREATE TABLE queries (
    seq INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    text TEXT NOT NULL,
    body BLOB NOT NULL -- MessagePack
) STRICT;
CREATE INDEX queries_by_scope ON queries (scope, seq, source);

CREATE TABLE recent_writes (
    seq INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    key TEXT UNIQUE,
    body BLOB NOT NULL -- MessagePack
) STRICT;
CREATE INDEX recent_writes_by_scope ON recent_writes (scope, seq);

CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    source TEXT NOT NULL,
    retry_key TEXT UNIQUE,
    verdict TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX decisions_by_time ON decisions (at);

CREATE TABLE held (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    since INTEGER NOT NULL,
    scope TEXT NOT NULL,
    screenings INTEGER NOT NULL DEFAULT 0, -- how often it was taken to be screened again
    due INTEGER NOT NULL DEFAULT 0,
    entry TEXT NOT NULL, -- JSON
    verdict TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX held_by_status ON held (status, since);
