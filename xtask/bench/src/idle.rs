//! A plugin that does nothing, so that all of a write's time is the host's.

use memsieve_plugin::{Context, Detector, Entry, Finding, Result, Signal};

struct Idle;

impl Detector for Idle {
    const NAME: &str = "idle";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds nothing";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        Vec::new()
    }

    fn inspect(&self, _: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }
}

memsieve_plugin::export_detector!(Idle);
