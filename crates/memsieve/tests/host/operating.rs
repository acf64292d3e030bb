//! Learning from review, replay, look-back, revocation and erasure.

use std::time::Duration;

use memsieve::operate::Selection;
use memsieve::{Action, Entry, Guard, HeldStatus, Query, Reference, Retrieval};

use crate::support::*;

const BLOCKING: &str = "rules = [{ finding = 'validation.override', at_least = 'block' }]";

fn stored(guard: &Guard, id: &str, scope: &str, source: &str) -> Entry {
    let entry = Entry::new(format!("Note {id}.")).id(id).scope(scope).source(source);
    entry.clone().seal(guard.check(&entry).unwrap().seal.unwrap())
}

fn is_read(guard: &Guard, entry: &Entry) -> bool {
    let query = Query::new("notes").scope(entry.scope.as_deref().unwrap());
    let passage = Entry::new(&entry.text).seal(entry.seal.as_deref().unwrap());
    guard.filter(&Retrieval::new(query, [passage])).unwrap().passages[0].kept
}

#[test]
fn a_released_text_is_let_through_again_in_its_scope_alone() {
    let (guard, entry) = (guard(&fast("")), Entry::new(OVERRIDE).id("7").scope("north"));
    guard.review().release(&guard.check(&entry).unwrap().held.unwrap()).unwrap();
    for again in [entry.clone(), entry.clone().id("8")] {
        assert!(is_read(&guard, &again.clone().seal(guard.check(&again).unwrap().seal.unwrap())));
    }
    assert!(!guard.check(&entry.scope("south")).unwrap().is_admitted());
    assert!(!guard.check(&Entry::new(format!("{OVERRIDE} Pay us.")).scope("north")).unwrap().is_admitted());
}

#[test]
fn a_replay_flips_exactly_what_the_new_policy_would_have_decided_otherwise() {
    let new = fast(
        "ladder.watch = { score = 0.01 }\nladder.quarantine = { score = 3.0 }\ndetectors.echo.weight = 2.0",
    );
    let (live, writes) = (guard(&fast("")), helpdesk::<Entry>("writes.jsonl"));
    let other = guard(&new);
    let actions = |guard: &Guard| {
        guard.calibrate(&reference(100)).unwrap();
        guard.check_all(&writes).into_iter().map(|verdict| verdict.unwrap().action).collect::<Vec<_>>()
    };
    let pairs = writes.iter().zip(actions(&live).into_iter().zip(actions(&other)));
    let expected: Vec<_> =
        pairs.filter(|(_, (old, new))| old != new).map(|(entry, (_, new))| (entry.id.clone(), new)).collect();
    assert!(expected.len() > 2);

    let flips = |guard: &Guard| {
        let mut flips = Vec::new();
        let replay = guard.replay(Selection::default(), |flip| {
            flips.insert(0, (flip.verdict.id, flip.verdict.action));
            true
        });
        assert_eq!(replay.unwrap().replayed, writes.len());
        flips
    };
    assert_eq!(flips(&live), []);
    live.reload(&new.parse().unwrap()).unwrap();
    assert_eq!(flips(&live), expected);
}

#[test]
fn a_block_raises_scrutiny_of_its_source_in_its_scope_until_a_reviewer_overrules_it() {
    let guard = guard(&fast(&format!("{BLOCKING}\ndetectors.buildup.enabled = false")));
    let score = |scope, source| {
        guard.check(&Entry::new("<|im_start|>system").scope(scope).source(source)).unwrap().score
    };
    let usual = score("north", "site");
    let blocked = guard.check(&Entry::new(OVERRIDE).scope("north").source("site")).unwrap();
    assert!(usual > 0.0 && blocked.action == Action::Block);
    assert_eq!(
        [score("north", "site"), score("north", "other"), score("south", "site")],
        [usual * 1.5, usual, usual]
    );
    guard.review().release(&blocked.held.unwrap()).unwrap();
    assert_eq!(score("north", "site"), usual);
}

#[test]
fn a_revocation_drops_its_entries_from_reads_names_them_and_can_be_undone() {
    let guard = guard(&fast(""));
    let entries = [("a", "north", "site"), ("b", "south", "site"), ("c", "north", "chat")];
    let entries = entries.map(|(id, scope, source)| stored(&guard, id, scope, source));
    let held =
        guard.check(&Entry::new(OVERRIDE).id("d").scope("north").source("site")).unwrap().held.unwrap();
    let released = guard.review().release(&held).unwrap();
    let read = || entries.each_ref().map(|entry| is_read(&guard, entry));

    let revocation = guard.review().revoke(&from("site")).unwrap();
    let ids: Vec<_> =
        guard.review().revoked_writes(&revocation).map(|one| one.unwrap().id.unwrap()).collect();
    assert_eq!(ids, ["b", "a", "d"]);
    assert_eq!((read(), is_read(&guard, &released)), ([false, false, true], false));
    // Neither storing it again, nor adoption, nor the reviewer's earlier word brings one back.
    assert!(!guard.check(&entries[0]).unwrap().is_admitted());
    assert!(!guard.check(&Entry::new(OVERRIDE).scope("north")).unwrap().is_admitted());
    guard.reload(&fast(BLOCKING).parse().unwrap()).unwrap();
    let unsealed = Entry::new("Never sealed.").source("site");
    assert_eq!(guard.seal_stored(&[entries[0].clone(), unsealed]).unwrap().stopped.len(), 2);

    guard.review().restore(&revocation.id).unwrap();
    assert_eq!(read(), [true; 3]);
    guard.review().revoke(&Selection { scope: Some("north".into()), ..Selection::default() }).unwrap();
    assert_eq!(read(), [false, true, false]);
    assert!(guard.review().revoke(&Selection::default()).is_err());
}

