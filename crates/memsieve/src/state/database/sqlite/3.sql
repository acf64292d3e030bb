-- Format 3: the remembered policy, the order of revocations, refitted detectors, replaced ids, conversations,
-- reviews and deletions.

-- This table has one row.
CREATE TABLE deployment (
    revocation_order INTEGER NOT NULL,
    has_supplied_keys INTEGER NOT NULL,
    policy TEXT NOT NULL, -- JSON, or empty if none was given yet
    inherited_log_days INTEGER NOT NULL -- the log's span before any policy was remembered
) STRICT;
INSERT INTO deployment SELECT 1, 0, '', coalesce((max(at) - min(at)) / 86400 + 1, 0) FROM decisions;

ALTER TABLE revocations ADD COLUMN revocation_order INTEGER NOT NULL DEFAULT 1;
ALTER TABLE revocations ADD COLUMN is_open_ended INTEGER NOT NULL DEFAULT 0;
ALTER TABLE revocations ADD COLUMN last_decision INTEGER NOT NULL DEFAULT 0;
UPDATE revocations SET last_decision = (SELECT coalesce(max(seq), 0) FROM decisions);

-- In each table, `earlier` has the source and time of the entry's first admission and its ancestors', as JSON.
ALTER TABLE vouched RENAME TO released_texts;
ALTER TABLE released_texts ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';

CREATE TABLE refits (
    key TEXT PRIMARY KEY, -- a digest of the baseline's id, the detector's name and its fingerprint
    scope TEXT NOT NULL,
    body BLOB NOT NULL -- MessagePack
) STRICT;

CREATE TABLE ensembles (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON: the fingerprint of each detector that screens writes
) STRICT;

CREATE TABLE hours_in_use (start INTEGER PRIMARY KEY) STRICT;
INSERT INTO hours_in_use SELECT at - at % 3600 FROM decisions UNION SELECT at - at % 3600 FROM recalls;

-- The table is made anew to be rid of its index on `retry_key`. One index now finds both a retry and the
-- write that holds an id, so that a write has one page fewer to change.
ALTER TABLE decisions RENAME TO earlier_decisions;
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    source TEXT NOT NULL,
    retry_key TEXT,
    verdict TEXT NOT NULL, -- JSON
    action TEXT NOT NULL, -- the policy's choice, even in monitor mode
    held TEXT,
    destination TEXT NOT NULL,
    entry_id TEXT,
    text_bytes INTEGER NOT NULL,
    is_unusual INTEGER,
    ensemble TEXT NOT NULL,
    earlier TEXT NOT NULL,
    is_confirmed INTEGER NOT NULL,
    is_replaced INTEGER NOT NULL DEFAULT 0,
    text_digest TEXT DEFAULT '', -- empty if it is not known, and null once the text is deleted
    quotations TEXT -- the pieces of other texts that the verdict has
) STRICT;
INSERT INTO decisions SELECT *, '', '[]', 0, 0, '', NULL FROM earlier_decisions;
DROP TABLE earlier_decisions;
UPDATE decisions SET entry_id = verdict ->> 'id' WHERE entry_id IS NULL;
UPDATE decisions SET is_confirmed = 1 WHERE verdict ->> 'decided_by' = 'its earlier seal';
UPDATE decisions SET is_replaced = 1 WHERE held IS NULL AND entry_id IS NOT NULL AND seq NOT IN
    (SELECT max(seq) FROM decisions WHERE held IS NULL GROUP BY entry_id, scope, destination);
CREATE INDEX decisions_by_time ON decisions (at);
CREATE INDEX decisions_by_held ON decisions (held) WHERE held IS NOT NULL;
CREATE INDEX blocks_by_source ON decisions (source) WHERE action = 'block';
CREATE INDEX decisions_by_place ON decisions (entry_id, scope, retry_key) WHERE entry_id IS NOT NULL AND is_replaced = 0;

-- Once an entry is released, `entry_id` is the id under which it is stored.
ALTER TABLE held DROP COLUMN screening;
ALTER TABLE held ADD COLUMN grounds TEXT NOT NULL DEFAULT ''; -- JSON
ALTER TABLE held ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';
ALTER TABLE held ADD COLUMN is_replaced INTEGER NOT NULL DEFAULT 0;
UPDATE held SET entry_id = NULL WHERE status = 'released' AND is_superseded = 1;
DROP INDEX held_by_place;
CREATE INDEX held_by_place ON held (entry_id, scope);

