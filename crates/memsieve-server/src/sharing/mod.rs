//! How tokens share the service. Agents, operators and monitors each have a room, in which each token has a share.

mod ledger;
mod turns;

use tokio::sync::OwnedSemaphorePermit;

pub use self::ledger::{Ledger, Place, Refusal};
pub use self::turns::Turn;
use self::turns::{Semaphores, Workers};

/// A body of up to this size needs no memory from its room, and is not long.
pub const PIECE_BYTES: usize = 64 << 10;
const BODY_PIECES: usize = (256 << 20) / PIECE_BYTES;
/// How many requests a token may have between their headers and the end of their answers.
const MAX_OPEN_REQUESTS: usize = 256;

pub struct Rooms {
    pub agents: Room,
    pub operators: Room,
    pub monitors: Room,
}

pub struct Room {
    open_requests: Semaphores,
    lookups: Workers,
    /// The pieces of bodies, beyond the first of each.
    pub body_pieces: Ledger,
    /// A request has one from the end of its body to the end of its work.
    pub places: Ledger,
    scope_turns: Semaphores,
    long_workers: Workers,
    workers: Workers,
}

/// How many requests may be worked on at once.
#[derive(Clone, Copy)]
struct Shares {
    of_token: usize,
    of_scope: usize,
    /// Those of a token that are long.
    long: usize,
}

impl Rooms {
    pub fn new(queue: usize, is_state_remote: bool) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let long = cores.div_ceil(2);
        let of_agents = if is_state_remote {
            // A worker mostly waits for the database then. A scope that another replica has locked keeps few of them.
            Shares { of_token: (2 * cores).max(16), of_scope: cores.clamp(4, 8), long }
        } else {
            Shares { of_token: 2 * cores, of_scope: 2 * cores, long }
        };
        Self {
            agents: Room::new(queue, BODY_PIECES, of_agents),
            operators: Room::new(128, BODY_PIECES, Shares { of_token: 8, of_scope: 4, long: 2 }),
            monitors: Room::new(32, 0, Shares { of_token: 2, of_scope: 2, long: 1 }),
        }
    }
}

impl Room {
    fn new(places: usize, body_pieces: usize, shares: Shares) -> Self {
        Self {
            open_requests: Semaphores::new(MAX_OPEN_REQUESTS),
            lookups: Workers::with_share(shares.of_token),
            body_pieces: Ledger::new(body_pieces),
            places: Ledger::new(places),
            scope_turns: Semaphores::new(shares.of_scope),
            long_workers: Workers::with_share(shares.long),
            workers: Workers::with_share(shares.of_token),
        }
    }

    /// Counts a request as open. That takes nothing that another token needs.
    pub fn open_request(&self, token: &str) -> Result<OwnedSemaphorePermit, Refusal> {
        self.open_requests.of(token).try_acquire_owned().map_err(|_| Refusal::OverShare)
    }

    /// Waits for a thread on which to ask the state whether the token is still good.
    pub async fn turn_to_look_up(&self, token: &str) -> Turn {
        let mut turn = Turn::default();
        self.lookups.add_to(&mut turn, token).await;
        turn
    }

    /// The narrowest limit comes first, so that a request that must wait keeps nothing from those that need not.
    pub async fn turn_to_work(&self, token: &str, scope: Option<&str>, is_long: bool) -> Turn {
        let mut turn = Turn::default();
        if let Some(scope) = scope {
            turn.wait_for(self.scope_turns.of(&format!("{token} {scope}"))).await;
        }
        if is_long {
            self.long_workers.add_to(&mut turn, token).await;
        }
        self.workers.add_to(&mut turn, token).await;
        turn
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Poll, Waker};

    use super::*;

    fn turn_at_once(room: &Room, token: &str, scope: &str) -> Option<Turn> {
        let turn = std::pin::pin!(room.turn_to_work(token, Some(scope), false));
        match turn.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(turn) => Some(turn),
            Poll::Pending => None,
        }
    }

    fn turns_in_new_scopes(room: &Room, token: &str) -> Vec<Turn> {
        (0..).map_while(|scope: usize| turn_at_once(room, token, &scope.to_string())).collect()
    }

    #[test]
    fn with_a_remote_state_a_token_has_sixteen_workers_and_leaves_some_to_others() {
        let room = Rooms::new(256, true).agents;
        let of_first = turns_in_new_scopes(&room, "first");
        assert!(of_first.len() >= 16);
        assert_eq!(turns_in_new_scopes(&room, "second").len(), of_first.len() / 2);
    }

    #[test]
    fn with_a_remote_state_a_stuck_scope_leaves_workers_to_its_tokens_others() {
        let room = Rooms::new(256, true).agents;
        let stuck = Vec::from_iter(std::iter::from_fn(|| turn_at_once(&room, "token", "stuck")));
        assert!((4..=8).contains(&stuck.len()));
        assert!(turns_in_new_scopes(&room, "token").len() >= 8);
    }
}
