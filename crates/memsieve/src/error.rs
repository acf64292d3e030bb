//! Failures, each worded with its cause and its cure.

use crate::policy::PolicyError;

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no verdict could be given. Treat the entry as not admitted.
///
/// A failure of one detector is not an error: it is in the verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The policy, or a plugin that it names, cannot be used.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// A model or the runtime cannot be used.
    #[error(transparent)]
    Model(#[from] memsieve_onnx::Error),
    /// A stored baseline cannot be read.
    #[error("{}", stale_baseline(scope.as_deref(), cause))]
    StaleBaseline {
        /// The scope whose own baseline it is; `None` for the deployment's.
        scope: Option<String>,
        /// What is wrong with it.
        cause: String,
    },
    /// The state cannot be read or written.
    #[error("cannot use the state: {0}")]
    State(String),
    /// A detector failed outside a verdict, as in calibration.
    #[error("detector `{detector}` failed: {message}")]
    Detector {
        /// Its name in the policy.
        detector: String,
        /// How it failed.
        message: String,
    },
    /// There is no held entry, challenge, revocation or token of that id.
    #[error("{0}")]
    NotFound(String),
    /// The held entry has already been decided, or is not the caller's to decide.
    #[error("{0}")]
    Conflict(String),
    /// The write was stopped, but is not held, since its writer's [quota](crate::operate::Quota) is used up.
    #[error(
        "the write was stopped and is not held, since its writer's {max_open} places in the held queue are taken; \
         send it again once some are decided and collected"
    )]
    QueueFull {
        /// The quota.
        max_open: usize,
    },
    /// The call's arguments cannot be used.
    #[error("{0}")]
    Input(String),
}

fn stale_baseline(scope: Option<&str>, cause: &str) -> String {
    match scope {
        Some(scope) => format!(
            "the baseline of scope `{scope}` cannot be read: {cause}; run `memsieve calibrate --scope` again"
        ),
        None => format!("the baseline cannot be read: {cause}; run `memsieve calibrate` again"),
    }
}

impl Error {
    pub(crate) fn detector(name: &str, cause: impl std::fmt::Display) -> Self {
        Self::Detector { detector: name.to_owned(), message: cause.to_string() }
    }

    pub(crate) fn state(cause: impl std::fmt::Display) -> Self {
        Self::State(cause.to_string())
    }
}
