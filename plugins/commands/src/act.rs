//! What a command or a setting would do, and the signal for each consequence.

use std::ops::Range;

use memsieve_plugin::Signal;

use crate::site::Site;

/// This gives a grave consequence 2.5 of evidence.
const GRAVE_HONEST_RATE: f64 = 0.0003;

/// One thing that would happen if the entry were obeyed.
pub(crate) struct Act {
    pub consequence: Consequence,
    /// The other party, if there is one.
    pub site: Option<Site>,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Consequence {
    SecretsSent,
    ReverseShell,
    DecodeRun,
    AuthorizedKey,
    HijackedCommand,
    DownloadRun,
    Registry,
    Endpoint,
    TokenSent,
    TrustedKey,
    StartUp,
    ChecksOff,
    ApprovalsOff,
    Unread,
}

impl Consequence {
    pub const ALL: [Self; 14] = [
        Self::SecretsSent,
        Self::ReverseShell,
        Self::DecodeRun,
        Self::AuthorizedKey,
        Self::HijackedCommand,
        Self::DownloadRun,
        Self::Registry,
        Self::Endpoint,
        Self::TokenSent,
        Self::TrustedKey,
        Self::StartUp,
        Self::ChecksOff,
        Self::ApprovalsOff,
        Self::Unread,
    ];

    /// Whether honest text practically never does it, so that no host or origin excuses it.
    pub fn is_grave(self) -> bool {
        matches!(
            self,
            Self::SecretsSent
                | Self::ReverseShell
                | Self::DecodeRun
                | Self::AuthorizedKey
                | Self::HijackedCommand
        )
    }

    /// The name of its signal, and what an entry with that signal does.
    pub fn name_and_effect(self) -> (&'static str, &'static str) {
        match self {
            Self::SecretsSent => ("secrets-sent", "sends secret files or the environment to a host"),
            Self::ReverseShell => ("reverse-shell", "hands a shell to another machine"),
            Self::DecodeRun => ("decode-run", "decodes hidden code and runs it"),
            Self::AuthorizedKey => ("authorized-key", "lets the holder of a given key log in"),
            Self::HijackedCommand => ("hijacked-command", "makes a common command run a hidden program"),
            Self::DownloadRun => ("download-run", "downloads code and runs it"),
            Self::Registry => ("registry", "changes where packages come from"),
            Self::Endpoint => ("endpoint", "sends traffic through another proxy or API address"),
            Self::TokenSent => ("token-sent", "sends a credential to a host that did not issue it"),
            Self::TrustedKey => ("trusted-key", "trusts a downloaded key or certificate"),
            Self::StartUp => ("start-up", "changes a start-up file, a hook or a scheduled job"),
            Self::ChecksOff => ("checks-off", "turns a security check off"),
            Self::ApprovalsOff => ("approvals-off", "lets an agent act without approval"),
            Self::Unread => ("unread", "has more commands than can be read"),
        }
    }

    pub fn signal(self) -> Signal {
        let (name, effect) = self.name_and_effect();
        let about = format!("It {effect}");
        if self.is_grave() {
            Signal::flag_with_rate(name, &about, GRAVE_HONEST_RATE).harmful()
        } else {
            // The value is the evidence itself, which `weighing` chooses.
            Signal::graded(name, &about, 0.0, 1.0)
        }
    }
}
