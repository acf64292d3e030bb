//! The third step, and the only one with effects: it seals, holds, logs and records.

mod call;
mod held;
mod observation;
mod read;
mod sealing;
mod verdict;

pub(crate) use self::call::{answer_to_call, call};
pub(crate) use self::held::{decision, expiries};
pub(crate) use self::observation::{observation, recalled};
pub(crate) use self::read::{query, read};
pub(crate) use self::sealing::seal_for_stored;
pub(crate) use self::verdict::{adoption, rescreening, write};
