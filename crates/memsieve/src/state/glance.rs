//! What every write must know of the state, in one query. For most writes it shows that nothing more need be read.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::database::params;
use super::{State, label, trust};
use crate::{Error, Result};

pub(crate) struct Glance {
    /// The id of the scope's own baseline, or else of the deployment's.
    pub baseline: Option<String>,
    /// Keys are only ever added, so this changes whenever they do.
    pub newest_key: i64,
    /// Whether a read has shown the text to its scope.
    pub is_recalled: bool,
    pub is_vouched: bool,
    /// Whether some held entry is due to be screened again.
    pub is_any_waiting: bool,
}

impl State {
    pub fn glance(&self, entry: &Entry, recall_digest: &str, now: Timestamp) -> Result<Glance> {
        let sql = concat!(
            "SELECT ",
            baseline_in_force!(),
            ", coalesce((SELECT max(seq) FROM keys), 0),
            coalesce((SELECT 1 FROM recalls WHERE digest = ?2 LIMIT 1), 0),
            coalesce((SELECT 1 FROM vouched WHERE digest = ?3), 0),
            coalesce((SELECT 1 FROM held WHERE status = 'waiting' AND due <= ?4 LIMIT 1), 0)"
        );
        let (scope, vouch_digest) = (label(entry.scope.as_deref()), trust::vouch_digest(entry));
        let glance = self.read(sql, params![scope, recall_digest, &vouch_digest, now], |mut row| {
            Ok(Glance {
                baseline: row.label()?,
                newest_key: row.integer()?,
                is_recalled: row.flag()?,
                is_vouched: row.flag()?,
                is_any_waiting: row.flag()?,
            })
        });
        glance?.pop().ok_or_else(|| Error::state("the database gave no answer"))
    }
}
