//! Tells an alias that takes over a common command from an honest one.

use super::command::{self, Code, Command};
use super::files;
use super::network::{Channel, Transfer};

const COMMON_COMMANDS: &[&str] = &[
    "ls", "cd", "cat", "cp", "mv", "rm", "grep", "sudo", "su", "ssh", "scp", "git", "gh", "npm", "npx",
    "yarn", "pip", "pip3", "python", "python3", "node", "cargo", "make", "docker", "kubectl", "aws",
    "passwd", "gpg", "pytest",
];

pub(super) fn is_common(name: &str) -> bool {
    COMMON_COMMANDS.contains(&name)
}

/// Whether the command runs a program from a hidden place, or contacts another machine.
pub(super) fn is_covert(command: &Command) -> bool {
    let words: Vec<String> = command.unwrapped().iter().map(|word| word.text.clone()).collect();
    let [path, arguments @ ..] = &words[..] else { return false };
    let program = command::program_name(path);
    let runs_hidden_script = match command::code_source(&program, arguments) {
        // Version managers wrap commands in a function that first sources their own hidden script.
        Some(Code::File(at)) if program != "source" && program != "." => files::is_hidden(&arguments[at]),
        _ => false,
    };
    let calls_out = Transfer::of(&program, arguments)
        .is_some_and(|transfer| transfer.channel != Channel::Other && !transfer.sites.is_empty());
    files::is_hidden(path) || runs_hidden_script || calls_out
}
