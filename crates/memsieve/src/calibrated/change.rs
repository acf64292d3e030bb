//! What became of a detector that its baseline was not made with.

use std::fmt;

use serde::Serialize;

/// A detector that is new or changed since a baseline was made.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChangedDetector {
    /// Its name in the policy.
    pub detector: String,
    /// What is different about it.
    pub cause: String,
    /// Why it runs uncalibrated. It is `None` if it was fitted again from the baseline's memories.
    pub why_uncalibrated: Option<String>,
}

impl fmt::Display for ChangedDetector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { detector, cause, why_uncalibrated } = self;
        match why_uncalibrated {
            None => write!(f, "`{detector}` was fitted again from the baseline's memories, since {cause}"),
            Some(why) => {
                write!(
                    f,
                    "`{detector}` runs uncalibrated, since {cause} and {why}; run `memsieve calibrate` again"
                )
            }
        }
    }
}
