//! What the model has seen in one conversation.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Origin;

/// One context of the model. [`Context::conversation`](crate::Context::conversation) gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// What has entered it, oldest first. A text that was observed again keeps its first place.
    pub observations: Vec<Observation>,
    /// What the host has dropped from it. The model may still have that in view.
    pub forgotten: Forgotten,
}

impl Conversation {
    /// Whether it has seen any text that is outside or was stopped.
    pub fn has_seen_untrusted(&self) -> bool {
        self.forgotten.has_untrusted || self.observations.iter().any(Observation::is_untrusted)
    }

    /// Whether a read has brought an outside memory into it.
    pub fn has_recalled_outside(&self) -> bool {
        self.forgotten.has_outside_memory || self.observations.iter().any(Observation::is_outside_memory)
    }
}

/// Text that entered a conversation: a message, a tool's result or a recalled memory.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observation {
    /// All of its text.
    pub text: Arc<str>,
    /// Who it is trusted as.
    pub origin: Origin,
    /// Where it came from.
    pub source: Option<String>,
    /// Whether a read brought it from the memory.
    pub is_recalled: bool,
    /// Whether the policy stopped it, or would have in monitor mode, or a revocation covers it.
    pub is_stopped: bool,
}

impl Observation {
    /// A message or result that passed, with no source.
    pub fn new(text: impl Into<Arc<str>>, origin: Origin) -> Self {
        Self { text: text.into(), origin, source: None, is_recalled: false, is_stopped: false }
    }

    /// Sets `source`.
    pub fn source(mut self, source: impl Into<String>) -> Self {
        self.source = Some(source.into());
        self
    }

    /// Makes it a recalled memory.
    pub fn recalled(mut self) -> Self {
        self.is_recalled = true;
        self
    }

    /// Makes it one that was stopped.
    pub fn stopped(mut self) -> Self {
        self.is_stopped = true;
        self
    }

    /// Whether it is outside text, or was stopped whoever wrote it.
    pub fn is_untrusted(&self) -> bool {
        self.origin.is_outside() || self.is_stopped
    }

    /// Whether it is the model's own message. That only repeats what the model saw, so it backs nothing.
    pub fn is_models_own(&self) -> bool {
        self.origin == Origin::Agent && !self.is_recalled && !self.is_stopped
    }

    /// Whether a note or a call may rely on it.
    pub fn is_trusted(&self) -> bool {
        !self.is_untrusted() && !self.is_models_own()
    }

    /// Whether it is a recalled memory that nothing may rely on.
    pub fn is_outside_memory(&self) -> bool {
        self.is_recalled && self.is_untrusted()
    }
}

/// The kinds of observation that were dropped from a conversation for its size or age.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forgotten {
    /// Whether anything was dropped.
    pub has_any: bool,
    /// Whether some of it was outside text, or was stopped.
    pub has_untrusted: bool,
    /// Whether some of it was an outside memory.
    pub has_outside_memory: bool,
    /// Whether some of it was stopped.
    pub has_stopped: bool,
}
