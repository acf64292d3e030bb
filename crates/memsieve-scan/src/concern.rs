//! What a verdict holds against a text, cut down to what a person needs.

use std::ops::Range;

use memsieve::{Action, Verdict, WeighedFinding, redact};
use memsieve_plugin::text::{Sentence, sentences};
use serde::{Deserialize, Serialize};

/// A finding with less of the score explains nothing.
const MIN_CONTRIBUTION: f64 = 0.1;

/// Why a text was not simply allowed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Concern {
    /// What the policy would do with the text, also in monitor mode.
    pub action: Action,
    /// The chief reason comes first.
    pub reasons: Vec<Reason>,
    /// The bytes of the sentence that the chief reason points at.
    pub span: Range<usize>,
    /// Those bytes, with any secret masked.
    pub marked: String,
}

/// One finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    /// Its name, as `detector.signal`.
    pub finding: String,
    /// What it saw.
    pub message: String,
}

impl Concern {
    /// It is `None` if the policy allows the text.
    pub fn of(text: &str, verdict: &Verdict) -> Option<Self> {
        let action = verdict.chosen_action();
        if action == Action::Allow {
            return None;
        }
        let mut findings: Vec<&WeighedFinding> =
            verdict.findings.iter().filter(|one| explains(one)).collect();
        findings.sort_by_key(|weighed| Some(&weighed.finding.reason) != verdict.reason.as_ref());
        let pointed_at = findings.iter().find_map(|weighed| weighed.finding.span.clone());
        let span = pointed_at.map_or(0..text.len(), |span| whole_sentences(text, span));
        let reason = |weighed: &&WeighedFinding| Reason {
            finding: format!("{}.{}", weighed.detector, weighed.finding.signal),
            message: weighed.finding.reason.clone(),
        };
        let mut reasons: Vec<Reason> = findings.iter().map(reason).collect();
        if reasons.is_empty() {
            reasons.push(Reason { finding: "policy".to_owned(), message: verdict.decided_by.clone() });
        }
        // A secret that is cut in two would not be recognised.
        let masked = redact(text);
        let marked = masked.get(span.clone()).unwrap_or(&masked).to_owned();
        Some(Self { action, reasons, span, marked })
    }
}

fn whole_sentences(text: &str, span: Range<usize>) -> Range<usize> {
    let mut whole = span.clone();
    for Sentence { span: sentence, .. } in sentences(text) {
        if sentence.contains(&span.start) && whole.start == span.start {
            whole.start = sentence.start;
        }
        if sentence.start < span.end && whole.end == span.end {
            whole.end = sentence.end.max(span.end);
        }
    }
    whole
}

/// A finding with no rarity is a note, which only a rule acts on.
fn explains(weighed: &WeighedFinding) -> bool {
    weighed.not_counted.is_none() && (weighed.contribution >= MIN_CONTRIBUTION || weighed.rarity.is_none())
}
