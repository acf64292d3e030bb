//! What would fail in the host fails in a harness.

use memsieve::testing::Trial;
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Result, Signal, Vouched};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Makes the mistake that an entry names.
struct Careless;

#[derive(Deserialize, schemars::JsonSchema)]
struct Config {
    limit: u8,
}

#[derive(Serialize, Deserialize)]
struct Lossy {
    #[serde(skip_serializing)]
    _count: usize,
}

impl Detector for Careless {
    const NAME: &str = "careless";
    const VERSION: &str = "1";
    const ABOUT: &str = "Makes mistakes";
    type Config = Config;
    type Baseline = Lossy;

    fn new(config: Config) -> Result<Self> {
        Error::require(config.limit > 0, "limit", "must be above 0")?;
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::flag("known", "")]
    }

    fn fit(&self, vouched: &Vouched, _: &Host) -> Result<Option<Lossy>> {
        Ok(Some(Lossy { _count: vouched.entries.len() }))
    }

    fn inspect(&self, entry: &Entry, context: &Context<Lossy>) -> Result<Vec<Finding>> {
        Ok(vec![match entry.text.as_str() {
            "signal" => Finding::new("other", 1.0, ""),
            "span" => Finding::new("known", 1.0, "").span(0..99),
            "value" => Finding::new("known", f64::NAN, ""),
            "need" => Finding::new("known", context.host.embed(["a"])?.len() as f64, ""),
            _ => panic!("on purpose"),
        }])
    }
}

fn careless() -> Harness<Careless> {
    Harness::with_settings(json!({ "limit": 1 })).unwrap()
}

#[test]
fn a_mistake_fails_as_it_does_in_a_guard() {
    let policy = "ladder.watch.score = 1\ndetectors.careless.settings.limit = 1";
    let guard = crate::support::builder(policy).link::<Careless>().open().unwrap();
    let trial = Trial::of(&careless()).unwrap();
    for mistake in ["signal", "span", "value", "need", "panic"] {
        let in_guard = guard.check(&mistake.into()).unwrap().errors.remove(0).message;
        assert!(careless().inspect(mistake).unwrap_err().to_string().ends_with(&in_guard), "{mistake}");
        assert!(trial.check(mistake).unwrap_err().to_string().ends_with(&in_guard), "{mistake}");
    }
}

#[test]
fn a_baseline_must_survive_being_stored() {
    let error = careless().calibrate(["A note."]).err().unwrap();
    assert_eq!(error.to_string(), "its baseline cannot be read back: missing field `_count`");
}

#[test]
fn settings_are_read_as_a_policys_are() {
    for (settings, message) in [
        (json!({ "limit": 1, "limt": 1 }), "unknown setting `limt`"),
        (json!({}), "settings: missing field `limit`"),
        (json!({ "limit": 300 }), "setting `limit`: invalid value: integer `300`, expected u8"),
        (json!({ "limit": 0 }), "setting `limit`: must be above 0"),
        (json!([1]), "settings: they must be a table"),
    ] {
        assert_eq!(Harness::<Careless>::with_settings(settings).err().unwrap().to_string(), message);
    }
}
