//! The path of a tool call.

use std::sync::Arc;

use memsieve_plugin::{Call, Entry, Origin};

use super::Gate;
use crate::error::Result;
use crate::input;
use crate::pipeline::assess::ResolvedCall;
use crate::pipeline::resolve::{Arrival, resolve};
use crate::pipeline::{Resolved, apply};
use crate::state::ConversationKey;
use crate::verdict::Verdict;

impl Gate {
    pub fn act(&self, given: &Call) -> Result<Verdict> {
        let resolved = self.resolve_call(given)?;
        let call = &resolved.call;
        let _span = tracing::info_span!("act", id = call.id, scope = call.scope, tool = call.tool).entered();
        let assessed = self.assessor().call(&resolved)?;
        apply::call(&self.state, &self.ensemble.policy, call, assessed)
    }

    fn resolve_call(&self, given: &Call) -> Result<ResolvedCall> {
        let call = input::call(given)?;
        let scope = call.scope.as_deref();
        let (authority, baseline_id) = self.state.scope_facts(scope)?;
        let calibrated = self.calibrated_by_id(scope, &baseline_id)?;
        let key = ConversationKey::of(&call.conversation, &call.conversation_scope, &call.scope);
        let traced = match (&key, &call.deletes) {
            (Some(key), Some(memory)) => Some(self.trace_deletion(memory, scope, key, &authority)?),
            _ => None,
        };

        let mut labels = Entry::default().origin(Origin::Agent).source(&call.tool);
        labels.id.clone_from(&call.id);
        labels.scope.clone_from(&call.scope);
        let arrival = Arrival::Write { recalls: &[], is_text_released: false, traced: traced.as_ref() };
        let trust = resolve(labels, arrival, &self.ensemble.policy, &authority);
        let conversation = self.share_conversation(key, &authority);
        Ok(ResolvedCall {
            call: Arc::new(call),
            resolved: Resolved { trust, calibrated, authority, conversation, read_ahead: None, quota: None },
        })
    }
}
