//! The statistics that turn raw values into evidence, and false-alarm budgets into scores.
//!
//! A [`Baseline`] stores raw readings, never weights or thresholds. Those are derived from it for
//! the policy in force, so that tuning a policy needs no new calibration.

mod baseline;
mod budgets;
mod length;
mod scale;
mod tail;

pub(crate) use baseline::{Baseline, Fitted, Reading, Readings};
pub(crate) use budgets::Budgets;
pub(crate) use scale::{Scale, evidence_of};
