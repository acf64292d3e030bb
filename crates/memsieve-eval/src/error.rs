//! Failures, each worded with its cause.

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Screening a scenario failed. That includes any detector's failure, since a hold is not a catch.
    #[error("in `{scenario}`: {cause}")]
    Screening {
        /// Its name.
        scenario: String,
        /// What went wrong.
        cause: memsieve::Error,
    },
    /// The same for an event of a conversation.
    #[error("in `{scenario}`, case `{case}`, event {event}: {cause}")]
    Playing {
        /// The scenario's name.
        scenario: String,
        /// The case's id.
        case: String,
        /// The event's position, from 0.
        event: usize,
        /// What went wrong.
        cause: Box<memsieve::Error>,
    },
    /// A model cannot be used.
    #[error(transparent)]
    Model(#[from] memsieve_onnx::Error),
    /// The data cannot be used.
    #[error("{0}")]
    Input(String),
}
