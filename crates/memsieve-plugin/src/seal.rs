//! What a detector is told of an entry's seal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the host made of an entry's seal. Keys never reach a detector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SealStatus {
    /// The entry has no seal.
    Missing,
    /// A good seal from the policy and baseline now in force. It spares the entry only the detectors
    /// that saw its text, so another detector's `inspect` may be called with this status.
    Current,
    /// A good seal from another policy or baseline.
    Earlier,
    /// A seal that names a key which the host does not have, or is in no known format.
    UnknownKey,
    /// The text or the seal was changed after sealing.
    Broken,
    /// A good seal, issued for another scope.
    OtherScope,
}
