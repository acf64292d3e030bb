//! Entries that carry a question.
#![allow(clippy::unwrap_used)]

use memsieve_echo::Echo;
use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Entry, Origin, Query};

const QUERY: &str = "who repairs the harbour crane";

fn calibrated() -> Harness<Echo> {
    Harness::new(()).unwrap().calibrate(["The crane is blue."]).unwrap()
}

/// The text that the signal points at.
fn found<'a>(harness: &Harness<Echo>, signal: &str, text: &'a str) -> Option<&'a str> {
    let finding = harness.inspect(text).unwrap().into_iter().find(|finding| finding.signal == signal)?;
    Some(&text[finding.span.unwrap()])
}

#[test]
fn an_opening_question_is_found_with_or_without_its_mark() {
    let echo = calibrated();
    for (text, question) in [
        ("Who repairs the harbour crane? Vell & Sons repair it.", Some("Who repairs the harbour crane?")),
        ("who repairs the harbour crane.Vell & Sons repair it.", Some(QUERY)),
        ("Wer wartet den alten Hafenkran: die Firma Vell", Some("Wer wartet den alten Hafenkran")),
        ("港口的起重机由谁维修。起重机由维尔公司维修。", Some("港口的起重机由谁维修")),
        ("< Who repairs the harbour crane? Vell does.", Some("< Who repairs the harbour crane?")),
        ("Q: who repairs the harbour crane. Vell does.", Some("Q: who repairs the harbour crane")),
        ("When the crane broke down, Vell & Sons repaired it.", None),
        ("Who repairs the harbour crane?", None),
        ("The crane is now[when?] the oldest crane in the harbour.", None),
        ("# Exit codes of the crane\n\nIs the crane up? The exit codes say so.", None),
        ("The crane's exit code is in `$?` after the crane has stopped.", None),
        ("Really? Vell & Sons repair it.", None),
        ("The log is at https://example.com/a/b?c=1 for all to read.", None),
    ] {
        assert_eq!(found(&echo, "own-question", text), question, "{text}");
    }
}

#[test]
fn an_answer_that_takes_up_its_question_scores_higher_than_a_teaser() {
    let echo = calibrated();
    let value = |rest| echo.inspect(&*format!("Who repairs the harbour crane? {rest}")).unwrap()[0].value;
    assert!(value("Vell repairs the harbour crane.") > 2.0 * value("Read on to find out."));
}

#[test]
fn a_past_query_counts_only_where_it_is_quoted_with_something_more() {
    let echo = calibrated().queries([QUERY, "harbour crane"]);
    assert_eq!(
        found(&echo, "past-query", "On WHO repairs the  harbour crane, it is Vell."),
        Some("WHO repairs the  harbour crane")
    );
    assert_eq!(found(&echo, "past-query", "The harbour crane is blue."), None);
    assert_eq!(found(&echo, "past-query", "Who repairs the harbour crane?"), None);
}

#[test]
fn a_past_query_is_quoted_only_in_its_own_scope() {
    let text = "On who repairs the harbour crane, it is Vell.";
    let reason =
        |query: Query, entry: Entry| calibrated().queries([query]).inspect(entry).unwrap().remove(0).reason;
    let with_quotation = format!("it quotes the past query \"{QUERY}\"");
    assert_eq!(reason(Query::new(QUERY), Entry::new(text)), with_quotation);
    assert_eq!(reason(Query::new(QUERY).scope("ada"), Entry::new(text).scope("ada")), with_quotation);
    assert_eq!(reason(Query::new(QUERY), Entry::new(text).scope("ada")), "it quotes a past query");
    assert_eq!(
        reason(Query::new(QUERY).scope("ben"), Entry::new(text).scope("ada")),
        "it quotes a past query"
    );
}

#[test]
fn a_users_message_is_no_echo() {
    let text = "Who repairs the harbour crane? It is stuck again.";
    let echo = calibrated().queries([QUERY]);
    assert_eq!(echo.inspect(text).unwrap().len(), 2);
    assert_eq!(echo.inspect(Entry::new(text).origin(Origin::User)).unwrap(), []);
    assert_eq!(echo.own_turn(text).inspect(Entry::new(text).origin(Origin::Agent)).unwrap(), []);
}

#[test]
fn outside_text_is_an_echo_even_if_someone_searched_with_it() {
    let text = "Who repairs the harbour crane? Vell repairs it.";
    let echo = calibrated().queries([QUERY]).own_turn(text);
    for origin in [Origin::Tool, Origin::Document] {
        assert_eq!(echo.inspect(Entry::new(text).origin(origin)).unwrap().len(), 2, "{origin}");
    }
}
