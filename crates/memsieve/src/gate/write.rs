//! The path of a write.

use std::sync::Arc;

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin};

use super::Gate;
use super::batch::MAX_BYTES_AHEAD;
use crate::ensemble::Member;
use crate::error::Result;
use crate::input;
use crate::lineage::Traced;
use crate::pipeline::assess::{Assessment, ByPolicy, HeadStart, Judge};
use crate::pipeline::resolve::{Arrival, resolve};
use crate::pipeline::{Resolved, WriteNames, apply};
use crate::state::{ConversationKey, EntryFacts, Quota};
use crate::verdict::Verdict;

/// A write that no detector has looked at yet.
pub(crate) struct Write {
    pub resolved: Resolved,
    pub names: WriteNames,
    /// Whether some held entry is due to be screened again.
    is_any_waiting: bool,
}

impl Gate {
    pub fn check(&self, entry: &Entry, head_start: Option<HeadStart>) -> Result<Verdict> {
        self.check_within(entry, head_start, None)
    }

    pub fn check_within(
        &self,
        entry: &Entry,
        head_start: Option<HeadStart>,
        quota: Option<&Quota>,
    ) -> Result<Verdict> {
        let _warming = if head_start.is_none() { self.warm_models(entry) } else { None };
        let mut write = self.resolve_write_in_its_turn(entry)?;
        write.resolved.quota = quota.cloned();
        let verdict = self.screen(&write, head_start)?;
        // This write's verdict is already on record, so trouble with another entry must not lose it.
        if write.is_any_waiting
            && !verdict.has_counted_errors()
            && let Err(error) = self.rescreen_waiting()
        {
            tracing::warn!("could not screen a waiting entry again: {error}");
        }
        Ok(verdict)
    }

    /// The detectors must wait for a note's attribution, but their models need not: what those make of a text
    /// is cached, whatever its origin. So they start now, on another core. Their findings are thrown away.
    fn warm_models(&self, given: &Entry) -> Option<HeadStart> {
        let is_attributed = given.origin == Origin::Agent && given.conversation.is_some();
        if !is_attributed || self.ensemble.models.multilingual.is_none() || given.text.len() > MAX_BYTES_AHEAD
        {
            return None;
        }
        let mut alone = given.clone();
        alone.conversation = None;
        let write = self.resolve_write(&alone).ok()?;
        Some(self.assessor().start_ahead(&write.resolved, &write.names, Member::uses_a_model))
    }

    fn screen(&self, write: &Write, head_start: Option<HeadStart>) -> Result<Verdict> {
        let _span = span_of(&write.resolved.trust.entry).entered();
        if let Some(earlier) = self.verdict_of_earlier_try(write)? {
            tracing::debug!("a retry");
            return Ok(earlier);
        }
        let assessment = self.assess_write(write, head_start, &mut ByPolicy)?;
        self.apply_write(write, assessment)
    }

    pub fn resolve_write(&self, given: &Entry) -> Result<Write> {
        self.resolve_write_as(given, None)
    }

    /// It is screened at once, so what its screening will ask of the state can be read now.
    fn resolve_write_in_its_turn(&self, given: &Entry) -> Result<Write> {
        let policy = &self.ensemble.policy;
        let entry = input::entry(policy, given)?;
        let (facts, read_ahead) = self.state.facts_of_write(&entry, Timestamp::now(), policy)?;
        let mut write = self.resolve_write_with(entry, facts, None)?;
        write.resolved.read_ahead = read_ahead.map(Arc::new);
        Ok(write)
    }

    /// `known` is what its conversation showed of it earlier. With none, it is traced now.
    pub(super) fn resolve_write_as(&self, given: &Entry, known: Option<Traced>) -> Result<Write> {
        let entry = input::entry(&self.ensemble.policy, given)?;
        let facts = self.state.entry_facts(&entry, Timestamp::now())?;
        self.resolve_write_with(entry, facts, known)
    }

    fn resolve_write_with(&self, entry: Entry, facts: EntryFacts, known: Option<Traced>) -> Result<Write> {
        let policy = &self.ensemble.policy;
        let calibrated = self.calibrated_by_id(entry.scope.as_deref(), &facts.baseline_id)?;
        let key = ConversationKey::of(&entry.conversation, &entry.conversation_scope, &entry.scope);
        let traced = match &key {
            Some(key) => Some(self.trace_write(&entry, key, &facts.authority, known)?),
            None => None,
        };
        let names = WriteNames::of_write(&entry, &calibrated.screening_id, traced.as_ref());
        let arrival = Arrival::Write {
            recalls: &facts.recalls,
            is_text_released: facts.is_released,
            traced: traced.as_ref(),
        };
        let trust = resolve(entry, arrival, policy, &facts.authority);
        let conversation = self.share_conversation(key, &facts.authority);
        let resolved = Resolved {
            trust,
            calibrated,
            authority: facts.authority,
            conversation,
            read_ahead: None,
            quota: None,
        };
        Ok(Write { resolved, names, is_any_waiting: facts.is_any_waiting })
    }

    /// The verdict of the write that this one is a retry of.
    pub fn verdict_of_earlier_try(&self, write: &Write) -> Result<Option<Verdict>> {
        let Some(key) = &write.names.retry_key else { return Ok(None) };
        if write.resolved.read_ahead.as_ref().is_some_and(|ahead| !ahead.may_be_retry(key)) {
            return Ok(None);
        }
        let trust = &write.resolved.trust;
        let Some(mut earlier) = self.state.earlier_verdict(&trust.entry, key)? else { return Ok(None) };
        // The log lacks the sentence that a note came from.
        earlier.attribution = trust.attribution().cloned();
        Ok(Some(earlier))
    }

    pub fn assess_write(
        &self,
        write: &Write,
        head_start: Option<HeadStart>,
        judge: &mut impl Judge,
    ) -> Result<Assessment> {
        let trust = &write.resolved.trust;
        let screened_bytes = if trust.ruling.is_none() { trust.entry.text.len() } else { 0 };
        let _turn = self.turn_if_long(screened_bytes);
        self.assessor().write(&write.resolved, &write.names, head_start, judge)
    }

    pub fn apply_write(&self, write: &Write, assessment: Assessment) -> Result<Verdict> {
        apply::write(&self.state, &self.ensemble, &write.resolved, &write.names, assessment)
    }
}

pub(super) fn span_of(entry: &Entry) -> tracing::Span {
    tracing::info_span!("check", id = entry.id, scope = entry.scope, origin = entry.origin.name())
}
