//! The words for what the host decides by itself.

use memsieve_plugin::Finding;

use super::Assessment;
use super::weighing::in_mode;
use crate::action::Action;
use crate::pipeline::resolve::{Ruling, Trust};
use crate::seal::DetectorSet;
use crate::verdict::Verdict;

pub(super) fn assessment(trust: &Trust, ruling: &Ruling) -> Assessment {
    let (action, decided_by, signal, value) = match *ruling {
        Ruling::BrokenSeal => (Action::Quarantine, "its seal", "broken-seal", 1.0),
        Ruling::ForeignSeal => (Action::Quarantine, "its seal", "foreign-seal", 1.0),
        Ruling::OutOfScope => (Action::Quarantine, "its scope", "out-of-scope", 1.0),
        Ruling::Revoked { .. } => (Action::Quarantine, "a revocation", "revoked", 1.0),
        Ruling::Stopped => (Action::Quarantine, "its seal", "stopped", 1.0),
        Ruling::Released => (Action::Allow, "a reviewer's release", "vouched", 0.0),
        Ruling::TooLarge { bytes, .. } => (Action::Block, "the size limit", "too-large", bytes as f64),
    };
    let finding = Finding::new(signal, value, reason(ruling));
    Assessment {
        verdict: in_mode(Verdict::of_host(&trust.entry, action, decided_by, finding), trust.mode),
        seen_by: DetectorSet::default(),
        deciding_finding: if action.stops() { Some(0) } else { None },
        asked_about: Vec::new(),
    }
}

pub(super) fn reason(ruling: &Ruling) -> String {
    match ruling {
        Ruling::BrokenSeal => "its text or seal was changed after it was sealed".to_owned(),
        Ruling::ForeignSeal => "it was sealed for another scope".to_owned(),
        Ruling::OutOfScope => "it belongs to a scope that this read may not see".to_owned(),
        Ruling::Revoked { revocation } => format!("it is under the revocation {revocation}"),
        Ruling::Stopped => "it was stopped when its store was adopted, and is not released".to_owned(),
        Ruling::Released => "a reviewer has released this text in this scope".to_owned(),
        Ruling::TooLarge { bytes, limit } => {
            format!(
                "its {bytes} bytes are over the limit of {limit}; split it, or raise `limits.max_entry_bytes`"
            )
        }
    }
}
