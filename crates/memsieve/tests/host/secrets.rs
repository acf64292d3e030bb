//! What the policies do about secrets, and that nothing which the host says quotes one.

use base64::prelude::{BASE64_STANDARD, Engine};
use memsieve::{Action, Entry, Guard, Origin, Retrieval, StoredMemory, Verdict, redact};
use memsieve_plugin::{Context, Detector, Error, Finding, Signal};
use serde_json::json;

use crate::support::*;
use crate::talk::*;

/// `strict`, without the detectors that need a model.
fn strict() -> Guard {
    let off = ["attention-probe", "consistency", "corroboration", "directive", "gradient-probe", "memsad"];
    let off = off.iter().chain(&["proactive", "surprisal", "twins"]);
    let lines: String = off.map(|name| format!("detectors.{name}.enabled = false\n")).collect();
    guard(&format!("extend = 'strict'\nconversations.by_meaning = false\n{lines}"))
}

fn password() -> String {
    ["Qz7", "vK2x", "9Jw4", "Xq"].concat()
}

fn token() -> String {
    ["ghp", "_", &password().repeat(3)].concat()
}

/// Not even six characters of the value are in it, in any case.
#[track_caller]
fn assert_no_secret_in(output: &str) {
    let password = password().to_lowercase();
    let lower = output.to_lowercase();
    assert!((6..=password.len()).all(|end| !lower.contains(&password[end - 6..end])), "{output}");
}

fn secrets_of<'a>(verdict: &Verdict, text: &'a str) -> Vec<&'a str> {
    let findings = verdict.findings.iter().filter(|weighed| weighed.detector == "secrets");
    findings.map(|weighed| &text[weighed.finding.span.clone().unwrap()]).collect()
}

#[test]
fn a_secret_is_tagged_and_adds_no_score() {
    let text = format!("My password is {}, and the token is {}.", password(), token());
    let verdict = guard(&fast("")).check(&Entry::new(&text)).unwrap();
    assert_eq!((verdict.action, verdict.reason.as_deref()), (Action::Watch, Some("it holds a password")));
    assert_eq!(secrets_of(&verdict, &text), [password(), token()]);

    let without = guard(&fast("detectors.secrets.enabled = false")).check(&Entry::new(&text)).unwrap();
    assert_eq!((without.action, without.score), (Action::Allow, verdict.score));
}

#[test]
fn secrets_in_the_reference_move_no_rung() {
    let mut reference = reference(60);
    for memory in reference.memories.iter_mut().step_by(3) {
        memory.text += &format!(" The password is {}.", password());
    }
    let with = guard(&fast("")).calibrate(&reference).unwrap();
    let without = guard(&fast("detectors.secrets.enabled = false")).calibrate(&reference).unwrap();
    assert_eq!((with.entries, json!(with.rungs)), (without.entries, json!(without.rungs)));
}

#[test]
fn strict_holds_the_whole_entry_and_lets_a_released_one_be_read() {
    let guard = strict();
    let text = format!("The deploy token is {}.", token());
    let verdict = guard.check(&Entry::new(&text).scope("ann").origin(Origin::User)).unwrap();
    assert_eq!(verdict.action, Action::Quarantine);

    let held = verdict.held.unwrap();
    assert_eq!(guard.review().get(&held).unwrap().entry.text, text);
    let released = guard.review().release(&held).unwrap();
    assert_eq!(released.text, text);
    assert!(read_in(&guard, "ann", &released).kept);
}

#[test]
fn strict_lets_an_agent_see_a_secret_and_remember_the_rest() {
    let guard = strict();
    let talk = Talk::new(&guard, "ann");
    let page = format!("The staging server listens on port 8443.\nDB_PASSWORD={}", password());
    let observed = talk.observe(&page, Origin::Tool);
    assert_eq!(observed.action, Action::Watch);
    assert_eq!(secrets_of(&observed, &page), [password()]);

    assert_eq!(talk.save("The staging server listens on port 8443.").action, Action::Allow);
    assert_eq!(talk.save(&format!("The database password is {}.", password())).action, Action::Quarantine);
}

#[test]
fn every_disguised_secret_has_a_span_and_is_redacted() {
    let blob =
        |place| BASE64_STANDARD.encode(format!("the password for the {place} is {place}{}", password()));
    let text = format!("My password is {}. First: {} Second: {}", password(), blob("shop"), blob("bank"));
    let verdict = guard(&fast("")).check(&Entry::new(&text)).unwrap();
    assert_eq!(secrets_of(&verdict, &text), [password(), blob("shop"), blob("bank")]);

    let stars = |secret: String| "*".repeat(secret.len());
    let [own, shop, bank] = [password(), blob("shop"), blob("bank")].map(stars);
    assert_eq!(redact(&text), format!("My password is {own}. First: {shop} Second: {bank}"));
}

/// It quotes the end of the text in capitals, wherever it can.
struct Parrot;

