//! `memsieve fetch`, which fills the caches and can write a bundle. It makes no state.

use std::io::{self, Write};

use anyhow::Result;
use memsieve_onnx::bundle::{Part, Writer};

use super::setup;
use crate::args::Fetch;
use crate::output::Escaped;
use crate::{Bar, output};

pub fn run(args: &Fetch) -> Result<()> {
    let policy = setup::policy(&args.lookup)?;
    let writer = args.to.as_deref().map(Writer::new).transpose()?;
    setup::open(setup::stateless(policy))?;
    let Some(writer) = writer else {
        output::note("all that the policy needs is cached");
        return Ok(());
    };
    print_sizes(&writer.write(&Bar::default())?)?;
    output::note("the bundle is written; set MEMSIEVE_CACHE to its folder to run from it");
    Ok(())
}

fn print_sizes(parts: &[Part]) -> io::Result<()> {
    let line =
        |bytes: u64, name: &str| writeln!(io::stdout(), "{:>8.1} MB  {}", bytes as f64 / 1e6, Escaped(name));
    for part in parts {
        line(part.bytes, &part.name)?;
    }
    line(parts.iter().map(|part| part.bytes).sum(), "in all")
}
