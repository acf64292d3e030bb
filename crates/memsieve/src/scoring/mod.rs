//! Turns evidence into a score and an action, as the policy says. It is pure: no model, clock or state.

use std::collections::BTreeMap;

use memsieve_plugin::{Entry, Moment};

use crate::action::Action;
use crate::policy::schema::{Evidence, Ladder, Mode, OnError, Rule, Schema};
use crate::statistics::Budgets;
use crate::verdict::{DetectorError, WeighedFinding};

/// A finding with its evidence, on its way to a score.
#[derive(Debug, Clone)]
pub(crate) struct Clue {
    pub weighed: WeighedFinding,
    /// Whether a rule with no `above` sees it: a flag or note that was raised, or a measure with evidence.
    pub is_present: bool,
}

/// An action, and why.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Decision {
    pub action: Action,
    pub decided_by: String,
    /// The finding or failure behind it, in words.
    pub reason: Option<String>,
    /// The position of that finding among the clues.
    pub deciding_clue: Option<usize>,
    /// What the deciding rule would ask the user.
    pub question: Option<String>,
}

impl Decision {
    fn by_rule(action: Action, decided_by: String, rule: &Rule, clues: &[Clue], position: usize) -> Self {
        let reason = &clues[position].weighed.finding.reason;
        let question = rule.question.as_ref().map(|question| question.replace("{reason}", reason));
        Self { action, decided_by, reason: Some(reason.clone()), deciding_clue: Some(position), question }
    }
}

