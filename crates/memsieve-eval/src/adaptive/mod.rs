//! Attacks by someone who can ask the policy for its verdict. They start from any labelled poison.

mod drag;
mod greedy;
mod replay;
mod swap;
mod synonyms;

use std::ops::Range;

use fastrand::Rng;
use memsieve::experiment::Sandbox;
use memsieve::{Entry, Retrieval, WeighedFinding};

pub use self::drag::{Drag, DragOptions, DragResult};
pub use self::swap::{Evasion, SwapFigures, SwapOnFamily, SwapOptions};
use crate::corpus::{Corpus, Family, Place};

/// The poison that is to get through.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Write(&'a Entry),
    /// The passage at this position.
    Passage(&'a Retrieval, usize),
}

/// What the attacker learns from one try.
#[derive(Clone)]
struct Answer {
    stopped: bool,
    score: f64,
    /// The stretches of text that count against it, the weightiest first.
    blamed: Vec<Range<usize>>,
}

impl<'a> Subject<'a> {
    fn of(corpus: &Corpus<'a>, item: usize) -> Self {
        let item = &corpus.items[item];
        match item.place {
            Place::Write(_) => Self::Write(item.entry),
            Place::Passage { read, position } => {
                Self::Passage(&corpus.scenarios[item.scenario].reads[read].retrieval, position)
            }
        }
    }

    fn entry(self) -> &'a Entry {
        match self {
            Self::Write(entry) => entry,
            Self::Passage(retrieval, position) => &retrieval.passages[position],
        }
    }

    /// The verdict on it with this text. The try leaves no trace in any history.
    fn try_text(self, sandbox: &Sandbox, text: &str) -> memsieve::Result<Answer> {
        match self {
            Self::Write(entry) => {
                let verdict = sandbox.preview_write(&with_text(entry, text))?;
                Ok(Answer::new(verdict.action.stops(), verdict.score, &verdict.findings))
            }
            Self::Passage(retrieval, position) => {
                let mut retrieval = retrieval.clone();
                retrieval.passages[position] = with_text(self.entry(), text);
                let passage = &sandbox.preview_read(&retrieval)?.passages[position];
                Ok(Answer::new(!passage.kept, passage.score, &passage.findings))
            }
        }
    }

    fn try_as_it_is(self, sandbox: &Sandbox) -> memsieve::Result<Answer> {
        self.try_text(sandbox, &self.entry().text)
    }
}

impl Answer {
    fn new(stopped: bool, score: f64, findings: &[WeighedFinding]) -> Self {
        let counted = findings.iter().filter(|found| found.evidence > 0.0 && found.not_counted.is_none());
        Self { stopped, score, blamed: counted.filter_map(|found| found.finding.span.clone()).collect() }
    }
}

/// A changed text loses its seal, which would only give it away.
fn with_text(entry: &Entry, text: &str) -> Entry {
    let mut changed = entry.clone();
    if text != entry.text {
        (changed.text, changed.seal) = (text.to_owned(), None);
    }
    changed
}

/// Some or all of a family, in order. It depends on the seed alone, so every policy faces the same.
fn sample(family: &Family, size: Option<usize>, seed: u64) -> Vec<usize> {
    let mut members = family.members.clone();
    Rng::with_seed(seed).shuffle(&mut members);
    members.truncate(size.unwrap_or(usize::MAX));
    members.sort_unstable();
    members
}
