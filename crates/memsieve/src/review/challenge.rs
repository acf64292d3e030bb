//! A user's answer to a challenge. The user may be the attacker, so an answer can do little.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::{Decider, Review, already_decided};
use crate::{Action, Error, HeldEntry, HeldStatus, Result};

impl Review {
    /// Takes the user's yes to a challenge, and returns the entry sealed as `watch`. Calibration
    /// never learns from it. Store it yourself, unless it has a `destination`.
    ///
    /// `scope` is that of the user who answered. It fails for another scope's entry, for one that
    /// was never challenged, and once the time for an answer has passed.
    pub fn confirm(&self, id: &str, scope: Option<&str>) -> Result<Entry> {
        let mut held = self.challenged(id, scope)?;
        held.entry.seal = Some(self.keyring()?.seal_confirmed(&held.entry, &held.screening));
        overrule(&mut held, Action::Watch, "the user confirmed it");
        let status = HeldStatus::once_let_through(&held.entry);
        self.decide(held, status, Decider::User)
    }

    /// Takes the user's no, and discards the entry. It fails as [`confirm`](Self::confirm) does.
    pub fn decline(&self, id: &str, scope: Option<&str>) -> Result<()> {
        self.reject(self.challenged(id, scope)?, Decider::User)
    }

    fn challenged(&self, id: &str, scope: Option<&str>) -> Result<HeldEntry> {
        self.expire_challenges()?;
        let is_own =
            |held: &HeldEntry| held.entry.scope.as_deref() == scope.filter(|scope| !scope.is_empty());
        // One message for both, so that a user learns nothing of other scopes.
        let held = self.state.held_entry(id)?.filter(is_own);
        let held = held.ok_or_else(|| Error::NotFound(format!("this scope has no challenge `{id}`")))?;
        match held.status {
            HeldStatus::Challenged => Ok(held),
            status if HeldStatus::UNDECIDED.contains(&status) => {
                Err(Error::Conflict(format!("held entry `{id}` waits for a reviewer, not for its user")))
            }
            _ => Err(already_decided(&held)),
        }
    }

    /// Whoever looks at the queue does this first, so no process needs a timer.
    pub(super) fn expire_challenges(&self) -> Result<()> {
        loop {
            let overdue = self.state.overdue_challenges(Timestamp::now())?;
            if overdue.is_empty() {
                return Ok(());
            }
            for mut held in overdue {
                overrule(&mut held, Action::Quarantine, "the user did not answer the challenge");
                self.advance(&mut held, HeldStatus::Held, Decider::Host)?;
            }
        }
    }
}

fn overrule(held: &mut HeldEntry, action: Action, decided_by: &str) {
    let verdict = &mut held.verdict;
    (verdict.action, verdict.decided_by, verdict.question) = (action, decided_by.to_owned(), None);
}
