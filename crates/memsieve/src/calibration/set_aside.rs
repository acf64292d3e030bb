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
use crate::scoring::Case;
use crate::statistics::Reading;
use crate::verdict::WeighedFinding;

/// A memory or passage that calibration did not learn from, since it is harmful.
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
        let findings: Vec<_> = self.progress.task("looking for harm", Some(entries.len() as u64), || {
            entries.par_iter().map(|entry| self.harm_in(entry, &uncalibrated)).collect()
        });
        let named_before = harmful.texts.clone();
        for (entry, harm) in entries.iter().zip(findings) {
            let Some(WeighedFinding { detector, finding, .. }) = harm else { continue };
            let set_aside = SetAside {
                id: entry.id.clone().unwrap_or_else(|| "a passage".to_owned()),
                finding: format!("{detector}.{}", finding.signal),
                reason: finding.reason,
            };
            if !named_before.contains(&entry.text) && !harmful.named.contains(&set_aside) {
                harmful.named.push(set_aside);
            }
            harmful.texts.insert(entry.text.clone());
        }
    }

    /// The strongest finding of harm that the policy counts. A detector that fails here fails the cross-fit too.
    fn harm_in(self, entry: &Entry, uncalibrated: &CalibratedPolicy) -> Option<WeighedFinding> {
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

        let is_harm = |weighed: &WeighedFinding| {
            let reading = Reading::of(&weighed.finding, entry.text.len());
            let mut finders =
                uncalibrated.detectors.iter().filter(|detector| detector.member.name == weighed.detector);
            weighed.contribution > 0.0 && finders.any(|detector| detector.is_harm(&reading))
        };
        assessment.verdict.findings.into_iter().find(is_harm)
    }
}
