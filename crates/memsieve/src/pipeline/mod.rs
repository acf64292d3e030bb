//! The three steps that every entry takes, on every path. Only the last one changes anything.
//!
//! 1. [`resolve`] reads seals, revocations, releases and modes. It is pure, and gives a [`Trust`].
//! 2. [`assess`] runs the detectors and weighs their findings. It stores nothing.
//! 3. [`apply`] seals, holds, logs and records.
//!
//! An evaluation, a replay or a preview is the first two steps without the third.

pub(crate) mod apply;
pub(crate) mod assess;
mod names;
pub(crate) mod resolve;

use std::sync::Arc;

pub(crate) use self::names::WriteNames;
use self::resolve::Trust;
use crate::calibrated::CalibratedPolicy;
use crate::history::SharedConversation;
use crate::state::{Authority, Quota, ReadAhead};

/// An entry after the first step, with what the other two need.
pub(crate) struct Resolved {
    pub trust: Trust,
    /// The policy, joined with the baseline of the entry's scope.
    pub calibrated: Arc<CalibratedPolicy>,
    /// The keys and revocations that it was resolved by.
    pub authority: Arc<Authority>,
    /// The conversation that its caller named. It is loaded only if a detector asks.
    pub conversation: Option<SharedConversation>,
    /// What a remote state has already answered. With none, each thing is read when it is needed.
    pub read_ahead: Option<Arc<ReadAhead>>,
    /// What its writer may keep in the held queue. With none, there is no limit.
    pub quota: Option<Quota>,
}
