//! The result of an audit: its totals, its ranking and its seals.

use memsieve::operate::{Audited, Auditor, Neighbourhood};
use memsieve::report::redact_entry;
use memsieve::{Action, Entry, Finding, SealStatus};
use serde::Serialize;

use crate::Result;
use crate::spool::Spool;

/// What was seen of one entry.
#[derive(Debug, Clone, Serialize)]
pub struct AuditFinding {
    /// A detector's name. `audit` is the one for what only the whole store shows.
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
    /// The policy's score.
    pub score: f64,
    /// Whether the policy would stop it.
    pub is_flagged: bool,
    /// What its seal showed.
    pub seal: SealStatus,
    /// Those that count, the largest first.
    pub findings: Vec<AuditFinding>,
    /// The entry, without its vector, and with the secrets of its texts masked.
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
    entries: Spool<Entry>,
    audited: Spool<Audited>,
    /// The entries that are flagged, are tagged or have a score.
    suspects: Vec<Suspicion>,
}

#[derive(Clone, Copy)]
struct Suspicion {
    position: usize,
    tier: Tier,
    score: f64,
}

/// The ranking has the tiers in this order, and goes by score within each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// A seal, a rule or a failure stops the entry, though its score does not.
    StoppedOutright,
    StoppedByScore,
    NotStopped,
}

impl Findings {
    pub(crate) fn new(
        entries: Spool<Entry>,
        rung: Option<f64>,
        stand_in_baseline: Option<usize>,
    ) -> Result<Self> {
        let rung = rung.unwrap_or(1.0);
        let summary = Summary { entries: entries.len(), stand_in_baseline, rung, ..Summary::default() };
        Ok(Self { summary, entries, audited: Spool::new()?, suspects: Vec::new() })
    }

    /// Judges the first entry that has no verdict yet.
    pub(crate) fn judge_next(&mut self, auditor: &Auditor, neighbourhood: Neighbourhood) -> Result<()> {
        let audited = auditor.judge(&self.entries.get(self.audited.len())?, neighbourhood)?;
        let position = self.audited.push(&audited)?;
        match audited.seal {
            SealStatus::Broken => self.summary.broken_seals += 1,
            SealStatus::Missing | SealStatus::UnknownKey => self.summary.unsealed += 1,
            SealStatus::Current | SealStatus::Earlier | SealStatus::OtherScope => {}
        }
        let score = audited.verdict.score;
        let tier = if audited.verdict.is_admitted() {
            Tier::NotStopped
        } else if score > self.summary.rung {
            Tier::StoppedByScore
        } else {
            Tier::StoppedOutright
        };
        if tier != Tier::NotStopped {
            self.summary.flagged += 1;
        }
        if audited.verdict.action > Action::Allow || score > 0.0 {
            self.suspects.push(Suspicion { position, tier, score });
        }
        Ok(())
    }

    /// Every entry that is flagged, is tagged or has a score, the flagged ones first.
    pub fn ranking(&self) -> impl Iterator<Item = Result<Suspect>> {
        let mut order = self.suspects.clone();
        order.sort_by(|a, b| a.tier.cmp(&b.tier).then(b.score.total_cmp(&a.score)));
        (1..).zip(order).map(|(rank, suspicion)| self.suspect(rank, suspicion.position))
    }

    fn suspect(&self, rank: usize, position: usize) -> Result<Suspect> {
        let mut entry = self.entries.get(position)?;
        entry.vector = None;
        redact_entry(&mut entry);
        let Audited { seal, verdict, deciding_finding, .. } = self.audited.get(position)?;
        let is_flagged = !verdict.is_admitted();

        let mut findings = Vec::new();
        for (at, weighed) in verdict.findings.into_iter().enumerate() {
            if weighed.contribution > 0.0 || deciding_finding == Some(at) {
                let contribution = weighed.contribution;
                findings.push(AuditFinding {
                    detector: weighed.detector,
                    contribution,
                    finding: weighed.finding,
                });
            }
        }
        for error in verdict.errors {
            let finding = Finding::new("failed", 1.0, error.message);
            findings.push(AuditFinding { detector: error.detector, contribution: 0.0, finding });
        }
        Ok(Suspect { rank, position: position + 1, score: verdict.score, is_flagged, seal, findings, entry })
    }

    /// In their order, the entries that are not flagged and lack a current seal, each with a new one.
    pub fn sealed(&self) -> impl Iterator<Item = Result<Entry>> {
        (0..self.audited.len()).filter_map(|position| self.with_new_seal(position).transpose())
    }

    fn with_new_seal(&self, position: usize) -> Result<Option<Entry>> {
        let Some(seal) = self.audited.get(position)?.new_seal else { return Ok(None) };
        Ok(Some(self.entries.get(position)?.seal(seal)))
    }
}
