-- Format 2. It has the changes of SQLite's format 3.

-- `*` stands for any text, and no other character is special.
CREATE FUNCTION matches_pattern(label TEXT, pattern TEXT) RETURNS BOOLEAN LANGUAGE sql IMMUTABLE AS $$
    SELECT label LIKE replace(replace(replace(replace(pattern, '!', '!!'), '%', '!%'), '_', '!_'), '*', '%') ESCAPE '!'
$$;

-- A transaction that writes a scope's rows has this advisory lock.
CREATE FUNCTION lock_of_scope(scope TEXT) RETURNS BIGINT LANGUAGE sql STABLE AS $$
    SELECT hashtextextended(current_schema() || ' ' || scope, 0)
$$;

-- It takes that lock if nobody has it. Its cost has the planner test a row's other conditions first.
CREATE FUNCTION can_take_scope(scope TEXT) RETURNS BOOLEAN LANGUAGE plpgsql COST 10000 AS $$
    BEGIN RETURN pg_try_advisory_xact_lock(lock_of_scope(scope)); END
$$;

-- SQLite has this function built in.
CREATE FUNCTION json_each(list TEXT) RETURNS TABLE (value JSONB) LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_array_elements(list::jsonb)
$$;

-- A long log takes more time to convert than a call may.
SET LOCAL statement_timeout = 0;

-- This table has one row.
CREATE TABLE deployment (
    revocation_order BIGINT NOT NULL,
    has_supplied_keys BIGINT NOT NULL,
    policy TEXT NOT NULL, -- JSON, or empty if none was given yet
    inherited_log_days BIGINT NOT NULL -- the log's span before any policy was remembered
);
INSERT INTO deployment SELECT 1, 0, '', coalesce((max(at) - min(at)) / 86400 + 1, 0) FROM decisions;

ALTER TABLE revocations ADD COLUMN revocation_order BIGINT NOT NULL DEFAULT 1;
ALTER TABLE revocations ADD COLUMN is_open_ended BIGINT NOT NULL DEFAULT 0;
ALTER TABLE revocations ADD COLUMN last_decision BIGINT NOT NULL DEFAULT 0;
UPDATE revocations SET last_decision = (SELECT coalesce(max(seq), 0) FROM decisions);

-- In each table, `earlier` has the source and time of the entry's first admission and its ancestors', as JSON.
ALTER TABLE vouched RENAME TO released_texts;
ALTER TABLE released_texts ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';

CREATE TABLE refits (
    key TEXT PRIMARY KEY, -- a digest of the baseline's id, the detector's name and its fingerprint
    scope TEXT NOT NULL,
    body BYTEA NOT NULL -- MessagePack
);

CREATE TABLE ensembles (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON: the fingerprint of each detector that screens writes
);

CREATE TABLE hours_in_use (start BIGINT PRIMARY KEY);
INSERT INTO hours_in_use SELECT at - at % 3600 FROM decisions UNION SELECT at - at % 3600 FROM recalls;

ALTER TABLE decisions ADD COLUMN ensemble TEXT NOT NULL DEFAULT '';
ALTER TABLE decisions ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';
ALTER TABLE decisions ADD COLUMN is_confirmed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE decisions ADD COLUMN is_replaced BIGINT NOT NULL DEFAULT 0;
UPDATE decisions SET is_confirmed = 1 WHERE strpos(verdict, '"decided_by":"its earlier seal"') > 0;
UPDATE decisions SET is_replaced = 1 WHERE held IS NULL AND EXISTS (
    SELECT 1 FROM decisions later WHERE later.entry_id = decisions.entry_id AND later.scope = decisions.scope
        AND later.destination = decisions.destination AND later.held IS NULL AND later.seq > decisions.seq
);
DROP INDEX decisions_entry_id_idx;
CREATE INDEX ON decisions USING hash (entry_id) WHERE held IS NULL AND is_replaced = 0;

