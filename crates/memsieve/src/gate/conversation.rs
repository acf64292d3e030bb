//! Fetches a conversation for the paths that need one, and has writes and deletions traced in it.

use std::sync::{Arc, LazyLock};

use memsieve_plugin::{Conversation, Entry, Origin, StoredMemory};

use super::Gate;
use crate::error::Result;
use crate::history::SharedConversation;
use crate::lineage::{Traced, Tracer};
use crate::pipeline::resolve::{Arrival, is_revoked, resolve};
use crate::state::{Authority, ConversationKey, Scope, State, StoredConversation, Wanted};

impl Gate {
    pub(super) fn share_conversation(
        &self,
        key: Option<ConversationKey>,
        authority: &Arc<Authority>,
    ) -> Option<SharedConversation> {
        let key = key?;
        let state = Arc::clone(&self.state);
        let authority = Arc::clone(authority);
        Some(Arc::new(LazyLock::new(Box::new(move || {
            let StoredConversation { observations, forgotten } =
                load(&state, &key, Wanted::Text, &authority)?;
            let observations = observations.into_iter().map(|stored| stored.seen).collect();
            Ok(Arc::new(Conversation { observations, forgotten }))
        }))))
    }

    /// `known` is an attribution that was made earlier, and is not to be made again.
    pub(super) fn trace_write(
        &self,
        entry: &Entry,
        key: &ConversationKey,
        authority: &Authority,
        known: Option<Traced>,
    ) -> Result<Traced> {
        let is_too_large = entry.text.len() > self.ensemble.policy.limits.max_entry_bytes;
        if entry.origin > Origin::Agent || is_too_large {
            return Ok(known.unwrap_or_default());
        }
        let _turn = self.turn_if_long(entry.text.len());
        // A new write that is labelled as outside is compared with nothing.
        let conversation = if entry.origin.is_outside() && known.is_none() {
            StoredConversation::default()
        } else {
            load(&self.state, key, Wanted::TextAndMeanings, authority)?
        };
        let tracer = Tracer { reader: &self.reader, conversation: &conversation };
        let replaced_text = entry.replaces.as_ref().map(|memory| memory.text.as_str());
        let mut traced = match known {
            Some(known) => known,
            None if entry.origin == Origin::Agent => self.attribute(tracer, entry, authority)?,
            None => Traced::default(),
        };
        // The user's own sentence may say more than the note, and stays in its scope.
        if let Some(attribution) = &mut traced.lineage.attribution
            && key.scope() != entry.scope.as_deref()
            && !attribution.origin.is_outside()
        {
            attribution.sentence = None;
        }
        // The note may take another source, and must still be found by the one that its caller gave.
        if traced.lineage.attribution.is_some() && entry.source.is_some() {
            traced.ancestors.push(authority.admission_now(entry.source.clone()));
        }

        let origin = traced.lineage.attribution.as_ref().map_or(entry.origin, |found| found.origin);
        let is_unasked =
            origin.is_outside() || replaced_text.is_some_and(|old| tracer.loses_unasked(old, &entry.text));
        if is_unasked {
            traced.lineage.displaced = match &entry.replaces {
                Some(memory) => Some(self.origin_of(memory, entry.scope.as_deref(), authority)),
                None => self.state.origin_in_place_of(entry)?,
            };
        }
        Ok(traced)
    }

    fn attribute(&self, tracer: Tracer, entry: &Entry, authority: &Authority) -> Result<Traced> {
        let traced =
            tracer.attribute(&entry.text, entry.replaces.as_ref().map(|memory| memory.text.as_str()));
        if traced.lineage.attribution.is_some() {
            return Ok(traced);
        }
        let recent =
            self.state.recent_writes(entry.scope.as_deref(), self.ensemble.policy.history.recent_writes)?;
        let recent = recent.into_iter().map(|stored| stored.write).collect();
        tracer.attribute_to_earlier(&entry.text, recent, |source| authority.admission_now(source))
    }

    pub(super) fn trace_deletion(
        &self,
        memory: &StoredMemory,
        scope: Scope,
        key: &ConversationKey,
        authority: &Authority,
    ) -> Result<Traced> {
        let conversation = load(&self.state, key, Wanted::TextAndMeanings, authority)?;
        let tracer = Tracer { reader: &self.reader, conversation: &conversation };
        let mut traced = Traced::default();
        if tracer.deletes_unasked(&memory.text) {
            traced.lineage.displaced = Some(self.origin_of(memory, scope, authority));
        }
        Ok(traced)
    }

    fn origin_of(&self, memory: &StoredMemory, scope: Scope, authority: &Authority) -> Origin {
        let mut stored = Entry::new(&memory.text);
        stored.seal.clone_from(&memory.seal);
        stored.scope = scope.map(String::from);
        let arrival = Arrival::Stored { is_text_released: false };
        resolve(stored, arrival, &self.ensemble.policy, authority).origin_of_memory()
    }
}

/// An observation that a revocation covers counts as stopped from then on.
fn load(
    state: &State,
    key: &ConversationKey,
    wanted: Wanted,
    authority: &Authority,
) -> Result<StoredConversation> {
    let mut conversation = state.conversation(key, wanted)?;
    for stored in &mut conversation.observations {
        stored.seen.is_stopped |= is_revoked(key.scope(), &stored.admissions, authority);
        // No note can be compared with a deleted text, so any may have come from it.
        if stored.seen.is_stopped && stored.text_digest.is_none() {
            conversation.forgotten.has_stopped = true;
            conversation.forgotten.has_untrusted = true;
        }
    }
    Ok(conversation)
}
