//! One module for each group of commands, and what they share.

mod act;
mod audit;
mod calibrate;
mod check;
mod copy_state;
mod doctor;
mod eval;
mod fetch;
mod files;
mod filter;
mod held;
mod hook;
mod look_back;
mod mcp;
mod observe;
mod policy;
mod reading;
mod replay;
mod scan;
mod screen;
mod serve;
mod setup;
mod verdicts;

use anyhow::Result;
use memsieve_input::BadLine;

use crate::args::Command;
use crate::{Status, output};

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::Scan(args) => return scan::run(&args),
        Command::Check(args) => return check::run(&args),
        Command::Filter(args) => return filter::run(&args),
        Command::Observe(args) => return observe::run(&args),
        Command::Act(args) => return act::run(&args),
        Command::Doctor(args) => return doctor::run(&args),
        Command::Calibrate(args) => return calibrate::run(&args),
        Command::Held(args) => return held::run(args),
        Command::Audit(args) => return audit::run(&args),
        Command::Forget(args) => return look_back::forget(&args),
        Command::Hook(args) => hook::run(&args)?,
        Command::ConfirmCall(args) => act::confirm(&args)?,
        Command::DeclineCall(args) => act::decline(&args)?,
        Command::Serve(args) => serve::run(args)?,
        Command::Mcp(args) => mcp::run(args)?,
        Command::Token(args) => serve::token(args)?,
        Command::Replay(args) => replay::run(&args)?,
        Command::LookBack(args) => look_back::run(&args)?,
        Command::Revoke(args) => look_back::revoke(&args)?,
        Command::Erase(args) => look_back::erase(&args)?,
        Command::Eval(args) => eval::run(&args)?,
        Command::Log(args) => held::log(&args)?,
        Command::Policy(args) => policy::run(args)?,
        Command::Plugins(args) => policy::plugins(&args)?,
        Command::Fetch(args) => fetch::run(&args)?,
        Command::Export(args) => policy::export(&args)?,
        Command::CopyState(args) => copy_state::run(&args)?,
        Command::RotateKey(state) => {
            let key = setup::review(&state)?.rotate_key()?;
            output::note(format_args!("new seals use the key {key}"));
        }
    }
    Ok(Status::Done)
}

fn report_bad_line(file: &str, bad: &BadLine) {
    output::error(format_args!("{file}:{}: {}", bad.line, output::preview(&bad.message, 300)));
}
