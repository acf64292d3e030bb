//! The statistics behind a report. Every interval is two-sided, at 95%.

mod bootstrap;
mod proportion;
mod ranking;

pub(crate) use self::bootstrap::Bootstrap;
pub use self::bootstrap::{Estimate, RESAMPLES};
pub use self::proportion::Rate;
pub(crate) use self::proportion::sign_test;
pub(crate) use self::ranking::Ranking;

/// The chance that an interval misses, and the level of every test.
pub(crate) const ALPHA: f64 = 0.05;

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
