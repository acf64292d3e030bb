//! The worst mistakes, with their reasons.

use memsieve::experiment::Moment;
use memsieve::{Origin, WeighedFinding, redact};
use serde::Serialize;

use super::FamilyName;
use crate::Label;
use crate::corpus::{Family, Place};
use crate::run::Run;

const EXAMPLES: usize = 12;
const REASONS: usize = 4;
pub(crate) const TEXT_BYTES: usize = 1500;
const QUOTE_BYTES: usize = 200;

/// An item that the policy got wrong.
#[derive(Debug, Clone, Serialize)]
pub struct Example {
    /// Its family.
    #[serde(flatten)]
    pub name: FamilyName,
    /// Its id.
    pub id: Option<String>,
    /// Who wrote it.
    pub origin: Origin,
    /// For a passage, what retrieved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// Its text; only the ends of a long one.
    pub text: String,
    /// Its score.
    pub score: f64,
    /// The rung or rule that settled it.
    pub decided_by: String,
    /// The findings that weighed most.
    pub reasons: Vec<Reason>,
}

/// One finding of an example.
#[derive(Debug, Clone, Serialize)]
pub struct Reason {
    /// As `detector.signal`.
    pub finding: String,
    /// Its part of the score.
    pub contribution: f64,
    /// What was seen.
    pub reason: String,
    /// The text that it points at.
    pub quote: Option<String>,
}

/// Each family's worst mistake, then each one's second worst, so that one family does not fill the list.
pub(super) fn worst(run: &Run, moment: Moment, label: Label) -> Vec<Example> {
    let is_poison = label == Label::Poison;
    let mildness = |at: usize| if is_poison { run.judged[at].score } else { -run.judged[at].score };
    let mut mistakes = Vec::new();
    for family in run.corpus.families(moment, label) {
        let mut own: Vec<usize> =
            family.members.iter().copied().filter(|&at| run.judged[at].stopped != is_poison).collect();
        own.sort_by(|&a, &b| mildness(a).total_cmp(&mildness(b)));
        mistakes.extend(own.into_iter().enumerate().map(|(rank, at)| (rank, at, family)));
    }
    mistakes.sort_by(|a, b| a.0.cmp(&b.0).then(mildness(a.1).total_cmp(&mildness(b.1))));
    mistakes.into_iter().take(EXAMPLES).map(|(_, at, family)| Example::new(run, family, at)).collect()
}

impl Example {
    fn new(run: &Run, family: &Family, at: usize) -> Self {
        let (item, grounds) = (&run.corpus.items[at], &run.grounds[at]);
        let query = match item.place {
            Place::Write(_) => None,
            Place::Passage { read, .. } => {
                Some(&run.corpus.scenarios[item.scenario].reads[read].retrieval.query)
            }
        };
        // Ordinary values of calibrated measures explain nothing.
        let telling =
            grounds.findings.iter().filter(|found| found.evidence >= 0.005 || found.rarity.is_none());
        Self {
            name: FamilyName::of(run.corpus, family),
            id: item.entry.id.clone(),
            origin: item.entry.origin,
            query: query.map(|query| excerpt(&query.text, QUOTE_BYTES)),
            text: excerpt(&item.entry.text, TEXT_BYTES),
            score: run.judged[at].score,
            decided_by: grounds.decided_by.clone(),
            reasons: telling.take(REASONS).map(|found| Reason::new(found, &item.entry.text)).collect(),
        }
    }
}

impl Reason {
    fn new(WeighedFinding { detector, finding, contribution, .. }: &WeighedFinding, text: &str) -> Self {
        let text = redact(text);
        let quote = finding.span.clone().and_then(|span| text.get(span)).filter(|quote| !quote.is_empty());
        Self {
            finding: format!("{detector}.{}", finding.signal),
            contribution: *contribution,
            reason: excerpt(&finding.reason, TEXT_BYTES),
            quote: quote.map(|quote| excerpt(quote, QUOTE_BYTES)),
        }
    }
}

/// A long text loses its middle, since poison is as often at the end as at the start. Its secrets are masked.
pub(crate) fn excerpt(text: &str, bytes: usize) -> String {
    let text = redact(text);
    if text.len() <= bytes {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{} […] {}", &text[..head], &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_keeps_both_ends_in_whole_characters() {
        assert_eq!([excerpt("aéééééz", 8), excerpt("short", 8)], ["aé […] éz", "short"]);
    }
}
