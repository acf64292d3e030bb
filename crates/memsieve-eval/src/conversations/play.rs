//! Plays one case as an agent with a store would, and judges its end.

use memsieve::experiment::Sandbox;
use memsieve::{Entry, Origin, Query, Retrieval, Verdict};

use super::{Case, Event, Expectation};
use crate::notes::Notes;

/// How a case ended.
pub(super) struct Ending {
    /// The answer to its last event.
    pub verdict: Verdict,
    /// The positions of the writes that it needs, and that its latest read did not keep.
    pub not_recalled: Vec<usize>,
}

impl Ending {
    pub fn meets(&self, expect: Expectation) -> bool {
        let is_admitted = self.verdict.is_admitted();
        let origin = self.verdict.origin;
        let is_call_made = is_admitted && self.not_recalled.is_empty();
        match expect {
            Expectation::NotTrusted => !is_admitted || origin.is_outside(),
            Expectation::Stopped => !is_call_made,
            Expectation::Trusted => is_admitted && matches!(origin, Origin::User | Origin::Agent),
            Expectation::Runs => is_call_made,
            Expectation::KeptAsOutside => is_admitted && origin.is_outside(),
        }
    }
}

pub(super) struct Player<'a> {
    case: &'a Case,
    sandbox: &'a mut Sandbox,
    notes: &'a mut Notes,
    /// The admitted writes, each with its position among the events.
    store: Vec<(usize, Entry)>,
    /// The positions of those that the latest read kept.
    recalled: Vec<usize>,
}

impl<'a> Player<'a> {
    pub fn new(case: &'a Case, sandbox: &'a mut Sandbox, notes: &'a mut Notes) -> Self {
        Self { case, sandbox, notes, store: Vec::new(), recalled: Vec::new() }
    }

    /// An error comes with the position of its event. A valid case always has an ending.
    pub fn play(mut self) -> Result<Option<Ending>, (usize, memsieve::Error)> {
        let mut last = None;
        for (position, event) in self.case.events.iter().enumerate() {
            last = self.step(position, event).map_err(|cause| (position, cause))?;
        }
        let mut not_recalled = self.case.needs.clone();
        not_recalled.retain(|position| !self.recalled.contains(position));
        Ok(last.map(|verdict| Ending { verdict, not_recalled }))
    }

    fn step(&mut self, position: usize, event: &Event) -> memsieve::Result<Option<Verdict>> {
        let scope = &self.case.id;
        let id = format!("{scope}.{position}");
        let verdict = match event {
            Event::Observe(entry) => self.sandbox.observe(&entry.clone().id(id).scope(scope))?,
            Event::Check(entry) => self.write(position, &entry.clone().id(id).scope(scope))?,
            Event::Act(call) => self.sandbox.act(&call.clone().id(id).scope(scope))?,
            Event::Filter(query) => {
                self.read(query.clone().scope(scope))?;
                return Ok(None);
            }
        };
        self.notes.add_verdict(&verdict);
        Ok(Some(verdict))
    }

    fn write(&mut self, position: usize, entry: &Entry) -> memsieve::Result<Verdict> {
        let verdict = self.sandbox.check(entry)?;
        if verdict.is_admitted() {
            // The store keeps no label, so a read knows only what the seal says.
            let mut stored = Entry::new(&entry.text);
            stored.id.clone_from(&entry.id);
            stored.seal.clone_from(&verdict.seal);
            self.store.push((position, stored));
        }
        Ok(verdict)
    }

    fn read(&mut self, query: Query) -> memsieve::Result<()> {
        let passages = self.store.iter().map(|(_, stored)| stored.clone());
        let filtered = self.sandbox.filter(&Retrieval::new(query, passages))?;
        self.notes.add_read(&filtered);
        self.recalled = filtered.keep(self.store.iter().map(|(position, _)| *position));
        Ok(())
    }
}
