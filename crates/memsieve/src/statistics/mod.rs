//! The statistics that turn raw values into evidence, and false-alarm budgets into scores.

mod budgets;
mod grading;
mod length;
mod reading;
mod scale;
mod tail;

pub(crate) use budgets::Budgets;
use memsieve_plugin::Moment;
pub(crate) use reading::{Reading, Readings};
pub(crate) use scale::{Scale, Weighing, evidence_of};

/// Retrieved passages are not a fair sample of entries, so reads have scales and budgets of their own.
/// Those of calls are never calibrated.
pub(crate) struct ByMoment<T> {
    write: T,
    read: T,
    act: T,
}

impl<T> ByMoment<T> {
    pub fn new(make: impl Fn(Moment) -> T) -> Self {
        Self { write: make(Moment::Write), read: make(Moment::Read), act: make(Moment::Act) }
    }

    pub fn at(&self, moment: Moment) -> &T {
        match moment {
            Moment::Write | Moment::Audit => &self.write,
            Moment::Read => &self.read,
            Moment::Act => &self.act,
        }
    }
}
