//! Reads the files that memories are kept in. One bad record does not stop the rest.

mod batches;
mod call;
pub mod cases;
mod error;
mod input;
mod json;
pub mod labelled;
mod lines;
pub mod markdown;
mod record;
mod table;
#[cfg(test)]
mod tests;

pub use self::batches::in_batches;
pub use self::error::{BadLine, Error, Result};
#[doc(hidden)]
pub use self::input::read_in_every_way;
pub use self::input::{Format, Input, Records, format_by_name};
pub use self::record::{Record, TextFields};
