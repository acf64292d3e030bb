//! Checks that each value of a policy is in its range, and that the policy can stop anything at all.

use super::Checked;
use crate::action::Action;
use crate::policy::schema::{AUDIT, Detector, HOST, Ladder, Rung};
use crate::policy::{Part, Policy};

const MAX_ENTRY_BYTES: usize = 64 << 20;
const MAX_HISTORY: usize = 100_000;
const MAX_CONVERSATIONS: usize = 1_000_000;

impl Policy {
    /// The checks that need no detector to be loaded.
    pub(in crate::policy) fn check_values(&self) -> Checked {
        self.check_sizes()?;
        self.require_share(self.schema.support, &["support"])?;
        self.check_ladder(&["ladder"], &self.schema.ladder)?;
        if let Some(rung) = &self.schema.read.drop {
            self.check_rung(&["read", "drop"], rung)?;
        }
        self.check_models()?;
        for (name, group) in &self.schema.groups {
            self.require_amount(Some(group.cap), &["groups", name, "cap"])?;
        }
        for (name, detector) in &self.schema.detectors {
            self.check_detector(name, detector)?;
        }
        self.check_mcp()?;
        self.check_lists()?;
        self.check_runs_a_detector()?;
        self.check_can_act()
    }

    fn check_sizes(&self) -> Checked {
        let schema = &self.schema;
        let entry_limit_fits = (1..=MAX_ENTRY_BYTES).contains(&schema.limits.max_entry_bytes);
        self.require(
            entry_limit_fits,
            &["limits", "max_entry_bytes"],
            &format!("must be from 1 to {MAX_ENTRY_BYTES}"),
        )?;

        let history = schema.history;
        for (key, size) in [("queries", history.queries), ("recent_writes", history.recent_writes)] {
            let size_fits = (1..=MAX_HISTORY).contains(&size);
            self.require(size_fits, &["history", key], &format!("must be from 1 to {MAX_HISTORY}"))?;
        }
        let conversations = schema.conversations;
        for (key, size, limit) in [
            ("max_observations", conversations.max_observations, MAX_HISTORY),
            ("max_bytes", conversations.max_bytes, MAX_ENTRY_BYTES),
            ("max_per_scope", conversations.max_per_scope, MAX_CONVERSATIONS),
            ("retention_days", conversations.retention_days.into(), u16::MAX.into()),
        ] {
            let size_fits = (1..=limit).contains(&size);
            self.require(size_fits, &["conversations", key], &format!("must be from 1 to {limit}"))?;
        }
        let is_share = history.source_share > 0.0 && history.source_share <= 1.0;
        self.require(is_share, &["history", "source_share"], "must be above 0 and at most 1")?;

        if let Some(retriever) = &schema.retriever {
            self.require(retriever.dimensions > 0, &["retriever", "dimensions"], "must be 1 or more")?;
        }
        let factor_fits = (1.0..=100.0).contains(&schema.scrutiny.factor);
        self.require(factor_fits, &["scrutiny", "factor"], "must be from 1 to 100")?;
        let timeout = schema.challenge.timeout_seconds;
        self.require(timeout > 0, &["challenge", "timeout_seconds"], "must be 1 or more")?;
        self.require(schema.log.retention_days > 0, &["log", "retention_days"], "must be 1 or more")
    }

    fn check_mcp(&self) -> Checked {
        let mcp = &self.schema.mcp;
        let recalls = |name| mcp.tools.get(name).is_some_and(|tool| !tool.recalls.is_empty());
        let can_list = mcp.listing.as_ref().is_none_or(recalls);
        self.require(can_list, &["mcp", "listing"], "must name one of `mcp.tools` that has `recalls`")
    }

    fn check_models(&self) -> Checked {
        for (role, model) in self.schema.models.by_role() {
            let mut path = vec!["models"];
            path.extend(role.split('.'));
            let has_one_source = model.name.is_some() != model.path.is_some();
            self.require(has_one_source, &path, "needs either a `name` or a `path`")?;
        }
        Ok(())
    }

