//! The path of a read.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::{Query, Retrieval};

use super::Gate;
use crate::calibrated::CalibratedPolicy;
use crate::error::Result;
use crate::filtered::Filtered;
use crate::input;
use crate::pipeline::apply;
use crate::pipeline::assess::{ByPolicy, Judge, Passage, View};
use crate::pipeline::resolve::{Arrival, resolve};
use crate::state::{Authority, ConversationKey};

/// A read that no detector has looked at yet.
pub(crate) struct Read {
    retrieval: Retrieval,
    view: View,
    /// The policy, joined with the baseline of the query's scope.
    calibrated: Arc<CalibratedPolicy>,
    authority: Arc<Authority>,
    conversation: Option<ConversationKey>,
    pub passages: Vec<Passage>,
}

impl Gate {
    pub fn filter(&self, retrieval: &Retrieval, view: View) -> Result<Filtered> {
        let read = self.resolve_read(retrieval, view)?;
        let scope = &read.retrieval.query.scope;
        let _span = tracing::info_span!("filter", scope, passages = read.passages.len()).entered();
        let filtered = self.assess_read(&read, &mut ByPolicy);
        self.apply_read(&read, &filtered)?;
        Ok(filtered)
    }

    pub fn preview(&self, retrieval: &Retrieval) -> Result<Filtered> {
        let view = if retrieval.query.text.trim().is_empty() { View::OneByOne } else { View::AsASet };
        let read = self.resolve_read(retrieval, view)?;
        Ok(self.assess_read(&read, &mut ByPolicy))
    }

    pub fn record_query(&self, query: &Query) -> Result<()> {
        apply::query(&self.state, &self.ensemble, input::query(&self.ensemble.policy, query)?)
    }

    pub fn resolve_read(&self, given: &Retrieval, view: View) -> Result<Read> {
        let policy = &self.ensemble.policy;
        let retrieval = input::retrieval(policy, given)?;
        if view == View::AsASet {
            input::query(policy, &retrieval.query)?;
        }
        let scope = &retrieval.query.scope;
        let (authority, baseline_id) = self.state.scope_facts(scope.as_deref())?;
        let calibrated = self.calibrated_by_id(scope.as_deref(), &baseline_id)?;

        let mut by_scope = BTreeMap::from([(scope.clone(), Arc::clone(&calibrated))]);
        let mut passages = Vec::new();
        for passage in &retrieval.passages {
            let trust = resolve(passage.clone(), Arrival::Read(&retrieval), policy, &authority);
            // Only a seal that holds can name a screening, so no other passage makes a baseline load.
            let own_scope = if trust.has_passed() { &trust.entry.scope } else { scope };
            if !by_scope.contains_key(own_scope) {
                by_scope.insert(own_scope.clone(), self.calibrated(own_scope.as_deref())?);
            }
            let of_own_scope = Arc::clone(&by_scope[own_scope]);
            passages.push(Passage { trust, of_own_scope });
        }
        let query = &retrieval.query;
        let conversation = ConversationKey::of(&query.conversation, &query.conversation_scope, scope);
        Ok(Read { retrieval, view, calibrated, authority, conversation, passages })
    }

    pub fn assess_read(&self, read: &Read, judge: &mut impl Judge) -> Filtered {
        let shown = read.passages.iter().filter(|passage| passage.trust.ruling.is_none());
        let _turn = self.turn_if_long(shown.map(|passage| passage.trust.entry.text.len()).sum());
        let conversation = self.share_conversation(read.conversation.clone(), &read.authority);
        self.assessor().retrieval(
            &read.retrieval,
            &read.passages,
            &read.calibrated,
            read.view,
            conversation,
            judge,
        )
    }

    pub fn apply_read(&self, read: &Read, filtered: &Filtered) -> Result<()> {
        if let Some(key) = &read.conversation {
            apply::recalled(
                &self.state,
                &self.ensemble.policy,
                &self.reader,
                key,
                &read.authority,
                &read.passages,
                filtered,
            )?;
        }
        apply::read(&self.state, &self.ensemble, &read.retrieval.query, &read.passages, filtered, read.view)
    }
}
