//! Checks a policy's rules, exceptions and overrides, and the detectors and signals that it names.

use memsieve_plugin::Signal;

use super::Checked;
use crate::action::Action;
use crate::policy::schema::{FindingName, Override, Rule, Selector};
use crate::policy::{Part, Policy};

/// A place where a rule or exception names a finding.
pub(super) struct Mention<'a> {
    /// The key of the list: `rules` or `exceptions`.
    pub list: &'static str,
    pub position: usize,
    pub finding: &'a FindingName,
}

impl Policy {
    pub(super) fn check_lists(&self) -> Checked {
        for Mention { list, position, finding } in self.mentions() {
            let (detector, _) = finding.parts();
            let path = [list, &position.to_string(), "finding"];
            self.require_known("detector", detector, self.schema.detectors.keys(), &path, Part::Value)?;
        }
        for (position, rule) in self.schema.rules.iter().enumerate() {
            self.check_rule(&position.to_string(), rule)?;
        }
        for (position, exception) in self.schema.exceptions.iter().enumerate() {
            self.require_selective(&exception.selector, &["exceptions", &position.to_string(), "for"])?;
        }
        for (position, changes) in self.schema.overrides.iter().enumerate() {
            self.check_override(&position.to_string(), changes)?;
        }
        Ok(())
    }

    fn check_rule(&self, position: &str, rule: &Rule) -> Checked {
        let key = |key| ["rules", position, key];
        let has_one_action = rule.at_least.is_some() != rule.at_most.is_some();
        self.require(has_one_action, &["rules", position], "needs either `at_least` or `at_most`")?;
        if let Some(above) = rule.above {
            self.require(above.is_finite(), &key("above"), "must be a finite number")?;
        }
        if rule.question.is_some() {
            let challenges = matches!(rule.at_least.or(rule.at_most), Some(Action::Challenge));
            self.require(challenges, &key("question"), "is only for a rule whose action is `challenge`")?;
        }
        self.require_share(rule.rarer_than, &key("rarer_than"))
    }

    fn check_override(&self, position: &str, changes: &Override) -> Checked {
        self.require_selective(&changes.selector, &["overrides", position, "for"])?;
        self.check_ladder(&["overrides", position, "ladder"], &changes.ladder)?;
        for (name, &weight) in &changes.weights {
            let path = ["overrides", position, "weights", name];
            self.require_known("detector", name, self.schema.detectors.keys(), &path, Part::Key)?;
            self.require_amount(Some(weight), &path)?;
        }
        Ok(())
    }

    fn require_selective(&self, selector: &Selector, path: &[&str]) -> Checked {
        self.require(!selector.accepts_all(), path, "needs an `origin`, `scope` or `source`")
    }

    /// Checks every mention of a loaded detector's signals.
    pub(crate) fn check_signals(&self, detector: &str, signals: &[Signal]) -> Checked {
        let known = signals.iter().map(|signal| &signal.name);
        for signal in self.schema.detectors[detector].signals.keys() {
            let path = ["detectors", detector, "signals", signal];
            self.require_known("signal", signal, known.clone(), &path, Part::Key)?;
        }
        for Mention { list, position, finding } in self.mentions() {
            if let (named_detector, Some(signal)) = finding.parts()
                && named_detector == detector
            {
                let path = [list, &position.to_string(), "finding"];
                self.require_known("signal", signal, known.clone(), &path, Part::Value)?;
            }
        }
        Ok(())
    }

    /// Every finding that a rule or exception names.
    pub(super) fn mentions(&self) -> Vec<Mention<'_>> {
        let mut mentions = Vec::new();
        for (position, rule) in self.schema.rules.iter().enumerate() {
            mentions.push(Mention { list: "rules", position, finding: &rule.finding });
        }
        for (position, exception) in self.schema.exceptions.iter().enumerate() {
            mentions.push(Mention { list: "exceptions", position, finding: &exception.finding });
        }
        mentions
    }
}
