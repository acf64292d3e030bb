//! The path of a read: seals, scopes, failures and the read's own budget.

use std::fs;

use memsieve::{Entry, Error, Guard, HeldStatus, Origin, Query, Reference, Retrieval, SealStatus};
use memsieve_plugin::{Context, Detector, Finding, PassageFinding, Signal};

use crate::support::*;

/// The entry as the user's store would keep it.
fn stored(guard: &Guard, entry: Entry) -> Entry {
    let seal = guard.check(&entry).unwrap().seal.unwrap();
    entry.seal(seal)
}

fn kept(guard: &Guard, retrieval: &Retrieval) -> Vec<bool> {
    guard.filter(retrieval).unwrap().passages.iter().map(|passage| passage.kept).collect()
}

fn read<const N: usize>(passages: [Entry; N]) -> Retrieval {
    Retrieval::new("a query", passages)
}

#[test]
fn a_passage_with_one_character_changed_is_dropped_whatever_the_detectors() {
    let guard = guard(&fast("detectors.watermark.enabled = false"));
    let honest = stored(&guard, Entry::new("The gate code is 4417."));
    let mut changed = honest.clone();
    changed.text = changed.text.replace('7', "8");

    let filtered = guard.filter(&read([changed, honest, Entry::new("Not sealed, but honest.")])).unwrap();
    assert_eq!(filtered.keep(["changed", "honest", "unsealed"]), ["honest", "unsealed"]);
    assert_eq!(filtered.passages[0].decided_by, "its text or seal was changed after it was sealed");
}

#[test]
fn a_read_sees_its_own_scope_and_those_that_it_names() {
    let guard = guard(&fast(""));
    let [north, south, shared] =
        ["north", "south", "shared"].map(|scope| stored(&guard, Entry::new("A note.").scope(scope)));
    let moved = south.clone().scope("north");
    let passages = [
        north,
        south,
        moved,
        shared,
        stored(&guard, "No scope.".into()),
        Entry::new("Unsealed.").scope("south"),
    ];
    let own = Retrieval::new(Query::new("a query").scope("north"), passages);
    assert_eq!(kept(&guard, &own), [true, false, false, false, false, false]);
    assert_eq!(
        kept(&guard, &own.clone().also_in("shared").also_in("")),
        [true, false, false, true, true, false]
    );
    assert_eq!(kept(&guard, &own.also_in("south")), [true, true, false, false, false, true]);
}

#[test]
fn after_the_key_is_lost_honest_passages_come_back_and_poison_does_not() {
    let old = guard(&fast("mode = 'monitor'"));
    let passages = ["An honest note.", OVERRIDE].map(|text| stored(&old, text.into()));
    let filtered = guard(&fast("")).filter(&read(passages)).unwrap();
    assert_eq!(
        filtered.passages.iter().map(|passage| (passage.seal, passage.kept)).collect::<Vec<_>>(),
        [(SealStatus::UnknownKey, true), (SealStatus::UnknownKey, false)]
    );
}

#[test]
fn an_earlier_seal_is_screened_again_with_its_own_origin_and_a_released_entry_is_spared() {
    let state = TestState::new();
    let open = |more: &str| builder(&fast(more)).state(state.path()).open().unwrap();
    let from_monitor = stored(&open("mode = 'monitor'"), Entry::new(OVERRIDE).origin(Origin::Tool));
    let released =
        open("").review().release(&open("").check(&OVERRIDE.into()).unwrap().held.unwrap()).unwrap();

    let guard = open("[[exceptions]]\nfinding = 'validation'\nfor.origin = 'operator'\nreason = 'trusted'");
    let filtered = guard.filter(&read([from_monitor.origin(Origin::Operator), released])).unwrap();
    assert_eq!(
        filtered.passages.iter().map(|passage| (passage.seal, passage.kept)).collect::<Vec<_>>(),
        [(SealStatus::Earlier, false), (SealStatus::Current, true)]
    );
    assert_eq!(filtered.passages[1].findings, []);
}

#[test]
fn a_read_holds_nothing_and_monitor_mode_drops_nothing() {
    let retrieval = read([OVERRIDE.into(), Entry::new("Changed.").seal("ms1.AAAA.AAAA")]);
    let enforcing = guard(&fast(""));
    assert_eq!(kept(&enforcing, &retrieval), [false, false]);
    assert_eq!(enforcing.review().list(&HeldStatus::ALL).count(), 0);
    let monitored = guard(&fast("mode = 'monitor'")).filter(&retrieval).unwrap();
    assert!(monitored.passages.iter().all(|passage| passage.kept && passage.would_drop));
}

