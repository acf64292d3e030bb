//! The third step, and the only one with effects: it seals, holds, logs and records.

mod held;
mod read;
mod sealing;
mod verdict;

pub(crate) use self::held::decision;
pub(crate) use self::read::{query, read};
pub(crate) use self::sealing::seal_for_stored;
pub(crate) use self::verdict::{adoption, rescreening, write};
