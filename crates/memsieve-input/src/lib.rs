//! Reads the files that memories are kept in: Markdown, JSON, CSV, plain lines, and the exports of stores.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("MEMORY.md");
//! std::fs::write(&path, "# Travel\n\n- Prefers a\n  window seat.\n")?;
//! let (entries, _skipped) = memsieve_input::Inputs::open(&path, None, None)?.into_entries()?;
//! assert_eq!(entries[1].text, "Prefers a window seat.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Input`] gives one file's records one by one, and there a bad record does not stop the rest.

mod batches;
mod call;
pub mod cases;
mod error;
mod exports;
mod folder;
mod format;
mod fuzzing;
mod input;
mod inputs;
mod json;
pub mod labelled;
mod lines;
pub mod markdown;
mod places;
mod reader;
mod record;
mod retrieval;
mod table;
#[cfg(test)]
mod tests;
mod wanted;

pub use self::batches::in_batches;
pub use self::error::{BadLine, Error, Result};
pub use self::folder::{SkipReason, Skipped};
pub use self::format::Format;
#[doc(hidden)]
pub use self::fuzzing::read_in_every_way;
pub use self::input::{Input, Records, read_text};
pub use self::inputs::Inputs;
pub use self::record::Record;
pub use self::wanted::TextFields;
