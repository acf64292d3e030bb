//! The `memsieve` command. Data goes to stdout; progress, logs and errors go to stderr.
//!
//! It is a library so that the Python package can offer the same command.

mod args;
mod commands;
mod logs;
mod output;
mod passwords;
mod policy_file;
mod progress;

use std::ffi::OsString;
use std::io;

use clap::Parser;

use crate::args::Cli;
use crate::passwords::Passwords;
pub use crate::policy_file::PolicyFile;
pub use crate::progress::Bar;

/// How a command ended, as its exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    /// A verdict reached the action given with `--fail-on`.
    Flagged = 1,
    Error = 2,
}

/// Runs the command, whose name is the first argument, and returns its exit status.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    memsieve::isolation::allow();
    let args = Vec::from_iter(args);
    let passwords = Passwords::among(&args);
    let cli = Cli::try_parse_from(args).unwrap_or_else(|error| passwords.hide_in_usage_error(error).exit());
    logs::install(&cli);

    let status = commands::run(cli.command).unwrap_or_else(|error| {
        // The reader has seen enough, as with `| head`.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::Done;
        }
        output::error(passwords.hide_in(format!("{error:#}")));
        Status::Error
    });
    status as u8
}
