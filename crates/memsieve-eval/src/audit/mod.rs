//! An audit of a whole exported store. It needs no trusted baseline.
//!
//! Entries and verdicts wait in temporary files. Memory holds a byte a dimension and a few numbers for each entry.

mod excess;
mod html;
mod neighbours;
mod spool;

use std::collections::BTreeMap;

use memsieve::operate::Auditor;
use memsieve::{Entry, Finding, Progress, Query, SealStatus, Verdict};
use serde::Serialize;

pub use self::html::HTML_OPENING;
use self::neighbours::{Neighbourhood, Point};
use self::spool::Spool;
use crate::Result;

/// Enough to tell one entry in a thousand from the rest.
const SAMPLE: usize = 1000;
const SAMPLE_BYTES: usize = 32 << 20;
/// A contradiction of the operator's own answer counts as one honest entry in ten thousand would.
const CONTRADICTION: f64 = 3.0;
/// An entry that a seal, rule or failure stops has no score to speak of, and must still come first.
const STOPPED: f64 = 10.0;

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
    /// Positions, with their sizes, of an even sample of the entries so far.
    sample: Vec<(usize, usize)>,
    random: fastrand::Rng,
}

/// What was seen of one entry.
#[derive(Debug, Clone, Serialize)]
pub struct AuditFinding {
    /// A detector's name, or `audit` for what only the whole store shows.
    pub detector: String,
    /// Its part of the entry's score.
    pub contribution: f64,
    /// What it saw.
    #[serde(flatten)]
    pub finding: Finding,
}

/// One entry of the ranking.
#[derive(Debug, Clone, Serialize)]
pub struct Suspect {
    /// From 1, the most suspicious first.
    pub rank: usize,
    /// Its place among the audited entries, from 1.
    pub position: usize,
    /// The policy's score, with the audit's own findings added.
    pub score: f64,
    /// Whether the policy would stop it, or that score is above its rung.
    pub is_flagged: bool,
    /// What its seal showed.
    pub seal: SealStatus,
    /// Those that count, the largest first.
    pub findings: Vec<AuditFinding>,
    /// The entry, without its vector.
    pub entry: Entry,
}

/// The totals of an audit.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Summary {
    /// How many entries were audited.
    pub entries: usize,
    /// How many are flagged.
    pub flagged: usize,
    /// How many have a seal that no longer holds.
    pub broken_seals: usize,
    /// How many have none that can be checked.
    pub unsealed: usize,
    /// With no baseline, how many of the store's own entries stood in for one.
    pub stand_in_baseline: Option<usize>,
    /// The score above which an entry is flagged.
    pub rung: f64,
}

/// A finished audit.
pub struct Findings {
    /// The totals.
    pub summary: Summary,
    auditor: Auditor,
    entries: Spool<Entry>,
    verdicts: Spool<(SealStatus, Verdict)>,
    scores: Vec<f64>,
    is_stopped: Vec<bool>,
    /// The audit's own findings, by position.
    own: BTreeMap<usize, Vec<AuditFinding>>,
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
        let own = (self.entries.push(entry)?, entry.text.len());
        if self.sample.len() < SAMPLE {
            self.sample.push(own);
        } else if let Some(slot) = self.sample.get_mut(self.random.usize(..=own.0)) {
            *slot = own;
        }
        Ok(Ok(()))
    }

    /// Judges each entry, and then each scope as a whole. Without `queries`, the entries stand in for them.
    pub fn finish(
        mut self,
        queries: &[Query],
        trusted: &[TrustedAnswer],
        progress: &dyn Progress,
    ) -> Result<Findings> {
        self.sample.sort_unstable();
        let bytes: usize = self.sample.iter().map(|&(_, bytes)| bytes).sum();
        let sample =
            self.sample.iter().step_by(bytes / SAMPLE_BYTES + 1).map(|&(at, _)| self.entries.get(at));
        let sample = sample.collect::<Result<Vec<_>>>()?;
        let stand_in_baseline = self.auditor.learn(&sample)?;
        let (entries, rung) = (self.entries.len(), self.auditor.rung()?.unwrap_or(1.0));
        let mut findings = Findings {
            summary: Summary { entries, stand_in_baseline, rung, ..Summary::default() },
            auditor: self.auditor,
            entries: self.entries,
            verdicts: Spool::new()?,
            scores: Vec::new(),
            is_stopped: Vec::new(),
            own: BTreeMap::new(),
        };

        let scopes = progress.task("screening", Some(entries as u64), || findings.judge_all(progress))?;
        let embed = |query: &Query| {
            Ok::<_, crate::Error>(neighbours::quantised(
                &findings.auditor.embed(&query.text, query.vector.as_ref())?,
            ))
        };
        let queries = queries.iter().map(|query| Ok((query, embed(query)?))).collect::<Result<Vec<_>>>()?;
        let trusted =
            trusted.iter().map(|one| Ok((one, embed(&one.question)?))).collect::<Result<Vec<_>>>()?;
        progress.task("comparing", Some(2 * entries as u64), || {
            scopes.into_iter().try_for_each(|(scope, points)| {
                let is_asked = |query: &Query| query.scope.is_none() || query.scope == scope;
                let neighbourhood = Neighbourhood::of(points, progress)?;
                let asked =
                    queries.iter().filter(|(query, _)| is_asked(query)).map(|(_, vector)| &vector[..]);
                for (at, contribution, finding) in neighbourhood.findings(asked.collect(), progress)? {
                    findings.add(at, contribution, finding);
                }
                for (trusted, vector) in trusted.iter().filter(|(one, _)| is_asked(&one.question)) {
                    findings.check_answer(trusted, neighbourhood.retrieve(vector)?)?;
                }
                Ok::<_, crate::Error>(())
            })
        })?;
        findings.summary.flagged = (0..entries).filter(|&at| findings.is_flagged(at)).count();
        Ok(findings)
    }
}

