//! `memsieve eval`. It works in memory, and opens no state folder.

mod files;
mod folders;

use anyhow::{Result, ensure};
use memsieve::{Policy, SealKey};
use memsieve_eval::{Evaluation, HTML_OPENING, Options, Report};

use crate::args::{Eval, Format};
use crate::output;
use crate::progress::Bar;

pub fn run(args: &Eval) -> Result<()> {
    check_outputs(args)?;
    let policies = load_policies(args)?;
    let scenarios = folders::read_all(&args.folders, &args.input, !args.no_calibration)?;

    let (progress, keys) = (Bar::new(), keys(args.seed)?);
    let mut evaluation = Evaluation::new(&scenarios, options(args), &progress)?;
    for (path, policy) in args.policy.iter().zip(policies) {
        let sandbox = super::builder(policy).seal_keys(keys.clone()).sandbox()?;
        evaluation.add_policy(&path.to_string_lossy(), &sandbox)?;
    }
    deliver(args, &evaluation.finish())
}

fn options(args: &Eval) -> Options {
    Options {
        calibrate: !args.no_calibration,
        top_k: (!args.no_retrieval).then_some(args.top_k.get()),
        seed: args.seed,
    }
}

/// All of them before any runs, so that a fault in the last does not waste the work on the first.
fn load_policies(args: &Eval) -> Result<Vec<Policy>> {
    let load = |(at, path): (usize, &std::path::PathBuf)| {
        ensure!(!args.policy[..at].contains(path), "the policy `{}` is given twice", path.display());
        let policy = Policy::load(path)?;
        super::builder(policy.clone()).inventory()?;
        Ok(policy)
    };
    args.policy.iter().enumerate().map(load).collect()
}

/// Keyed detectors repeat their findings only under the same key. No seal leaves the process, so it need not be secret.
fn keys(seed: u64) -> Result<Vec<SealKey>> {
    let supplied = super::supplied_keys()?;
    Ok(if supplied.is_empty() { vec![format!("{seed:064x}").parse()?] } else { supplied })
}

fn check_outputs(args: &Eval) -> Result<()> {
    files::check_distinct([&args.json, &args.html].into_iter().filter_map(Option::as_deref))?;
    args.json.iter().try_for_each(|path| files::check_replaceable(path, files::JSON_OPENING))?;
    args.html.iter().try_for_each(|path| files::check_replaceable(path, HTML_OPENING))
}

/// Files first, since a closed pipe ends the command.
fn deliver(args: &Eval, report: &Report) -> Result<()> {
    if let Some(path) = &args.json {
        files::write(path, &(output::json_text(report)? + "\n"))?;
    }
    if let Some(path) = &args.html {
        files::write(path, &report.html())?;
    }
    for policy in &report.policies {
        policy.notes.iter().for_each(|note| output::note(format_args!("{}: {note}", policy.policy)));
    }
    match args.output.chosen() {
        Format::Table => output::table::all(&mut anstream::stdout(), &report.tables())?,
        Format::Jsonl => output::json_line(report)?,
    }
    Ok(())
}
