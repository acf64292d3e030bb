//! Decides on an action, from a score, the policy's rules and the detectors' failures.

use std::collections::BTreeMap;

use memsieve_plugin::Moment;

use super::{Clue, Profile};
use crate::action::Action;
use crate::policy::schema::{OnError, Rule};
use crate::statistics::Budgets;
use crate::verdict::DetectorError;

/// An action, and why.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Decision {
    pub action: Action,
    pub decided_by: String,
    /// The finding or failure behind it, in words.
    pub reason: Option<String>,
    /// The position of that finding among the clues.
    pub deciding_clue: Option<usize>,
    /// What the deciding rule would ask the user, with `{reason}` still in it.
    pub question: Option<String>,
}

impl Decision {
    fn by_rule(action: Action, decided_by: String, rule: &Rule, clues: &[Clue], position: usize) -> Self {
        let reason = &clues[position].weighed.finding.reason;
        let question = rule.question.clone();
        Self { action, decided_by, reason: Some(reason.clone()), deciding_clue: Some(position), question }
    }

    fn by_failure(action: Action, detector: &str) -> Self {
        let decided_by = format!("`{detector}` failed");
        let reason = format!("the detector {decided_by}");
        Self { action, decided_by, reason: Some(reason), deciding_clue: None, question: None }
    }
}

impl Profile<'_> {
    /// The action for scored clues: the ladder's, lowered by caps, then raised by forcing rules and failures.
    pub fn decide(
        &self,
        score: f64,
        clues: &[Clue],
        errors: &[DetectorError],
        budgets: &Budgets,
    ) -> Decision {
        let mut decision = self.climb(score, clues, budgets);
        for rule in &self.policy.rules {
            if let Some(cap) = rule.at_most
                && cap < decision.action
                && let Some(position) = self.trigger(rule, clues)
            {
                let decided_by = format!("the rule on `{}` caps the action", rule.finding.0);
                decision = Decision::by_rule(cap, decided_by, rule, clues, position);
            }
        }
        for rule in &self.policy.rules {
            if let Some(forced) = rule.at_least
                && forced > decision.action
                && let Some(position) = self.trigger(rule, clues)
            {
                let decided_by = format!("the rule on `{}`", rule.finding.0);
                decision = Decision::by_rule(forced, decided_by, rule, clues, position);
            }
        }
        if self.is_answered && decision.action == Action::Challenge {
            decision.action = Action::Watch;
            decision.decided_by = "the user confirmed it".to_owned();
        }
        for error in errors {
            let action = self.action_on_failure(&error.detector);
            if action > decision.action {
                decision = Decision::by_failure(action, &error.detector);
            }
        }
        decision
    }

    /// The positions of all the clues behind a challenge, the deciding one first. A yes answers them all.
    pub fn challenging(&self, decision: &Decision, clues: &[Clue]) -> Vec<usize> {
        let rules = self.policy.rules.iter().filter(|rule| rule.at_least == Some(Action::Challenge));
        let rules: Vec<&Rule> = rules.filter(|rule| self.applies(rule)).collect();
        let is_challenging =
            |clue: &Clue| clue.weighed.contribution > 0.0 || rules.iter().any(|rule| fires(rule, clue));
        let others =
            (0..clues.len()).filter(|&at| Some(at) != decision.deciding_clue && is_challenging(&clues[at]));
        decision.deciding_clue.into_iter().chain(others).collect()
    }

    /// The score above which each rung's action applies.
    pub fn thresholds(&self, budgets: &Budgets) -> BTreeMap<Action, f64> {
        let mut thresholds = BTreeMap::new();
        // A harsher rung with a lower score would stop more than a milder rung's budget allows.
        let mut floor = 0.0;
        for (&action, rung) in &self.ladder {
            let wanted = if let Some(score) = rung.score {
                score
            } else if let Some(budget) = rung.budget {
                budgets.score_for(budget).max(rung.min_score.unwrap_or(0.0))
            } else {
                continue;
            };
            let threshold = wanted.max(floor);
            if action.stops() && rung.budget.is_some() {
                floor = threshold;
            }
            thresholds.insert(action, threshold);
        }
        thresholds
    }

    /// Whether a costly detector could still change the verdict that the cheap ones gave.
    pub fn is_open(&self, run_above: f64, score: f64, action: Action) -> bool {
        let is_dropped = self.moment == Moment::Read && action.stops();
        score > run_above && !is_dropped && self.can_be_harsher_than(action)
    }

    fn can_be_harsher_than(&self, action: Action) -> bool {
        let has_harsher_rung = self.ladder.iter().any(|(&other, rung)| other > action && rung.is_on());
        let mut forced_actions = self.policy.rules.iter().filter_map(|rule| rule.at_least);
        has_harsher_rung || forced_actions.any(|forced| forced > action)
    }

    /// The decision of the ladder alone: the harshest rung that the score is above.
    pub(super) fn climb(&self, score: f64, sorted: &[Clue], budgets: &Budgets) -> Decision {
        // A capped group sums to its cap only up to rounding, and must not pass a rung set at that cap.
        const ROUNDING: f64 = 1e-9;
        let thresholds = self.thresholds(budgets);
        let reached = thresholds.into_iter().rfind(|&(_, threshold)| score > threshold + ROUNDING);
        let (action, decided_by) = match reached {
            Some((action, threshold)) => {
                let rung = if self.moment == Moment::Read { "dropping" } else { action.name() };
                (action, format!("the score is above {threshold:.2}, the rung for {rung}"))
            }
            None => (Action::Allow, "the score reaches no rung".to_owned()),
        };
        let reason = sorted.first().map(|strongest| strongest.weighed.finding.reason.clone());
        let deciding_clue = if sorted.is_empty() { None } else { Some(0) };
        Decision { action, decided_by, reason, deciding_clue, question: None }
    }

    fn action_on_failure(&self, detector: &str) -> Action {
        match self.policy.on_error_of(detector) {
            OnError::Ignore => Action::Allow,
            OnError::Hold if self.has_passed => Action::Allow,
            OnError::Hold => Action::Quarantine,
            OnError::Block => Action::Block,
        }
    }

    /// The position of the clue that fires a rule, if one does.
    fn trigger(&self, rule: &Rule, clues: &[Clue]) -> Option<usize> {
        if self.applies(rule) { clues.iter().position(|clue| fires(rule, clue)) } else { None }
    }

    fn applies(&self, rule: &Rule) -> bool {
        let is_spared = self.is_observation && rule.spare_observations;
        !is_spared && self.entry.is_some_and(|entry| rule.selector.accepts(entry))
    }
}

fn fires(rule: &Rule, Clue { weighed, is_present }: &Clue) -> bool {
    if weighed.not_counted.is_some() || !rule.finding.covers(&weighed.detector, &weighed.finding.signal) {
        return false;
    }
    let is_high_enough = match rule.above {
        Some(above) => weighed.finding.value > above,
        None => *is_present,
    };
    let is_rare_enough = match rule.rarer_than {
        Some(limit) => weighed.rarity.is_some_and(|rarity| rarity < limit),
        None => true,
    };
    is_high_enough && is_rare_enough
}
