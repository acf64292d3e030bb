//! Guards Claude Code's memory files, through its hook protocol.
//!
//! The agent starts one process for each event. Most events only add what the model has `seen` to the run's
//! `journal`, and load no model. A `write` of a memory file has the guard observe the `excerpts` of the journal
//! that bear on the `change`, and then screen that change. At a run's `start`, the memory files are scanned.

mod answer;
mod change;
mod editing;
mod excerpts;
mod journal;
mod marks;
mod places;
mod protocol;
mod seen;
pub mod settings;
mod start;
mod write;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use memsieve::{Guard, GuardBuilder, Policy, SealKey};

use crate::journal::Journal;
use crate::places::Places;
pub use crate::protocol::Reply;
use crate::protocol::{Event, EventName, Launch};
use crate::seen::Seen;

/// The agent goes ahead with a write if a hook times out, so this is well under the timeout in its settings.
const WRITE_DEADLINE: Duration = Duration::from_secs(30);

/// How the hook is set up. It has no `Debug`, since its state's address may hold a password.
#[derive(Clone)]
pub struct Hook {
    /// The guard's state: a folder, or a database's address.
    pub state: PathBuf,
    /// A built-in policy's name, or a file.
    pub policy: PathBuf,
}

impl Hook {
    /// The folder that is used if none is given.
    pub fn usual_state() -> PathBuf {
        dirs::data_local_dir().unwrap_or_else(std::env::temp_dir).join("memsieve/hook")
    }

    /// The answer to one event, if it needs any. A failure is an answer too, and never stops other work.
    pub fn answer(&self, input: &[u8]) -> Option<Reply> {
        let event = match serde_json::from_slice::<Event>(input) {
            Ok(event) => event,
            Err(error) => return Some(Reply::to_unreadable(input, &error)),
        };
        let outcome = match event.name {
            EventName::PreToolUse if event.writes_a_file() => {
                return self.before_write(&event).unwrap_or_else(|error| Some(Reply::unscreened(&error)));
            }
            EventName::SessionStart => start::report(self, &event),
            EventName::PostToolUse if event.writes_a_file() => write::settle(self, &event).map(|()| None),
            EventName::PostToolUse | EventName::PostToolUseFailure | EventName::UserPromptSubmit => {
                self.record(&event).map(|()| None)
            }
            EventName::PreToolUse | EventName::Other => Ok(None),
        };
        outcome.unwrap_or_else(|error| Some(Reply::tell(format!("memsieve failed: {error:#}"))))
    }

    fn record(&self, event: &Event) -> Result<()> {
        let Some(seen) = Seen::in_event(event, &Launch::from_env()) else { return Ok(()) };
        Journal::of(&self.folder(), &event.session_id).add(&seen).context("cannot record what the agent read")
    }

    fn before_write(&self, event: &Event) -> Result<Option<Reply>> {
        let write = write::Write::of(event, Places::of(event, &Launch::from_env()))?;
        let hook = self.clone();
        within(WRITE_DEADLINE, move || write.answer(&hook))
    }

    /// The folder for the runs' journals and the marks, which stay on this machine.
    fn folder(&self) -> PathBuf {
        if memsieve::operate::is_folder(&self.state) { self.state.clone() } else { Self::usual_state() }
    }

    fn builder(&self) -> Result<GuardBuilder> {
        Ok(Guard::builder(Policy::load(&self.policy)?).seal_keys(SealKey::from_env()?))
    }
}

/// Runs the work on another thread, so that neither a hang nor a panic leaves the agent without an answer.
fn within<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()))?;
    receiver.recv_timeout(deadline).map_err(|error| match error {
        RecvTimeoutError::Timeout => anyhow!("it took over {} s", deadline.as_secs()),
        RecvTimeoutError::Disconnected => anyhow!("it crashed"),
    })?
}

/// Makes a folder that only its user can read, since tools' results may hold secrets.
fn make_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hang_and_a_panic_are_errors() {
        let (_never_sent, never) = mpsc::channel::<()>();
        let hung = within(Duration::ZERO, move || Ok(never.recv()?));
        assert_eq!(hung.unwrap_err().to_string(), "it took over 0 s");
        let crashed = within::<()>(Duration::MAX, || std::panic::resume_unwind(Box::new(())));
        assert_eq!(crashed.unwrap_err().to_string(), "it crashed");
    }
}