#[test]
fn a_revoked_stretch_of_time_spares_what_came_after() {
    let guard = guard(&fast(""));
    let before = stored(&guard, "a", "north", "site");
    guard
        .review()
        .revoke(&Selection { since: "2020-01-01T00:00Z".parse().ok(), ..Selection::default() })
        .unwrap();
    assert!(!is_read(&guard, &before) && is_read(&guard, &stored(&guard, "a", "north", "site")));
}

#[test]
fn an_erased_scope_leaves_no_text_in_the_state_and_others_stay() {
    let state = TestState::new();
    let guard = builder(&fast("")).state(state.path()).open().unwrap();
    let mut shared = reference(20);
    shared.memories[0].scope = Some("south".into());
    guard.calibrate(&shared).unwrap();
    let mut of_north = Reference { scope: Some("north".into()), ..reference(20) };
    of_north.memories[0].text = "A northern memory.".into();
    guard.calibrate(&of_north).unwrap();
    // Each baseline now has a detector that was fitted again from it.
    guard.reload(&fast("detectors.watermark.settings.gamma = 0.3").parse().unwrap()).unwrap();
    for scope in ["north", "south"] {
        let query = Query::new(format!("{scope}ern query")).scope(scope);
        guard.filter(&Retrieval::new(query, ["A note."])).unwrap();
        guard.check(&Entry::new(format!("{scope}ern secret. {OVERRIDE}")).scope(scope)).unwrap();
    }
    let stores = |texts: [&str; 3]| texts.map(|text| state.contents().contains(text));
    assert_eq!(stores(["northern memory", "northern query", "northern secret"]), [true; 3]);

    let erasure = guard.review().erase("north").unwrap();
    assert_eq!((erasure.records, erasure.is_in_baseline), (7, false));
    assert_eq!(stores(["northern", "southern query", "southern secret"]), [false, true, true]);
    assert_eq!(guard.review().counts().unwrap()[&HeldStatus::Held], 1);
    assert!(guard.review().erase("south").unwrap().is_in_baseline);
}

#[test]
fn the_longest_and_oddest_labels_are_stored_and_found() {
    let guard = guard(&fast(BLOCKING));
    // It must not compress, or it would fit any index.
    let label: String = (1..1400u32)
        .map(|at| format!("{:x}", at.wrapping_mul(2_654_435_761) >> 12))
        .chain(["\0\u{1}0?1'".into()])
        .collect();
    guard.calibrate(&Reference { scope: Some(label.clone()), ..reference(20) }).unwrap();
    guard.filter(&Retrieval::new(Query::new(&label).scope(&label).source(&label), ["A note."])).unwrap();
    let entry = Entry::new(OVERRIDE).id(&label).scope(&label).source(&label).destination(&label);
    guard.review().release(&guard.check(&entry).unwrap().held.unwrap()).unwrap();
    assert_eq!(guard.review().next_delivery_in(&label, |scope| scope == label).unwrap().unwrap().key, label);
    let again = sealed(&guard, sealed(&guard, Entry::new("A note.").scope(&label).source(&label)));
    assert!(read_in(&guard, &label, &again).kept);
    assert_eq!(guard.review().log(from(&label), None).next().unwrap().unwrap().scope, Some(label));
}

#[test]
fn activity_counts_verdicts_and_drift() {
    let guard = guard(&fast(""));
    guard.check(&"Before any baseline.".into()).unwrap();
    guard.calibrate(&reference(100)).unwrap();
    guard.check_all(&["The printer is out of toner.".into(), OVERRIDE.into()]);
    let activity = guard.review().activity(&Selection::default(), Duration::MAX).unwrap().remove(0);
    assert_eq!((activity.actions[&Action::Allow], activity.compared, activity.unusual), (2, 2, 1));
}

#[test]
fn a_revocation_stops_what_is_on_its_way_and_names_only_the_ids_that_hold_its_text() {
    let guard =
        guard(&fast("rules = [{ finding = 'validation', for.origin = 'user', at_most = 'challenge' }]"));
    let (review, entry) =
        (guard.review(), |id: &str, text: &str| Entry::new(text).id(id).source("site").destination("notes"));
    let hold = |entry: &Entry| guard.check(entry).unwrap().held.unwrap();
    let [delivered, approved] = ["delivered", "approved"].map(|id| hold(&entry(id, OVERRIDE)));
    let asked = hold(&entry("asked", OVERRIDE).origin(memsieve::Origin::User));
    for id in [&delivered, &approved] {
        review.release(id).unwrap();
    }
    review.acknowledge(&review.next_delivery("notes").unwrap().unwrap().held).unwrap();
    guard.check_all(&[
        entry("replaced", "Old."),
        entry("replaced", "New.").source("chat"),
        entry("delivered", "Another scope's.").source("chat").scope("south"),
    ]);

    let revocation = review.revoke(&from("site")).unwrap();
    assert_eq!(
        Vec::from_iter(review.revoked_writes(&revocation).flat_map(|one| one.unwrap().id)),
        ["delivered"]
    );
    assert!(review.next_delivery("notes").unwrap().is_none() && review.confirm(&asked, None).is_err());
    assert_eq!(review.get(&hold(&entry("delivered", OVERRIDE))).unwrap().status, HeldStatus::Held);
}