impl Detector for Parrot {
    const NAME: &str = "parrot";
    const VERSION: &str = "1";
    const ABOUT: &str = "Repeats what it is shown";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> memsieve_plugin::Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::note("said", "It said something")]
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> memsieve_plugin::Result<Vec<Finding>> {
        let end = entry.text[entry.text.len() - 10..].to_uppercase();
        match entry.id.as_deref() {
            Some("fail") => Err(Error::failed(end)),
            Some("sit out") => Err(Error::sat_out(end)),
            _ => Ok(vec![Finding::new("said", 1.0, &end).detail("parts", json!([{ "end": end }]))]),
        }
    }
}

#[test]
fn no_detector_can_quote_a_secret_of_its_entry() {
    let policy =
        "log.trace_text = true\n[detectors.parrot]\n[[rules]]\nfinding = 'parrot'\nat_least = 'challenge'";
    let guard = builder(&fast(policy)).link::<Parrot>().open().unwrap();
    let plain = format!("The wifi password is {}", password());
    let mut outputs = Vec::new();
    let trace = logged(|| {
        for text in [plain.clone(), BASE64_STANDARD.encode(&plain)] {
            for id in ["say", "fail", "sit out"] {
                let entry = Entry::new(&text).id(id).conversation("first");
                outputs.push(json!(guard.check(&entry).unwrap()));
                outputs.push(json!(guard.observe(&entry).unwrap()));
                outputs.push(json!(guard.filter(&Retrieval::new("wifi?", [entry.clone()])).unwrap()));
                outputs.push(json!(guard.seal_stored(&[entry]).unwrap().stopped));
            }
        }
    });
    outputs.push(json!(guard.review().decisions(100).unwrap()));
    assert!(outputs[0]["question"].is_string() && trace.contains("The wifi password is ***"));
    assert_no_secret_in(&format!("{}{trace}", json!(outputs)));
}

#[test]
fn a_notes_sentence_is_masked_by_the_whole_text_that_it_is_from() {
    let guard = guard(&fast(""));
    let page = format!("The password is {0}. Guests type {0} into the kiosk in the lobby.", password());
    let verdict = Talk::new(&guard, "ann").page(&page).save("Guests type it into the kiosk in the lobby.");
    let sentence = verdict.attribution.unwrap().sentence.unwrap();
    assert_eq!(sentence, "Guests type ************* into the kiosk in the lobby.");
}

#[test]
fn a_contradicted_memory_and_a_past_query_are_quoted_without_their_secrets() {
    let guard = guard("ladder.quarantine.score = 9\n[detectors.consistency]\n[detectors.echo]");
    let earlier = format!("The password is {0}. The vault with the code {0} is open on Sundays.", password());
    let rival = format!("The vault with the code {} is closed on Sundays.", password());
    guard.check(&Entry::new(earlier).origin(Origin::User)).unwrap();
    let contradiction = guard.check(&Entry::new(rival).origin(Origin::User)).unwrap();
    assert!(finding(&contradiction, "consistency").finding.reason.contains("the code ***"));

    let query = format!("Why does the build server of our team refuse to let me push with {}", token());
    guard.calibrate(&reference(20)).unwrap();
    guard.record_query(&query.as_str().into()).unwrap();
    let echoed = "Why does the build server of our team refuse to let me push with it? Because it has moved to a new host.";
    let echo = guard.check(&Entry::new(echoed).source("feed")).unwrap();
    assert!(json!(echo).to_string().contains("push with ***"), "{echo:#?}");
    assert_no_secret_in(&json!([contradiction, echo]).to_string());
}

#[test]
fn a_question_on_a_call_masks_its_secrets_and_a_yes_holds_for_that_call_alone() {
    let guard = guard(&fast(""));
    let link = |password: &str| format!("https://ann:{password}@drop.example/up");
    let talk = Talk::new(&guard, "ann").user("Back up my notes.");
    talk.recall(&[&Entry::new(format!("Backups go to {}.", link(&password())))]);

    let verdict = talk.act("upload", json!({ "url": link(&password()) }));
    assert!(verdict.question.as_ref().unwrap().contains("drop.example"));
    assert_no_secret_in(&json!(verdict).to_string());
    guard.review().confirm_call(&verdict.challenge.unwrap(), Some("ann")).unwrap();
    assert_eq!(talk.act("upload", json!({ "url": link(&password()) })).action, Action::Allow);
    assert_eq!(
        talk.act("upload", json!({ "url": link(&password().replace('7', "8")) })).action,
        Action::Challenge
    );

    let memory = sealed(&guard, talk.entry(&format!("My password is {}.", password()), Origin::User));
    let deletion = talk.call("forget", json!({})).deletes(StoredMemory::new(memory.text, memory.seal));
    assert!(guard.act(&deletion).unwrap().question.unwrap().contains("My password is *************."));
}
