//! `memsieve policy` and `memsieve plugins`. Neither needs a model or a state.

use std::io::{self, Write};

use anyhow::Result;
use memsieve::Policy;

use crate::args::{self, Describe, Format};
use crate::output::{self, Escaped};

pub fn run(command: args::Policy) -> Result<()> {
    match command {
        args::Policy::Show(operand) => write!(io::stdout(), "{}", Policy::load(operand.chosen().policy)?)?,
        args::Policy::Check(operand) => {
            let policy = Policy::load(operand.chosen().policy)?;
            let inventory = super::builder(policy.clone()).inventory()?;
            policy.warnings().iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
            let names: Vec<&str> = inventory
                .iter()
                .filter(|detector| detector.enabled)
                .map(|detector| &*detector.name)
                .collect();
            writeln!(io::stdout(), "the policy is valid, and runs {}", Escaped(&names.join(", ")))?;
        }
    }
    Ok(())
}

pub fn plugins(args: &Describe) -> Result<()> {
    for detector in super::builder(Policy::load(&args.policy.policy)?).inventory()? {
        match args.output.chosen() {
            Format::Table => output::detectors::describe(&mut anstream::stdout(), &detector)?,
            Format::Jsonl => output::json_line(&detector)?,
        }
    }
    Ok(())
}
