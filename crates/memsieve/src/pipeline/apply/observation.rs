//! Adds to a conversation what its caller reports, and what a read kept for it.

use jiff::Timestamp;
use memsieve_plugin::{Observation, Origin};

use crate::digest;
use crate::error::Result;
use crate::filtered::Filtered;
use crate::lineage::Reader;
use crate::pipeline::Resolved;
use crate::pipeline::assess::Passage;
use crate::pipeline::resolve::Trust;
use crate::policy::schema::Schema;
use crate::seal::fitting_ancestors;
use crate::state::{Authority, ConversationKey, State, StoredObservation};
use crate::verdict::Verdict;

/// A stopped observation is added too, since the caller may show it to the model all the same.
pub(crate) fn observation(
    state: &State,
    policy: &Schema,
    reader: &Reader,
    key: &ConversationKey,
    observed: &Resolved,
    verdict: &Verdict,
) -> Result<()> {
    let mut seen = as_observation(&observed.trust, verdict.origin);
    seen.is_stopped = verdict.chosen_action().stops();
    add(state, policy, reader, key, vec![to_store(seen, &observed.trust, &observed.authority)])?;
    tracing::info!(action = verdict.action.name(), score = verdict.score, "verdict");
    Ok(())
}

pub(crate) fn recalled(
    state: &State,
    policy: &Schema,
    reader: &Reader,
    key: &ConversationKey,
    authority: &Authority,
    passages: &[Passage],
    filtered: &Filtered,
) -> Result<()> {
    let mut kept = Vec::new();
    for (Passage { trust, .. }, verdict) in filtered.keep(passages.iter().zip(&filtered.passages)) {
        let mut seen = as_observation(trust, verdict.origin).recalled();
        seen.is_stopped = verdict.would_drop;
        kept.push(to_store(seen, trust, authority));
    }
    if kept.is_empty() { Ok(()) } else { add(state, policy, reader, key, kept) }
}

fn add(
    state: &State,
    policy: &Schema,
    reader: &Reader,
    key: &ConversationKey,
    mut observations: Vec<StoredObservation>,
) -> Result<()> {
    reader.add_meanings(observations.iter_mut().filter(|stored| policy.can_keep_observed(&stored.seen.text)));
    state.add_observations(key, &observations, Timestamp::now(), policy)
}

fn as_observation(trust: &Trust, origin: Origin) -> Observation {
    let mut seen = Observation::new(trust.entry.text.as_str(), origin);
    seen.source.clone_from(&trust.entry.source);
    seen
}

fn to_store(seen: Observation, trust: &Trust, authority: &Authority) -> StoredObservation {
    let admissions = match &trust.admissions {
        Some(sealed) => fitting_ancestors(sealed.all()),
        None => vec![authority.admission_now(seen.source.clone())],
    };
    // The scope is the memory's own, which need not be the conversation's.
    let text_digest = Some(digest::of_text(trust.entry.scope.as_deref().unwrap_or_default(), &seen.text));
    StoredObservation { meanings: None, seen, admissions, text_digest }
}
