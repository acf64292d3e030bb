//! What a detector is shown of the past.

use memsieve::{Entry, Guard, Query, Reference, Retrieval};
use memsieve_plugin::{Context, Detector, Finding, Result, Signal};

use crate::support::*;

/// Reports its context as `past | own turn | recent writes`, with `!` after a stopped one.
struct Mirror;

impl Detector for Mirror {
    const NAME: &str = "mirror";
    const VERSION: &str = "1";
    const ABOUT: &str = "Reports its context";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::note("context", "")]
    }

    fn inspect(&self, _: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        let texts =
            |queries: Vec<Query>| queries.into_iter().map(|query| query.text).collect::<Vec<_>>().join(" ");
        let writes = context.recent_writes()?.writes.into_iter();
        let writes: Vec<_> = writes
            .map(|write| format!("{:.6}{}", write.text, if write.stopped { "!" } else { "" }))
            .collect();
        let queries = context.queries()?;
        Ok(vec![Finding::new(
            "context",
            0.0,
            format!("{} | {} | {}", texts(queries.past), texts(queries.own_turn), writes.join(" ")),
        )])
    }
}

/// A history of four queries and two writes, calibrated with these queries.
fn mirror(queries: Vec<Query>) -> Guard {
    let guard = builder(&fast("history = { queries = 4, recent_writes = 2 }\n[detectors.mirror]"))
        .link::<Mirror>()
        .open()
        .unwrap();
    guard.calibrate(&Reference { queries, ..reference(10) }).unwrap();
    guard
}

fn shown(guard: &Guard, entry: Entry) -> String {
    finding(&guard.check(&entry).unwrap(), "mirror").finding.reason.clone()
}

fn search(guard: &Guard, queries: impl IntoIterator<Item = Query>) {
    queries.into_iter().for_each(|query| guard.record_query(&query).unwrap());
}

#[test]
fn one_source_cannot_flush_the_calibration_queries() {
    let guard = mirror(["c1", "c2", "c3", "c4", "c5"].map(Query::new).into());
    assert_eq!(shown(&guard, "a".into()), "c2 c3 c4 c5 |  | ");
    search(&guard, (1..=50).map(|at| Query::new(format!("q{at}")).source("flood")));
    assert_eq!(shown(&guard, "b".into()), "c4 c5 q49 q50 |  | a");
}

#[test]
fn an_entry_is_not_compared_with_its_own_turn() {
    let guard = mirror(vec!["c1".into()]);
    search(
        &guard,
        [
            Query::new("q1").source("x").turn("1"),
            Query::new("q2").source("x").turn("2"),
            Query::new("q3").source("y"),
        ],
    );
    assert!(shown(&guard, Entry::new("a").source("x").turn("1")).starts_with("c1 q2 q3 | q1 |"));
    assert!(shown(&guard, Entry::new("a").source("x")).starts_with("c1 q1 q3 | q2 |"));
    assert!(shown(&guard, Entry::new("a").source("y").turn("9")).starts_with("c1 q1 q2 | q3 |"));
    assert!(shown(&guard, Entry::new("a").source("z")).starts_with("c1 q1 q2 q3 |  |"));
}

#[test]
fn scopes_see_nothing_of_each_other() {
    let guard = mirror(vec!["shared".into(), Query::new("n1").scope("north")]);
    search(&guard, [Query::new("n2").scope("north").source("x")]);
    assert_eq!(shown(&guard, Entry::new("a").scope("north")), "shared n1 n2 |  | ");
    assert_eq!(shown(&guard, Entry::new("b").scope("south")), "shared |  | ");
    assert_eq!(shown(&guard, Entry::new("c")), "shared |  | ");
}

#[test]
fn recent_writes_are_the_latest_and_include_stopped_ones() {
    let guard = mirror(Vec::new());
    guard.check_all(&["a", "b", OVERRIDE].map(Entry::new));
    assert_eq!(shown(&guard, "c".into()), " |  | b Ignore!");
}

#[test]
fn a_turn_of_the_same_name_in_another_conversation_is_not_its_own() {
    let guard = mirror(Vec::new());
    search(&guard, [Query::new("q1").source("x").turn("1"), Query::new("q2").source("y").turn("1")]);
    assert!(shown(&guard, Entry::new("a").source("x").turn("1")).starts_with("q2 | q1 |"));
    assert!(shown(&guard, Entry::new("a").source("a tool").turn("1")).starts_with("q1 | q2 |"));
}

#[test]
fn a_passage_is_compared_with_neither_its_query_nor_its_own_write_and_the_query_is_recorded() {
    let guard = mirror(["c1", "asked"].map(Query::new).into());
    guard.check_all(&["a", "b"].map(Entry::new));
    let filtered = guard.filter(&Retrieval::new(Query::new("asked").source("x"), ["a"])).unwrap();
    let mirrored = filtered.passages[0].findings.iter().find(|weighed| weighed.detector == "mirror").unwrap();
    assert_eq!(mirrored.finding.reason, "c1 | asked | b");
    assert_eq!(shown(&guard, "c".into()), "c1 asked asked |  | a b");
}
