//! One detector with its part of a baseline. It turns that detector's findings into evidence.

use std::collections::BTreeMap;
use std::sync::Arc;

use memsieve_plugin::boundary::Instance;
use memsieve_plugin::{Finding, Moment};

use crate::baseline::Fitted;
use crate::disguises::EXTRA_EVIDENCE;
use crate::ensemble::Member;
use crate::error::Result;
use crate::policy::schema::Evidence;
use crate::scoring::Clue;
use crate::statistics::{ByMoment, Reading, Readings, Scale, Weighing, evidence_of};
use crate::verdict::WeighedFinding;

/// A harmful number with this much evidence on its stated scale is harm in any deployment. So is a harmful flag.
const HARM_EVIDENCE: f64 = 2.0;

/// One detector's scales, by signal.
pub(super) type Scales = BTreeMap<String, Scale>;

pub(crate) struct CalibratedDetector {
    pub member: Arc<Member>,
    /// The detector with what it learned.
    pub instance: Arc<Instance>,
    /// Its position in its [`CalibratedPolicy`](super::CalibratedPolicy).
    pub position: usize,
    /// Its readings on the reference. What it learned is in `instance`, and not here.
    pub(super) fitted: Option<Fitted>,
    scales: ByMoment<Scales>,
    /// The scales of its harmful signals, as they are with no baseline.
    harm_scales: Scales,
}

impl CalibratedDetector {
    /// Its `run_above`. Costly detectors with the same threshold run together.
    pub fn threshold(&self) -> f64 {
        self.member.config.run_above.unwrap_or(f64::MIN)
    }

    pub fn uncalibrated(member: &Arc<Member>) -> Self {
        Self::new(member, Arc::clone(&member.bare), None)
    }

    /// It fails if the detector cannot read what it once learned.
    pub fn fitted(member: &Arc<Member>, mut fitted: Fitted) -> Result<Self> {
        let instance = member.with_model(fitted.model.take().map(|model| model.into_vec()))?;
        Ok(Self::new(member, instance, Some(fitted)))
    }

    /// A detector that weighs recorded findings and never runs, and so needs no model.
    pub fn for_weighing(member: &Arc<Member>, fitted: Option<&Fitted>) -> Self {
        Self::new(member, Arc::clone(&member.bare), fitted.cloned())
    }

    fn new(member: &Arc<Member>, instance: Arc<Instance>, fitted: Option<Fitted>) -> Self {
        let scales = ByMoment::new(|moment| {
            let held_out = fitted.iter().flat_map(|fitted| fitted.held_out(moment));
            fit_scales(&instance, held_out, Weighing::NewEntries)
        });
        let mut harm_scales = Scales::new();
        for signal in instance.signals.iter().filter(|signal| signal.is_harmful) {
            harm_scales.insert(signal.name.clone(), Scale::fit(signal, &[], Weighing::NewEntries));
        }
        Self { member: Arc::clone(member), instance, position: 0, fitted, scales, harm_scales }
    }

    pub fn can_find_harm(&self) -> bool {
        !self.harm_scales.is_empty()
    }

    /// Whether the reading shows something that no deployment can make routine.
    pub fn is_harm(&self, reading: &Reading) -> bool {
        self.rarity_as_harm(reading).is_some()
    }

    /// The reading's rarity with no baseline, if its signal is a harmful one.
    pub fn stated_rarity_of_harm(&self, reading: &Reading) -> Option<f64> {
        self.harm_scales.get(&reading.signal)?.rarity(reading)
    }

    fn rarity_as_harm(&self, reading: &Reading) -> Option<f64> {
        let scale = self.harm_scales.get(&reading.signal)?;
        let rarity = scale.rarity(reading)?;
        // A flag has no lesser degree that could be a false alarm.
        let is_plain = !scale.is_number() || evidence_of(rarity) >= HARM_EVIDENCE;
        if is_plain { Some(rarity) } else { None }
    }

    /// A finding with its evidence, or `None` for a measure that there is no scale for.
    pub fn clue(&self, finding: &Finding, moment: Moment, text_bytes: usize) -> Option<Clue> {
        self.clue_on(self.scales.at(moment), finding, &Reading::of(finding, text_bytes))
    }

    pub(super) fn clue_on(&self, scales: &Scales, finding: &Finding, reading: &Reading) -> Option<Clue> {
        let scale = scales.get(&finding.signal)?;
        let mut rarity = scale.rarity(reading);
        if let Some(stated) = self.rarity_as_harm(reading) {
            rarity = Some(rarity.map_or(stated, |learned| learned.min(stated)));
        }
        let evidence = match (scale, self.member.config.evidence) {
            (Scale::Note, _) => 0.0,
            // A graded signal has the extra evidence in its value already.
            (Scale::Flag { .. } | Scale::Measure(_), Evidence::Calibrated) if reading.is_concealed => {
                evidence_of(rarity? / 10f64.powf(EXTRA_EVIDENCE))
            }
            (_, Evidence::Calibrated) => evidence_of(rarity?),
            (Scale::Flag { .. }, Evidence::Threshold) => 1.0,
            (_, Evidence::Threshold) => match reading.passes_threshold {
                Some(passes) => f64::from(passes),
                // The detector's flags are its published test, and this measure is no part of that.
                None if scales.values().any(|scale| matches!(scale, Scale::Flag { .. })) => 0.0,
                None => return None,
            },
        };
        let unweighed = WeighedFinding::unweighed(&self.member.name, finding.clone());
        let weighed = WeighedFinding { rarity, evidence, ..unweighed };
        Some(Clue { is_present: evidence > 0.0 || !scale.is_number(), weighed })
    }

    /// A logged finding, with the evidence that it was given then.
    pub fn clue_as_logged(&self, logged: &WeighedFinding) -> Clue {
        let scale = self.scales.at(Moment::Write).get(&logged.finding.signal);
        let is_raised = scale.is_some_and(|scale| !scale.is_number());
        Clue { is_present: logged.evidence > 0.0 || is_raised, weighed: logged.clone() }
    }

    /// Why a measure has no scale.
    pub fn why_unscaled(&self, signal: &str) -> String {
        match self.member.config.evidence {
            Evidence::Calibrated => format!("`{signal}` is not calibrated"),
            Evidence::Threshold => format!("`{signal}` states no threshold"),
        }
    }
}

pub(super) fn fit_scales<'a>(
    instance: &Instance,
    held_out: impl Iterator<Item = &'a Option<Readings>>,
    weighing: Weighing,
) -> Scales {
    let seen: Vec<&Readings> = held_out.flatten().collect();
    instance.signals.iter().map(|signal| (signal.name.clone(), Scale::fit(signal, &seen, weighing))).collect()
}
