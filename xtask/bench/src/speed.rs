//! Whole-process figures for each policy, beside a baseline's, and each detector's share of a write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memsieve::{Entry, Guard, Policy};
use serde::Deserialize;

use crate::deployment::{Deployment, aside, name, records};
use crate::reads::Reads;
use crate::table::{self, median, number, quantile, with_ratio};

#[derive(clap::Args)]
pub struct Args {
    /// Folders with memories.jsonl, queries.jsonl and writes.jsonl
    #[arg(default_value = "examples/helpdesk")]
    folders: Vec<PathBuf>,
    /// A folder with memories.jsonl, queries.jsonl and reads.jsonl [default: the first folder, if it has reads]
    #[arg(long)]
    reads: Option<PathBuf>,
    /// A policy's name or path; give it once for each
    #[arg(long = "policy", default_values = ["fast", "default"])]
    policies: Vec<String>,
    /// A command that is given a folder, and prints JSON with start_s, write_ms, batch_per_s and peak_mb
    #[arg(long)]
    baseline: Option<String>,
    /// Each figure is the median of this many rounds
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

#[derive(Deserialize)]
struct Figures {
    start_s: f64,
    write_ms: f64,
    batch_per_s: f64,
    peak_mb: f64,
    slow_write_ms: Option<f64>,
}

impl Figures {
    fn median_of(rounds: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(rounds.iter().map(figure));
        let slow: Option<Vec<f64>> = rounds.iter().map(|round| round.slow_write_ms).collect();
        Self {
            start_s: of(|round| round.start_s),
            write_ms: of(|round| round.write_ms),
            batch_per_s: of(|round| round.batch_per_s),
            peak_mb: of(|round| round.peak_mb),
            slow_write_ms: slow.map(median),
        }
    }

    fn compared(&self) -> [f64; 4] {
        [self.write_ms, self.batch_per_s, self.start_s, self.peak_mb]
    }
}

pub fn run(args: &Args) -> Result<()> {
    let baselines = args.folders.iter().map(|folder| writes(args, folder)).collect::<Result<Vec<_>>>()?;
    let own_reads = args.folders.first().filter(|folder| folder.join("reads.jsonl").exists());
    if let Some(folder) = args.reads.as_ref().or(own_reads) {
        table::header(&[&name(folder), "Sealed passages, ms", "Unsealed passages, ms"]);
        let baseline_write = baselines.first().and_then(|baseline| Some(baseline.as_ref()?.write_ms));
        for policy in &args.policies {
            let reads = Reads::admitted_by(Deployment::calibrated(policy, folder)?.0, folder)?;
            let cells =
                [reads.time_sealed()?, reads.time_unsealed()?].map(|ms| with_ratio(ms, baseline_write));
            table::row([format!("`{policy}`")].into_iter().chain(cells));
        }
    }
    Ok(())
}

/// Prints a folder's tables, and gives the baseline's figures.
fn writes(args: &Args, folder: &Path) -> Result<Option<Figures>> {
    let calibrated = args.policies.iter().map(|policy| Deployment::calibrated(policy, folder));
    let calibrated = calibrated.collect::<Result<Vec<_>>>()?;
    // All take turns in each round, so that a slow spell of the machine falls on all alike.
    let (mut theirs, mut ours) = (Vec::new(), Vec::from_iter(calibrated.iter().map(|_| Vec::new())));
    for _ in 0..args.rounds {
        theirs.extend(args.baseline.as_ref().map(|command| baseline(command, folder)).transpose()?);
        for ((deployment, _), rounds) in calibrated.iter().zip(&mut ours) {
            rounds.push(round(deployment, folder)?);
        }
    }
    let theirs = args.baseline.is_some().then(|| Figures::median_of(&theirs));

    let columns = ["Median write, ms", "Batch, writes/s", "First verdict, s", "Peak memory, MiB"];
    table::header(&[&[&*name(folder)], &columns[..], &["99th percentile, ms", "`calibrate`, s"]].concat());
    if let Some(theirs) = &theirs {
        let blank = [String::new(), String::new()];
        table::row(["Baseline".to_owned()].into_iter().chain(theirs.compared().map(number)).chain(blank));
    }
    for ((deployment, calibrating), rounds) in calibrated.iter().zip(&ours) {
        let mut ours = Figures::median_of(rounds);
        ours.peak_mb = ours.peak_mb.max(calibrating.peak_mb);
        let cell = |(at, value)| with_ratio(value, theirs.as_ref().map(|theirs| theirs.compared()[at]));
        let cells = ours.compared().into_iter().enumerate().map(cell);
        let others = ours.slow_write_ms.into_iter().chain([calibrating.seconds]).map(number);
        table::row([format!("`{}`", deployment.policy)].into_iter().chain(cells).chain(others));
    }
    by_detector(&Vec::from_iter(calibrated.iter().map(|(deployment, _)| deployment)), folder)?;
    Ok(theirs)
}

fn baseline(command: &str, folder: &Path) -> Result<Figures> {
    let output = Command::new("sh").args(["-c", &format!("{command} \"$0\"")]).arg(folder).output()?;
    ensure!(output.status.success(), "the baseline failed: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).context("the baseline printed no figures")
}

/// The writes go through two new processes, since one would have them cached.
fn round(calibrated: &Deployment, folder: &Path) -> Result<Figures> {
    let writes = records(folder, "writes")?;
    let (deployment, start) = (calibrated.copy()?, Instant::now());
    let mut pipe = deployment.start("check")?;
    let (first, rest) = writes.split_at_checked(1).context("there are no writes")?;
    pipe.one_by_one(first)?;
    let start_s = start.elapsed().as_secs_f64();
    let (times, peak_mb) = (pipe.one_by_one(rest)?, pipe.close()?);

    let deployment = calibrated.copy()?;
    let mut pipe = deployment.start("check")?;
    pipe.at_once(&Vec::from_iter(records(folder, "memories")?.into_iter().map(aside)))?;
    let (_, seconds) = pipe.at_once(&writes)?;
    Ok(Figures {
        start_s,
        write_ms: median(times.iter().copied()),
        slow_write_ms: Some(quantile(times, 0.99)),
        batch_per_s: writes.len() as f64 / seconds,
        peak_mb: peak_mb.max(pipe.close()?),
    })
}

fn by_detector(deployments: &[&Deployment], folder: &Path) -> Result<()> {
    let mut rows = BTreeMap::<String, Vec<String>>::new();
    for (column, calibrated) in deployments.iter().enumerate() {
        let (deployment, writes) = (calibrated.copy()?, records(folder, "writes")?);
        let guard =
            Guard::builder(Policy::load(&deployment.policy)?).state(deployment.state.path()).open()?;
        for write in &writes {
            guard.check(&Entry::deserialize(write)?)?;
        }
        for (detector, workload) in guard.workloads().into_iter().filter(|(_, workload)| workload.calls > 0) {
            let row =
                rows.entry(format!("`{detector}`")).or_insert_with(|| vec![String::new(); deployments.len()]);
            row[column] = format!("{:.2}", 1000.0 * workload.time.as_secs_f64() / writes.len() as f64);
        }
    }
    let policies = deployments.iter().map(|deployment| deployment.policy.as_str());
    table::header(&Vec::from_iter(["Mean ms a write"].into_iter().chain(policies)));
    rows.into_iter().for_each(|(detector, cells)| table::row([detector].into_iter().chain(cells)));
    Ok(())
}
