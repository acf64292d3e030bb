//! Trying out a policy with no effect on a deployment, as `memsieve eval` does.

mod recording;
pub(crate) mod replay;
mod reweighing;
mod sandbox;

pub use memsieve_plugin::Moment;

pub use self::recording::Recording;
pub use self::reweighing::{Rejudge, Reweighing};
pub use self::sandbox::Sandbox;
pub(crate) use self::sandbox::refuse_failures;
