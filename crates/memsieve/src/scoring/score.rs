//! Weighs clues, and adds them up to a score.

use std::collections::BTreeMap;

use super::{Clue, Profile};
use crate::policy::schema::{Detector, Evidence};
use crate::verdict::WeighedFinding;

/// What competes to be counted in full. Of equally strong terms, the last in this order wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Term<'a> {
    /// All the clues of the group that has this name.
    Group(&'a str),
    /// The clue at this position, whose detector is in no group.
    Clue(usize),
}

impl<'a> Profile<'a> {
    /// Sets every contribution, sorts by it, and returns the sum.
    pub fn score(&self, clues: &mut [Clue]) -> f64 {
        for Clue { weighed, .. } in clues.iter_mut() {
            weighed.not_counted = self.reason_not_to_count(weighed);
            weighed.contribution =
                if weighed.not_counted.is_some() { 0.0 } else { self.weight(weighed) * weighed.evidence };
        }
        sort_strongest_first(clues);
        self.drop_repeats(clues);
        self.cap_groups(clues);
        self.discount_support(clues);
        sort_strongest_first(clues);
        // For no clues, `sum` would give a zero that prints with a minus sign.
        clues.iter().fold(0.0, |sum, clue| sum + clue.weighed.contribution)
    }

    fn detector_of(&self, weighed: &WeighedFinding) -> &'a Detector {
        &self.policy.detectors[&weighed.detector]
    }

    fn reason_not_to_count(&self, weighed: &WeighedFinding) -> Option<String> {
        if self.detector_of(weighed).shadow {
            return Some("shadow mode".to_owned());
        }
        let entry = self.entry?;
        for exception in &self.policy.exceptions {
            if exception.selector.accepts(entry)
                && exception.finding.covers(&weighed.detector, &weighed.finding.signal)
            {
                return Some(format!("exception: {}", exception.reason));
            }
        }
        None
    }

    fn weight(&self, weighed: &WeighedFinding) -> f64 {
        let detector = self.detector_of(weighed);
        let detector_weight = self.weights.get(weighed.detector.as_str()).unwrap_or(&detector.weight);
        let signal_weight = detector.signals.get(&weighed.finding.signal).unwrap_or(&1.0);
        detector_weight * signal_weight * self.scrutiny
    }

    /// A signal counts once, by its strongest finding. A published test counts once, whatever its signals.
    fn drop_repeats(&self, sorted: &mut [Clue]) {
        let mut counted: Vec<(&str, Option<&str>)> = Vec::new();
        for Clue { weighed, .. } in sorted {
            let signal = match self.detector_of(weighed).evidence {
                Evidence::Calibrated => Some(weighed.finding.signal.as_str()),
                Evidence::Threshold => None,
            };
            let name = (weighed.detector.as_str(), signal);
            if counted.contains(&name) {
                weighed.contribution = 0.0;
            } else {
                counted.push(name);
            }
        }
    }

    fn cap_groups(&self, clues: &mut [Clue]) {
        for (name, group) in &self.policy.groups {
            let is_member = |clue: &Clue| self.detector_of(&clue.weighed).is_in_group(name);
            let members = clues.iter().filter(|clue| is_member(clue));
            let total: f64 = members.map(|clue| clue.weighed.contribution).sum();
            if total > group.cap {
                for clue in clues.iter_mut().filter(|clue| is_member(clue)) {
                    clue.weighed.contribution *= group.cap / total;
                }
            }
        }
    }

    /// Among many signals a few are always a little high. Counted in full, their sum would push the
    /// rungs above what one strong signal can reach. So only the strongest finding or group counts in full.
    fn discount_support(&self, clues: &mut [Clue]) {
        let Some(support) = self.policy.support else { return };
        let Some(strongest) = self.strongest_term(clues) else { return };
        for (position, clue) in clues.iter_mut().enumerate() {
            if self.term_of(position, clue) != strongest {
                clue.weighed.contribution *= support;
            }
        }
    }

    fn strongest_term(&self, clues: &[Clue]) -> Option<Term<'a>> {
        let mut totals = BTreeMap::<Term, f64>::new();
        for (position, clue) in clues.iter().enumerate() {
            *totals.entry(self.term_of(position, clue)).or_default() += clue.weighed.contribution;
        }
        let (strongest, _) = totals.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        Some(strongest)
    }

    fn term_of(&self, position: usize, clue: &Clue) -> Term<'a> {
        match &self.detector_of(&clue.weighed).group {
            Some(group) => Term::Group(group),
            None => Term::Clue(position),
        }
    }
}

fn sort_strongest_first(clues: &mut [Clue]) {
    clues.sort_by(|a, b| b.weighed.contribution.total_cmp(&a.weighed.contribution));
}
