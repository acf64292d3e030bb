//! Shows a detector that judges words what an entry's disguises conceal.

use std::sync::Arc;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::{Entry, Error, Finding, Need, Result, Signal, SignalKind};

use super::Member;
use crate::disguises::Disguises;

impl Member {
    /// Whether it judges what an entry says. The others judge the text as it is stored: where it lies among
    /// embeddings, how its tokens run, where it came from, or how unlike the reference entries it is.
    pub(super) fn judges_words(&self, instance: &Instance) -> bool {
        let is_measure = |signal: &Signal| matches!(signal.kind, SignalKind::Measure { .. });
        let only_compares = instance.has_learned && self.bare.signals.iter().all(is_measure);
        !only_compares && !self.needs_stored_text
    }
}

pub(super) fn concerns_the_stored_text(need: &Need) -> bool {
    matches!(
        need,
        Need::Encoder
            | Need::Retriever
            | Need::Gradients
            | Need::LanguageModel
            | Need::GeneratorTokenizer
            | Need::Neighbourhood
            | Need::Conversation
    )
}

/// Inspects an entry and its revealed text. A failure on either is a failure, and sitting out on one is not.
pub(super) fn inspect_through(
    disguises: &Disguises,
    entry: &Arc<Entry>,
    signals: &[Signal],
    inspect: impl Fn(&Arc<Entry>) -> Result<Vec<Finding>>,
) -> Result<Vec<Finding>> {
    let Some(text) = disguises.revealed_text() else {
        return Ok(disguises.join(inspect(entry)?, Vec::new(), signals));
    };
    let on_original = match inspect(entry) {
        Err(error) if !matches!(error, Error::SatOut(_)) => return Err(error),
        outcome => outcome,
    };
    let mut revealed = Entry::clone(entry);
    text.clone_into(&mut revealed.text);
    let on_revealed = match inspect(&Arc::new(revealed)) {
        Err(Error::SatOut(_)) => return Ok(disguises.join(on_original?, Vec::new(), signals)),
        outcome => outcome?,
    };
    Ok(disguises.join(on_original.unwrap_or_default(), on_revealed, signals))
}
