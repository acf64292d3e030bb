//! The report of a calibration, for people.

use std::io::{self, Write};

use memsieve::Calibration;

use super::{BOLD, Out, Shown, preview};

pub fn summary(calibration: &Calibration) -> String {
    format!("calibrated on {} memories and {} queries", calibration.entries, calibration.queries)
}

pub fn report(out: &mut Out, calibration: &Calibration) -> io::Result<()> {
    writeln!(out, "{}\n\n{BOLD}ladder{BOLD:#}", summary(calibration))?;
    for rung in &calibration.rungs {
        write!(out, "  {:<10}  above {:.2}", rung.action, rung.score)?;
        match rung.budget.zip(rung.promise) {
            Some((budget, promise)) if promise > budget => writeln!(
                out,
                ", estimated for {} of honest writes; this many memories can promise only {}",
                percent(budget),
                percent(promise)
            )?,
            Some((budget, _)) => writeln!(out, ", for at most {} of honest writes", percent(budget))?,
            None => writeln!(out)?,
        }
    }
    let stopped = &calibration.would_stop;
    if !stopped.is_empty() {
        writeln!(
            out,
            "  it would stop {} of these memories, so look them over: {}",
            stopped.len(),
            preview(&stopped.join(", "), 400)
        )?;
    }
    for detector in calibration
        .detectors
        .iter()
        .filter(|detector| detector.sat_out.is_some() || !detector.figures.is_empty())
    {
        writeln!(out, "\n{BOLD}{}{BOLD:#}", Shown(&detector.name))?;
        if let Some(reason) = &detector.sat_out {
            writeln!(out, "  sat out: {}", Shown(reason))?;
        }
        for figure in &detector.figures {
            writeln!(
                out,
                "  {:<20} {:>7}  {}",
                Shown(&figure.name),
                rounded(figure.value),
                Shown(&figure.about)
            )?;
        }
    }
    Ok(())
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

fn percent(share: f64) -> String {
    format!("{}%", format!("{:.3}", share * 100.0).trim_end_matches('0').trim_end_matches('.'))
}
