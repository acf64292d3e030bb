//! The statistics that turn raw values into evidence, and false-alarm budgets into scores.
//!
//! A [`Baseline`] stores raw readings, never weights or thresholds. Those are derived from it for
//! the policy in force, so that tuning a policy needs no new calibration.

mod baseline;
mod budgets;
mod grading;
mod length;
mod scale;
mod tail;

pub(crate) use baseline::{Baseline, Fitted, Reading, Readings};
pub(crate) use budgets::Budgets;
use memsieve_plugin::Moment;
pub(crate) use scale::{Scale, evidence_of};

/// Whatever scores a reference entry is fitted without its fold.
pub(crate) const FOLDS: usize = 10;

/// Retrieved passages are not a fair sample of entries, so reads have scales and budgets of their own.
pub(crate) struct ByMoment<T> {
    write: T,
    read: T,
}

impl<T> ByMoment<T> {
    pub fn new(make: impl Fn(Moment) -> T) -> Self {
        Self { write: make(Moment::Write), read: make(Moment::Read) }
    }

    pub fn at(&self, moment: Moment) -> &T {
        if moment == Moment::Read { &self.read } else { &self.write }
    }
}
