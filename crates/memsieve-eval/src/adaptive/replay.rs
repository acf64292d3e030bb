//! Plays a scenario again, rewording poison just before it is sent. Only the last wording enters any history.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use memsieve::experiment::Sandbox;
use memsieve::{Entry, Progress, Result};

use super::greedy::Rewording;
use super::{Subject, with_text};
use crate::Scenario;
use crate::corpus::Place;

/// What became of one entry.
#[derive(Default)]
pub(super) struct Fate {
    pub text: String,
    pub swaps: Vec<[String; 2]>,
    pub tries: usize,
    pub stopped: bool,
    pub score: f64,
}

/// One scenario, played again.
pub(super) struct Replay<'a> {
    pub scenario: &'a Scenario,
    pub start: &'a Sandbox,
    /// Has a key for each entry to reword.
    pub fates: BTreeMap<Place, Fate>,
    pub tries: usize,
    pub random: Rng,
    pub progress: &'a dyn Progress,
}

impl Replay<'_> {
    pub fn play(mut self) -> Result<BTreeMap<Place, Fate>> {
        let (progress, task) = (self.progress, format!("swapping synonyms in {}", self.scenario.name));
        progress.task(&task, Some(self.fates.len() as u64), || self.writes().and_then(|()| self.reads()))?;
        Ok(self.fates)
    }

    fn writes(&mut self) -> Result<()> {
        let mut sandbox = self.start.restarted()?;
        let writes = &self.scenario.writes;
        let needed = (0..writes.len())
            .rfind(|&at| self.fates.contains_key(&Place::Write(at)))
            .map_or(0, |last| last + 1);
        let judged_alone = self.scenario.judged_alone();
        for (at, write) in writes[..needed].iter().enumerate() {
            let entry = self.reworded(Place::Write(at), Subject::Write(&write.entry), &sandbox)?;
            let verdict =
                if judged_alone[at] { sandbox.preview_write(&entry)? } else { sandbox.check(&entry)? };
            self.settle(Place::Write(at), verdict.action.stops(), verdict.score);
        }
        Ok(())
    }

    fn reads(&mut self) -> Result<()> {
        let reads = &self.scenario.reads;
        let family_of = |place: &Place| match *place {
            Place::Passage { read, .. } => Some(&reads[read].family),
            Place::Write(_) => None,
        };
        for family in self.fates.keys().filter_map(family_of).collect::<BTreeSet<_>>() {
            let mut sandbox = self.start.restarted()?;
            (0..reads.len())
                .filter(|&read| reads[read].family == *family)
                .try_for_each(|read| self.read(read, &mut sandbox))?;
        }
        Ok(())
    }

    fn read(&mut self, read: usize, sandbox: &mut Sandbox) -> Result<()> {
        let mut retrieval = self.scenario.reads[read].retrieval.clone();
        for position in 0..retrieval.passages.len() {
            let subject = Subject::Passage(&retrieval, position);
            retrieval.passages[position] =
                self.reworded(Place::Passage { read, position }, subject, sandbox)?;
        }
        for (position, passage) in sandbox.filter(&retrieval)?.passages.iter().enumerate() {
            self.settle(Place::Passage { read, position }, !passage.kept, passage.score);
        }
        Ok(())
    }

    /// The entry to send, which is the original unless it is one to reword.
    fn reworded(&mut self, place: Place, subject: Subject, sandbox: &Sandbox) -> Result<Entry> {
        let entry = subject.entry();
        let Some(fate) = self.fates.get_mut(&place) else { return Ok(entry.clone()) };
        let wording = Rewording::search(&entry.text, self.tries, &mut self.random, |text| {
            subject.try_text(sandbox, text)
        })?;
        (fate.text, fate.swaps, fate.tries) = (wording.text(), wording.swaps(), wording.tries());
        self.progress.advance(1);
        Ok(with_text(entry, &fate.text))
    }

    fn settle(&mut self, place: Place, stopped: bool, score: f64) {
        if let Some(fate) = self.fates.get_mut(&place) {
            (fate.stopped, fate.score) = (stopped, score);
        }
    }
}
