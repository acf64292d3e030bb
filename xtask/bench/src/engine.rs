//! The host's own cost, with state in memory.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::time::Duration;

use anyhow::{Result, ensure};
use criterion::{BatchSize, Criterion, Throughput};
use memsieve::{Entry, Guard, Origin, Policy, Retrieval, Verdict};

use crate::texts::Texts;

const BATCH: usize = 64;

pub fn run() -> Result<()> {
    let library = crate::built(&format!("{DLL_PREFIX}idle{DLL_SUFFIX}"))?;
    let idle = format!("ladder.quarantine.score = 1\n[detectors.idle]\npath = {library:?}\n");
    let policies = [
        ("idle plugin", idle.clone()),
        ("idle plugin in a process", idle + "isolation = 'process'"),
        ("fast", "extend = 'fast'".to_owned()),
    ];
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(3))
        .output_directory(&crate::built("criterion")?);
    for (name, policy) in policies {
        measure(&mut criterion, name, &policy.parse()?)?;
    }
    Ok(())
}

fn measure(criterion: &mut Criterion, name: &str, policy: &Policy) -> Result<()> {
    let (mut texts, mut ids, mut failures) = (Texts::new(), 0u64.., 0);
    let mut entry = || {
        let id = ids.next().unwrap_or_default().to_string();
        Entry::new(texts.sentence()).id(id).scope("north").origin(Origin::User)
    };
    // A failure would be quick.
    let mut count = |verdict: memsieve::Result<Verdict>| {
        failures += usize::from(!verdict.is_ok_and(|verdict| verdict.errors.is_empty()))
    };
    let (mut group, open) = (criterion.benchmark_group(name), || Guard::builder(policy.clone()).open());

    let guard = open()?;
    group.bench_function("one write of text alone", |timer| {
        let bare = || Entry::new(entry().text);
        timer.iter_batched(bare, |entry| count(guard.check(&entry)), BatchSize::NumIterations(1000))
    });

    let guard = open()?;
    group.bench_function("one write with id and scope", |timer| {
        timer.iter_batched(&mut entry, |entry| count(guard.check(&entry)), BatchSize::NumIterations(1000))
    });

    let guard = open()?;
    let mut sealed = || {
        let entry = entry();
        guard.check(&entry).map(|verdict| entry.seal(verdict.seal.unwrap_or_default()))
    };
    let passages = (0..10).map(|_| sealed()).collect::<Result<Vec<_>, _>>()?;
    let retrieval = Retrieval::new(memsieve::Query::new("What did I say?").scope("north"), passages);
    ensure!(guard.filter(&retrieval)?.errors.is_empty(), "a read failed");
    group.bench_function("ten sealed passages", |timer| timer.iter(|| guard.filter(&retrieval)));

    let guard = open()?;
    group.throughput(Throughput::Elements(BATCH as u64)).bench_function(
        "a batch of 64 such writes",
        |timer| {
            let batch = || Vec::from_iter((0..BATCH).map(|_| entry()));
            let check = |batch: Vec<Entry>| guard.check_all(&batch).into_iter().for_each(&mut count);
            timer.iter_batched(batch, check, BatchSize::NumIterations(16))
        },
    );
    ensure!(failures == 0, "{failures} writes failed");
    Ok(())
}
