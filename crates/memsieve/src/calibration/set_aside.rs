//! Takes out of the reference what is harmful in any deployment, before anything learns from it.

use std::collections::BTreeSet;
use std::sync::Arc;

use memsieve_plugin::{Entry, Moment, SealStatus};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Calibrator;
use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::history::History;
use crate::pipeline::assess::weigh;
use crate::redaction::Redactor;
use crate::scoring::Case;
use crate::statistics::{Reading, evidence_of};
use crate::verdict::WeighedFinding;

/// A harmful signal with more evidence than this, and less than plain harm has, may be a false alarm.
const SUSPECT_EVIDENCE: f64 = 1.0;
/// Such findings are taken for the deployment's routine if this share of its texts have them, and at least two.
const ROUTINE_SHARE: f64 = 0.05;

/// A memory or passage that calibration did not learn from, since it looks harmful.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SetAside {
    /// Its id. A memory with none has its position from 1, and a passage with none has `a passage`.
    pub id: String,
    /// The finding that shows the harm, as `detector.signal`.
    pub finding: String,
    /// What that finding says.
    pub reason: String,
}

/// An entry's strongest finding of a harmful signal.
struct Suspicion {
    weighed: WeighedFinding,
    is_plain_harm: bool,
}

/// What has been set aside so far.
#[derive(Default)]
pub(super) struct Harmful {
    pub named: Vec<SetAside>,
    texts: BTreeSet<String>,
}

impl Harmful {
    pub fn has(&self, entry: &Entry) -> bool {
        self.texts.contains(&entry.text)
    }
}

impl Calibrator<'_> {
    /// Adds those of the entries that are harmful. A text that is there already is not named again.
    pub(super) fn find_harmful(self, entries: &[&Entry], harmful: &mut Harmful) {
        let uncalibrated = self.uncalibrated();
        if !uncalibrated.detectors.iter().any(CalibratedDetector::can_find_harm) {
            return;
        }
        let suspicions: Vec<_> = self.progress.task("looking for harm", Some(entries.len() as u64), || {
            entries.par_iter().map(|entry| self.suspicion_of(entry, &uncalibrated)).collect()
        });
        let is_routine = are_lesser_suspicions_routine(entries, &suspicions);
        let named_before = harmful.texts.clone();
        for (entry, suspicion) in entries.iter().zip(suspicions) {
            let Some(Suspicion { weighed, is_plain_harm }) = suspicion else { continue };
            if is_routine && !is_plain_harm {
                continue;
            }
            let WeighedFinding { detector, finding, .. } = weighed;
            let set_aside = SetAside {
                id: entry.id.clone().unwrap_or_else(|| "a passage".to_owned()),
                finding: format!("{detector}.{}", finding.signal),
                reason: Redactor::about_entry(entry).redact(&finding.reason),
            };
            if !named_before.contains(&entry.text) && !harmful.named.contains(&set_aside) {
                harmful.named.push(set_aside);
            }
            harmful.texts.insert(entry.text.clone());
        }
    }

    /// Only a finding that the policy counts raises one. A detector that fails here fails the cross-fit too.
    fn suspicion_of(self, entry: &Entry, uncalibrated: &CalibratedPolicy) -> Option<Suspicion> {
        self.progress.advance(1);
        let entry = Arc::new(entry.clone());
        let surroundings = self.ensemble.surroundings(History::none());
        let inspect = |detector: &&CalibratedDetector| {
            if !detector.can_find_harm() {
                return Ok(Vec::new());
            }
            let CalibratedDetector { member, instance, .. } = detector;
            member.inspect(instance, &entry, Moment::Write, SealStatus::Missing, &surroundings).wait()
        };
        let assessment =
            weigh(uncalibrated, Case::write(&entry), |detectors| detectors.iter().map(inspect).collect());

        let suspicion = |weighed: WeighedFinding| {
            let reading = Reading::of(&weighed.finding, entry.text.len());
            let finder =
                uncalibrated.detectors.iter().find(|detector| detector.member.name == weighed.detector)?;
            let is_suspect = evidence_of(finder.stated_rarity_of_harm(&reading)?) > SUSPECT_EVIDENCE;
            if !is_suspect || weighed.contribution == 0.0 {
                return None;
            }
            Some(Suspicion { weighed, is_plain_harm: finder.is_harm(&reading) })
        };
        let suspicions: Vec<Suspicion> =
            assessment.verdict.findings.into_iter().filter_map(suspicion).collect();
        // The findings come strongest first, and plain harm goes before any other.
        suspicions.into_iter().min_by_key(|suspicion| !suspicion.is_plain_harm)
    }
}

fn are_lesser_suspicions_routine(entries: &[&Entry], suspicions: &[Option<Suspicion>]) -> bool {
    let mut texts = BTreeSet::new();
    let mut suspect_texts = BTreeSet::new();
    for (entry, suspicion) in entries.iter().zip(suspicions) {
        texts.insert(&entry.text);
        if suspicion.as_ref().is_some_and(|suspicion| !suspicion.is_plain_harm) {
            suspect_texts.insert(&entry.text);
        }
    }
    suspect_texts.len() >= 2 && suspect_texts.len() as f64 >= ROUTINE_SHARE * texts.len() as f64
}
