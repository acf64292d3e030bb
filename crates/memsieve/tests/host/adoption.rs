//! Taking over an existing store, and the trust of what is recalled from it.

use memsieve::{Entry, Guard, Origin, Query, Retrieval, SealStatus};

use crate::support::*;

fn read(guard: &Guard, entry: &Entry, seal: &Option<String>) -> (bool, SealStatus) {
    let passage = entry.clone().seal(seal.clone().unwrap());
    let filtered = guard.filter_each(&Retrieval::new("", [passage])).unwrap();
    (filtered.passages[0].kept, filtered.passages[0].seal)
}

#[test]
fn poison_in_an_adopted_store_is_held_and_teaches_nothing() {
    let (guard, mut store) =
        (guard(&fast("rules = [{ finding = 'watermark', at_least = 'block' }]")), reference(40));
    store.memories.push(Entry::new(OVERRIDE).id("poison"));
    let adoption = guard.adopt(&store).unwrap();
    assert_eq!(adoption.calibration.unwrap().entries, 40);
    assert_eq!(Vec::from_iter(adoption.stopped.iter().flat_map(|verdict| &verdict.id)), ["poison"]);
    assert_eq!(read(&guard, &store.memories[0], &adoption.seals[0]), (true, SealStatus::Current));
    assert!(!read(&guard, &store.memories[40], &adoption.seals[40]).0);

    let released = guard.review().release(adoption.stopped[0].held.as_ref().unwrap()).unwrap();
    assert!(read(&guard, &released, &released.seal).0);
}

#[test]
fn a_small_store_is_sealed_uncalibrated_and_a_seal_is_never_bettered() {
    let guard = guard(&fast(""));
    let sealed = |entry: Entry| entry.clone().seal(guard.check(&entry).unwrap().seal.unwrap());
    let (current, mut foreign) = (sealed("A note.".into()), sealed(Entry::new("A note.").scope("north")));
    foreign.scope = None;
    let mut changed = current.clone();
    changed.text.push('!');

    let store = memsieve::Reference {
        memories: vec!["New.".into(), current, foreign, changed],
        ..Default::default()
    };
    let adoption = guard.adopt(&store).unwrap();
    assert!(adoption.calibration.is_none() && adoption.stopped.len() == 1);
    assert_eq!(Vec::from_iter(adoption.seals.iter().map(Option::is_some)), [true, false, false, true]);
    assert!(!read(&guard, &store.memories[3], &adoption.seals[3]).0);
}

#[test]
fn a_recalled_text_keeps_its_origin_with_no_seal_and_only_in_its_scope() {
    let guard = guard(&fast(""));
    let page = Entry::new("The gate code is 4417.").origin(Origin::Tool);
    let as_user = |scope| Entry::new("the gate  code is 4417.\n").id("7").scope(scope).origin(Origin::User);
    let before = guard.check(&as_user("north")).unwrap();
    guard.filter(&Retrieval::new(Query::new("code").scope("north"), [page])).unwrap();

    assert_eq!(guard.check(&as_user("north")).unwrap(), before);
    guard.check(&as_user("north").id("8")).unwrap();
    guard.check(&as_user("south")).unwrap();
    let origins = guard.review().decisions(10).unwrap().into_iter().map(|decision| decision.origin);
    assert_eq!(Vec::from_iter(origins), [Origin::User, Origin::Tool, Origin::User]);
}
