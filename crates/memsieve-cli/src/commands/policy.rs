//! `memsieve policy`, `plugins` and `export`. None of them makes a state or changes its policy.

use std::io::{self, Write};

use anyhow::Result;
use memsieve::Policy;

use super::setup;
use crate::args::{self, Describe, Export, Format};
use crate::output::{self, Escaped};

pub fn run(command: args::Policy) -> Result<()> {
    match command {
        args::Policy::Show(operand) => Ok(write!(io::stdout(), "{}", setup::policy(&operand.chosen())?)?),
        args::Policy::Check(operand) => check(&setup::policy(&operand.chosen())?),
        args::Policy::Schema { own_detectors } => {
            Ok(writeln!(io::stdout(), "{:#}", memsieve::policy_schema(&own_detectors)?)?)
        }
    }
}

fn check(policy: &Policy) -> Result<()> {
    let inventory = setup::stateless(policy.clone()).inventory()?;
    for warning in policy.warnings() {
        output::note(format_args!("warning: {warning}"));
    }
    let enabled = inventory.iter().filter(|detector| detector.enabled);
    let names: Vec<&str> = enabled.map(|detector| &*detector.name).collect();
    Ok(writeln!(io::stdout(), "the policy is valid, and runs {}", Escaped(&names.join(", ")))?)
}

pub fn plugins(args: &Describe) -> Result<()> {
    let policy = setup::policy(&args.lookup)?;
    for detector in setup::stateless(policy).inventory()? {
        match args.output.chosen() {
            Format::Table => output::detectors::describe(&mut anstream::stdout(), &detector)?,
            Format::Jsonl => output::json_line(&detector)?,
        }
    }
    Ok(())
}

pub fn export(args: &Export) -> Result<()> {
    let guard = setup::open_on_trial(&args.policy, args.state.as_deref())?;
    Ok(output::json_line(&guard.export(&args.detector)?)?)
}
