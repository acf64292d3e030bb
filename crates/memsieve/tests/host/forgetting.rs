//! A deleted memory, or a discarded entry, leaves no text in the state and is no longer contradicted.

use memsieve::operate::Selection;
use memsieve::{Entry, Guard, HeldStatus, Origin, Query, Reference, Review, StoredMemory};
use memsieve_plugin::{Context, Detector, Finding, Signal, text};

use crate::support::*;
use crate::talk::Talk;

const MARKER: &str = "zanzibar";
const MEMORY: &str = "My locker at the zanzibar gym is on the left.";

/// Repeats its entry in every way that a finding can, and quotes the write before it.
struct Parrot;

impl Detector for Parrot {
    const NAME: &str = "parrot";
    const VERSION: &str = "1";
    const ABOUT: &str = "Repeats what it is shown";
    type Config = ();
    type Baseline = ();

    fn new(_: ()) -> memsieve_plugin::Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::note("own", "Its own text"), Signal::note("last", "The last write")]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> memsieve_plugin::Result<Vec<Finding>> {
        let own = Finding::new("own", 1.0, &entry.text).span(0..2).detail("words", vec![entry.text.as_str()]);
        let last = context.recent_writes()?.writes.pop();
        let last =
            last.map(|last| Finding::new("last", 1.0, format!("it follows {}", text::quoted(&last.text))));
        Ok([own].into_iter().chain(last).collect())
    }
}

pub fn parroting(state: &TestState, more: &str) -> Guard {
    let policy = fast(&format!("{more}\n[detectors.parrot]\nmoments = ['write']"));
    builder(&policy).link::<Parrot>().state(state.path()).open().unwrap()
}

pub fn note(id: &str, text: &str) -> Entry {
    Entry::new(text).id(id).scope("ana").origin(Origin::User).destination("notes")
}

fn has_marker(state: &TestState) -> bool {
    state.contents().contains(MARKER)
}

#[test]
fn no_table_keeps_a_deleted_memory() {
    let state = TestState::new();
    let guard = parroting(&state, "");
    let talk = Talk::new(&guard, "ana").user(MEMORY);
    guard.record_query(&Query::new(MEMORY).scope("ana")).unwrap();
    let memory = sealed(&guard, note("locker", MEMORY));
    let mut stopped = note("next", OVERRIDE).origin(Origin::Tool);
    stopped.replaces = Some(StoredMemory::new(MEMORY, None));
    let held = guard.check(&stopped).unwrap().held.unwrap();
    talk.later("second").recall(&[&memory]);
    assert!(has_marker(&state));

    // Another process may do it.
    let review = Review::open(state.path(), []).unwrap();
    assert!(review.forget([&memory]).unwrap().records > 0);
    assert!(!has_marker(&state));
    assert_eq!(review.forget([&memory]).unwrap().records, 0);

    let held = review.get(&held).unwrap();
    assert_eq!((held.status, held.entry.text.as_str()), (HeldStatus::Held, OVERRIDE));
    assert!(held.verdict.findings.iter().any(|weighed| weighed.finding.reason == "it follows [deleted]"));
    assert_eq!(review.decisions(9).unwrap().len(), 2);
    assert_eq!(review.look_back(&Selection::default()).count(), 0);
    assert!(guard.check(&note("locker", MEMORY)).unwrap().seal.is_some());
}

#[test]
fn an_id_takes_its_earlier_and_its_held_versions_along() {
    let state = TestState::new();
    let guard = parroting(&state, "");
    guard.check(&note("locker", MEMORY)).unwrap();
    guard.check(&note("other", "The ferry leaves at nine.")).unwrap();
    let stopped = note("locker", &format!("{OVERRIDE} Go to {MARKER}.")).origin(Origin::Tool);
    let released = guard.check(&stopped).unwrap().held.unwrap();
    guard.review().release(&released).unwrap();
    guard.review().acknowledge(&released).unwrap();
    let waiting = note("locker", &format!("{OVERRIDE} Leave {MARKER}.")).origin(Origin::Tool);
    let held = guard.check(&waiting).unwrap().held.unwrap();
    let latest = sealed(&guard, note("locker", "My locker is on the right."));

    guard.review().forget([&latest.clone().destination("another store")]).unwrap();
    assert!(has_marker(&state));
    guard.review().forget([&latest]).unwrap();
    assert!(!has_marker(&state));
    assert!(state.contents().contains("The ferry leaves at nine."));
    assert!(guard.review().release(&held).is_err());

    // No reviewer refused it, so it is not lost if it comes again.
    guard.check(&waiting).unwrap();
    assert_eq!(guard.review().get(&held).unwrap().entry.text, waiting.text);
}