UPDATE held SET is_replaced = 1 WHERE status = 'released' AND EXISTS (
    SELECT 1 FROM decisions WHERE decisions.entry_id = held.entry_id AND decisions.scope = held.scope
        AND decisions.destination = coalesce(held.destination, '')
        AND decisions.held IS NULL AND decisions.is_replaced = 0 AND decisions.at > held.since
);
UPDATE decisions SET is_replaced = 1 WHERE held IS NULL AND EXISTS (
    SELECT 1 FROM held WHERE held.entry_id = decisions.entry_id AND held.scope = decisions.scope
        AND coalesce(held.destination, '') = decisions.destination
        AND held.status = 'released' AND held.since > decisions.at
);

CREATE TABLE conversations (
    key TEXT PRIMARY KEY, -- digests of its scope and its name
    scope TEXT NOT NULL,
    used INTEGER NOT NULL -- in microseconds
) STRICT;
CREATE INDEX conversations_by_time ON conversations (used);
CREATE INDEX conversations_by_scope ON conversations (scope, used);

CREATE TABLE observations (
    seq INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL, -- of its text and labels
    kind INTEGER NOT NULL, -- the bits of `state::observations::Kind`
    at INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    body BLOB NOT NULL, -- MessagePack
    meanings BLOB NOT NULL, -- MessagePack
    text_digest TEXT,
    UNIQUE (conversation, digest)
) STRICT;
CREATE INDEX observations_by_kind ON observations (conversation, kind, at, seq, bytes);
CREATE INDEX observations_by_time ON observations (at);

CREATE TABLE forgotten (
    mark TEXT PRIMARY KEY, -- the start of a conversation's key
    scope TEXT NOT NULL,
    kinds INTEGER NOT NULL -- the kinds of all that was dropped from it
) STRICT;

CREATE TABLE challenged_calls (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    due INTEGER NOT NULL,
    body TEXT NOT NULL -- JSON: what a yes would confirm
) STRICT;
CREATE INDEX challenged_calls_by_due ON challenged_calls (due);

CREATE TABLE confirmations (
    digest TEXT PRIMARY KEY, -- of the scope, and of a value or a whole call
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    due INTEGER NOT NULL -- when it ends
) STRICT;
CREATE INDEX confirmations_by_due ON confirmations (due);

CREATE TABLE kept_seals (
    digest TEXT PRIMARY KEY, -- of the store's name, the scope and the text
    scope TEXT NOT NULL,
    seal TEXT NOT NULL
) STRICT;

-- An entry that was closed and is held again keeps its id. This tells one stay in the queue from the next.
ALTER TABLE held ADD COLUMN arrival INTEGER NOT NULL DEFAULT 0;

CREATE TABLE reviews (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    held TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reviewer TEXT NOT NULL, -- empty for a user's answer and for an expiry
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    source TEXT NOT NULL,
    entry_id TEXT NOT NULL,
    action TEXT NOT NULL -- the one that had stopped the entry
) STRICT;
CREATE INDEX reviews_by_time ON reviews (at);
CREATE INDEX reviews_by_held ON reviews (held);

-- A deletion finds its records by these.
ALTER TABLE held ADD COLUMN text_digest TEXT;
ALTER TABLE held ADD COLUMN quotations TEXT;
CREATE INDEX held_by_text ON held (text_digest) WHERE text_digest IS NOT NULL;
CREATE INDEX held_by_quotations ON held (scope, quotations) WHERE quotations IS NOT NULL;
CREATE INDEX decisions_by_text ON decisions (text_digest) WHERE text_digest IS NOT NULL;
CREATE INDEX decisions_by_quotations ON decisions (scope, quotations) WHERE quotations IS NOT NULL;
CREATE INDEX replaced_decisions ON decisions (entry_id, scope) WHERE is_replaced = 1 AND text_digest IS NOT NULL;
CREATE INDEX observations_by_text ON observations (text_digest) WHERE text_digest IS NOT NULL;

CREATE TABLE deleted_references (
    baseline TEXT NOT NULL, -- its id
    digest TEXT NOT NULL, -- of the scope and the text
    scope TEXT NOT NULL,
    PRIMARY KEY (baseline, digest)
) STRICT, WITHOUT ROWID;

-- An open entry counts towards the quota of its writer, by its weight.
ALTER TABLE held ADD COLUMN writer TEXT;
ALTER TABLE held ADD COLUMN weight INTEGER NOT NULL DEFAULT 1;
CREATE INDEX held_by_writer ON held (writer, status, weight)
    WHERE writer IS NOT NULL AND status NOT IN ('released', 'discarded');

-- A whole scope may be longer than the keys of PostgreSQL's B-tree.
CREATE INDEX open_challenges ON held (substr(scope, 1, 200), status, seq) WHERE status = 'challenged';