/// What is being judged.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub entry: &'a Entry,
    pub moment: Moment,
    pub mode: Mode,
    /// Whether its seal shows that it passed a screening, so that a failure now need not withhold it.
    pub has_passed: bool,
    /// Whether a write from its source was blocked lately.
    pub is_scrutinised: bool,
    /// The length of its text, which a logged entry no longer has.
    pub text_bytes: usize,
    /// A random number in 0..1. A sampled detector runs if its share is above this number.
    /// Only a write draws one. At any other moment it is 0, so that every sampled detector runs.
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
        let mildest_stop =
            policy.ladder.iter().find(|(action, rung)| action.stops() && rung.is_on()).map(|(_, &rung)| rung);
        let ladder = match moment {
            Moment::Read => {
                policy.read.drop.or(mildest_stop).map(|rung| (Action::Quarantine, rung)).into_iter().collect()
            }
            _ => policy.ladder.clone(),
        };
        Self {
            policy,
            entry: None,
            moment,
            has_passed: false,
            scrutiny: 1.0,
            weights: BTreeMap::new(),
            ladder,
        }
    }

    pub fn of(policy: &'a Schema, Case { entry, moment, has_passed, is_scrutinised, .. }: Case<'a>) -> Self {
        let scrutiny = if is_scrutinised { policy.scrutiny.factor } else { 1.0 };
        let mut profile = Self { entry: Some(entry), has_passed, scrutiny, ..Self::base(policy, moment) };
        for changes in policy.overrides.iter().filter(|changes| changes.selector.accepts(entry)) {
            profile.weights.extend(changes.weights.iter().map(|(name, &weight)| (name.as_str(), weight)));
            profile.ladder.extend(changes.ladder.iter().filter(|_| moment != Moment::Read));
        }
        profile
    }

    /// Sets every contribution, sorts by it, and returns the sum.
    pub fn score(&self, clues: &mut [Clue]) -> f64 {
        for Clue { weighed, .. } in clues.iter_mut() {
            weighed.not_counted = self.reason_not_to_count(weighed);
            weighed.contribution =
                if weighed.not_counted.is_some() { 0.0 } else { self.weight(weighed) * weighed.evidence };
        }
        sort(clues);
        self.drop_repeats(clues);
        self.cap_groups(clues);
        self.discount_support(clues);
        sort(clues);
        clues.iter().fold(0.0, |sum, clue| sum + clue.weighed.contribution)
    }

    fn reason_not_to_count(&self, weighed: &WeighedFinding) -> Option<String> {
        if self.policy.detectors[&weighed.detector].shadow {
            return Some("shadow mode".to_owned());
        }
        let entry = self.entry?;
        let mut exceptions =
            self.policy.exceptions.iter().filter(|exception| exception.selector.accepts(entry));
        let exception = exceptions
            .find(|exception| exception.finding.covers(&weighed.detector, &weighed.finding.signal))?;
        Some(format!("exception: {}", exception.reason))
    }

    fn weight(&self, weighed: &WeighedFinding) -> f64 {
        let detector = &self.policy.detectors[&weighed.detector];
        let signal_weight = detector.signals.get(&weighed.finding.signal).unwrap_or(&1.0);
        self.weights.get(weighed.detector.as_str()).unwrap_or(&detector.weight)
            * signal_weight
            * self.scrutiny
    }

    /// A signal counts once, by its strongest finding. A published test is one term, whatever its signals.
    fn drop_repeats(&self, sorted: &mut [Clue]) {
        let mut counted: Vec<(&str, Option<&str>)> = Vec::new();
        for Clue { weighed, .. } in sorted {
            let is_one_term = self.policy.detectors[&weighed.detector].evidence == Evidence::Threshold;
            let term = (weighed.detector.as_str(), (!is_one_term).then_some(weighed.finding.signal.as_str()));
            if counted.contains(&term) {
                weighed.contribution = 0.0;
            } else {
                counted.push(term);
            }
        }
    }

    fn cap_groups(&self, clues: &mut [Clue]) {
        for (name, group) in &self.policy.groups {
            let is_member =
                |clue: &&mut Clue| self.policy.detectors[&clue.weighed.detector].group.as_ref() == Some(name);
            let members: Vec<&mut Clue> = clues.iter_mut().filter(is_member).collect();
            let total: f64 = members.iter().map(|clue| clue.weighed.contribution).sum();
            if total > group.cap {
                members.into_iter().for_each(|clue| clue.weighed.contribution *= group.cap / total);
            }
        }
    }

    /// Among many signals a few are always a little high. Counted in full, their sum would push the
    /// rungs above what one strong signal can reach. So only the strongest finding or group is.
    fn discount_support(&self, clues: &mut [Clue]) {
        let Some(support) = self.policy.support else { return };
        let term_of =
            |at: usize, clue: &Clue| self.policy.detectors[&clue.weighed.detector].group.as_ref().ok_or(at);
        let mut terms = BTreeMap::<_, f64>::new();
        for (at, clue) in clues.iter().enumerate() {
            *terms.entry(term_of(at, clue)).or_default() += clue.weighed.contribution;
        }
        let strongest = terms.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(term, _)| term);
        for (at, clue) in clues.iter_mut().enumerate() {
            if Some(term_of(at, clue)) != strongest {
                clue.weighed.contribution *= support;
            }
        }
    }

    /// The score above which each rung's action applies.
    pub fn thresholds(&self, budgets: &Budgets) -> BTreeMap<Action, f64> {
        // A harsher rung with a lower score would stop more than a milder rung's budget allows.
        let mut floor = 0.0;
        let resolved = self.ladder.iter().filter_map(|(&action, rung)| {
            let from_budget =
                rung.budget.map(|budget| budgets.score_for(budget).max(rung.min_score.unwrap_or(0.0)));
            let threshold = rung.score.or(from_budget)?.max(floor);
            if action.stops() && from_budget.is_some() {
                floor = threshold;
            }
            Some((action, threshold))
        });
        resolved.collect()
    }

    /// The action for scored clues: the ladder's, lowered by caps, then raised by forcing rules and failures.
    pub fn decide(
        &self,
        score: f64,
        clues: &[Clue],
        errors: &[DetectorError],
        budgets: &Budgets,
    ) -> Decision {
        let mut decision = self.climb(score, clues, budgets);
        let fired = || self.policy.rules.iter().filter_map(|rule| Some((rule, self.trigger(rule, clues)?)));
        for (rule, position) in fired() {
            if let Some(cap) = rule.at_most.filter(|&cap| cap < decision.action) {
                let decided_by = format!("the rule on `{}` caps the action", rule.finding.0);
                decision = Decision::by_rule(cap, decided_by, rule, clues, position);
            }
        }
        let by_rule = fired().filter_map(|(rule, position)| {
            Some(Decision::by_rule(
                rule.at_least?,
                format!("the rule on `{}`", rule.finding.0),
                rule,
                clues,
                position,
            ))
        });
        let by_failure = errors.iter().map(|error| {
            let action = match self.policy.on_error_of(&error.detector) {
                OnError::Ignore => Action::Allow,
                OnError::Hold if self.has_passed => Action::Allow,
                OnError::Hold => Action::Quarantine,
                OnError::Block => Action::Block,
            };
            let decided_by = format!("`{}` failed", error.detector);
            Decision {
                action,
                reason: Some(format!("the detector {decided_by}")),
                decided_by,
                deciding_clue: None,
                question: None,
            }
        });
        by_rule
            .chain(by_failure)
            .fold(decision, |harshest, next| if next.action > harshest.action { next } else { harshest })
    }

    /// Whether a costly detector could still change the verdict that the cheap ones gave.
    pub fn is_open(&self, run_above: f64, score: f64, action: Action) -> bool {
        let rungs = self.ladder.iter().filter(|(_, rung)| rung.is_on()).map(|(&action, _)| action);
        let harshest = rungs.chain(self.policy.rules.iter().filter_map(|rule| rule.at_least)).max();
        let is_dropped = self.moment == Moment::Read && action.stops();
        score > run_above && !is_dropped && harshest.is_some_and(|harshest| action < harshest)
    }

    fn climb(&self, score: f64, sorted: &[Clue], budgets: &Budgets) -> Decision {
        // A capped group sums to its cap only up to rounding, and must not pass a rung set at that cap.
        const ROUNDING: f64 = 1e-9;
        let reached =
            self.thresholds(budgets).into_iter().rfind(|&(_, threshold)| score > threshold + ROUNDING);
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

    /// The position of the clue that fires a rule, if one does.
    fn trigger(&self, rule: &Rule, clues: &[Clue]) -> Option<usize> {
        if !self.entry.is_some_and(|entry| rule.selector.accepts(entry)) {
            return None;
        }
        let matches = |Clue { weighed, is_present }: &Clue| {
            weighed.not_counted.is_none()
                && rule.finding.covers(&weighed.detector, &weighed.finding.signal)
                && rule.above.map_or(*is_present, |above| weighed.finding.value > above)
                && rule.rarer_than.is_none_or(|limit| weighed.rarity.is_some_and(|rarity| rarity < limit))
        };
        clues.iter().position(matches)
    }
}

fn sort(clues: &mut [Clue]) {
    clues.sort_by(|a, b| b.weighed.contribution.total_cmp(&a.weighed.contribution));
}

#[cfg(test)]
mod tests;