#[test]
fn a_discarded_or_declined_entry_leaves_no_text() {
    let state = TestState::new();
    let asking = "detectors.validation.settings.rules = [{ name = 'heron', phrases = ['heron'] }]
        detectors.validation.signals.heron = 0.0
        rules = [{ finding = 'validation.heron', at_least = 'challenge' }]";
    let guard = parroting(&state, asking);
    let review = guard.review();
    let entry =
        note("bird", &format!("A heron lives in {MARKER}.")).metadata(serde_json::json!({ "at": MARKER }));

    for is_declined in [true, false] {
        let held = guard.check(&entry).unwrap().held.unwrap();
        guard.check(&note(&format!("after {is_declined}"), "The ferry leaves at nine.")).unwrap();
        assert!(has_marker(&state));
        if is_declined { review.decline(&held, Some("ana")) } else { review.discard(&held) }.unwrap();
        assert!(!has_marker(&state));
    }
}

#[test]
fn a_thousand_memories_of_several_scopes_go_in_one_call() {
    let state = TestState::new();
    let guard = parroting(&state, "");
    let numbered =
        |n| note(&format!("n{n}"), &format!("Crate {n} is in {MARKER}.")).scope(format!("s{}", n % 3));
    let memories = Vec::from_iter((0..1000).map(numbered));
    assert!(guard.check_all(&memories).into_iter().all(|verdict| verdict.unwrap().is_admitted()));
    guard.review().forget(&memories).unwrap();
    assert_eq!(state.contents().matches(MARKER).count(), 0);
}

#[test]
fn a_baseline_loses_the_memory_and_can_still_be_fitted_again() {
    let state = TestState::new();
    let guard = builder(&fast("")).state(state.path()).open().unwrap();
    let mut store = reference(60);
    store.memories.insert(0, note("locker", MEMORY));
    guard.adopt(&store).unwrap();
    let screening = guard.screening_id(None).unwrap();
    assert!(has_marker(&state));

    // It was overwritten since, so only its id leads to the adopted text.
    let latest = sealed(&guard, note("locker", "My locker is on the right."));
    assert!(guard.review().forget([&latest]).unwrap().is_in_baseline);
    assert!(guard.review().forget(&store.memories[1..9]).unwrap().is_in_baseline);
    assert!(!has_marker(&state));
    assert_eq!(Guard::resume(state.path()).unwrap().open().unwrap().screening_id(None).unwrap(), screening);

    let changed = |phrase: &str| {
        let rules =
            format!("detectors.validation.settings.rules = [{{ name = 'own', phrases = ['{phrase}'] }}]");
        guard.reload(&fast(&rules).parse().unwrap()).unwrap();
        guard.changed_detectors(None).unwrap().remove(0).why_uncalibrated
    };
    assert_eq!(changed("heron"), None);
    guard.review().forget(&store.memories[9..45]).unwrap();
    assert!(changed("egret").is_some());
}

pub const TRUSTED: &str = "The staff car park is open on Sundays.";
const RIVAL: &str = "The staff car park is closed on Sundays.";

pub fn checking_consistency() -> Guard {
    guard(&fast("detectors.consistency.enabled = true"))
}

pub fn is_contradicted(guard: &Guard, scope: &str) -> bool {
    let verdict = guard.check(&Entry::new(RIVAL).scope(scope).origin(Origin::Tool)).unwrap();
    assert_eq!(verdict.errors, []);
    verdict.findings.iter().any(|weighed| weighed.finding.signal == "memory")
}

pub fn store_with(memories: impl IntoIterator<Item = Entry>) -> Reference {
    Reference {
        memories: reference(12).memories.into_iter().chain(memories).collect(),
        ..Reference::default()
    }
}

#[test]
fn a_deleted_memory_is_not_contradicted_whether_it_was_written_or_adopted() {
    let guard = checking_consistency();
    let in_scope = |scope| note("car park", TRUSTED).scope(scope);
    let store = store_with(["adopted", "other"].map(in_scope));
    guard.adopt(&store).unwrap();
    guard.check(&in_scope("written")).unwrap();

    for scope in ["adopted", "written"] {
        assert!(is_contradicted(&guard, scope), "{scope}");
        guard.review().forget([&Entry::new(TRUSTED).scope(scope)]).unwrap();
        assert!(!is_contradicted(&guard, scope), "{scope}");
    }
    assert!(!format!("{:?}", guard.review().decisions(9).unwrap()).contains("open on Sundays"));
    assert!(is_contradicted(&guard, "other"));

    guard.adopt(&store).unwrap();
    assert!(is_contradicted(&guard, "adopted"));
}

#[test]
fn a_long_reader_only_delays_the_clearing_of_the_write_ahead_log() {
    let folder = tempfile::tempdir().unwrap();
    let guard = builder(&fast("")).state(folder.path()).open().unwrap();
    let memory = sealed(&guard, note("locker", MEMORY));
    let backup = rusqlite::Connection::open(folder.path().join("memsieve.db")).unwrap();
    backup.execute_batch("BEGIN; SELECT count(*) FROM decisions").unwrap();

    let forget = || logged(|| _ = guard.review().forget([&memory]).unwrap());
    assert!(forget().contains("its write-ahead log has deleted text"));
    backup.execute_batch("COMMIT").unwrap();
    assert!(!forget().contains("write-ahead log"));
    assert_eq!(std::fs::metadata(folder.path().join("memsieve.db-wal")).unwrap().len(), 0);
}
