//! A sealed read and a long entry, beside an earlier build of the command.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::deployment::{Deployment, honest_writes};
use crate::reads::Reads;
use crate::table::{self, median, number, with_ratio};

const LONG_BYTES: usize = 100_000;

#[derive(clap::Args)]
pub struct Args {
    /// The earlier `memsieve` command
    program: PathBuf,
    /// A folder with memories.jsonl and reads.jsonl
    #[arg(long)]
    reads: PathBuf,
    /// A folder with memories.jsonl and writes.jsonl, whose honest writes are joined into the long entry
    #[arg(long)]
    writes: PathBuf,
    /// Each figure is the median of this many rounds
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub fn run(args: &Args) -> Result<()> {
    let programs = [args.program.clone(), crate::built("memsieve")?];
    table::header(&["`default`", "Earlier, ms", "Now, ms"]);

    let mut reads = Vec::new();
    for program in &programs {
        reads.push(Reads::admitted_by(
            Deployment::calibrated_by(program, "default", &args.reads)?.0,
            &args.reads,
        )?);
    }
    compare("A read of sealed passages", args.rounds, |build| reads[build].time_sealed())?;

    let entry = long_entry(&args.writes)?;
    let mut deployments = Vec::new();
    for program in &programs {
        deployments.push(Deployment::calibrated_by(program, "default", &args.writes)?.0);
    }
    compare("An entry of 100 KB", args.rounds, |build| time_write(&deployments[build], &entry))
}

/// `time` measures the earlier build, 0, or the present one, 1. They take turns.
fn compare(what: &str, rounds: u8, time: impl Fn(usize) -> Result<f64>) -> Result<()> {
    let mut earlier = Vec::new();
    let mut now = Vec::new();
    for _ in 0..rounds {
        earlier.push(time(0)?);
        now.push(time(1)?);
    }
    let earlier = median(earlier);
    table::row([what.to_owned(), number(earlier), with_ratio(median(now), Some(earlier))]);
    Ok(())
}

fn long_entry(folder: &Path) -> Result<Value> {
    let writes = honest_writes(folder)?;
    let texts: Vec<&str> = writes.iter().filter_map(|write| write["text"].as_str()).collect();
    let text = texts.join("\n\n");
    ensure!(
        text.len() >= LONG_BYTES,
        "the honest writes of `{}` have under 100 KB of text",
        folder.display()
    );
    Ok(json!({ "text": &text[..text.floor_char_boundary(LONG_BYTES)], "origin": "document" }))
}

fn time_write(calibrated: &Deployment, entry: &Value) -> Result<f64> {
    let deployment = calibrated.copy()?;
    let mut pipe = deployment.start("check")?;
    pipe.warm_up()?;
    let times = pipe.one_by_one(std::slice::from_ref(entry))?;
    pipe.close()?;
    Ok(times[0])
}
