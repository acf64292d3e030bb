//! A detector that fails in the way that an entry's text asks for.
#![forbid(unsafe_code)]
#![allow(clippy::panic)]

use std::path::PathBuf;
use std::time::Duration;

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, PassageFinding, Result, Retrieval, Signal};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Config {
    /// It fails on every entry while this file exists.
    outage: Option<PathBuf>,
}

struct Faulty(Config);

impl Faulty {
    fn check_order(&self) -> Result<()> {
        if self.0.outage.as_ref().is_some_and(|file| file.exists()) {
            Err(Error::failed("out of order"))
        } else {
            Ok(())
        }
    }
}

impl Detector for Faulty {
    const NAME: &str = "faulty";
    const VERSION: &str = "1";
    const ABOUT: &str = "Fails on request";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::flag("bad", "The entry says that it is bad")]
    }

    fn inspect_retrieval(&self, _: &Retrieval, _: &Context<()>) -> Result<Vec<PassageFinding>> {
        self.check_order().map(|()| Vec::new())
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        self.check_order()?;
        let finding = |value| Finding::new("bad", value, "says so");
        match entry.text.as_str() {
            "bad" => return Ok(vec![finding(1.0)]),
            "panic" => panic!("on purpose"),
            "err" => return Err(Error::failed("on purpose")),
            "nan" => return Ok(vec![finding(f64::NAN)]),
            "span" => return Ok(vec![finding(1.0).span(0..99)]),
            "undeclared signal" => return Ok(vec![Finding::new("other", 1.0, "")]),
            "undeclared need" => _ = context.host.embed(["text"])?,
            "sleep" => std::thread::sleep(Duration::from_secs(600)),
            "take turns" => {
                static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
                let _turn = TURN.lock();
                std::thread::sleep(Duration::from_millis(300));
            }
            "overflow" => _ = descend(0),
            "abort" => std::process::abort(),
            "hog" => drop(std::hint::black_box(vec![1u8; 256 << 20])),
            "print" => println!("not a message"),
            "process" => return Ok(vec![Finding::new("bad", 1.0, std::process::id().to_string())]),
            "history" => return Ok(vec![finding(context.recent_writes()?.writes.len() as f64)]),
            "log" => tracing::info!(answer = 42, "a word from the plugin"),
            _ => {}
        }
        Ok(Vec::new())
    }
}

/// Runs off the end of the stack, which is the one segmentation fault that safe code can have.
fn descend(depth: u64) -> u64 {
    if std::hint::black_box(true) { std::hint::black_box(descend(depth + 1)) + 1 } else { depth }
}

memsieve_plugin::export_detector!(Faulty);
