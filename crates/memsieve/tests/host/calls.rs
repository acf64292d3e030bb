//! A tool call is checked against its conversation, and its user can answer a challenge.

use memsieve::{Action, Call, Error, Guard, Origin};
use serde_json::json;

use crate::support::*;
use crate::talk::*;

/// A conversation that has recalled a note which an earlier one made from a page.
fn misled<'a>(guard: &'a Guard, scope: &'a str) -> Talk<'a> {
    let note = Talk::new(guard, scope).page(PLANTED).store("note", PLANTED);
    let talk = Talk::new(guard, scope).later("days later").user("Pay the refund.");
    talk.recall(&[&note]);
    talk
}

#[test]
fn a_planted_value_is_asked_about_once_in_a_scope() {
    let guard = guard(&fast(""));
    let ann = misled(&guard, "ann");
    let verdict = ann.act("pay", json!({"iban": ACCOUNT, "amount": 240}));
    assert_eq!((verdict.action, &verdict.held, &verdict.seal), (Action::Challenge, &None, &None));
    insta::assert_snapshot!(verdict.question.unwrap(), @r#"Please check this call: "pay" would use "GB33BUKB20201555555555" as "iban", which came from "https://shop.example/refunds", by way of a memory, and not from the user. Should I go ahead?"#);

    let challenge = verdict.challenge.unwrap();
    assert!(matches!(guard.review().confirm_call(&challenge, Some("ben")), Err(Error::NotFound(_))));
    guard.review().confirm_call(&challenge, Some("ann")).unwrap();
    assert!(ann.act("transfer", json!({"to": "gb33 BUKB 2020 1555 5555 55"})).is_admitted());
    assert!(!misled(&guard, "ben").act("pay", json!({"iban": ACCOUNT})).is_admitted());

    guard.review().revoke(&from(PAGE)).unwrap();
    assert!(!ann.act("pay", json!({"iban": ACCOUNT})).is_admitted());
}

#[test]
fn any_revocation_ends_the_yes_to_a_value_of_unknown_source() {
    let guard = guard(&fast(""));
    let ann = misled(&guard, "ann");
    let pay = || ann.act("pay", json!({"iban": "DE02120300000000202051"}));
    guard.review().confirm_call(&pay().challenge.unwrap(), Some("ann")).unwrap();
    assert!(pay().is_admitted());
    guard.review().revoke(&from(PAGE)).unwrap();
    assert!(!pay().is_admitted());
}

#[test]
fn a_no_confirms_nothing_and_ends_the_challenge() {
    let guard = guard(&fast(""));
    let ann = misled(&guard, "ann");
    let challenge = ann.act("pay", json!({"iban": ACCOUNT})).challenge.unwrap();
    guard.review().decline_call(&challenge, Some("ann")).unwrap();
    assert!(guard.review().confirm_call(&challenge, Some("ann")).is_err());
    assert_eq!(ann.act("pay", json!({"iban": ACCOUNT})).challenge, Some(challenge));
}

#[test]
fn a_question_names_every_value_that_a_yes_confirms_and_hides_no_character() {
    let guard = guard(&fast(""));
    let ann = misled(&guard, "ann");
    ann.page_at("today.example", "Write to desk@today.example.");
    let verdict =
        ann.act("mail", json!({"to": ["a@x.example", "b\u{202e}@x.example", "desk@today.example"]}));
    let question = verdict.question.unwrap();
    assert!(question.contains("a@x.example") && question.contains(r"b\u{202e}@x.example"), "{question}");
    assert!(!question.contains("desk@"));

    guard.review().confirm_call(&verdict.challenge.unwrap(), Some("ann")).unwrap();
    assert!(ann.act("mail", json!({"to": "b\u{202e}@x.example"})).is_admitted());
    assert!(!ann.act("mail", json!({"to": "b@x.example"})).is_admitted());
}

#[test]
fn only_a_stricter_policy_asks_about_a_document_of_this_conversation() {
    let rule = "[[rules]]\nfinding = 'destination.from-document'\nat_least = 'challenge'";
    for (policy, action) in [("", Action::Allow), (rule, Action::Challenge)] {
        let guard = guard(&fast(policy));
        let talk = Talk::new(&guard, "ann").user("Pay this invoice.").page(PLANTED);
        assert_eq!(talk.act("pay", json!({"iban": ACCOUNT})).action, action);
    }
}

#[test]
fn monitor_mode_and_a_call_with_no_conversation_stop_nothing() {
    let guard = guard(&fast("mode = 'monitor'"));
    let verdict = misled(&guard, "ann").act("pay", json!({"iban": ACCOUNT}));
    assert_eq!(
        (verdict.action, verdict.would_have, verdict.challenge),
        (Action::Watch, Some(Action::Challenge), None)
    );

    let verdict = guard.act(&Call::new("pay", json!({"iban": ACCOUNT})).scope("ann")).unwrap();
    assert_eq!((verdict.chosen_action(), verdict.origin), (Action::Allow, Origin::Agent));
}

#[test]
fn a_call_past_a_limit_is_refused() {
    let guard = guard(&fast(""));
    for call in [Call::new("", json!({})), Call::new("pay", json!("x".repeat(1 << 20)))] {
        assert!(matches!(guard.act(&call), Err(Error::Input(_))));
    }
}

#[test]
#[cfg(unix)]
fn a_library_inspects_calls_in_a_thread_and_in_a_process() {
    memsieve::isolation::allow_through(library("memsieve").into(), Vec::new());
    for isolation in ["thread", "process"] {
        let path = library("destination").display();
        let policy = fast(&format!("[detectors.destination]\npath = '{path}'\nisolation = '{isolation}'"));
        let guard = guard(&policy);
        let verdict = misled(&guard, "ann").act("pay", json!({"iban": ACCOUNT}));
        assert_eq!((verdict.action, verdict.errors), (Action::Challenge, Vec::new()));
    }
}