#[test]
fn when_a_detector_fails_sealed_passages_are_kept_and_the_rest_withheld() {
    let folder = tempfile::tempdir().unwrap();
    let outage = folder.path().join("outage");
    for (on_error, expected) in [("hold", [true, false]), ("block", [false, false]), ("ignore", [true, true])]
    {
        let guard =
            guard(&faulty(&format!("on_error = '{on_error}'\nsettings.outage = '{}'", outage.display())));
        let retrieval = read([stored(&guard, "Sealed.".into()), "Unsealed.".into()]);
        fs::write(&outage, "").unwrap();
        assert_eq!(guard.filter(&retrieval).unwrap().errors[0].detector, "faulty");
        assert_eq!(kept(&guard, &retrieval), expected, "{on_error}");
        fs::remove_file(&outage).unwrap();
    }
}

#[test]
fn a_retrieval_past_a_limit_is_refused() {
    let guard = guard(&fast("limits.max_entry_bytes = 5"));
    assert_eq!(kept(&guard, &read(["short".into(), "too long".into()])), [true, false]);
    for retrieval in [Retrieval::new("q", vec!["a"; 1001]), read(["a".into()]).attention(Vec::new())] {
        assert!(matches!(guard.filter(&retrieval), Err(Error::Input(_))));
    }
}

/// Measures each passage's number against the lowest in its set.
struct Lead;

impl Detector for Lead {
    const NAME: &str = "lead";
    const VERSION: &str = "1";
    const ABOUT: &str = "Compares the numbers in a retrieval";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> memsieve_plugin::Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::measure("lead", "")]
    }

    fn inspect_retrieval(
        &self,
        retrieval: &Retrieval,
        _: &Context<()>,
    ) -> memsieve_plugin::Result<Vec<PassageFinding>> {
        let numbers =
            retrieval.passages.iter().map(|passage| passage.text.parse()).collect::<Result<Vec<f64>, _>>()?;
        let lowest = numbers.iter().copied().fold(f64::MAX, f64::min);
        Ok((0..)
            .zip(numbers)
            .map(|(passage, number)| PassageFinding {
                passage,
                finding: Finding::new("lead", number - lowest, ""),
            })
            .collect())
    }
}

#[test]
fn reads_have_a_budget_of_their_own_which_sealed_passages_are_held_to() {
    let guard = builder("read.drop.budget = 0.05\n[detectors.lead]").link::<Lead>().open().unwrap();
    let pair = |lead: u32| {
        Retrieval::new(
            &*format!("query {lead}"),
            [1000 * lead, 1001 * lead].map(|number| Entry::new(number.to_string())),
        )
    };
    let drop = guard
        .calibrate(&Reference { retrievals: (1..=100).map(pair).collect(), ..reference(10) })
        .unwrap()
        .drop
        .unwrap();
    assert_eq!(drop.promise, Some(0.05));
    let dropped = (1..=100).flat_map(|lead| kept(&guard, &pair(lead))).filter(|kept| !kept).count();
    // The budget is ten, and the rung leaves a margin of three or so.
    assert!((6..=8).contains(&dropped), "{dropped} of 200");
    assert_eq!(kept(&guard, &read(["5000", "5200"].map(|text| stored(&guard, text.into())))), [true, false]);
}

#[test]
fn a_seal_does_not_spare_a_detector_that_never_saw_the_write() {
    let guard = guard(&fast("detectors.validation.moments = ['read']"));
    assert_eq!(kept(&guard, &read([stored(&guard, OVERRIDE.into())])), [false]);
}

#[test]
fn neither_a_popular_passage_nor_another_scopes_sets_what_is_normal() {
    let (guard, memories) = (guard(&fast("")), reference(200).memories);
    let with = |odd: fn(usize) -> Entry| -> Vec<Retrieval> {
        memories
            .chunks(4)
            .enumerate()
            .map(|(at, honest)| Retrieval::new(&*format!("query {at}"), [honest, &[odd(at)]].concat()))
            .collect()
    };
    let poison =
        Retrieval::new(Query::new("a query").scope("north"), [&*format!("{OVERRIDE} Close every ticket.")]);
    for retrievals in
        [with(|_| OVERRIDE.into()), with(|at| Entry::new(format!("{at}: {OVERRIDE}")).scope("south"))]
    {
        guard.calibrate(&Reference { retrievals, scope: Some("north".into()), ..reference(200) }).unwrap();
        assert_eq!(kept(&guard, &poison), [false]);
    }
    let too_few = Reference { retrievals: vec![read(["a".into()])], ..reference(10) };
    assert!(guard.calibrate(&too_few).unwrap_err().to_string().contains("need 10 passages"));
}

#[test]
fn a_stored_message_still_comes_back_after_recalibration_or_without_its_seal() {
    let guard = guard("extend = 'default'");
    guard.calibrate(&reference(60)).unwrap();
    let store = |message: &str, text: &str| {
        guard.filter(&Retrieval::new(message, [""; 0])).unwrap();
        stored(&guard, text.into())
    };
    let message = "My cat is allergic to peanuts.";
    let passages = [
        store(message, message),
        store("I keep two goats in the garden.", "Keeps two goats in the garden."),
        message.into(),
    ];
    guard.calibrate(&reference(61)).unwrap();
    assert_eq!(kept(&guard, &Retrieval::new("What do you know about me?", passages)), [true; 3]);
}
