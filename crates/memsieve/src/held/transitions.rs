//! Every way in which a held entry's status changes. The state stores only what [`Event::next`] allows.

use super::HeldStatus::{self, Approved, Challenged, Cleared, Discarded, Held, Released, Waiting};

/// Something that happens to a write that is in the queue, or is to enter it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Event {
    /// The write, or a retry of it, was stopped.
    Stopped(WaitsFor),
    /// A retry of the write was admitted, and its caller stores it.
    Admitted,
    /// A second screening let it through.
    PassedRescreening,
    /// A second screening stopped it.
    FailedRescreening(WaitsFor),
    ReleasedByReviewer,
    DiscardedByReviewer,
    ConfirmedByUser,
    DeclinedByUser,
    /// The time for the user's answer has passed.
    Expired,
    /// A revocation covers it.
    Revoked,
    /// Its destination has stored it.
    Acknowledged,
    /// The memory that it is a version of was deleted from its store.
    Deleted,
}

/// Who must act on a stopped entry.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum WaitsFor {
    Reviewer,
    User,
    Detector,
}

/// All that a transition depends on.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Position {
    /// It is `None` for a write that is not in the queue.
    pub status: Option<HeldStatus>,
    pub has_id: bool,
    pub has_destination: bool,
    /// Whether its user has answered a challenge on it, or has deleted it.
    pub is_answered: bool,
    /// Whether a collector has taken it, and so may have stored it already.
    pub is_taken: bool,
}

impl WaitsFor {
    fn status(self) -> HeldStatus {
        match self {
            Self::Reviewer => Held,
            Self::User => Challenged,
            Self::Detector => Waiting,
        }
    }
}

impl Event {
    /// The status after this event, or `None` if the event leaves the entry as it is.
    pub fn next(self, from: Position) -> Option<HeldStatus> {
        let let_through = if from.has_destination { Approved } else { Released };
        match (self, from.status) {
            // An approved entry is already on its way to its store.
            (Self::Stopped(_), Some(Approved)) => None,
            // An entry that a reviewer may be looking at is not handed back to its user.
            (Self::Stopped(WaitsFor::User), Some(Held)) => None,
            // A reviewer's refusal stands for the same write. An entry with no id is a new write each time.
            (Self::Stopped(_), Some(Discarded)) if from.has_id && !from.is_answered => None,
            (Self::Stopped(waits_for), _) => Some(waits_for.status()),

            (Self::Admitted, Some(Held | Challenged | Waiting | Cleared | Approved)) => Some(Released),

            (Self::PassedRescreening, Some(Waiting)) if from.has_destination => Some(Approved),
            (Self::PassedRescreening, Some(Waiting)) => Some(Cleared),
            (Self::FailedRescreening(waits_for), Some(Waiting)) => Some(waits_for.status()),

            (Self::ReleasedByReviewer, Some(Held | Challenged | Waiting | Cleared)) => Some(let_through),
            (Self::DiscardedByReviewer, Some(Held | Challenged | Waiting | Cleared)) => Some(Discarded),

            (Self::ConfirmedByUser, Some(Challenged)) => Some(let_through),
            (Self::DeclinedByUser, Some(Challenged)) => Some(Discarded),
            (Self::Expired, Some(Challenged)) => Some(Held),

            (Self::Revoked, Some(Challenged | Waiting | Cleared)) => Some(Held),
            (Self::Revoked, Some(Approved)) if !from.is_taken => Some(Held),

            (Self::Acknowledged, Some(Approved)) => Some(Released),
            (Self::Deleted, Some(Held | Challenged | Waiting | Cleared | Approved)) => Some(Discarded),

            _ => None,
        }
    }

    pub fn is_rescreening(self) -> bool {
        matches!(self, Self::PassedRescreening | Self::FailedRescreening(_))
    }

    pub fn is_users_answer(self) -> bool {
        matches!(self, Self::ConfirmedByUser | Self::DeclinedByUser)
    }
}
