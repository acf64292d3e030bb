-- Format 2: challenges, delivery to a store, and what reads have recalled.

-- `due` is now also when a challenge expires, and when an approved entry may be claimed again.
ALTER TABLE held ADD COLUMN screening TEXT NOT NULL DEFAULT '';
ALTER TABLE held ADD COLUMN retry_key TEXT;
ALTER TABLE held ADD COLUMN is_answered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE held ADD COLUMN destination TEXT;
ALTER TABLE held ADD COLUMN entry_id TEXT;
ALTER TABLE held ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0;
CREATE INDEX held_by_due ON held (status, due);
CREATE INDEX held_by_place ON held (destination, entry_id);

CREATE TABLE recalls (
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    origin TEXT NOT NULL,
    is_confirmed INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (scope, digest, origin, is_confirmed)
) STRICT, WITHOUT ROWID;
CREATE INDEX recalls_by_time ON recalls (at);
