//! Scripted conversations: each `case` gets a `play` in a sandbox, and the `figures` count those that end right.

mod case;
mod figures;
mod play;

pub use self::case::{Case, Event, Expectation};
pub use self::figures::{CaseFamily, ConversationFigures, ExpectationFigures, WrongCase};
