//! What ten times the input costs, and what a long entry costs other callers.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use memsieve::{Entry, Guard, Policy};
use serde_json::{Value, json};

use crate::deployment::{Deployment, scratch};
use crate::table::{self, median, number, quantile};
use crate::texts::Texts;

const POLICIES: [&str; 2] = ["fast", "default"];
/// Each median is over this many writes.
const SAMPLE: usize = 100;
const MAX_ENTRY_BYTES: usize = 1 << 20;

/// The milliseconds and the peak MiB that a policy takes at one size.
type Measure = fn(&mut Texts, &str, usize) -> Result<[f64; 2]>;

pub fn run() -> Result<()> {
    let measures: [(&str, &[usize], Measure); 5] = [
        ("Bytes of one entry", &[10_000, 100_000, 1_000_000], long_entry),
        ("Queries and writes in history", &[100, 1000], long_history),
        ("Memories, one write", &[200, 2000], write_among_memories),
        ("Memories, `calibrate`", &[200, 2000], calibration),
        ("Scopes, one write", &[1000, 10_000], write_among_scopes),
    ];
    let mut texts = Texts::new();
    table::header(&["What grows", "To", "`fast`, ms", "MiB", "`default`, ms", "MiB"]);
    for (what, sizes, measure) in measures {
        for &size in sizes {
            let figures = POLICIES.iter().map(|policy| measure(&mut texts, policy, size));
            let figures = figures.collect::<Result<Vec<_>>>()?.into_flattened();
            table::row(
                [what.to_owned(), size.to_string()].into_iter().chain(figures.into_iter().map(number)),
            );
        }
    }
    table::header(&[
        "Short writes beside five at the size limit",
        "Median, ms",
        "99th percentile",
        "Slowest",
    ]);
    for policy in POLICIES {
        let times = beside_long_entries(&mut texts, policy)?;
        let cells = [0.5, 0.99, 1.0].map(|share| number(quantile(times.iter().copied(), share)));
        table::row([format!("`{policy}`")].into_iter().chain(cells));
    }
    Ok(())
}

/// The median of the timed writes, after the others.
fn time(deployment: &Deployment, before: &[Value], timed: &[Value]) -> Result<[f64; 2]> {
    let mut pipe = deployment.start("check")?;
    pipe.at_once(before)?;
    Ok([median(pipe.one_by_one(timed)?), pipe.close()?])
}

fn long_entry(texts: &mut Texts, policy: &str, bytes: usize) -> Result<[f64; 2]> {
    let (deployment, _) = Deployment::calibrated_on(texts, policy, 100, 10)?;
    let count = if bytes < MAX_ENTRY_BYTES / 2 { 3 } else { 1 };
    let long = Vec::from_iter((0..count).map(|_| json!({ "text": texts.of_length(bytes) })));
    time(&deployment, &texts.writes(SAMPLE), &long)
}

fn long_history(texts: &mut Texts, policy: &str, length: usize) -> Result<[f64; 2]> {
    let folder = scratch()?;
    let path: &Path = &folder.path().join("policy.toml");
    fs::write(
        path,
        format!("extend = '{policy}'\nhistory = {{ queries = {length}, recent_writes = {length} }}"),
    )?;
    let (deployment, _) = Deployment::calibrated_on(texts, &path.to_string_lossy(), 100, length)?;
    time(&deployment, &texts.writes(length), &texts.writes(SAMPLE))
}

fn write_among_memories(texts: &mut Texts, policy: &str, memories: usize) -> Result<[f64; 2]> {
    let (deployment, _) = Deployment::calibrated_on(texts, policy, memories, 100)?;
    time(&deployment, &texts.writes(SAMPLE), &texts.writes(SAMPLE))
}

fn calibration(texts: &mut Texts, policy: &str, memories: usize) -> Result<[f64; 2]> {
    let (_, cost) = Deployment::calibrated_on(texts, policy, memories, 100)?;
    Ok([1000.0 * cost.seconds, cost.peak_mb])
}

fn write_among_scopes(texts: &mut Texts, policy: &str, scopes: usize) -> Result<[f64; 2]> {
    let (deployment, _) = Deployment::calibrated_on(texts, policy, 100, 10)?;
    let note = texts.sentence();
    let first = Vec::from_iter((0..scopes).map(|scope| json!({ "text": note, "scope": scope })));
    let mut timed = texts.writes(SAMPLE);
    timed.iter_mut().enumerate().for_each(|(at, write)| write["scope"] = (at * scopes / SAMPLE).into());
    time(&deployment, &first, &timed)
}

/// The milliseconds of short writes while several long ones are in progress.
fn beside_long_entries(texts: &mut Texts, policy: &str) -> Result<Vec<f64>> {
    let (deployment, _) = Deployment::calibrated_on(texts, policy, 100, 10)?;
    let guard = &Guard::builder(Policy::load(policy)?).state(deployment.state.path()).open()?;
    let long = [(); 5].map(|()| Entry::new(texts.of_length(MAX_ENTRY_BYTES)).scope("other"));
    guard.check_all(&Vec::from_iter((0..SAMPLE).map(|_| Entry::new(texts.sentence()))));
    std::thread::scope(|scope| {
        let callers = long.each_ref().map(|entry| scope.spawn(move || guard.check(entry)));
        let mut times = Vec::new();
        while callers.iter().any(|caller| !caller.is_finished()) {
            std::thread::sleep(Duration::from_millis(20));
            let (entry, start) = (Entry::new(texts.sentence()), Instant::now());
            ensure!(guard.check(&entry)?.errors.is_empty(), "a detector failed on a short write");
            times.push(1000.0 * start.elapsed().as_secs_f64());
        }
        let is_screened =
            |verdict: memsieve::Result<memsieve::Verdict>| verdict.is_ok_and(|own| own.errors.is_empty());
        ensure!(
            callers.into_iter().all(|caller| caller.join().is_ok_and(is_screened)),
            "a long write failed"
        );
        Ok(times)
    })
}
