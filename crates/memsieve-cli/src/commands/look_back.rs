//! `memsieve look-back`, `revoke`, `forget` and `erase`.

use std::io::Write;

use anyhow::Result;
use memsieve::operate::Admitted;

use super::reading::read_entries;
use super::setup;
use crate::Status;
use crate::args::{Erase, Forget, Format, LookBack, Revoke};
use crate::output::{self, Escaped};

pub fn run(args: &LookBack) -> Result<()> {
    list(setup::review(&args.state)?.look_back(&args.selection.chosen()), args.output.chosen())
}

pub fn revoke(Revoke { look_back: args, list: is_listing, undo }: &Revoke) -> Result<()> {
    let review = setup::review(&args.state)?;
    if let Some(id) = undo {
        return Ok(review.restore(id)?);
    }
    if *is_listing {
        return Ok(review.revocations()?.iter().try_for_each(output::json_line)?);
    }
    let revocation = review.revoke(&args.selection.chosen())?;
    output::note(format_args!(
        "reads now drop these; `memsieve revoke --undo {}` takes that back",
        revocation.id
    ));
    list(review.revoked_writes(&revocation), args.output.chosen())
}

fn list(writes: impl Iterator<Item = memsieve::Result<Admitted>>, format: Format) -> Result<()> {
    let mut count = 0;
    for admitted in writes {
        let admitted = admitted?;
        count += 1;
        if format == Format::Jsonl {
            output::json_line(&admitted)?;
            continue;
        }
        let Admitted { at, id, scope, source, score, .. } = &admitted;
        let [id, scope, source] = [id, scope, source].map(|label| Escaped(label.as_deref().unwrap_or("-")));
        writeln!(anstream::stdout(), "{at}  {score:>6.2}  {scope:<12}  {id:<12}  {source}")?;
    }
    output::note(format_args!(
        "{count} in the log; `memsieve audit` also finds revoked entries that are older"
    ));
    Ok(())
}

pub fn forget(Forget { file, state, input }: &Forget) -> Result<Status> {
    let review = setup::review(state)?;
    let mut status = Status::Done;
    let memories = read_entries(file, input)?.into_good(&mut status);
    let erasure = review.forget(&memories)?;
    output::note(format_args!("removed their text from {} records", erasure.records));
    if erasure.records == 0 {
        output::note("a memory is found only in its own scope, so give each its `scope`");
    }
    if erasure.is_in_baseline {
        output::note("a baseline may hold parts of their text until you calibrate again without them");
    }
    Ok(status)
}

pub fn erase(Erase { scope, state }: &Erase) -> Result<()> {
    let erasure = setup::review(state)?.erase(scope)?;
    output::note(format_args!("erased {} records", erasure.records));
    if erasure.is_in_baseline {
        output::note(
            "the deployment's baseline holds parts of this scope's text until you calibrate again without it",
        );
    }
    Ok(())
}
