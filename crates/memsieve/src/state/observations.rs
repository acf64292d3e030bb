//! What has entered each conversation, within the policy's bounds.
//!
//! Whatever is dropped leaves a mark, so that a conversation never looks more innocent than it was.

use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::{Forgotten, Observation, Origin};
use serde::{Deserialize, Serialize};

use super::database::{Durability, Row, Session, Turn, packed, params};
use super::{State, label, only_row};
use crate::digest;
use crate::error::Result;
use crate::meanings::Meanings;
use crate::policy::schema::{Conversations, Schema};
use crate::seal::Admission;

/// A mark is this much of a key: all that names the scope, and 32 bits for the conversation. Two
/// conversations that share a mark both lose trust.
const MARK_DIGITS: usize = 24;

/// Names one conversation in the state.
#[derive(Debug, Clone)]
pub(crate) struct ConversationKey {
    scope: String,
    digits: String,
}

impl ConversationKey {
    /// Takes the labels `conversation`, `conversation_scope` and `scope`.
    pub fn of(name: &Option<String>, its_scope: &Option<String>, scope: &Option<String>) -> Option<Self> {
        let name = name.as_ref()?;
        let scope = label(its_scope.as_deref().or(scope.as_deref())).to_owned();
        let of_scope = digest::of_bytes(scope.as_bytes());
        let of_name = digest::of_value(&(&scope, name));
        Some(Self { digits: [&of_scope[..16], &of_name[..24]].concat(), scope })
    }

    pub fn scope(&self) -> Option<&str> {
        if self.scope.is_empty() { None } else { Some(&self.scope) }
    }
}

#[derive(Clone)]
pub(crate) struct StoredObservation {
    pub seen: Observation,
    /// Its own admission, and those of its ancestors.
    pub admissions: Vec<Admission>,
    pub meanings: Option<Meanings>,
    /// The deletion of a memory finds it by this. It is `None` once that has removed its text.
    pub text_digest: Option<String>,
}

#[derive(Default)]
pub(crate) struct StoredConversation {
    pub observations: Vec<StoredObservation>,
    pub forgotten: Forgotten,
}

/// How much of each observation is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Text,
    TextAndMeanings,
}

/// This type is part of the state's format.
#[derive(Serialize, Deserialize)]
struct Body {
    text: Arc<str>,
    origin: Origin,
    source: Option<String>,
    is_recalled: bool,
    admissions: Vec<Admission>,
}

/// What is lost with an observation, as bits. The observations of the lowest number are dropped first.
struct Kind;

impl Kind {
    const ANY: i64 = 1;
    const UNTRUSTED: i64 = 2;
    const OUTSIDE_MEMORY: i64 = 4;
    const STOPPED: i64 = 8;
    const ALL: [i64; 4] = [Self::ANY, Self::UNTRUSTED, Self::OUTSIDE_MEMORY, Self::STOPPED];

    fn of(seen: &Observation) -> i64 {
        let bits = [
            (seen.is_untrusted(), Self::UNTRUSTED),
            (seen.is_outside_memory(), Self::OUTSIDE_MEMORY),
            (seen.is_stopped, Self::STOPPED),
        ];
        bits.into_iter().filter(|&(is_set, _)| is_set).fold(Self::ANY, |kind, (_, bit)| kind | bit)
    }

    fn forgotten(kinds: i64) -> Forgotten {
        Forgotten {
            has_any: kinds != 0,
            has_untrusted: kinds & Self::UNTRUSTED != 0,
            has_outside_memory: kinds & Self::OUTSIDE_MEMORY != 0,
            has_stopped: kinds & Self::STOPPED != 0,
        }
    }
}

impl State {
    pub fn conversation(&self, key: &ConversationKey, wanted: Wanted) -> Result<StoredConversation> {
        let columns = if wanted == Wanted::Text { "body" } else { "body, meanings" };
        let sql = format!(
            "SELECT kind, coalesce(text_digest, ''), {columns} FROM observations WHERE conversation = ?1 ORDER BY seq"
        );
        // The mark is read last. So an observation that is dropped meanwhile shows in one or the other.
        let of_mark = "SELECT kinds FROM forgotten WHERE mark = ?1";
        let [observed, mut marks] =
            self.read_each([(&sql, params![&key.digits]), (of_mark, params![&key.digits[..MARK_DIGITS]])])?;
        let observations =
            observed.into_iter().map(|row| observation_in(row, wanted)).collect::<Result<_>>()?;
        let kinds = marks.pop().map(|mut row| row.integer()).transpose()?;
        Ok(StoredConversation { observations, forgotten: Kind::forgotten(kinds.unwrap_or(0)) })
    }