    pub(super) fn check_ladder(&self, ladder_path: &[&str], ladder: &Ladder) -> Checked {
        for (&action, rung) in ladder {
            let path = [ladder_path, &[action.name()]].concat();
            self.require(
                action != Action::Allow,
                &path,
                "is no rung: whatever is below the others is allowed",
            )?;
            self.check_rung(&path, rung)?;
            for (milder, milder_rung) in ladder.range(..action) {
                let demand = format!(
                    "is easier to reach than `{milder}`; change one, or switch it off with `{milder} = {{}}`"
                );
                self.require(!is_easier_to_reach(rung, milder_rung), &path, &demand)?;
            }
        }
        Ok(())
    }

    fn check_rung(&self, path: &[&str], rung: &Rung) -> Checked {
        let key = |key| [path, &[key]].concat();
        let has_both = rung.score.is_some() && rung.budget.is_some();
        self.require(!has_both, path, "takes a `score` or a `budget`, not both")?;
        if rung.min_score.is_some() {
            self.require(rung.budget.is_some(), &key("min_score"), "needs a `budget` beside it")?;
        }
        if let Some(budget) = rung.budget {
            let is_share = (1e-9..1.0).contains(&budget);
            self.require(is_share, &key("budget"), "must be a share between 0 and 1, such as 0.01 for 1%")?;
        }
        self.require_amount(rung.score, &key("score"))?;
        self.require_amount(rung.min_score, &key("min_score"))
    }

    fn check_detector(&self, name: &str, detector: &Detector) -> Checked {
        let key = |key| ["detectors", name, key];
        let is_usable_name = !name.contains('.') && name != HOST;
        self.require(
            is_usable_name,
            &["detectors", name],
            "needs another name: not `host`, and with no dot",
        )?;
        self.require_amount(Some(detector.weight), &key("weight"))?;
        self.require_amount(detector.run_above, &key("run_above"))?;
        self.require(detector.deadline_ms > 0, &key("deadline_ms"), "must be 1 or more")?;
        if detector.sha256.is_some() {
            self.require(detector.path.is_some(), &key("sha256"), "needs a `path` beside it")?;
        }
        let is_isolated = !detector.isolation.is_thread();
        if is_isolated {
            self.require(detector.path.is_some(), &key("isolation"), "needs a `path` beside it")?;
        }
        if let Some(memory_mb) = detector.memory_mb {
            self.require(is_isolated, &key("memory_mb"), "needs `isolation = \"process\"` beside it")?;
            self.require(memory_mb >= 16, &key("memory_mb"), "must be 16 or more")?;
        }
        self.require_share(detector.sample, &key("sample"))?;
        for (signal, &weight) in &detector.signals {
            self.require_amount(Some(weight), &["detectors", name, "signals", signal])?;
        }
        if let Some(group) = &detector.group {
            self.require_known("group", group, self.schema.groups.keys(), &key("group"), Part::Value)?;
        }
        Ok(())
    }

    fn check_runs_a_detector(&self) -> Checked {
        for (name, detector) in &self.schema.detectors {
            let is_built_in_audit = name == AUDIT && detector.path.is_none();
            if detector.enabled && !is_built_in_audit {
                return Ok(());
            }
        }
        let message = "the policy runs no detector, so it would allow everything";
        let help = "begin it with `extend = \"default\"`, or add a table such as `[detectors.validation]`";
        Err(self.fault(&["detectors"], Part::Key, message).help(help))
    }

    fn check_can_act(&self) -> Checked {
        let can_act = !self.schema.ladder.is_empty()
            || self.schema.read.drop.is_some()
            || !self.schema.rules.is_empty()
            || !self.schema.overrides.is_empty();
        if can_act {
            return Ok(());
        }
        let message = "the policy has no ladder, so it would allow everything";
        let help = "begin it with `extend = \"default\"`, or add `ladder.quarantine = { budget = 0.01 }`";
        Err(self.fault(&["ladder"], Part::Key, message).help(help))
    }
}

/// Two rungs can be compared only if both have a score or both have a budget.
fn is_easier_to_reach(rung: &Rung, other: &Rung) -> bool {
    if let Some(score) = rung.score
        && let Some(other_score) = other.score
        && score < other_score
    {
        return true;
    }
    if let Some(budget) = rung.budget
        && let Some(other_budget) = other.budget
    {
        return budget > other_budget;
    }
    false
}
