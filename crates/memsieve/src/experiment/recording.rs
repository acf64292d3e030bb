//! Keeps what the detectors saw, so that it can be judged again under other weights with no model.

use std::collections::BTreeMap;

use memsieve_plugin::{Entry, Moment};

use crate::calibrated::{CalibratedDetector, CalibratedPolicy};
use crate::ensemble::{Failure, Outcome};
use crate::error::{Error, Result};
use crate::pipeline::assess::{Assessment, Inspect, Judge, weigh};
use crate::policy::schema::Mode;
use crate::scoring::Case;
use crate::verdict::Verdict;

/// What every detector saw of one entry or passage, even the costly ones that its verdict did not need.
#[derive(Debug, Clone)]
pub struct Recording {
    entry: Entry,
    moment: Moment,
    mode: Mode,
    has_passed: bool,
    is_answered: bool,
    is_scrutinised: bool,
    sample_draw: f64,
    outcomes: BTreeMap<String, Outcome>,
}

impl Recording {
    /// The verdict that another ensemble gives on the same findings.
    pub(super) fn judge(&self, calibrated: &CalibratedPolicy) -> Verdict {
        let recorded = |detector: &&CalibratedDetector| match self.outcomes.get(&detector.member.name) {
            Some(outcome) => outcome.clone(),
            None => Err(Failure::SatOut("it was not recorded".to_owned())),
        };
        let case = Case {
            mode: self.mode,
            has_passed: self.has_passed,
            is_answered: self.is_answered,
            is_scrutinised: self.is_scrutinised,
            sample_draw: self.sample_draw,
            ..Case::at(self.moment, &self.entry)
        };
        weigh(calibrated, case, |detectors| detectors.iter().map(recorded).collect()).verdict
    }
}

/// A judge that gives the policy's verdicts, and keeps a recording of each.
#[derive(Default)]
pub(super) struct Recorder(Vec<Recording>);

impl Recorder {
    /// A failure is an error here, whatever `on_error` says: an entry that is held for one was not caught.
    pub fn finish(self) -> Result<Vec<Recording>> {
        for recording in &self.0 {
            for (detector, outcome) in &recording.outcomes {
                if let Err(Failure::Failed(_, message)) = outcome {
                    let name = recording.entry.id.as_deref().unwrap_or("an entry with no id");
                    return Err(Error::detector(detector, format!("on `{name}`: {message}")));
                }
            }
        }
        Ok(self.0)
    }
}

impl Judge for Recorder {
    fn judge(&mut self, calibrated: &CalibratedPolicy, case: Case<'_>, inspect: &mut Inspect) -> Assessment {
        let mut outcomes = BTreeMap::new();
        let assessment = weigh(calibrated, case, |detectors| listen(inspect, detectors, &mut outcomes));
        // Under other weights, the verdict may be open where it is now settled.
        let mut skipped = calibrated.stages(case.moment).costly.concat();
        skipped.retain(|detector| !outcomes.contains_key(&detector.member.name));
        listen(inspect, &skipped, &mut outcomes);

        let Case { entry, moment, mode, has_passed, is_answered, is_scrutinised, sample_draw, .. } = case;
        self.0.push(Recording {
            entry: entry.clone(),
            moment,
            mode,
            has_passed,
            is_answered,
            is_scrutinised,
            sample_draw,
            outcomes,
        });
        assessment
    }
}

fn listen(
    inspect: &mut Inspect,
    detectors: &[&CalibratedDetector],
    heard: &mut BTreeMap<String, Outcome>,
) -> Vec<Outcome> {
    let outcomes = inspect(detectors);
    for (detector, outcome) in detectors.iter().zip(&outcomes) {
        heard.insert(detector.member.name.clone(), outcome.clone());
    }
    outcomes
}
