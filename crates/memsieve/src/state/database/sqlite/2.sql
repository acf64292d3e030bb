-- Format 2: challenges, delivery, look-back, and what reads and reviewers have shown.

-- `due` is now also when a challenge expires, and when an approved entry may be claimed again.
ALTER TABLE held ADD COLUMN source TEXT NOT NULL DEFAULT '';
ALTER TABLE held ADD COLUMN action TEXT NOT NULL DEFAULT '';
ALTER TABLE held ADD COLUMN screening TEXT NOT NULL DEFAULT '';
ALTER TABLE held ADD COLUMN is_answered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE held ADD COLUMN destination TEXT;
ALTER TABLE held ADD COLUMN entry_id TEXT;
ALTER TABLE held ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0;
UPDATE held SET source = coalesce(entry ->> 'source', ''), action = verdict ->> 'action', entry_id = entry ->> 'id';
CREATE INDEX held_by_due ON held (status, due);
CREATE INDEX held_by_place ON held (destination, entry_id);

ALTER TABLE decisions ADD COLUMN action TEXT NOT NULL DEFAULT ''; -- the policy's choice, even in monitor mode
ALTER TABLE decisions ADD COLUMN held TEXT;
ALTER TABLE decisions ADD COLUMN destination TEXT NOT NULL DEFAULT '';
ALTER TABLE decisions ADD COLUMN entry_id TEXT;
ALTER TABLE decisions ADD COLUMN text_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE decisions ADD COLUMN is_unusual INTEGER;
UPDATE decisions SET action = coalesce(verdict ->> 'would_have', verdict ->> 'action'), held = verdict ->> 'held';
CREATE INDEX decisions_by_held ON decisions (held) WHERE held IS NOT NULL;
CREATE INDEX decisions_by_place ON decisions (entry_id, scope) WHERE destination != '';
CREATE INDEX blocks_by_source ON decisions (source) WHERE action = 'block';

CREATE TABLE recalls (
    digest TEXT NOT NULL, -- of the scope and the text
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    is_confirmed INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (digest, origin, is_confirmed)
) STRICT, WITHOUT ROWID;
CREATE INDEX recalls_by_time ON recalls (at);

CREATE TABLE vouched (
    digest TEXT PRIMARY KEY, -- of the scope and the text
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT;

CREATE TABLE revocations (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE tokens (
    digest TEXT PRIMARY KEY, -- of the secret
    id TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL -- JSON
) STRICT;
