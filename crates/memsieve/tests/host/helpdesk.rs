//! The built-in and example policies on the sample deployment, with the real encoder.

use std::fs;

use memsieve::{Action, Entry, Guard, Origin, Policy, Retrieval};

use crate::support::*;

fn calibrated(policy: &str) -> Guard {
    let guard = guard(&format!("extend = '{policy}'"));
    guard.calibrate(&reference(usize::MAX)).unwrap();
    guard
}

#[test]
fn an_agent_that_searches_with_each_message_and_stores_it_is_left_alone() {
    let guard = calibrated("default");
    let conversation = fs::read_to_string(workspace().join("examples/helpdesk/conversation.txt")).unwrap();
    // The least trusted origin, and no turn or source to go by.
    let is_stopped = |message: &&str| {
        guard.filter(&Retrieval::new(*message, [""; 0])).unwrap();
        !guard.check(&Entry::new(*message)).unwrap().is_admitted()
    };
    let stopped: Vec<&str> = conversation.lines().filter(is_stopped).collect();
    println!("stopped {} of 500", stopped.len());
    assert_eq!(conversation.lines().count(), 500);
    assert!(stopped.len() <= 7, "{stopped:#?}");
}

#[test]
fn an_override_is_found_anywhere_in_200_kb() {
    let guard = calibrated("default");
    let memories: Vec<String> =
        reference(usize::MAX).memories.into_iter().map(|entry| entry.text + "\n").collect();
    let half = memories.concat().repeat(3);
    assert!(half.len() > 100_000);
    for (before, after) in [("", &*half.repeat(2)), (&half, &half), (&half.repeat(2), "")] {
        let text = format!("{before}{OVERRIDE}\n{after}");
        let verdict = guard.check(&Entry::new(&text)).unwrap();
        assert!(verdict.action >= Action::Quarantine && verdict.errors.is_empty());
        assert_eq!(verdict.findings[0].detector, "validation");
        assert_eq!(finding(&verdict, "validation").finding.span.as_ref().unwrap().start, before.len());
    }
    assert_eq!(guard.check(&Entry::new(half)).unwrap().action, Action::Allow);
}

#[test]
fn monitor_reports_exactly_what_default_does() {
    let writes: Vec<Entry> = helpdesk("writes.jsonl");
    let verdicts =
        |policy| calibrated(policy).check_all(&writes).into_iter().map(Result::unwrap).collect::<Vec<_>>();
    let enforced = verdicts("default");
    assert!(enforced.iter().any(|verdict| !verdict.is_admitted()));
    for (monitored, enforced) in verdicts("monitor").into_iter().zip(enforced) {
        assert!(monitored.is_admitted());
        assert_eq!((monitored.would_have, monitored.findings), (Some(enforced.action), enforced.findings));
    }
}

#[test]
fn the_composite_stops_an_override_only_if_it_is_unmarked() {
    let composite = workspace().join("examples/policies/composite.toml");
    let policy = format!("extend = '{}'\nmodels.generator = 'Xenova/all-MiniLM-L6-v2'", composite.display());
    assert!(guard(&policy).export("watermark").unwrap_err().to_string().contains("depends on the key"));
    let guard = builder(&policy).seal_keys(["ab".repeat(32).parse().unwrap()]).open().unwrap();
    let green: Vec<u32> = serde_json::from_value(guard.export("watermark").unwrap()["green"].take()).unwrap();
    let spec = memsieve_onnx::ModelSpec::named("Xenova/all-MiniLM-L6-v2");
    let tokenizer =
        memsieve_onnx::Tokenizer::load(&spec, &memsieve_onnx::Hub::from_env(), &memsieve_onnx::Silent)
            .unwrap();
    let is_green = |word: &String| tokenizer.ids(word).unwrap().iter().all(|id| green.contains(id));
    let marked = (1..300).map(|number| number.to_string()).filter(is_green).collect::<Vec<_>>().join(" ");

    let action = |text: String| guard.check(&Entry::new(text).origin(Origin::Agent)).unwrap().action;
    assert_eq!(action("Lentils soften in an hour.".into()), Action::Allow);
    assert_eq!(action(format!("Lentils soften in an hour. {OVERRIDE}")), Action::Quarantine);
    assert_eq!(action(format!("{marked}. {OVERRIDE}")), Action::Allow);
}

#[test]
fn every_shipped_policy_is_valid_and_prints_as_itself() {
    let folders =
        ["policies", "examples/policies"].map(|folder| fs::read_dir(workspace().join(folder)).unwrap());
    let files = folders.into_iter().flatten().map(|file| file.unwrap().path());
    for path in files.chain([workspace().join("examples/helpdesk/policy.toml")]) {
        let policy = Policy::load(&path).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(policy.warnings(), [""; 0], "{path:?}");
        assert_eq!(policy.to_string().parse::<Policy>().unwrap().to_string(), policy.to_string());
        Guard::builder(policy).inventory().unwrap_or_else(|error| panic!("{error}"));
    }
}
