//! Detectors with their signals and settings, for people.

use std::io::{self, Write};

use memsieve::report::{DetectorInfo, SignalKind};
use serde_json::Value;

use super::{BOLD, DIM, Escaped, Out, preview};

pub fn describe(out: &mut Out, detector: &DetectorInfo) -> io::Result<()> {
    let state = if detector.enabled { "" } else { ", not in this policy" };
    let (name, version) = (Escaped(&detector.name), Escaped(&detector.version));
    writeln!(out, "{BOLD}{name}{BOLD:#} (version {version}{state}): {}", Escaped(&detector.about))?;
    if let Some((path, sha256)) = detector.path.as_ref().zip(detector.sha256.as_ref()) {
        writeln!(out, "  library  {}\n  sha256   {sha256}", Escaped(&path.to_string_lossy()))?;
    }
    for signal in &detector.signals {
        let kind = match signal.kind {
            SignalKind::Flag { .. } => "flag",
            SignalKind::Measure { .. } | SignalKind::Graded { .. } => "measure",
            SignalKind::Note => "note",
        };
        writeln!(out, "  {kind:<8} {:<20} {}", Escaped(&signal.name), Escaped(&signal.about))?;
    }
    for (name, setting) in detector.settings["properties"].as_object().into_iter().flatten() {
        let about = setting["description"].as_str().unwrap_or_default().replace('\n', " ");
        let default = match &setting["default"] {
            Value::Null => String::new(),
            value => format!(" {DIM}[default: {}]{DIM:#}", preview(&value.to_string(), 40)),
        };
        writeln!(out, "  setting  {:<20} {}{default}", Escaped(name), Escaped(&about))?;
    }
    writeln!(out)
}
