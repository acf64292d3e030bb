//! What the pipeline must know of the state before it resolves an entry. For most entries it takes one query.

use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::{Param, Row, params};
use super::{Scope, Standing, State, label, recalls, revocations};
use crate::error::Result;
use crate::revocation::Revocations;
use crate::seal::{Admission, Keyring};

/// SQL for the two numbers of a [`Version`].
macro_rules! authority_version {
    () => {
        "(SELECT max(seq) FROM keys), (SELECT revocation_order FROM deployment)"
    };
}

/// The keys and the revocations, which together say which seals hold.
pub(crate) struct Authority {
    pub keyring: Keyring,
    pub revocations: Revocations,
}

impl Authority {
    /// An admission that comes after every revocation so far.
    pub fn admission_now(&self, source: Option<String>) -> Admission {
        Admission { source, at: Timestamp::now(), revocation_order: self.revocations.order }
    }
}

/// These numbers change whenever any process changes the authority.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    newest_key: i64,
    revocation_order: i64,
}

pub(super) struct CachedAuthority {
    version: Version,
    authority: Arc<Authority>,
}

pub(crate) struct EntryFacts {
    pub authority: Arc<Authority>,
    /// The id of the scope's own baseline, or else of the deployment's.
    pub baseline_id: Option<String>,
    /// Each standing with which a read has shown the text to its scope.
    pub recalls: Vec<Standing>,
    /// Whether a reviewer has released this very text in this scope.
    pub is_released: bool,
    /// Whether some held entry is due to be screened again.
    pub is_any_waiting: bool,
}

pub(super) struct FactsQuestion<'a> {
    scope: &'a str,
    recall_digest: String,
    release_digest: String,
    now: Timestamp,
}

impl<'a> FactsQuestion<'a> {
    pub const SQL: &'static str = concat!(
        "SELECT ",
        authority_version!(),
        ", ",
        baseline_in_force!(),
        ", coalesce((SELECT 1 FROM recalls WHERE digest = ?2 LIMIT 1), 0),
        coalesce((SELECT 1 FROM released_texts WHERE digest = ?3), 0),
        coalesce((SELECT 1 FROM held WHERE status = 'waiting' AND due <= ?4 LIMIT 1), 0)"
    );

    pub fn about(entry: &'a Entry, now: Timestamp) -> Self {
        let scope = entry.scope.as_deref();
        let recall_digest = recalls::digest_of(scope, &entry.text);
        Self { scope: label(scope), recall_digest, release_digest: revocations::release_digest(entry), now }
    }

    pub fn params(&self) -> [Param<'_>; 4] {
        [self.scope.into(), (&self.recall_digest).into(), (&self.release_digest).into(), self.now.into()]
    }
}

impl State {
    pub fn entry_facts(&self, entry: &Entry, now: Timestamp) -> Result<EntryFacts> {
        let question = FactsQuestion::about(entry, now);
        self.facts_in(self.read_one(FactsQuestion::SQL, &question.params())?, &question)
    }

    pub(super) fn facts_in(&self, mut row: Row, question: &FactsQuestion) -> Result<EntryFacts> {
        Ok(EntryFacts {
            authority: self.authority_in(&mut row)?,
            baseline_id: row.label()?,
            recalls: if row.flag()? { self.recalls(&question.recall_digest)? } else { Vec::new() },
            is_released: row.flag()?,
            is_any_waiting: row.flag()?,
        })
    }

    /// The authority, and the id of the baseline in force for a scope.
    pub fn scope_facts(&self, scope: Scope) -> Result<(Arc<Authority>, Option<String>)> {
        let sql = concat!("SELECT ", authority_version!(), ", ", baseline_in_force!());
        let mut row = self.read_one(sql, params![label(scope)])?;
        let authority = self.authority_in(&mut row)?;
        Ok((authority, row.label()?))
    }

    pub fn authority(&self) -> Result<Arc<Authority>> {
        self.authority_in(&mut self.read_one(concat!("SELECT ", authority_version!()), &[])?)
    }

    /// Takes a version from the row, and reads the keys and revocations again only if that is new.
    fn authority_in(&self, row: &mut Row) -> Result<Arc<Authority>> {
        let version = Version { newest_key: row.integer()?, revocation_order: row.integer()? };
        if let Some(cached) = &*self.last_authority.lock()
            && cached.version == version
        {
            return Ok(Arc::clone(&cached.authority));
        }
        let revocations = Revocations { order: version.revocation_order, all: self.revocations()? };
        let authority = Arc::new(Authority { keyring: self.keyring()?, revocations });
        *self.last_authority.lock() = Some(CachedAuthority { version, authority: Arc::clone(&authority) });
        Ok(authority)
    }
}
