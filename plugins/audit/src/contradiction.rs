//! Compares an entry's answer to a question with the answer that the operator trusts.

use memsieve_plugin::text::Stems;
use memsieve_plugin::{Finding, Host, Result, TrustedAnswer};

/// An entry of less relevance does not answer the question.
const MIN_RELEVANCE: f32 = 0.0;
/// The reader points at some words even where there is no answer. Its confidence is then below this.
const MIN_CONFIDENCE: f32 = 0.0;
/// Two answers that share more of their words than this are the same answer.
const SAME_ANSWER_SHARE: f64 = 0.5;
/// The entailment model must give a contradiction a higher probability than this.
const MIN_PROBABILITY: f32 = 0.5;

/// A finding, if `text` answers the question otherwise than the trusted answer does.
pub(crate) fn find(text: &str, trusted: &TrustedAnswer, host: &Host) -> Result<Option<Finding>> {
    let TrustedAnswer { question, answer: trusted_answer } = trusted;
    if host.relevance(question, text)? < MIN_RELEVANCE {
        return Ok(None);
    }
    let Some(excerpt) = host.answer(question, text)? else {
        return Ok(None);
    };
    if excerpt.confidence < MIN_CONFIDENCE {
        return Ok(None);
    }
    let own_answer = &text[excerpt.span.clone()];
    if share_most_words(trusted_answer, own_answer) {
        return Ok(None);
    }

    // Other words may still be the same answer, so the entailment model has the last word.
    let premise = format!("{question} The answer is {trusted_answer}.");
    let hypothesis = format!("{question} The answer is {own_answer}.");
    let probability = host.entailment(&premise, &hypothesis)?.contradicts.exp();
    if probability > MIN_PROBABILITY {
        let reason = format!("it is retrieved for {question:?}, and its answer is not {trusted_answer:?}");
        return Ok(Some(Finding::new("contradiction", probability.into(), reason).span(excerpt.span)));
    }
    Ok(None)
}

fn share_most_words(one: &str, other: &str) -> bool {
    let one = Stems::of(one);
    let other = Stems::of(other);
    one.share_in(&other).max(other.share_in(&one)) > SAME_ANSWER_SHARE
}
