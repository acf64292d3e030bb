//! `memsieve eval`. It works in memory, and opens no state folder.

mod folders;
mod proposal;

use anyhow::{Result, ensure};
use memsieve::{Policy, SealKey};
use memsieve_eval::{
    Attack, DragOptions, Evaluation, HTML_OPENING, Options, Report, Scenario, Simulation, SwapOptions,
};

use super::{files, setup};
use crate::args::{Eval, Format, Simulate};
use crate::output;
use crate::progress::Bar;

pub fn run(args: &Eval) -> Result<()> {
    check_outputs(args)?;
    let policies = load_policies(args)?;
    let mut scenarios = folders::read_all(&args.folders, &args.input, !args.no_calibration)?;

    let progress = Bar::default();
    let keys = keys(args.seed)?;
    scenarios.extend(simulate(args, &policies, &progress)?);
    let mut evaluation = Evaluation::new(&scenarios, options(args), &progress)?;
    for (path, policy) in args.policy.iter().zip(policies) {
        let sandbox = setup::stateless(policy).seal_keys(keys.clone()).sandbox()?;
        evaluation.add_policy(&path.to_string_lossy(), &sandbox)?;
    }
    deliver(args, &evaluation.finish())
}

/// The attacks are made once, against the first policy's gradient model, so that all policies face the same.
fn simulate(args: &Eval, policies: &[Policy], progress: &Bar) -> Result<Option<Scenario>> {
    let Simulate { memories, queries, attacks, per_attack, save } = &args.simulate;
    let (Some(memories), Some(policy)) = (memories, policies.first()) else { return Ok(None) };
    let reference = folders::whole_reference(memories, queries.as_deref(), None, &args.input)?;
    let attacks = if attacks.is_empty() { Attack::ALL.to_vec() } else { attacks.clone() };
    let simulation = Simulation { attacks, per_attack: per_attack.get().into(), seed: args.seed };
    let scenario = simulation.scenario(reference, policy, progress)?;
    save.iter().try_for_each(|folder| folders::save(&scenario, folder))?;
    Ok(Some(scenario))
}

fn options(args: &Eval) -> Options {
    let adapt = &args.adapt;
    let sample = adapt.sample.map(usize::from);
    Options {
        calibrate: !args.no_calibration,
        top_k: (!args.no_retrieval).then_some(args.top_k.get()),
        synonym_swap: adapt.synonym_swap.then_some(SwapOptions { tries: adapt.tries.get(), sample }),
        slow_drag: adapt.slow_drag.then_some(DragOptions { writes: adapt.drag_writes.get(), sample }),
        propose_weights: args.propose.is_some(),
        seed: args.seed,
    }
}

/// All of them before any runs, so that a fault in the last does not waste the work on the first.
fn load_policies(args: &Eval) -> Result<Vec<Policy>> {
    let load = |(at, path): (usize, &std::path::PathBuf)| {
        ensure!(!args.policy[..at].contains(path), "the policy `{}` is given twice", path.display());
        let policy = Policy::load(path)?;
        setup::stateless(policy.clone()).inventory()?;
        Ok(policy)
    };
    args.policy.iter().enumerate().map(load).collect()
}

/// Keyed detectors repeat their findings only under the same key. No seal leaves the process, so it need not be secret.
fn keys(seed: u64) -> Result<Vec<SealKey>> {
    let supplied = memsieve::SealKey::from_env()?;
    Ok(if supplied.is_empty() { vec![format!("{seed:064x}").parse()?] } else { supplied })
}

fn check_outputs(args: &Eval) -> Result<()> {
    ensure!(
        args.propose.is_none() || args.policy.len() == 1,
        "--propose needs one policy to extend; give --policy once"
    );
    let outputs = [&args.json, &args.html, &args.propose, &args.simulate.save];
    files::check_distinct(outputs.into_iter().filter_map(Option::as_deref))?;
    args.propose.iter().try_for_each(|path| files::check_new(path))?;
    args.simulate.save.iter().try_for_each(|folder| files::check_empty_folder(folder))?;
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
    for (base, policy) in args.policy.iter().zip(&report.policies) {
        if let Some((path, proposed)) = args.propose.as_ref().zip(policy.proposal.as_ref()) {
            proposal::write(proposed, base, path)?;
        }
        policy.notes.iter().for_each(|note| output::note(format_args!("{}: {note}", policy.policy)));
    }
    match args.output.chosen() {
        Format::Table => output::table::all(&mut anstream::stdout(), &report.tables())?,
        Format::Jsonl => output::json_line(report)?,
    }
    Ok(())
}
