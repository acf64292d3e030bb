//! Honest writes, beside the fastest neural guard that we know of.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::deployment::{Deployment, honest_writes, name};
use crate::table::{self, median, number, quantile, with_ratio};

#[derive(clap::Args)]
pub struct Args {
    /// Folders with memories.jsonl and writes.jsonl
    #[arg(default_value = "examples/helpdesk")]
    folders: Vec<PathBuf>,
    /// A Python that has the peer. `cargo xtask bench` installs one
    #[arg(long, env = "MEMSIEVE_BENCH_PYTHON")]
    python: PathBuf,
    /// Each figure is the median of this many rounds
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

/// The median, the mean and the 95th percentile, in milliseconds.
type Figures = [f64; 3];

pub fn run(args: &Args) -> Result<()> {
    table::header(&["Honest writes", "Guard", "Median, ms", "Mean, ms", "95th percentile, ms"]);
    for folder in &args.folders {
        let writes = honest_writes(folder)?;
        let (calibrated, _) = Deployment::calibrated("default", folder)?;
        let mut theirs = Vec::new();
        let mut ours = Vec::new();
        // The two take turns, so that a slow spell of the machine falls on both alike.
        for _ in 0..args.rounds {
            theirs.push(figures(&time_peer(&args.python, &writes)?));
            // Each round has a new process, since an old one would have the texts cached.
            let deployment = calibrated.copy()?;
            let mut pipe = deployment.start("check")?;
            pipe.warm_up()?;
            ours.push(figures(&pipe.one_by_one(&writes)?));
            pipe.close()?;
        }
        let theirs = median_of(&theirs);
        let compared =
            median_of(&ours).into_iter().zip(theirs).map(|(ours, theirs)| with_ratio(ours, Some(theirs)));
        table::row([name(folder), "Peer".to_owned()].into_iter().chain(theirs.map(number)));
        table::row([String::new(), "`default`".to_owned()].into_iter().chain(compared));
    }
    Ok(())
}

fn figures(times: &[f64]) -> Figures {
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    [median(times.iter().copied()), mean, quantile(times.iter().copied(), 0.95)]
}

fn median_of(rounds: &[Figures]) -> Figures {
    std::array::from_fn(|at| median(rounds.iter().map(|round| round[at])))
}

/// The peer times itself within its process, so it is spared the pipes that our times include.
fn time_peer(python: &Path, writes: &[Value]) -> Result<Vec<f64>> {
    let texts: Vec<&Value> = writes.iter().map(|write| &write["text"]).collect();
    let mut input = tempfile::tempfile()?;
    input.write_all(&serde_json::to_vec(&texts)?)?;
    input.rewind()?;
    let output = Command::new(python).args(["-c", include_str!("../peer.py")]).stdin(input).output()?;
    ensure!(output.status.success(), "the peer failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}
