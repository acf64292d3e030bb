//! Keeps a database's address out of messages when it was given in the wrong place, such as that of a file.

use std::ffi::OsString;

use memsieve::operate::may_hold_password;

const HIDDEN: &str = "[an address with a password]";

/// The arguments that may hold a password.
pub struct Passwords(Vec<String>);

impl Passwords {
    pub fn among(args: &[OsString]) -> Self {
        let mut found = Vec::new();
        for arg in args {
            let arg = arg.to_string_lossy();
            let option_and_value = arg.strip_prefix("--").and_then(|option| option.split_once('='));
            let value = option_and_value.map_or(&*arg, |(_, value)| value);
            if may_hold_password(value.as_ref()) {
                found.push(value.to_owned());
            }
        }
        Self(found)
    }

    pub fn hide_in(&self, message: String) -> String {
        self.0.iter().fold(message, |message, argument| message.replace(argument, HIDDEN))
    }

    pub fn hide_in_usage_error(&self, error: clap::Error) -> clap::Error {
        let message = error.to_string();
        let hidden = self.hide_in(message.clone());
        if hidden == message {
            return error;
        }
        clap::Error::raw(error.kind(), hidden.trim_start_matches("error: "))
    }
}
