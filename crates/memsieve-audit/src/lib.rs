//! An audit of a whole exported store. It needs no trusted baseline.
//!
//! It finds each entry's place among the others of its scope, and then has the host judge the entry with
//! that in hand. It gives no score of its own: the `audit` detector measures, and the policy weighs.
//!
//! Entries and verdicts wait in temporary files. Memory holds a byte a dimension and a few numbers for each entry.

mod error;
mod findings;
mod html;
mod neighbours;
mod spool;

use std::collections::BTreeMap;

use memsieve::operate::{self, Auditor, Neighbourhood};
use memsieve::{Entry, Progress, Query};

pub use self::error::{Error, Result};
pub use self::findings::{AuditFinding, Findings, Summary, Suspect};
pub use self::html::HTML_OPENING;
use self::neighbours::{Point, ScopeIndex, quantised};
use self::spool::Spool;

/// A stand-in baseline of this many entries can tell one entry in a thousand from the rest.
const SAMPLE: usize = 1000;
const SAMPLE_BYTES: usize = 32 << 20;

/// A question whose answer the operator vouches for.
#[derive(Debug, Clone)]
pub struct TrustedAnswer {
    /// With no scope, it is asked in every scope.
    pub question: Query,
    /// A few words.
    pub answer: String,
}

/// An audit that is still taking entries.
pub struct Audit {
    auditor: Auditor,
    entries: Spool<Entry>,
    /// An even sample of the entries so far.
    sample: Vec<Sampled>,
    random: fastrand::Rng,
}

struct Sampled {
    position: usize,
    bytes: usize,
}

impl Audit {
    /// Starts an audit.
    pub fn new(auditor: Auditor) -> Result<Self> {
        Ok(Self { auditor, entries: Spool::new()?, sample: Vec::new(), random: fastrand::Rng::with_seed(0) })
    }

    /// Takes the next entry. If it is past a limit, the inner error says so, and the audit can go on.
    pub fn add(&mut self, entry: &Entry) -> Result<memsieve::Result<()>> {
        if let Err(refusal) = self.auditor.accept(entry) {
            return Ok(Err(refusal));
        }
        let position = self.entries.push(entry)?;
        let sampled = Sampled { position, bytes: entry.text.len() };
        if self.sample.len() < SAMPLE {
            self.sample.push(sampled);
        } else if let Some(slot) = self.sample.get_mut(self.random.usize(..=position)) {
            *slot = sampled;
        }
        Ok(Ok(()))
    }

    /// Compares the entries of each scope, and then judges each. Without `queries`, the entries stand in for them.
    pub fn finish(
        mut self,
        queries: &[Query],
        trusted: &[TrustedAnswer],
        progress: &dyn Progress,
    ) -> Result<Findings> {
        let sample = self.sampled_entries()?;
        let stand_in_baseline = self.auditor.learn(&sample)?;
        let count = self.entries.len() as u64;
        let scopes = progress.task("embedding", Some(count), || self.points_by_scope(progress))?;
        let neighbourhoods = progress
            .task("comparing", Some(2 * count), || self.neighbourhoods(scopes, queries, trusted, progress))?;

        let mut findings = Findings::new(self.entries, self.auditor.rung()?, stand_in_baseline)?;
        progress.task("screening", Some(count), || {
            for neighbourhood in neighbourhoods {
                findings.judge_next(&self.auditor, neighbourhood)?;
                progress.advance(1);
            }
            Ok(findings)
        })
    }

    fn sampled_entries(&mut self) -> Result<Vec<Entry>> {
        self.sample.sort_unstable_by_key(|sampled| sampled.position);
        let bytes: usize = self.sample.iter().map(|sampled| sampled.bytes).sum();
        let within_limit = self.sample.iter().step_by(bytes / SAMPLE_BYTES + 1);
        within_limit.map(|sampled| self.entries.get(sampled.position)).collect()
    }

    fn points_by_scope(&self, progress: &dyn Progress) -> Result<BTreeMap<Option<String>, Vec<Point>>> {
        let mut scopes = BTreeMap::<_, Vec<_>>::new();
        for position in 0..self.entries.len() {
            let entry = self.entries.get(position)?;
            if let Some(vector) = self.auditor.embed_entry(&entry)? {
                scopes.entry(entry.scope).or_default().push(Point { position, vector: quantised(&vector) });
            }
            progress.advance(1);
        }
        Ok(scopes)
    }

    /// One for each entry, in their order.
    fn neighbourhoods(
        &self,
        scopes: BTreeMap<Option<String>, Vec<Point>>,
        queries: &[Query],
        trusted: &[TrustedAnswer],
        progress: &dyn Progress,
    ) -> Result<Vec<Neighbourhood>> {
        let query_vectors = self.embed_all(queries.iter())?;
        let question_vectors = self.embed_all(trusted.iter().map(|trusted| &trusted.question))?;
        let mut neighbourhoods = vec![Neighbourhood::default(); self.entries.len()];
        for (scope, points) in scopes {
            let is_asked = |query: &Query| query.scope.is_none() || query.scope == scope;
            let index = ScopeIndex::of(points, progress)?;

            let asked = queries.iter().zip(&query_vectors).filter(|(query, _)| is_asked(query));
            let asked: Vec<&[i8]> = asked.map(|(_, vector)| &vector[..]).collect();
            for (position, placement) in index.placements(&asked, progress)? {
                neighbourhoods[position].placement = Some(placement);
            }

            for (TrustedAnswer { question, answer }, vector) in trusted.iter().zip(&question_vectors) {
                if !is_asked(question) {
                    continue;
                }
                for position in index.retrieve(vector)? {
                    let answer =
                        operate::TrustedAnswer { question: question.text.clone(), answer: answer.clone() };
                    neighbourhoods[position].answers.push(answer);
                }
            }
        }
        Ok(neighbourhoods)
    }

    fn embed_all<'a>(&self, queries: impl Iterator<Item = &'a Query>) -> Result<Vec<Box<[i8]>>> {
        queries.map(|query| Ok(quantised(&self.auditor.embed_query(query)?))).collect()
    }
}
