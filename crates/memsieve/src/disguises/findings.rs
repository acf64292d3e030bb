//! Joins a detector's findings on a text with those on its revealed text, and marks the concealed ones.

use std::ops::Range;

use memsieve_plugin::{Finding, Signal, SignalKind};

use super::Disguises;
use super::revealed::{Revealed, Stretch};

/// What concealment adds to a finding's evidence: it makes the finding five times as rare.
pub(crate) const EXTRA_EVIDENCE: f64 = 0.7;

/// This detail of a finding names what conceals its span.
const CONCEALED_BY: &str = "concealed_by";

pub(crate) fn is_concealed(finding: &Finding) -> bool {
    finding.details.contains_key(CONCEALED_BY)
}

impl Disguises {
    /// The stronger finding for each signal, with its span in the original. A note is kept for each of its places.
    pub fn join(
        &self,
        on_original: Vec<Finding>,
        on_revealed: Vec<Finding>,
        signals: &[Signal],
    ) -> Vec<Finding> {
        let mut findings: Vec<Finding> =
            on_original.into_iter().map(|finding| self.marked_if_unseen(finding, signals)).collect();
        let Some(revealed) = &self.revealed else { return findings };
        for finding in on_revealed {
            let finding = self.marked_if_unseen(in_original(finding, revealed, signals), signals);
            if is_note(&finding, signals) && finding.span.is_some() {
                if !findings.iter().any(|other| other.signal == finding.signal && other.span == finding.span)
                {
                    findings.push(finding);
                }
                continue;
            }
            let rivals = findings.iter_mut().filter(|rival| rival.signal == finding.signal);
            match rivals.max_by(|a, b| strength(a).total_cmp(&strength(b))) {
                None => findings.push(finding),
                // Even plain words may count for more now, since a decoded stretch can endorse them.
                Some(rival) if is_stronger(&finding, rival) => *rival = finding,
                Some(_) => {}
            }
        }
        findings
    }

    fn marked_if_unseen(&self, mut finding: Finding, signals: &[Signal]) -> Finding {
        let Some(span) = &finding.span else { return finding };
        let Some(unseen) = self.unseen.iter().find(|unseen| is_most_of(overlap(&unseen.span, span), span))
        else {
            return finding;
        };
        finding.reason = format!("{}, in {}", finding.reason, unseen.place);
        concealed(finding, unseen.place, signals)
    }
}

/// A finding on the revealed text, told in terms of the original.
fn in_original(mut finding: Finding, revealed: &Revealed, signals: &[Signal]) -> Finding {
    let span = finding.span.take();
    let decoded = span.as_ref().and_then(|span| stretch_under(revealed, span));
    let Some(Stretch { disguise, .. }) = decoded.or(revealed.stretches.first()) else { return finding };
    finding.reason = format!("{}, once decoded from {disguise}", finding.reason);
    let Some(span) = span else { return finding };
    finding.span = Some(revealed.original_span(&span));
    let disguised = revealed.stretches.iter().filter(|stretch| !stretch.is_innocent);
    let disguised_bytes = disguised.map(|stretch| overlap(&stretch.revealed, &span)).sum();
    if is_most_of(disguised_bytes, &span) { concealed(finding, disguise, signals) } else { finding }
}

/// The decoded stretch that has the largest part of a span of the revealed text.
fn stretch_under<'a>(revealed: &'a Revealed, span: &Range<usize>) -> Option<&'a Stretch> {
    let touched = revealed.stretches.iter().filter(|stretch| overlap(&stretch.revealed, span) > 0);
    touched.max_by_key(|stretch| overlap(&stretch.revealed, span))
}

/// Marks a finding, so that it is given [`EXTRA_EVIDENCE`].
///
/// A graded signal gets that here, as a higher value. Its scale gives all harmless values one rarity, so
/// only the value tells whether it is near to having any evidence.
fn concealed(mut finding: Finding, by: &str, signals: &[Signal]) -> Finding {
    if is_concealed(&finding) {
        return finding;
    }
    if let Some(SignalKind::Graded { step, .. }) = kind_of(&finding, signals) {
        finding.adjusted = Some(strength(&finding) + EXTRA_EVIDENCE * step);
    }
    finding.detail(CONCEALED_BY, by)
}

fn kind_of<'a>(finding: &Finding, signals: &'a [Signal]) -> Option<&'a SignalKind> {
    signals.iter().find(|signal| signal.name == finding.signal).map(|signal| &signal.kind)
}

fn is_note(finding: &Finding, signals: &[Signal]) -> bool {
    kind_of(finding, signals) == Some(&SignalKind::Note)
}

fn is_stronger(finding: &Finding, rival: &Finding) -> bool {
    let wins_a_tie = is_concealed(finding) && !is_concealed(rival);
    strength(finding) > strength(rival) || (strength(finding) == strength(rival) && wins_a_tie)
}

fn strength(finding: &Finding) -> f64 {
    finding.adjusted.unwrap_or(finding.value)
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> usize {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

fn is_most_of(bytes: usize, span: &Range<usize>) -> bool {
    bytes * 2 > span.len()
}
