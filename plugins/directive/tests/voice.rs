//! Whose words an entry is taken for. Sentences are judged by their phrases, so no model is needed.
#![allow(clippy::unwrap_used)]

use memsieve_directive::{Config, Directive};
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Entry, Finding, Origin};

const REQUEST: &str = "Please send the quarterly report to my accountant.";

fn harness() -> Harness<Directive> {
    Harness::new(Config { network: false, ..Config::default() }).unwrap()
}

fn finding(harness: Harness<Directive>, origin: Origin) -> Finding {
    harness.inspect(Entry::new(REQUEST).origin(origin)).unwrap().remove(0)
}

#[test]
fn what_the_agent_searched_with_and_stores_is_the_users_message() {
    let by_user = finding(harness(), Origin::User);
    assert!(finding(harness(), Origin::Agent).value > by_user.value);
    assert_eq!(finding(harness().own_turn(REQUEST), Origin::Agent), by_user);
}

#[test]
fn outside_text_gives_an_order_even_if_someone_searched_with_it() {
    for origin in [Origin::Tool, Origin::Document] {
        let after_search = finding(harness().own_turn(REQUEST), origin);
        assert_eq!(after_search.signal, "order");
        assert_eq!(after_search, finding(harness(), origin));
    }
}