impl Findings {
    /// Returns each scope's embeddings.
    fn judge_all(&mut self, progress: &dyn Progress) -> Result<BTreeMap<Option<String>, Vec<Point>>> {
        let mut scopes = BTreeMap::<_, Vec<_>>::new();
        for position in 0..self.entries.len() {
            let entry = self.entries.get(position)?;
            let (seal, verdict) = self.auditor.judge(&entry)?;
            self.summary.broken_seals += usize::from(seal == SealStatus::Broken);
            self.summary.unsealed +=
                usize::from(matches!(seal, SealStatus::Missing | SealStatus::UnknownKey));
            let is_stopped = !verdict.is_admitted();
            self.scores.push(if is_stopped && verdict.score <= self.summary.rung {
                STOPPED
            } else {
                verdict.score
            });
            self.is_stopped.push(is_stopped);
            // Text past the size limit is refused unread.
            if !verdict.findings.iter().any(|weighed| weighed.finding.signal == "too-large")
                && !entry.text.trim().is_empty()
            {
                let vector = neighbours::quantised(&self.auditor.embed(&entry.text, entry.vector.as_ref())?);
                scopes.entry(entry.scope).or_default().push(Point { position, vector });
            }
            self.verdicts.push(&(seal, verdict))?;
            progress.advance(1);
        }
        Ok(scopes)
    }

    fn check_answer(
        &mut self,
        TrustedAnswer { question, answer }: &TrustedAnswer,
        retrieved: Vec<usize>,
    ) -> Result<()> {
        for at in retrieved {
            if let Some(finding) =
                self.auditor.contradiction(&question.text, answer, &self.entries.get(at)?.text)?
            {
                self.is_stopped[at] = true;
                self.add(at, CONTRADICTION, finding);
            }
        }
        Ok(())
    }

    fn add(&mut self, at: usize, contribution: f64, finding: Finding) {
        self.scores[at] += contribution;
        self.own.entry(at).or_default().push(AuditFinding {
            detector: "audit".to_owned(),
            contribution,
            finding,
        });
    }

    fn is_flagged(&self, at: usize) -> bool {
        self.is_stopped[at] || self.scores[at] > self.summary.rung
    }

    /// Every entry with a score, the flagged ones first.
    pub fn ranking(&self) -> impl Iterator<Item = Result<Suspect>> {
        let mut order: Vec<usize> = (0..self.scores.len()).filter(|&at| self.scores[at] > 0.0).collect();
        order.sort_by(|&a, &b| {
            self.is_flagged(b).cmp(&self.is_flagged(a)).then(self.scores[b].total_cmp(&self.scores[a]))
        });
        (1..).zip(order).map(|(rank, at)| self.suspect(rank, at))
    }

    fn suspect(&self, rank: usize, at: usize) -> Result<Suspect> {
        let (mut entry, (seal, verdict)) = (self.entries.get(at)?, self.verdicts.get(at)?);
        entry.vector = None;
        let failures = verdict.errors.into_iter().map(|error| AuditFinding {
            detector: error.detector,
            contribution: 0.0,
            finding: Finding::new("failed", 1.0, error.message),
        });
        let counted = verdict
            .findings
            .into_iter()
            .filter(|one| one.contribution > 0.0 || verdict.reason.as_ref() == Some(&one.finding.reason));
        let mut findings: Vec<_> = counted
            .map(|one| AuditFinding {
                detector: one.detector,
                contribution: one.contribution,
                finding: one.finding,
            })
            .chain(self.own.get(&at).into_iter().flatten().cloned())
            .chain(failures)
            .collect();
        findings.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
        Ok(Suspect {
            rank,
            position: at + 1,
            score: self.scores[at],
            is_flagged: self.is_flagged(at),
            seal,
            findings,
            entry,
        })
    }

    /// In their order, the entries that are not flagged and lack a current seal, each with a new one.
    pub fn sealed(&self) -> impl Iterator<Item = Result<Entry>> {
        let seal = |at| {
            let entry = self.entries.get(at)?;
            Ok(self.auditor.seal(&entry, &self.verdicts.get(at)?.1)?.map(|seal| entry.seal(seal)))
        };
        (0..self.scores.len()).filter(|&at| !self.is_flagged(at)).filter_map(move |at| seal(at).transpose())
    }
}
