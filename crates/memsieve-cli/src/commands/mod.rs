//! One module for each group of commands, and what they share.

mod audit;
mod calibrate;
mod check;
mod doctor;
mod eval;
mod files;
mod filter;
mod held;
mod look_back;
mod policy;
mod replay;
mod screen;
mod serve;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use memsieve::report::Device;
use memsieve::{Guard, GuardBuilder, Policy, Review, SealKey};

use crate::args::{Command, PolicyArg, StateArg};
use crate::input::BadLine;
use crate::progress::Bar;
use crate::{Status, output};

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => return check::run(&args),
        Command::Filter(args) => return filter::run(&args),
        Command::Doctor(args) => return doctor::run(&args),
        Command::Calibrate(args) => return calibrate::run(&args),
        Command::Held(args) => return held::run(args),
        Command::Audit(args) => return audit::run(&args),
        Command::Serve(args) => serve::run(args)?,
        Command::Token(args) => serve::token(args)?,
        Command::Replay(args) => replay::run(&args)?,
        Command::LookBack(args) => look_back::run(&args)?,
        Command::Revoke(args) => look_back::revoke(&args)?,
        Command::Erase(args) => look_back::erase(&args)?,
        Command::Eval(args) => eval::run(&args)?,
        Command::Log(args) => held::log(&args)?,
        Command::Policy(args) => policy::run(args)?,
        Command::Plugins(args) => policy::plugins(&args)?,
        Command::Fetch(policy) => {
            guard(&policy, None)?;
            output::note("all that the policy needs is cached");
        }
        Command::Export(args) => {
            output::json_line(&guard(&args.policy, args.state.as_deref())?.export(&args.detector)?)?
        }
        Command::RotateKey(state) => {
            output::note(format_args!("new seals use the key {}", review(&state)?.rotate_key()?))
        }
    }
    Ok(Status::Done)
}

fn builder(policy: Policy) -> GuardBuilder {
    Guard::builder(policy).progress(Arc::new(Bar::default()))
}

/// Keys come from the environment alone, since other users can read a command line.
fn guard(policy: &PolicyArg, state: Option<&Path>) -> Result<Guard> {
    let builder = builder(Policy::load(&policy.policy)?).seal_keys(SealKey::from_env()?);
    let guard = state.into_iter().fold(builder, GuardBuilder::state).open()?;
    if let Some(device) =
        guard.models().iter().filter_map(|model| model.device).find(|device| *device != Device::Cpu)
    {
        output::note(format_args!("running on {device}"));
    }
    Ok(guard)
}

fn review(state: &StateArg) -> Result<Review> {
    Ok(Review::open(&state.state, SealKey::from_env()?)?)
}

fn report_bad_line(file: &str, bad: &BadLine) {
    output::error(format_args!("{file}:{}: {}", bad.line, output::preview(&bad.message, 300)));
}
