//! The report of a calibration, for people.

use std::io::{self, Write};

use memsieve::report::{Calibration, RungReport, SetAside};

use super::{BOLD, Escaped, Out, preview};

/// The JSON report has them all.
const MAX_EXPLAINED: usize = 20;

pub fn summary(calibration: &Calibration) -> String {
    let Calibration { entries, queries, retrievals, .. } = calibration;
    let mut summary =
        format!("calibrated on {entries} memories, {queries} queries and {retrievals} retrievals");
    if !calibration.set_aside.is_empty() {
        let ids: Vec<&str> = calibration.set_aside.iter().map(|entry| entry.id.as_str()).collect();
        summary += &format!("; set aside {} as harmful: {}", ids.len(), preview(&ids.join(", "), 400));
    }
    summary
}

fn describe_rung(out: &mut Out, name: &str, rung: &RungReport, of: &str) -> io::Result<()> {
    write!(out, "  {name:<10}  above {:.2}", rung.score)?;
    match rung.budget.zip(rung.promise) {
        Some((budget, promise)) if promise > budget => {
            writeln!(
                out,
                ", estimated for {} of honest {of}; this many can promise only {}",
                percent(budget),
                percent(promise)
            )
        }
        Some((budget, _)) => writeln!(out, ", for at most {} of honest {of}", percent(budget)),
        None => writeln!(out),
    }
}

pub fn report(out: &mut Out, calibration: &Calibration) -> io::Result<()> {
    writeln!(out, "{}\n\n{BOLD}ladder{BOLD:#}", summary(calibration))?;
    calibration.rungs.iter().try_for_each(|rung| describe_rung(out, rung.action.name(), rung, "writes"))?;
    calibration.drop.iter().try_for_each(|rung| describe_rung(out, "drop", rung, "passages"))?;
    let stopped = &calibration.would_stop;
    if !stopped.is_empty() {
        writeln!(
            out,
            "  it would stop {} of these memories, so look them over: {}",
            stopped.len(),
            preview(&stopped.join(", "), 400)
        )?;
    }
    if !calibration.set_aside.is_empty() {
        writeln!(out, "\n{BOLD}set aside{BOLD:#}")?;
    }
    for SetAside { id, finding, reason, .. } in calibration.set_aside.iter().take(MAX_EXPLAINED) {
        writeln!(out, "  {}  {}: {}", Escaped(id), Escaped(finding), Escaped(reason))?;
    }
    for detector in calibration
        .detectors
        .iter()
        .filter(|detector| detector.sat_out.is_some() || !detector.figures.is_empty())
    {
        writeln!(out, "\n{BOLD}{}{BOLD:#}", Escaped(&detector.name))?;
        if let Some(reason) = &detector.sat_out {
            writeln!(out, "  sat out: {}", Escaped(reason))?;
        }
        for figure in &detector.figures {
            writeln!(
                out,
                "  {:<20} {:>7}  {}",
                Escaped(&figure.name),
                rounded(figure.value),
                Escaped(&figure.about)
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
