//! What the state remembers of the guards that were put in force on it.

use serde::de::DeserializeOwned;

use super::database::{Durability, Turn, json, params};
use super::{State, StoredBaseline, baselines};
use crate::error::Result;
use crate::policy::{Policy, SavedLayer};

pub(crate) struct Remembered {
    /// The last policy that the state was given.
    pub policy: Option<Policy>,
    /// How many days the log spanned when the state came from a format that remembered no policy.
    pub inherited_log_days: u16,
}

/// All that changes when a guard is put in force.
pub(crate) struct Deployed<'a> {
    /// It is `None` if the caller gave no policy.
    pub policy: Option<&'a Policy>,
    /// The id by which the log names the guard's detectors.
    pub ensemble_id: &'a str,
    /// Their fingerprints, in JSON.
    pub ensemble: &'a str,
    pub baselines: &'a [StoredBaseline],
}

impl State {
    pub fn remembered(&self) -> Result<Remembered> {
        let mut row = self.read_one("SELECT policy, inherited_log_days FROM deployment", &[])?;
        let saved: Option<Vec<SavedLayer>> = row.json_or_none()?;
        let inherited_log_days = row.count()?.try_into().unwrap_or(u16::MAX);
        Ok(Remembered { policy: saved.map(Policy::from_saved).transpose()?, inherited_log_days })
    }

    pub fn deploy(&self, deployed: &Deployed) -> Result<()> {
        let policy = deployed.policy.map(|policy| json(&policy.to_saved())).transpose()?;
        let turn = if deployed.baselines.is_empty() { Turn::Shared } else { Turn::Baselines };
        self.write(turn, Durability::Synced, |db| {
            if let Some(policy) = &policy {
                db.run("UPDATE deployment SET policy = ?1 WHERE policy != ?1", params![policy])?;
            }
            if !self.supplied_keys.is_empty() {
                db.run("UPDATE deployment SET has_supplied_keys = 1 WHERE has_supplied_keys = 0", &[])?;
            }
            let sql = "INSERT INTO ensembles (id, body) VALUES (?1, ?2) ON CONFLICT (id) DO NOTHING";
            db.run(sql, params![deployed.ensemble_id, deployed.ensemble])?;
            deployed.baselines.iter().try_for_each(|baseline| baselines::replace(db, baseline))
        })
    }

    /// The fingerprints of the detectors that the log names by this id.
    pub fn ensemble<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        Ok(self.read("SELECT body FROM ensembles WHERE id = ?1", params![id], |mut row| row.json())?.pop())
    }
}
