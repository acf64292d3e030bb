//! `memsieve doctor`.

use std::io::{self, Write};

use anyhow::Result;
use memsieve::report::{DetectorInfo, Diagnosis};
use serde_json::{Value, json};

use super::setup;
use crate::Status;
use crate::args::{Describe, Format};
use crate::output::{self, BOLD, Escaped};

pub fn run(args: &Describe) -> Result<Status> {
    // The self-test makes a write and a read, so its guard must not have the state.
    let builder = setup::stateless(setup::policy(&args.lookup)?);
    let detectors: Vec<_> = builder.inventory()?.into_iter().filter(|detector| detector.enabled).collect();
    let diagnosis = builder.open()?.diagnose()?;
    match args.output.chosen() {
        Format::Table => print(&diagnosis, &detectors)?,
        Format::Jsonl => {
            let mut report = json!(diagnosis);
            report["detectors"] = detectors.iter().map(summary).collect();
            output::json_line(&report)?;
        }
    }
    let has_failed = diagnosis.tests.iter().any(|test| test.failure.is_some());
    Ok(if has_failed { Status::Error } else { Status::Done })
}

fn summary(detector: &DetectorInfo) -> Value {
    json!({ "name": detector.name, "version": detector.version, "path": detector.path })
}

fn print(diagnosis: &Diagnosis, detectors: &[DetectorInfo]) -> io::Result<()> {
    let mut out = anstream::stdout();
    let mut line = |label: &str, text: String| writeln!(out, "{BOLD}{label:<9}{BOLD:#} {}", Escaped(&text));
    line("memsieve", env!("CARGO_PKG_VERSION").to_owned())?;
    match &diagnosis.runtime {
        None => line("runtime", "not needed by this policy".to_owned())?,
        Some(runtime) => {
            line("runtime", runtime.library.display().to_string())?;
            line("", runtime.build.clone())?;
            line(
                "providers",
                runtime.devices.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
            )?;
        }
    }
    for model in &diagnosis.models {
        line(
            "model",
            format!(
                "{}: {}{}",
                model.role,
                model.name,
                model.device.map(|device| format!(", on {device}")).unwrap_or_default()
            ),
        )?;
    }
    for detector in detectors {
        let place =
            detector.path.as_ref().map_or_else(|| "built in".to_owned(), |path| path.display().to_string());
        line("detector", format!("{}, version {}, {place}", detector.name, detector.version))?;
    }
    diagnosis.tests.iter().try_for_each(|test| match &test.failure {
        None => line("ok", test.name.to_owned()),
        Some(cause) => line("FAILED", format!("{}: {cause}", test.name)),
    })
}
