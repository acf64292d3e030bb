//! A user's answer to a challenge. The user may be the attacker, so an answer can do little.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::paging::paged;
use super::{Review, already_decided};
use crate::error::{Error, Result};
use crate::held::{Event, HeldEntry, HeldStatus};
use crate::pipeline::apply;

impl Review {
    /// The challenges that the user of exactly this scope can still answer, oldest first, read a few at a time.
    pub fn challenges<'a>(&'a self, scope: Option<&'a str>) -> impl Iterator<Item = Result<HeldEntry>> + 'a {
        paged(move |last: Option<&HeldEntry>| {
            let after = last.map(|last| last.id.as_str());
            self.state.open_challenges(scope.unwrap_or_default(), Timestamp::now(), after)
        })
    }

    /// Takes the user's yes to a challenge, and returns the entry sealed as `watch`. Calibration
    /// never learns from it. Store it yourself, unless it has a `destination`.
    ///
    /// `scope` is that of the user who answered. It fails for another scope's entry, for one that
    /// was never challenged, and once the time for an answer has passed.
    pub fn confirm(&self, id: &str, scope: Option<&str>) -> Result<Entry> {
        self.decide(self.challenged(id, scope)?, Event::ConfirmedByUser, None)
    }

    /// Takes the user's no, and discards the entry. It fails as [`confirm`](Self::confirm) does.
    pub fn decline(&self, id: &str, scope: Option<&str>) -> Result<()> {
        self.decide(self.challenged(id, scope)?, Event::DeclinedByUser, None).map(drop)
    }

    /// Takes the user's yes to a challenged call, which may then be made. The values that its question named
    /// are not asked about again in this scope.
    ///
    /// `id` is the verdict's `challenge`, and `scope` is the call's. It fails once the time for an answer has passed.
    pub fn confirm_call(&self, id: &str, scope: Option<&str>) -> Result<()> {
        self.answer_call(id, scope, true)
    }

    /// Takes the user's no to a challenged call. It fails as [`confirm_call`](Self::confirm_call) does.
    pub fn decline_call(&self, id: &str, scope: Option<&str>) -> Result<()> {
        self.answer_call(id, scope, false)
    }

    fn answer_call(&self, id: &str, scope: Option<&str>, is_yes: bool) -> Result<()> {
        if !apply::answer_to_call(&self.state, id, scope, is_yes)? {
            return Err(Error::NotFound(format!("this scope has no open challenge `{id}` on a call")));
        }
        Ok(())
    }

    fn challenged(&self, id: &str, scope: Option<&str>) -> Result<HeldEntry> {
        self.expire_challenge(id)?;
        let is_own =
            |held: &HeldEntry| held.entry.scope.as_deref() == scope.filter(|scope| !scope.is_empty());
        // Another scope's entry gets the message of a missing one, so that a user learns nothing of it.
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

    /// Whoever looks at one entry does this first, and so never waits for other scopes' challenges.
    pub(super) fn expire_challenge(&self, id: &str) -> Result<()> {
        if let Some(held) = self.state.overdue_challenge(id, Timestamp::now())? {
            apply::decision(&self.state, held, Event::Expired, None)?;
        }
        Ok(())
    }

    /// Whoever lists the queue does this first, so no process needs a timer.
    pub(super) fn expire_challenges(&self) -> Result<()> {
        const AT_ONCE: usize = 120;
        let now = Timestamp::now();
        let mut after = None;
        loop {
            let overdue = self.state.overdue_challenges(now, after.as_deref(), AT_ONCE)?;
            let Some(last) = overdue.last() else { return Ok(()) };
            after = Some(last.id.clone());
            apply::expiries(&self.state, overdue, now)?;
        }
    }
}
