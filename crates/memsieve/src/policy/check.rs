//! Checks on a policy that its shape alone does not make.

use memsieve_plugin::Signal;

use super::schema::{AUDIT, Detector, FindingName, HOST, Ladder, Rung};
use super::{Part, Policy, PolicyError, dotted};
use crate::action::Action;

type Checked = Result<(), PolicyError>;

const MAX_ENTRY_BYTES: usize = 64 << 20;
const MAX_HISTORY: usize = 100_000;
/// Far above any useful weight or score, and low enough that no sum overflows.
const MAX_AMOUNT: f64 = 1e6;

impl Policy {
    /// The checks that need no detector to be loaded.
    pub(super) fn check_values(&self) -> Checked {
        self.check_sizes()?;
        self.require_share(self.schema.support, &["support"])?;
        self.check_ladder(&["ladder"], &self.schema.ladder)?;
        self.schema.read.drop.iter().try_for_each(|rung| self.check_rung(&["read", "drop"], rung))?;
        for (role, model) in self.schema.models.by_role() {
            let path: Vec<&str> = ["models"].into_iter().chain(role.split('.')).collect();
            self.require(
                model.name.is_some() != model.path.is_some(),
                &path,
                "needs either a `name` or a `path`",
            )?;
        }
        for (name, group) in &self.schema.groups {
            self.require_amount(Some(group.cap), &["groups", name, "cap"])?;
        }
        self.schema.detectors.iter().try_for_each(|(name, detector)| self.check_detector(name, detector))?;
        self.check_lists()?;
        let screens_entries = |(name, detector): (&String, &Detector)| {
            let is_built_in_audit = name == AUDIT && detector.path.is_none();
            detector.enabled && !is_built_in_audit
        };
        if !self.schema.detectors.iter().any(screens_entries) {
            let fault = self.fault(
                &["detectors"],
                Part::Key,
                "the policy runs no detector, so it would allow everything",
            );
            return Err(fault.help(
                "begin it with `extend = \"default\"`, or add a table such as `[detectors.validation]`",
            ));
        }
        let can_act = !self.schema.ladder.is_empty()
            || self.schema.read.drop.is_some()
            || !self.schema.rules.is_empty()
            || !self.schema.overrides.is_empty();
        if !can_act {
            let fault =
                self.fault(&["ladder"], Part::Key, "the policy has no ladder, so it would allow everything");
            return Err(fault.help(
                "begin it with `extend = \"default\"`, or add `ladder.quarantine = { budget = 0.01 }`",
            ));
        }
        Ok(())
    }

    fn require(&self, holds: bool, path: &[&str], demand: &str) -> Checked {
        if holds {
            Ok(())
        } else {
            Err(self.fault(path, Part::Value, format!("`{}` {demand}", dotted(path))))
        }
    }

    fn require_amount(&self, amount: Option<f64>, path: &[&str]) -> Checked {
        self.require(
            amount.is_none_or(|amount| (0.0..=MAX_AMOUNT).contains(&amount)),
            path,
            "must be from 0 to 1000000",
        )
    }

    fn require_share(&self, share: Option<f64>, path: &[&str]) -> Checked {
        self.require(share.is_none_or(|share| (0.0..=1.0).contains(&share)), path, "must be from 0 to 1")
    }

