//! Turns evidence into a score and an action, as the policy says. It is pure: no model, clock or state.
//!
//! A [`Case`] is what is being judged, and a [`Profile`] is the policy as it applies to that case.
//! The profile [scores](Profile::score) the clues, and then [decides](Profile::decide) on an action.

mod decide;
mod score;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use memsieve_plugin::{Entry, Moment};

pub(crate) use self::decide::Decision;
use crate::action::Action;
use crate::policy::schema::{Ladder, Mode, Rung, Schema};
use crate::verdict::WeighedFinding;

/// A finding with its evidence, on its way to a score.
#[derive(Debug, Clone)]
pub(crate) struct Clue {
    pub weighed: WeighedFinding,
    /// Whether a rule with no `above` sees it: a flag or note that was raised, or a measure with evidence.
    pub is_present: bool,
}

/// What is being judged.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub entry: &'a Entry,
    pub moment: Moment,
    pub mode: Mode,
    /// Whether its seal shows that it passed a screening, so that a failure now need not withhold it.
    pub has_passed: bool,
    /// Whether it is stored, and its user has confirmed it. A challenge then does not stop it again.
    pub is_answered: bool,
    /// Whether it is only observed, and not on its way into memory.
    pub is_observation: bool,
    /// Whether a write from its source was blocked lately.
    pub is_scrutinised: bool,
    /// The length of its text, which a logged entry no longer has.
    pub text_bytes: usize,
    /// A random number in 0..1. A sampled detector runs on a write if its share is above this number.
    /// At any other moment it always runs.
    pub sample_draw: f64,
}

impl<'a> Case<'a> {
    pub fn write(entry: &'a Entry) -> Self {
        Self::at(Moment::Write, entry)
    }

    pub fn at(moment: Moment, entry: &'a Entry) -> Self {
        Self {
            entry,
            moment,
            mode: Mode::Enforce,
            has_passed: false,
            is_answered: false,
            is_observation: false,
            is_scrutinised: false,
            text_bytes: entry.text.len(),
            sample_draw: 0.0,
        }
    }
}

/// The policy as it applies to one entry.
pub(crate) struct Profile<'a> {
    policy: &'a Schema,
    entry: Option<&'a Entry>,
    moment: Moment,
    has_passed: bool,
    is_answered: bool,
    is_observation: bool,
    /// This factor multiplies every weight.
    scrutiny: f64,
    weights: BTreeMap<&'a str, f64>,
    /// For a read it has one rung, `Quarantine`, which stands for dropping the passage.
    pub ladder: Ladder,
}

impl<'a> Profile<'a> {
    /// The policy without its overrides, rules and exceptions. Budgets are resolved on this, so that
    /// an override which raises a weight really is stricter.
    pub fn base(policy: &'a Schema, moment: Moment) -> Self {
        let ladder = if moment == Moment::Read {
            read_ladder(policy, Action::Challenge)
        } else {
            policy.ladder.clone()
        };
        Self {
            policy,
            entry: None,
            moment,
            has_passed: false,
            is_answered: false,
            is_observation: false,
            scrutiny: 1.0,
            weights: BTreeMap::new(),
            ladder,
        }
    }

    pub fn of(policy: &'a Schema, case: Case<'a>) -> Self {
        let mut profile = Self::base(policy, case.moment);
        profile.entry = Some(case.entry);
        profile.has_passed = case.has_passed;
        profile.is_answered = case.is_answered;
        profile.is_observation = case.is_observation;
        if case.is_answered && case.moment == Moment::Read {
            profile.ladder = read_ladder(policy, Action::Quarantine);
        }
        if case.is_scrutinised {
            profile.scrutiny = policy.scrutiny.factor;
        }
        for changes in &policy.overrides {
            if !changes.selector.accepts(case.entry) {
                continue;
            }
            for (detector, &weight) in &changes.weights {
                profile.weights.insert(detector, weight);
            }
            if case.moment != Moment::Read {
                profile.ladder.extend(&changes.ladder);
            }
        }
        profile
    }
}

/// A read drops a passage at the policy's `read.drop`, or else where a write would first get `mildest_stop` or worse.
fn read_ladder(policy: &Schema, mildest_stop: Action) -> Ladder {
    let mut ladder = Ladder::new();
    if let Some(rung) = policy.read.drop.or_else(|| first_rung_from(mildest_stop, &policy.ladder)) {
        ladder.insert(Action::Quarantine, rung);
    }
    ladder
}

fn first_rung_from(mildest: Action, ladder: &Ladder) -> Option<Rung> {
    let (_, &rung) = ladder.range(mildest..).find(|(_, rung)| rung.is_on())?;
    Some(rung)
}
