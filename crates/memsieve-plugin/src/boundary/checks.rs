//! Checks what a detector declares and reports. [`Instance`](super::Instance) applies them to every call.

use crate::{Error, Finding, Need, PassageFinding, Result, Retrieval, Signal, SignalKind};

/// The need that keeps a detector out of calibration, whose entries have no conversation and no place in a store.
pub(crate) fn need_beyond_calibration(needs: &[Need]) -> Option<&Need> {
    needs.iter().find(|need| matches!(need, Need::Conversation | Need::Neighbourhood))
}

pub(crate) fn check_needs(needs: &[Need]) -> Result<()> {
    match need_beyond_calibration(needs) {
        Some(need) if needs.contains(&Need::Calibration) => Err(Error::failed(format!(
            "it would wait for calibration for ever, since a detector with the need `{need:?}` is never calibrated"
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn check_signals(signals: &[Signal]) -> Result<()> {
    for (position, signal) in signals.iter().enumerate() {
        if let Some(problem) = signal_problem(signal, &signals[..position]) {
            return Err(Error::failed(format!("signal `{}` {problem}", signal.name)));
        }
    }
    Ok(())
}

pub(crate) fn check_findings(findings: &[Finding], text: &str, signals: &[Signal]) -> Result<()> {
    for finding in findings {
        check_finding(finding, text, signals)?;
    }
    Ok(())
}

pub(crate) fn check_passage_findings(
    findings: &[PassageFinding],
    retrieval: &Retrieval,
    signals: &[Signal],
) -> Result<()> {
    for PassageFinding { passage, finding } in findings {
        let Some(entry) = retrieval.passages.get(*passage) else {
            return Err(Error::failed(format!("there is no passage {passage}")));
        };
        check_finding(finding, &entry.text, signals)?;
    }
    Ok(())
}

fn check_finding(finding: &Finding, text: &str, signals: &[Signal]) -> Result<()> {
    match finding_problem(finding, text, signals) {
        Some(problem) => Err(Error::failed(format!("signal `{}` {problem}", finding.signal))),
        None => Ok(()),
    }
}

fn signal_problem(signal: &Signal, earlier: &[Signal]) -> Option<&'static str> {
    let is_allowed = |character: char| character.is_alphanumeric() || "-_".contains(character);
    if signal.name.is_empty() || !signal.name.chars().all(is_allowed) {
        return Some("needs a name of letters, digits, `-` and `_`");
    }
    if earlier.iter().any(|other| other.name == signal.name) {
        return Some("is declared twice");
    }
    match &signal.kind {
        SignalKind::Flag { honest_rate } if !(*honest_rate > 0.0 && *honest_rate <= 1.0) => {
            Some("needs a rate above 0 and at most 1")
        }
        SignalKind::Measure { prior } if prior.iter().any(|sample| !sample.value.is_finite()) => {
            Some("has a prior value that is not a finite number")
        }
        SignalKind::Graded { from, step } if !(from.is_finite() && step.is_finite() && *step > 0.0) => {
            Some("needs a finite `from`, and a finite `step` above 0")
        }
        _ => None,
    }
}

fn finding_problem(finding: &Finding, text: &str, signals: &[Signal]) -> Option<String> {
    if !signals.iter().any(|signal| signal.name == finding.signal) {
        return Some("is not among the detector's `signals`".to_owned());
    }
    for number in [Some(finding.value), finding.adjusted, finding.threshold].into_iter().flatten() {
        if !number.is_finite() {
            return Some(format!("has the value {number}"));
        }
    }
    if let Some(span) = &finding.span
        && text.get(span.clone()).is_none()
    {
        return Some(format!("has the span {span:?}, which is no range of bytes in the text"));
    }
    None
}
