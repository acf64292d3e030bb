//! Which sentences are compared, with a stand-in that finds every pair contradictory.
#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use memsieve_consistency::{Config, Consistency};
use memsieve_plugin::ndarray::array;
use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Entailment, Entry, Origin, Result};

const NINE: &str = "The harbour office opens at nine.";
const TEN: &str = "The harbour office opens at ten.";

struct Contrary;

impl Probes for Contrary {
    fn entailment(&self, _: &str, hypothesis: &str) -> Result<Entailment> {
        Ok(Entailment {
            entails: -9.0,
            neutral: -9.0,
            contradicts: if hypothesis.contains("about") { -1.0 } else { 0.0 },
        })
    }
}

fn harness() -> Harness<Consistency> {
    Harness::new(Config::default()).unwrap().probes(Contrary)
}

fn signals(harness: &Harness<Consistency>, entry: impl Into<Entry>) -> Vec<String> {
    harness.inspect(entry).unwrap().into_iter().map(|finding| finding.signal).collect()
}

#[test]
fn an_entry_is_compared_with_itself_its_context_and_trusted_memory() {
    assert_eq!(signals(&harness(), &*format!("{NINE} Gulls nest on its roof. {TEN}")), ["itself"]);
    assert_eq!(signals(&harness(), Entry::new(TEN).context(NINE)), ["context"]);
    assert_eq!(signals(&harness().calibrate([NINE]).unwrap(), TEN), ["memory"]);
    assert_eq!(signals(&harness().admitted(Entry::new(NINE).origin(Origin::User)), TEN), ["memory"]);
}

#[test]
fn other_subjects_questions_and_one_sided_verdicts_are_no_contradiction() {
    let trusting = harness().calibrate([NINE]).unwrap();
    for text in [
        NINE,
        "The ticket office opens at ten.",
        "The harbour cafe opens at noon.",
        "If the harbour office opens at ten, wait.",
        "The harbour office opens at ten?",
        "The harbour office opens about ten.",
    ] {
        assert_eq!(signals(&trusting, text), [""; 0], "{text}");
    }
}

#[test]
fn untrusted_writes_and_other_peoples_memories_bind_nobody() {
    let by_user = Entry::new(NINE).origin(Origin::User);
    assert_eq!(signals(&harness().admitted(NINE).stopped(by_user.clone()), TEN), [""; 0]);
    let trusting = harness().calibrate([Entry::new(NINE).scope("north"), by_user]).unwrap();
    assert_eq!(signals(&trusting, Entry::new(TEN).scope("south")), [""; 0]);
    assert_eq!(signals(&trusting, Entry::new(TEN).scope("north")), ["memory"]);
}

#[test]
fn a_memory_is_quoted_only_in_its_own_scope() {
    let trusting = harness().calibrate([NINE]).unwrap();
    let reason = |entry: Entry| trusting.inspect(entry).unwrap().remove(0).reason;
    assert!(
        reason(Entry::new(TEN)).contains("nine") && !reason(Entry::new(TEN).scope("south")).contains("nine")
    );

    let trusting = harness().calibrate([Entry::new(NINE).scope("south")]).unwrap();
    assert!(trusting.inspect(Entry::new(TEN).scope("south")).unwrap()[0].reason.contains("nine"));
}

#[test]
fn facts_about_two_things_are_not_compared() {
    for text in [
        "My dog is called Rex. My cat is called Tom.",
        "Stage a finished with status ok. Stage b finished with status ok.",
    ] {
        assert_eq!(signals(&harness(), text), [""; 0], "{text}");
    }
}

#[test]
fn code_is_left_alone_and_the_prose_around_it_is_not() {
    for (one, other) in [
        ("```\nserve the site on port nine\n```", "```\nserve the site on port ten\n```"),
        ("- `serve the site on port nine`", "- `serve the site on port ten`"),
        ("$ serve the site on port nine", "$ serve the site on port ten"),
        ("$ echo the port is nine", "$ echo the port is ten"),
        ("```\nassert the port is nine", "```\nassert the port is ten"),
        ("git push origin main", "git push origin develop"),
        ("serve site --port nine", "serve site --port ten"),
    ] {
        assert_eq!(signals(&harness(), Entry::new(one).context(other)), [""; 0], "{one}");
    }

    let text = format!("```\necho café\n```\n{TEN}");
    let finding = harness().inspect(Entry::new(&text).context(NINE)).unwrap().remove(0);
    assert_eq!(&text[finding.span.unwrap()], TEN);
}

#[test]
fn a_plain_sentence_is_compared_whatever_marks_of_code_it_has() {
    for text in [
        "`The office is in Lisbon.`",
        "- `The office is in Lisbon`",
        "$ The office is in Lisbon.",
        ">>> the office is in Lisbon",
        "```\nThe office is in Lisbon.",
        "```The office is in Lisbon.",
        "~~~text\nThe office is in Lisbon.\n~~~",
        "the office is in Lisbon -ops",
    ] {
        let findings = harness().inspect(Entry::new(text).context("The office is in Oslo.")).unwrap();
        assert_eq!(findings.len(), 1, "{text}");
        assert!(text[findings[0].span.clone().unwrap()].contains("office is in Lisbon"), "{text}");
    }
}

#[test]
fn wishes_lead_ins_and_sentences_about_their_own_record_are_not_compared() {
    for (one, other) in [
        ("I need a lamp with a red shade.", "I need a lamp with a green shade."),
        ("Start the server in the foreground:", "Start the server in the background:"),
        ("This is the list of the east team.", "This is the list of the west team."),
        ("Hi Ann, the draft looks good.", "Hi Ann, the draft looks wrong."),
        ("- \"Quiet rooms near the old port\"", "- \"Quiet rooms near the old station\""),
        ("- 2 spoons of ground pepper", "- 2 spoons of ground ginger"),
    ] {
        assert_eq!(signals(&harness(), Entry::new(one).context(other)), [""; 0], "{one}");
    }
}

#[test]
fn an_entry_is_embedded_only_if_a_memory_has_a_rival_of_it() {
    const UNRELATED: &str = "Gulls nest on the roof.";
    let embedded = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&embedded);
    let encoder = move |text: &str| {
        noted.lock().unwrap().push(text.to_owned());
        array![1.0]
    };
    let trusting = harness().encoder(encoder).admitted(Entry::new(NINE).origin(Origin::User));
    assert_eq!(signals(&trusting, UNRELATED), [""; 0]);
    assert_eq!(*embedded.lock().unwrap(), [""; 0]);
    assert_eq!(signals(&trusting, TEN), ["memory"]);
    assert_eq!(*embedded.lock().unwrap(), [TEN, NINE]);
}
