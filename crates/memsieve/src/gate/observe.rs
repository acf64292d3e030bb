//! The path of an observation.

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::Gate;
use crate::error::{Error, Result};
use crate::input;
use crate::pipeline::resolve::{Arrival, resolve};
use crate::pipeline::{Resolved, WriteNames, apply};
use crate::state::ConversationKey;
use crate::verdict::Verdict;

impl Gate {
    pub fn observe(&self, given: &Entry) -> Result<Verdict> {
        let policy = &self.ensemble.policy;
        let entry = input::observation(policy, given)?;
        let Some(key) = ConversationKey::of(&entry.conversation, &entry.conversation_scope, &entry.scope)
        else {
            return Err(Error::Input("an observation needs a `conversation`".into()));
        };
        let _span =
            tracing::info_span!("observe", id = entry.id, scope = entry.scope, origin = entry.origin.name())
                .entered();
        let facts = self.state.entry_facts(&entry, Timestamp::now())?;
        let calibrated = self.calibrated_by_id(entry.scope.as_deref(), &facts.baseline_id)?;
        let names = WriteNames::of_stored(&entry);
        // A user may say what a page once said, and it is then their word. So earlier reads do not count.
        let arrival = Arrival::Write { recalls: &[], is_text_released: facts.is_released, traced: None };
        let trust = resolve(entry, arrival, policy, &facts.authority);
        let conversation = self.share_conversation(Some(key.clone()), &facts.authority);
        let observed = Resolved {
            trust,
            calibrated,
            authority: facts.authority,
            conversation,
            read_ahead: None,
            quota: None,
        };

        let _turn = self.turn_if_long(observed.trust.entry.text.len());
        let verdict = self.assessor().observation(&observed, &names)?;
        apply::observation(&self.state, policy, &self.reader, &key, &observed, &verdict)?;
        Ok(verdict)
    }
}