    /// One that is there already keeps its place and its admissions, and stays stopped if it was.
    pub fn add_observations(
        &self,
        key: &ConversationKey,
        observations: &[StoredObservation],
        now: Timestamp,
        policy: &Schema,
    ) -> Result<()> {
        // A conversation may go on after a loss of power, and must not have lost its outside text.
        let has_untrusted = observations.iter().any(|stored| stored.seen.is_untrusted());
        let durability = if has_untrusted { Durability::Synced } else { Durability::Eventual };
        let limits = policy.conversations;
        self.sweep(now, policy.retention())?;
        self.write(Turn::Scope(&key.scope), durability, |db| {
            note_use(db, key, now, limits.max_per_scope)?;
            for stored in observations {
                if policy.can_keep_observed(&stored.seen.text) {
                    insert(db, key, stored, now, limits.max_bytes)?;
                } else {
                    mark(db, &key.digits, &key.scope, Kind::of(&stored.seen))?;
                }
            }
            // The two sides have a bound each, so that no flood of pages pushes the user's words out.
            trim(db, key, "kind = 1", limits)?;
            trim(db, key, "kind > 1", limits)
        })
    }
}

fn observation_in(mut row: Row, wanted: Wanted) -> Result<StoredObservation> {
    let kind = row.integer()?;
    let text_digest = row.label()?;
    let Body { text, origin, source, is_recalled, admissions } = row.unpacked()?;
    let mut seen = Observation::new(text, origin);
    seen.source = source;
    seen.is_recalled = is_recalled;
    seen.is_stopped = kind & Kind::STOPPED != 0;
    let meanings = if wanted == Wanted::TextAndMeanings { row.unpacked()? } else { None };
    Ok(StoredObservation { seen, admissions, meanings, text_digest })
}

/// Notes that a conversation is in use. A new one may push out the scope's least recently used.
fn note_use(db: &mut dyn Session, key: &ConversationKey, now: Timestamp, max_per_scope: usize) -> Result<()> {
    let sql = "UPDATE conversations SET used = ?2 WHERE key = ?1 RETURNING 1";
    if !db.query(sql, params![&key.digits, now.as_microsecond()])?.is_empty() {
        return Ok(());
    }
    let sql = "DELETE FROM conversations WHERE key IN
        (SELECT key FROM conversations WHERE scope = ?1 ORDER BY used DESC LIMIT 8 OFFSET ?2) RETURNING key";
    for mut row in db.query(sql, params![&key.scope, max_per_scope - 1])? {
        drop_where(db, "conversation = ?1", params![&row.text()?])?;
    }
    let sql = "INSERT INTO conversations (key, scope, used) VALUES (?1, ?2, ?3)";
    db.run(sql, params![&key.digits, &key.scope, now.as_microsecond()])
}

fn insert(
    db: &mut dyn Session,
    key: &ConversationKey,
    stored: &StoredObservation,
    now: Timestamp,
    max_bytes: usize,
) -> Result<()> {
    let Observation { text, origin, source, is_recalled, .. } = stored.seen.clone();
    let kind = Kind::of(&stored.seen);
    let digest = digest::of_value(&(&text, origin, &source, is_recalled));
    let body = packed(&Body { text, origin, source, is_recalled, admissions: stored.admissions.clone() })?;
    let meanings = packed(&stored.meanings)?;
    let bytes = body.len() + meanings.len();
    if bytes > max_bytes {
        return mark(db, &key.digits, &key.scope, kind);
    }
    let sql =
        "INSERT INTO observations (conversation, scope, digest, kind, at, bytes, body, meanings, text_digest)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
        ON CONFLICT (conversation, digest) DO UPDATE SET kind = observations.kind | ?4, at = ?5";
    db.run(
        sql,
        params![
            &key.digits,
            &key.scope,
            &digest[..32],
            kind,
            now,
            bytes,
            body,
            meanings,
            &stored.text_digest
        ],
    )
}

