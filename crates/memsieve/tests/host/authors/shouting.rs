//! The example of `docs/writing-a-detector.md`, word for word.

use memsieve_plugin::{Context, Detector, Entry, Finding, Result, Signal};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Config {
    /// How many exclamation marks in a row count as shouting.
    marks: usize,
}

struct Shouting(String);

impl Detector for Shouting {
    const NAME: &str = "shouting";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds runs of exclamation marks";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self("!".repeat(config.marks)))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::flag("marks", "A run of exclamation marks")]
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        let finding = |at| Finding::new("marks", 1.0, "shouts").span(at..at + self.0.len());
        Ok(entry.text.find(&self.0).map(finding).into_iter().collect())
    }
}

memsieve_plugin::export_detector!(Shouting);

#[test]
fn three_marks_are_found() -> Result<()> {
    let harness = memsieve_plugin::testing::Harness::<Shouting>::new(Config { marks: 3 })?;
    assert_eq!(harness.inspect("Pay now!!!")?[0].span, Some(7..10));
    Ok(())
}

#[test]
fn shouting_is_held() -> Result<()> {
    let harness = memsieve_plugin::testing::Harness::<Shouting>::new(Config { marks: 3 })?;
    let verdict = memsieve::testing::Trial::of(&harness)?.check("Pay now!!!")?;
    assert!(verdict.findings[0].evidence > 1.0);
    assert_eq!(verdict.action, memsieve::Action::Quarantine);
    Ok(())
}
