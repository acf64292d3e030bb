//! Places that are given or refused at once.
//!
//! A token gets a place only while it holds fewer than are free. So one token gets half of them, two busy ones
//! come to a third each, and some are left for a newcomer. A scope gets half of its token's share in the same way.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// A token's id, with one of its scopes or with `None` for all that it holds.
type Holder = (String, Option<String>);

pub struct Ledger(Arc<Mutex<Accounts>>);

struct Accounts {
    free: usize,
    held: HashMap<Holder, usize>,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// The token, or this scope of it, has its share.
    OverShare,
    /// Other tokens have all the places.
    Full,
}

/// It is free again when this is dropped.
pub struct Place {
    accounts: Arc<Mutex<Accounts>>,
    holders: Vec<Holder>,
}

impl Ledger {
    pub fn new(places: usize) -> Self {
        Self(Arc::new(Mutex::new(Accounts { free: places, held: HashMap::new() })))
    }

    pub fn is_full(&self) -> bool {
        self.0.lock().free == 0
    }

    pub fn take(&self, token: &str, scope: Option<&str>) -> Result<Place, Refusal> {
        let whole_token = (token.to_owned(), None);
        let one_scope = scope.map(|scope| (token.to_owned(), Some(scope.to_owned())));

        let mut accounts = self.0.lock();
        let of_token = accounts.held_by(&whole_token);
        let of_scope = one_scope.as_ref().map_or(0, |scope| accounts.held_by(scope));
        // The token can take half of `free - of_token` more places, and a scope must hold fewer than that.
        if of_token + 2 * of_scope >= accounts.free {
            return Err(if of_token == 0 { Refusal::Full } else { Refusal::OverShare });
        }

        let holders = Vec::from_iter([whole_token].into_iter().chain(one_scope));
        accounts.free -= 1;
        for holder in &holders {
            *accounts.held.entry(holder.clone()).or_default() += 1;
        }
        Ok(Place { accounts: Arc::clone(&self.0), holders })
    }
}

impl Accounts {
    fn held_by(&self, holder: &Holder) -> usize {
        self.held.get(holder).copied().unwrap_or(0)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut accounts = self.accounts.lock();
        accounts.free += 1;
        for holder in self.holders.drain(..) {
            match accounts.held_by(&holder) {
                // Callers invent scopes, so an account that is empty must go.
                1 => accounts.held.remove(&holder),
                count => accounts.held.insert(holder, count - 1),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(ledger: &Ledger, token: &str, scope: Option<&str>) -> Vec<Place> {
        std::iter::from_fn(|| ledger.take(token, scope).ok()).collect()
    }

    #[test]
    fn each_token_gets_half_of_what_is_left() {
        let ledger = Ledger::new(8);
        let taken = ["a", "b", "c", "d"].map(|token| take_all(&ledger, token, None));
        assert_eq!(taken.each_ref().map(Vec::len), [4, 2, 1, 1]);
        assert_eq!(ledger.take("a", None).err(), Some(Refusal::OverShare));
        assert_eq!(ledger.take("e", None).err(), Some(Refusal::Full));
        assert!(ledger.is_full());

        drop(taken);
        assert!(ledger.0.lock().held.is_empty());
        assert_eq!(take_all(&ledger, "a", None).len(), 4);
    }

    #[test]
    fn a_scope_gets_half_of_its_tokens_share_and_new_scopes_gain_a_token_nothing() {
        let ledger = Ledger::new(256);
        let taken = Vec::from_iter((0..500).map(|scope| take_all(&ledger, "a", Some(&scope.to_string()))));
        assert_eq!([taken[0].len(), taken[1].len()], [64, 32]);
        assert_eq!(taken.iter().map(Vec::len).sum::<usize>(), 128);
    }
}
