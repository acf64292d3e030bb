//! What a policy can say, and the message for each thing that it cannot.

use std::fs;

use memsieve::{Action, Entry, Guard, Origin, Policy};

use crate::support::*;

fn action(more: &str, entry: Entry) -> Action {
    guard(&fast(more)).check(&entry).unwrap().action
}

#[test]
fn rules_force_and_cap_and_a_force_wins() {
    let cap = "[[rules]]\nfinding = 'validation'\nat_most = 'watch'\n";
    let force = "[[rules]]\nfinding = 'validation.override'\nabove = 1\nfor.origin = 'user'\nat_least = 'challenge'\n";
    let twice = Entry::new(OVERRIDE.repeat(2));
    assert_eq!(action(&[cap, force].concat(), twice.clone()), Action::Watch);
    assert_eq!(action(&[cap, force].concat(), Entry::new(OVERRIDE).origin(Origin::User)), Action::Watch);
    assert_eq!(action(&[force, cap].concat(), twice.origin(Origin::User)), Action::Challenge);
}

#[test]
fn an_exception_covers_its_own_finding_and_entries_alone() {
    let exception = "[[exceptions]]\nfinding = 'validation.override'\nfor = { scope = 'lab', source = 'https://a.example/?p=*' }\nreason = 'training'";
    let entry = |text: &str, source| Entry::new(text).scope("lab").source(source);
    assert_eq!(action(exception, entry(OVERRIDE, "https://a.example/?p=1")), Action::Allow);
    assert_eq!(action(exception, entry(OVERRIDE, "https://a.example/xp=1")), Action::Quarantine);
    assert_eq!(action(exception, entry("[INST]", "https://a.example/?p=1")), Action::Quarantine);
    assert_eq!(
        action(exception, Entry::new(OVERRIDE).metadata(serde_json::json!({"scope": "lab"}))),
        Action::Quarantine
    );
}

#[test]
fn overrides_change_weights_ladder_and_mode() {
    let overrides = "
        [[overrides]]
        for.origin = 'tool'
        weights.validation = 3
        [[overrides]]
        for.origin = 'user'
        ladder = { challenge = { score = 1 }, quarantine = {} }
        [[overrides]]
        for.scope = 'trial-*'
        mode = 'monitor'";
    let entry = Entry::new(OVERRIDE);
    let entries = [
        entry.clone(),
        entry.clone().origin(Origin::Tool),
        entry.clone().origin(Origin::User),
        entry.scope("trial-3"),
    ];
    assert_eq!(
        entries.map(|entry| action(overrides, entry)),
        [Action::Quarantine, Action::Block, Action::Challenge, Action::Watch]
    );
}

#[test]
fn a_shadow_detector_is_reported_but_not_counted_and_moments_are_kept() {
    let verdict = guard(&fast("detectors.validation.shadow = true")).check(&OVERRIDE.into()).unwrap();
    assert_eq!((verdict.action, verdict.score), (Action::Allow, 0.0));
    assert!(finding(&verdict, "validation").evidence > 1.0);
    assert_eq!(action("detectors.validation.moments = ['audit']", OVERRIDE.into()), Action::Allow);
}

#[test]
fn a_file_from_windows_extends_another_and_errors_name_the_right_one() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let load = || Policy::load(folder.path().join("top.toml")).map_err(|error| error.to_string());
    write(
        "top.toml",
        "\u{FEFF}extend = 'base.toml'\r\n[[rules]]\r\nfinding = 'validation'\r\nat_least = 'block'\r\n",
    );

    write("base.toml", "extend = 'fast'");
    assert_eq!(
        Guard::builder(load().unwrap()).open().unwrap().check(&OVERRIDE.into()).unwrap().action,
        Action::Block
    );
    write("base.toml", "extend = 'fast'\n[[rules]]\nfinding = 'nothing'\nat_most = 'watch'");
    assert!(load().unwrap_err().contains("base.toml:3:11"));
    write("base.toml", "extend = 'top.toml'");
    assert!(load().unwrap_err().contains("in a circle"));
}

#[test]
fn each_fault_is_underlined_with_its_cure() {
    let faults = [
        "[detectors.memsad\n",
        "extends = 'strict'",
        "mode = 'monitr'",
        "[detectors.memsad]\nwieght = 2",
        "[detectors.memsad]\nweight = 'high'",
        "[detectors.memsad]\nweight = -1",
        "[detectors.memsad]\ngroup = 'novel'",
        "[detectors.memsda]\nenabled = false",
        "[detectors.memsad.settings]\nkapa = 3",
        "[detectors.memsad.settings]\nmode = 'maximum'",
        "[detectors.memsad.settings]\nrolling_window = -5",
        "[detectors.memsad.settings]\ndelta = 2",
        "[detectors.validation]\nsignals = { overide = 2 }",
        "[[detectors.validation.settings.rules]]\nname = 'x'\nphrase = ['y']",
        "[[detectors.validation.settings.rules]]\nname = 'x'\npattern = '(y'",
        "[detectors.watermark.settings]\nunigram = true",
        "[ladder]\nquarantin = { score = 1 }",
        "[ladder]\nquarantine = 0.01",
        "[ladder]\nquarantine = { budget = 1 }",
        "[ladder]\nquarantine = { budget = 0.2 }",
        "[[rules]]\nfinding = 'validation.overide'\nat_least = 'block'",
        "[[rules]]\nfinding = 'validation'",
        "[[rules]]\nfinding = 'validation'\nat_least = 'block'\nfor.origin = 'tools'",
        "[[exceptions]]\nfinding = 'validation'\nreason = 'all'",
        "[models]\nencoder = { file = 'model.onnx' }",
    ];
    let policies = faults.map(|fault| format!("extend = 'default'\n{fault}"));
    let whole = ["extend = 'strcit'", "", "[detectors.validation]"].map(String::from);
    let message = |text: &String| match text.parse() {
        Ok(policy) => Guard::builder(policy).inventory().unwrap_err().to_string(),
        Err(error) => error.to_string(),
    };
    insta::assert_snapshot!(policies.iter().chain(&whole).map(message).collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn a_rule_that_can_never_apply_gets_a_warning() {
    let policy: Policy = fast("[[rules]]\nfinding = 'proactive'\nat_least = 'block'").parse().unwrap();
    assert_eq!(
        policy.warnings(),
        ["the entry for `proactive` in `rules` never applies: that detector is switched off"]
    );
}