-- Once an entry is released, `entry_id` is the id under which it is stored.
ALTER TABLE held DROP COLUMN screening;
ALTER TABLE held ADD COLUMN grounds TEXT NOT NULL DEFAULT ''; -- JSON
ALTER TABLE held ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';
ALTER TABLE held ADD COLUMN is_replaced BIGINT NOT NULL DEFAULT 0;
UPDATE held SET entry_id = NULL WHERE status = 'released' AND is_superseded = 1;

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
    used BIGINT NOT NULL -- in microseconds
);
CREATE INDEX ON conversations (used);
CREATE INDEX ON conversations USING hash (scope);

CREATE TABLE observations (
    seq BIGSERIAL PRIMARY KEY,
    conversation TEXT NOT NULL,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL, -- of its text and labels
    kind BIGINT NOT NULL, -- the bits of `state::observations::Kind`
    at BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    body BYTEA NOT NULL, -- MessagePack
    meanings BYTEA NOT NULL, -- MessagePack
    text_digest TEXT,
    UNIQUE (conversation, digest)
);
CREATE INDEX ON observations (conversation, kind, at, seq, bytes);
CREATE INDEX ON observations (at);

CREATE TABLE forgotten (
    mark TEXT PRIMARY KEY, -- the start of a conversation's key
    scope TEXT NOT NULL,
    kinds BIGINT NOT NULL -- the kinds of all that was dropped from it
);

CREATE TABLE challenged_calls (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    due BIGINT NOT NULL,
    body TEXT NOT NULL -- JSON: what a yes would confirm
);
CREATE INDEX ON challenged_calls (due);

CREATE TABLE confirmations (
    digest TEXT PRIMARY KEY, -- of the scope, and of a value or a whole call
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    due BIGINT NOT NULL -- when it ends
);
CREATE INDEX ON confirmations (due);

CREATE TABLE kept_seals (
    digest TEXT PRIMARY KEY, -- of the store's name, the scope and the text
    scope TEXT NOT NULL,
    seal TEXT NOT NULL
);

-- An entry that was closed and is held again keeps its id. This tells one stay in the queue from the next.
ALTER TABLE held ADD COLUMN arrival BIGINT NOT NULL DEFAULT 0;

CREATE TABLE reviews (
    seq BIGSERIAL PRIMARY KEY,
    at BIGINT NOT NULL,
    held TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reviewer TEXT NOT NULL, -- empty for a user's answer and for an expiry
    scope TEXT NOT NULL,
    origin TEXT NOT NULL,
    source TEXT NOT NULL,
    entry_id TEXT NOT NULL,
    action TEXT NOT NULL -- the one that had stopped the entry
);
CREATE INDEX ON reviews (at);
CREATE INDEX ON reviews (held);

-- A deletion finds its records by these.
ALTER TABLE decisions ADD COLUMN text_digest TEXT DEFAULT ''; -- empty if it is not known, and null once the text is deleted
ALTER TABLE decisions ADD COLUMN quotations TEXT; -- the pieces of other texts that the verdict has
ALTER TABLE held ADD COLUMN text_digest TEXT;
ALTER TABLE held ADD COLUMN quotations TEXT;
CREATE INDEX ON held (text_digest);
CREATE INDEX held_by_quotations ON held USING hash (scope) WHERE quotations IS NOT NULL;
CREATE INDEX ON decisions (text_digest);
CREATE INDEX decisions_by_quotations ON decisions USING hash (scope) WHERE quotations IS NOT NULL;
CREATE INDEX replaced_decisions ON decisions USING hash (entry_id) WHERE is_replaced = 1 AND text_digest IS NOT NULL;
CREATE INDEX ON observations (text_digest);

CREATE TABLE deleted_references (
    baseline TEXT NOT NULL, -- its id
    digest TEXT NOT NULL, -- of the scope and the text
    scope TEXT NOT NULL,
    PRIMARY KEY (baseline, digest)
);

-- An open entry counts towards the quota of its writer, by its weight.
ALTER TABLE held ADD COLUMN writer TEXT;
ALTER TABLE held ADD COLUMN weight BIGINT NOT NULL DEFAULT 1;
CREATE INDEX held_by_writer ON held (writer, status, weight)
    WHERE writer IS NOT NULL AND status NOT IN ('released', 'discarded');

-- A whole scope may be longer than the keys of PostgreSQL's B-tree.
CREATE INDEX open_challenges ON held (substr(scope, 1, 200), status, seq) WHERE status = 'challenged';