/// Drops observations of one side of a conversation, until that side is within its bounds.
fn trim(db: &mut dyn Session, key: &ConversationKey, side: &str, limits: Conversations) -> Result<()> {
    let of_side = format!("FROM observations WHERE conversation = ?1 AND {side}");
    let totals = format!("SELECT count(*), CAST(coalesce(sum(bytes), 0) AS BIGINT) {of_side}");
    let mut row = only_row(db.query(&totals, params![&key.digits])?)?;
    let mut count = row.count()?;
    let mut bytes = row.count()?;
    while count > limits.max_observations || bytes > limits.max_bytes {
        let next = format!("SELECT seq, bytes {of_side} ORDER BY kind, at, seq LIMIT 1");
        let mut row = only_row(db.query(&next, params![&key.digits])?)?;
        drop_where(db, "seq = ?1", params![row.integer()?])?;
        count -= 1;
        bytes -= row.count()?;
    }
    Ok(())
}

/// Drops some of what was last observed before `horizon`, in the scopes that nobody is writing.
pub(super) fn forget_older(db: &mut dyn Session, horizon: Timestamp, at_most: usize) -> Result<()> {
    let is_due = "at < ?1 AND can_take_scope(scope)";
    let its_mark = format!("substr(conversation, 1, {MARK_DIGITS})");
    // SQLite has no aggregate that joins bits.
    let kinds = Kind::ALL.map(|bit| format!("max(kind & {bit})")).join(" + ");
    let sql = format!(
        "INSERT INTO forgotten (mark, scope, kinds) SELECT mark, min(scope), {kinds}
            FROM (SELECT {its_mark} AS mark, scope, kind FROM observations WHERE {is_due} LIMIT ?2) AS due
            WHERE TRUE GROUP BY mark ON CONFLICT (mark) DO UPDATE SET kinds = forgotten.kinds | excluded.kinds"
    );
    db.run(&sql, params![horizon, at_most])?;
    // This may meet other rows than that did, so it drops only those whose mark is there.
    let is_marked = format!(
        "EXISTS (SELECT 1 FROM forgotten WHERE mark = {its_mark} AND kinds & observations.kind = observations.kind)"
    );
    let sql = format!(
        "DELETE FROM observations WHERE at < ?1 AND {is_marked}
            AND seq IN (SELECT seq FROM observations WHERE {is_due} LIMIT ?2)"
    );
    db.run(&sql, params![horizon, at_most])
}

/// Takes the text out of the observation whose `body` is next in the row, and returns it. Its labels and admissions
/// stay, so that a revocation still reaches its conversation.
pub(super) fn remove_text(db: &mut dyn Session, seq: i64, mut row: Row) -> Result<Arc<str>> {
    let mut body: Body = row.unpacked()?;
    let text = std::mem::take(&mut body.text);
    let body = packed(&body)?;
    // The digest gives way too, so that the same text can be observed anew.
    let sql = "UPDATE observations SET digest = ?2, bytes = ?3, body = ?4, meanings = ?5, text_digest = NULL
        WHERE seq = ?1 RETURNING conversation, scope, kind";
    let no_meanings = packed(&None::<Meanings>)?;
    let mut row =
        only_row(db.query(sql, params![seq, &format!("deleted {seq}"), body.len(), body, no_meanings])?)?;
    mark(db, &row.text()?, &row.text()?, row.integer()?)?;
    Ok(text)
}

/// Deletes observations, and leaves their marks.
fn drop_where(db: &mut dyn Session, condition: &str, values: &[super::Param]) -> Result<()> {
    let sql = format!("DELETE FROM observations WHERE {condition} RETURNING conversation, scope, kind");
    for mut row in db.query(&sql, values)? {
        mark(db, &row.text()?, &row.text()?, row.integer()?)?;
    }
    Ok(())
}

fn mark(db: &mut dyn Session, conversation: &str, scope: &str, kind: i64) -> Result<()> {
    let sql = "INSERT INTO forgotten (mark, scope, kinds) VALUES (?1, ?2, ?3)
        ON CONFLICT (mark) DO UPDATE SET kinds = forgotten.kinds | ?3";
    db.run(sql, params![&conversation[..MARK_DIGITS], scope, kind])
}
