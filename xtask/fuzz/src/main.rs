//! libFuzzer's targets. `cargo xtask fuzz` builds this with coverage, and runs it in a folder for each target.
#![no_main]
#![expect(clippy::unwrap_used, clippy::panic, reason = "a panic is how a target reports")]

mod input;
mod payload;
mod policy;

use std::fs;
use std::sync::LazyLock;

struct Target {
    run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

/// Chosen by the name of the current folder, since the arguments are libFuzzer's.
static TARGET: LazyLock<Target> =
    LazyLock::new(|| match std::env::current_dir().unwrap().file_name().and_then(|name| name.to_str()) {
        Some("input") => Target { run: input::run, seeds: input::seeds },
        Some("payload") => Target { run: payload::run, seeds: payload::seeds },
        Some("policy") => Target { run: policy::run, seeds: policy::seeds },
        _ => panic!("run `cargo xtask fuzz`"),
    });

fn plant_seeds() {
    let seeds = (TARGET.seeds)();
    fs::create_dir_all("corpus").unwrap();
    seeds.iter().enumerate().for_each(|(at, seed)| fs::write(format!("corpus/seed-{at}"), seed).unwrap());
}

libfuzzer_sys::fuzz_target!(init: plant_seeds(), |bytes: &[u8]| (TARGET.run)(bytes));
