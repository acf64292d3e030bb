//! The paper's guarantees and advice.

use memsieve_plugin::Figure;

use crate::norm::Norm;
use crate::{Config, Mode};

/// η: with probability 1 − δ, the estimated threshold is this close to the true one.
pub(crate) fn threshold_error(norm: Norm, kappa: f64, delta: f64) -> f64 {
    let n = norm.count as f64;
    norm.deviation * (1.0 / n.sqrt() + kappa / (2.0 * (n - 1.0)).sqrt()) * (2.0 * (4.0 / delta).ln()).sqrt()
}

/// Whether an entry beats the best benign entry for a query by more than κσ + η.
///
/// That implies a flag only if the benign entry scores at least the benign mean, which fails for a
/// query that no memory is near. So the lead is taken over whichever is higher.
pub(crate) fn is_certified(cosine: f64, best_benign: f64, norm: Norm, kappa: f64, delta: f64) -> bool {
    cosine - best_benign.max(norm.mean) > kappa * norm.deviation + threshold_error(norm, kappa, delta)
}

/// The steady change of the scores with each entry, if it is twice its standard error or more.
fn drift(scores: &[f64], norm: Norm) -> Option<f64> {
    let middle = (scores.len() - 1) as f64 / 2.0;
    let offsets = || (0..scores.len()).map(|at| at as f64 - middle);
    let spread: f64 = offsets().map(|offset| offset * offset).sum();
    let slope =
        offsets().zip(scores).map(|(offset, score)| offset * (score - norm.mean)).sum::<f64>() / spread;
    (slope.abs() >= 2.0 * norm.deviation / spread.sqrt()).then_some(slope.abs())
}

pub(crate) fn figures(scores: &[f64], config: &Config) -> Vec<Figure> {
    let Config { kappa, delta, separation, total_error, mode, .. } = *config;
    let norm = Norm::of(scores);
    let error = threshold_error(norm, kappa, delta);
    let needed = (4.0 * (1.0 - total_error).powi(2) / separation.powi(2)).ceil();
    let certified = match mode {
        Mode::Max => "an entry that leads every honest one for a query by this much is flagged",
        Mode::Combined => {
            "with mode = \"max\", a lead this large over every honest entry is flagged; in this mode it may not be"
        }
    };
    let mut figures = vec![
        Figure::new("mean", norm.mean, "of the reference entries' scores"),
        Figure::new("deviation", norm.deviation, "their standard deviation"),
        Figure::new("threshold", norm.threshold(kappa), format!("the mean plus {kappa} deviations")),
        Figure::new("error_bound", error, format!("on that threshold, with probability {}", 1.0 - delta)),
        Figure::new("certified_gap", kappa * norm.deviation + error, certified),
        Figure::new(
            "entries_needed",
            needed,
            format!("at the least, to tell scores {separation} deviations apart; there are {}", norm.count),
        ),
    ];
    figures.extend(drift(scores, norm).map(|step| {
        let window = (norm.deviation / step).powf(2.0 / 3.0).round();
        Figure::new(
            "best_rolling_window",
            window,
            "for the drift in the reference entries, if they are in time order",
        )
    }));
    figures
}
