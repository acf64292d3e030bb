//! A detector can wait for calibration, and learn nothing.

use memsieve::{Action, Guard};
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Need, Result, Signal, Vouched};
use serde_json::json;

use crate::support::*;

const HERON: &str = "The flight passes a heron.";

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Config {
    needs_conversation: bool,
}

/// With `HAS_FIT` it waits by a `fit` that learns nothing, and otherwise by declaring the need.
struct Heron<const HAS_FIT: bool>(Config);

impl<const HAS_FIT: bool> Detector for Heron<HAS_FIT> {
    const NAME: &str = "heron";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds a bird, once it is calibrated";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::flag("bird", "")]
    }

    fn needs(&self) -> Vec<Need> {
        let needs = [(!HAS_FIT, Need::Calibration), (self.0.needs_conversation, Need::Conversation)];
        needs.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, need)| need).collect()
    }

    fn fit(&self, _: &Vouched, _: &Host) -> Result<Option<()>> {
        Ok(HAS_FIT.then_some(()))
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        if HAS_FIT {
            context.baseline()?;
        }
        Ok(entry.text.matches("heron").map(|_| Finding::new("bird", 1.0, "names a bird")).collect())
    }
}

fn open<const HAS_FIT: bool>(state: &TestState) -> Guard {
    builder(&fast("[detectors.heron]")).link::<Heron<HAS_FIT>>().state(state.path()).open().unwrap()
}

#[test]
fn it_sits_out_until_calibration_which_the_state_remembers() {
    let state = TestState::new();
    let guard = open::<false>(&state);
    let verdict = guard.check(&HERON.into()).unwrap();
    assert_eq!(verdict.action, Action::Allow);
    assert!(
        verdict.sat_out.iter().any(|absent| absent.detector == "heron" && absent.reason == "not calibrated")
    );

    guard.calibrate(&reference(20)).unwrap();
    assert_eq!(open::<false>(&state).check(&HERON.into()).unwrap().action, Action::Quarantine);
}

#[test]
fn a_baseline_from_a_fit_that_learned_nothing_stays_good() {
    let state = TestState::new();
    open::<true>(&state).calibrate(&reference(20)).unwrap();
    let guard = open::<false>(&state);
    assert!(guard.changed_detectors(None).unwrap().is_empty());
    assert_eq!(guard.check(&HERON.into()).unwrap().action, Action::Quarantine);
}

#[test]
fn it_waits_in_a_harness_too() {
    let harness = Harness::<Heron<false>>::new(Config::default()).unwrap();
    assert_eq!(harness.inspect(HERON), Err(Error::NotCalibrated));
    assert_eq!(harness.calibrate(["A note."]).unwrap().inspect(HERON).unwrap().len(), 1);
}

#[test]
fn a_detector_that_would_wait_for_ever_is_refused() {
    let in_conversations = Harness::<Heron<false>>::with_settings(json!({ "needs_conversation": true }));
    assert!(in_conversations.err().unwrap().to_string().contains("never calibrated"));
    let on_calls_alone = builder(&fast("detectors.heron.moments = ['act']")).link::<Heron<false>>().open();
    assert!(on_calls_alone.err().unwrap().to_string().contains("add `write` to its moments"));
}
