//! The verdicts that the host gives by itself, with no detector asked.

use memsieve_plugin::{Entry, Finding};

use super::Gate;
use crate::engine::{Case, Profile};
use crate::screening::in_mode;
use crate::{Action, Verdict};

impl Gate {
    pub(super) fn ruling(&self, entry: &Entry, is_revoked: bool, is_vouched: bool) -> Option<Verdict> {
        if is_revoked {
            let finding = Finding::new("revoked", 1.0, "it is under a revocation");
            return Some(self.rule(entry, Action::Quarantine, "a revocation", finding));
        }
        if is_vouched {
            let finding = Finding::new("vouched", 0.0, "a reviewer has released this text in this scope");
            return Some(self.rule(entry, Action::Allow, "a reviewer's release", finding));
        }
        self.refuse_oversize(entry)
    }

    fn refuse_oversize(&self, entry: &Entry) -> Option<Verdict> {
        let (bytes, limit) = (entry.text.len(), self.policy.limits.max_entry_bytes);
        if bytes <= limit {
            return None;
        }
        let reason = format!(
            "its {bytes} bytes are over the limit of {limit}; split it, or raise `limits.max_entry_bytes`"
        );
        Some(self.rule(
            entry,
            Action::Block,
            "the size limit",
            Finding::new("too-large", bytes as f64, reason),
        ))
    }

    pub(super) fn rule(&self, entry: &Entry, action: Action, decided_by: &str, finding: Finding) -> Verdict {
        let mode = Profile::of(&self.policy, Case::write(entry)).mode;
        in_mode(Verdict::of_host(entry, action, decided_by, finding), mode)
    }
}