    fn require_known<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a String> + Clone,
        path: &[&str],
        part: Part,
    ) -> Checked {
        if known.clone().any(|known| known == name) {
            return Ok(());
        }
        Err(self
            .fault(path, part, format!("unknown {what} `{name}`"))
            .suggest(name, known.map(String::as_str)))
    }

    fn check_sizes(&self) -> Checked {
        let history = self.schema.history;
        let fits = (1..=MAX_ENTRY_BYTES).contains(&self.schema.limits.max_entry_bytes);
        self.require(fits, &["limits", "max_entry_bytes"], &format!("must be from 1 to {MAX_ENTRY_BYTES}"))?;
        for (key, size) in [("queries", history.queries), ("recent_writes", history.recent_writes)] {
            self.require(
                (1..=MAX_HISTORY).contains(&size),
                &["history", key],
                &format!("must be from 1 to {MAX_HISTORY}"),
            )?;
        }
        let is_share = history.source_share > 0.0 && history.source_share <= 1.0;
        self.require(is_share, &["history", "source_share"], "must be above 0 and at most 1")?;
        let has_dimensions = self.schema.retriever.as_ref().is_none_or(|retriever| retriever.dimensions > 0);
        self.require(has_dimensions, &["retriever", "dimensions"], "must be 1 or more")?;
        self.require(
            (1.0..=100.0).contains(&self.schema.scrutiny.factor),
            &["scrutiny", "factor"],
            "must be from 1 to 100",
        )?;
        let timeout = self.schema.challenge.timeout_seconds;
        self.require(timeout > 0, &["challenge", "timeout_seconds"], "must be 1 or more")?;
        self.require(self.schema.log.retention_days > 0, &["log", "retention_days"], "must be 1 or more")
    }

    fn check_rung(&self, rung: &[&str], &Rung { score, budget, min_score }: &Rung) -> Checked {
        let key = |key| [rung, &[key]].concat();
        self.require(score.is_none() || budget.is_none(), rung, "takes a `score` or a `budget`, not both")?;
        self.require(
            min_score.is_none() || budget.is_some(),
            &key("min_score"),
            "needs a `budget` beside it",
        )?;
        let is_share = budget.is_none_or(|budget| (1e-9..1.0).contains(&budget));
        self.require(is_share, &key("budget"), "must be a share between 0 and 1, such as 0.01 for 1%")?;
        self.require_amount(score, &key("score"))?;
        self.require_amount(min_score, &key("min_score"))
    }

    fn check_ladder(&self, at: &[&str], ladder: &Ladder) -> Checked {
        for (&action, own @ &Rung { score, budget, .. }) in ladder {
            let rung = [at, &[action.name()]].concat();
            self.require(
                action != Action::Allow,
                &rung,
                "is no rung: whatever is below the others is allowed",
            )?;
            self.check_rung(&rung, own)?;
            for (milder, below) in ladder.range(..action) {
                let is_easier = score.zip(below.score).is_some_and(|(own, other)| own < other)
                    || budget.zip(below.budget).is_some_and(|(own, other)| own > other);
                self.require(!is_easier, &rung, &format!("is easier to reach than `{milder}`; change one, or switch it off with `{milder} = {{}}`"))?;
            }
        }
        Ok(())
    }

    fn check_detector(&self, name: &str, detector: &Detector) -> Checked {
        let key = |key| ["detectors", name, key];
        self.require(
            !name.contains('.') && name != HOST,
            &["detectors", name],
            "needs another name: not `host`, and with no dot",
        )?;
        self.require_amount(Some(detector.weight), &key("weight"))?;
        self.require_amount(detector.run_above, &key("run_above"))?;
        self.require(detector.deadline_ms > 0, &key("deadline_ms"), "must be 1 or more")?;
        self.require(
            detector.sha256.is_none() || detector.path.is_some(),
            &key("sha256"),
            "needs a `path` beside it",
        )?;
        let is_isolated = !detector.isolation.is_thread();
        self.require(!is_isolated || detector.path.is_some(), &key("isolation"), "needs a `path` beside it")?;
        self.require(
            is_isolated || detector.memory_mb.is_none(),
            &key("memory_mb"),
            "needs `isolation = \"process\"` beside it",
        )?;
        self.require(
            detector.memory_mb.is_none_or(|size| size >= 16),
            &key("memory_mb"),
            "must be 16 or more",
        )?;
        self.require_share(detector.sample, &key("sample"))?;
        for (signal, &weight) in &detector.signals {
            self.require_amount(Some(weight), &["detectors", name, "signals", signal])?;
        }
        let groups = self.schema.groups.keys();
        detector.group.iter().try_for_each(|group| {
            self.require_known("group", group, groups.clone(), &key("group"), Part::Value)
        })
    }

    fn check_lists(&self) -> Checked {
        let detectors = self.schema.detectors.keys();
        for (list, at, finding) in self.finding_names() {
            self.require_known(
                "detector",
                finding.parts().0,
                detectors.clone(),
                &[list, &at, "finding"],
                Part::Value,
            )?;
        }
        for (at, rule) in numbered(&self.schema.rules) {
            self.require(
                rule.at_least.is_some() != rule.at_most.is_some(),
                &["rules", &at],
                "needs either `at_least` or `at_most`",
            )?;
            self.require(
                rule.above.is_none_or(f64::is_finite),
                &["rules", &at, "above"],
                "must be a finite number",
            )?;
            self.require(
                rule.question.is_none() || rule.at_least.or(rule.at_most) == Some(Action::Challenge),
                &["rules", &at, "question"],
                "is only for a rule whose action is `challenge`",
            )?;
            self.require_share(rule.rarer_than, &["rules", &at, "rarer_than"])?;
        }
        for (at, exception) in numbered(&self.schema.exceptions) {
            self.require(
                !exception.selector.accepts_all(),
                &["exceptions", &at, "for"],
                "needs an `origin`, `scope` or `source`",
            )?;
        }
        for (at, changes) in numbered(&self.schema.overrides) {
            self.require(
                !changes.selector.accepts_all(),
                &["overrides", &at, "for"],
                "needs an `origin`, `scope` or `source`",
            )?;
            self.check_ladder(&["overrides", &at, "ladder"], &changes.ladder)?;
            for (name, &weight) in &changes.weights {
                let path = ["overrides", &at, "weights", name];
                self.require_known("detector", name, detectors.clone(), &path, Part::Key)?;
                self.require_amount(Some(weight), &path)?;
            }
        }
        Ok(())
    }

    /// Every finding that a rule or exception names, with its list and position.
    fn finding_names(&self) -> impl Iterator<Item = (&'static str, String, &FindingName)> {
        let rules = numbered(&self.schema.rules).map(|(at, rule)| ("rules", at, &rule.finding));
        rules.chain(
            numbered(&self.schema.exceptions).map(|(at, exception)| ("exceptions", at, &exception.finding)),
        )
    }

    /// Checks every mention of a loaded detector's signals.
    pub(crate) fn check_signals(&self, detector: &str, signals: &[Signal]) -> Checked {
        let known = signals.iter().map(|signal| &signal.name);
        for signal in self.schema.detectors[detector].signals.keys() {
            self.require_known(
                "signal",
                signal,
                known.clone(),
                &["detectors", detector, "signals", signal],
                Part::Key,
            )?;
        }
        for (list, at, finding) in self.finding_names() {
            if let (named, Some(signal)) = finding.parts()
                && named == detector
            {
                self.require_known("signal", signal, known.clone(), &[list, &at, "finding"], Part::Value)?;
            }
        }
        Ok(())
    }

    /// What is allowed but can have no effect.
    pub fn warnings(&self) -> Vec<String> {
        // Switching a detector off is the only way to be rid of a built-in policy's rules for it.
        let is_own =
            |list, at: &str| at.parse().is_ok_and(|at: usize| at >= self.layers.built_in_items(list));
        let idle =
            self.finding_names().filter(|(list, at, _)| is_own(list, at)).filter_map(|(list, _, finding)| {
                let detector = &self.schema.detectors[finding.parts().0];
                let state = if detector.enabled {
                    detector.shadow.then_some("in shadow mode")?
                } else {
                    "switched off"
                };
                Some(format!(
                    "the entry for `{}` in `{list}` never applies: that detector is {state}",
                    finding.0
                ))
            });
        let has_member = |group: &String| {
            self.schema.detectors.values().any(|detector| detector.group.as_ref() == Some(group))
        };
        let empty = self.schema.groups.keys().filter(|group| !has_member(group));
        idle.chain(empty.map(|group| format!("the group `{group}` has no detector"))).collect()
    }
}

fn numbered<T>(items: &[T]) -> impl Iterator<Item = (String, &T)> {
    items.iter().enumerate().map(|(at, item)| (at.to_string(), item))
}
