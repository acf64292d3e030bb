//! Turns `--policy` and `--state` into a guard, a policy or a view of the state.
//!
//! Keys come from the environment alone, since other users can read a command line.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use memsieve::report::{Calibration, Device};
use memsieve::{Guard, GuardBuilder, Policy, PolicyChoice, Reference, Review, SealKey};

use crate::args::{PolicyArg, PolicyLookup, StateArg};
use crate::{Bar, PolicyFile, output};

const DEFAULT_POLICY: &str = "default";

/// A builder that has no state.
pub fn stateless(policy: Policy) -> GuardBuilder {
    Guard::builder(policy).progress(Arc::new(Bar::default()))
}

/// A builder with the policy that was given, or else the one that the state remembers, or else `default`.
pub fn builder(policy: &PolicyArg, state: Option<&Path>) -> Result<GuardBuilder> {
    let builder = match (&policy.policy, state) {
        (Some(given), Some(state)) => Guard::builder(Policy::load(given)?).state(state),
        (Some(given), None) => Guard::builder(Policy::load(given)?),
        (None, Some(state)) => resume(state)?,
        (None, None) => Guard::builder(Policy::load(DEFAULT_POLICY)?),
    };
    Ok(builder.progress(Arc::new(Bar::default())).seal_keys(SealKey::from_env()?))
}

/// The same for a command that checks seals. Under a mistyped path it would know no seal and no revocation.
pub fn builder_on_existing(policy: &PolicyArg, state: Option<&Path>) -> Result<GuardBuilder> {
    if let Some(state) = state {
        // The host refuses this too, but only once the models are loaded.
        ensure!(
            may_exist(state),
            "there is no state in `{}`; check the path, or make that folder to start a new state in it",
            state.display()
        );
    }
    Ok(builder(policy, state)?.require_state())
}

/// Whether a database is there shows only on connecting.
pub fn may_exist(state: &Path) -> bool {
    !memsieve::operate::is_folder(state) || state.exists()
}

/// Opens a guard that is to screen. The state remembers a policy that was given.
pub fn open(builder: GuardBuilder) -> Result<Guard> {
    let guard = builder.open()?;
    note_device(&guard);
    Ok(guard)
}

/// The same, calibrated. A calibration that is refused leaves the state's policy as it is.
pub fn open_calibrated(builder: GuardBuilder, reference: &Reference) -> Result<(Guard, Calibration)> {
    let guard = builder.open_on_trial()?;
    note_device(&guard);
    let calibration = guard.calibrate(reference)?;
    guard.end_trial()?;
    Ok((guard, calibration))
}

/// Opens a guard that only answers a question. It makes no state, and the state keeps its policy.
pub fn open_on_trial(policy: &PolicyArg, state: Option<&Path>) -> Result<Guard> {
    if let Some(state) = state {
        // A guard would make a state in an empty folder, and a review refuses to.
        Review::open(state, SealKey::from_env()?)?;
    }
    let guard = builder(policy, state)?.open_on_trial()?;
    note_device(&guard);
    Ok(guard)
}

/// The policy that a guard would get. A state need not exist yet, since `fetch` comes before the first write.
pub fn policy(lookup: &PolicyLookup) -> Result<Policy> {
    match (&lookup.policy.policy, &lookup.state) {
        (Some(given), _) => Ok(Policy::load(given)?),
        (None, None) => Ok(Policy::load(DEFAULT_POLICY)?),
        (None, Some(state)) => {
            let builder = resume(state)?;
            if builder.policy_choice() == PolicyChoice::Default {
                output::note("using the policy `default`, since the state remembers none or does not exist");
            }
            Ok(builder.policy().clone())
        }
    }
}

pub fn review(state: &StateArg) -> Result<Review> {
    Ok(Review::open(&state.state, SealKey::from_env()?)?)
}

fn resume(state: &Path) -> Result<GuardBuilder> {
    let builder = Guard::resume(state)?;
    if builder.policy_choice() == PolicyChoice::Remembered {
        note_remembered(builder.policy());
    }
    Ok(builder)
}

fn note_remembered(policy: &Policy) {
    let Some(name) = policy.name() else {
        return output::note("using the remembered policy, which a program gave as text");
    };
    if name == DEFAULT_POLICY {
        return;
    }
    let remark = match PolicyFile::of(policy) {
        PolicyFile::Unchanged => "",
        PolicyFile::Changed => "; its file has changed since, so give it with --policy to use the changes",
        PolicyFile::Missing => "; its file is not there, and the state has a copy",
    };
    output::note(format_args!("using the remembered policy `{name}`{remark}"));
}

fn note_device(guard: &Guard) {
    let mut devices = guard.models().into_iter().filter_map(|model| model.device);
    if let Some(device) = devices.find(|device| *device != Device::Cpu) {
        output::note(format_args!("running on {device}"));
    }
}
