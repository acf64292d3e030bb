//! `memsieve copy-state`.

use anyhow::{Result, ensure};
use memsieve::operate::copy_state;

use crate::args::CopyState;
use crate::{Bar, output};

pub fn run(CopyState { folder, database }: &CopyState) -> Result<()> {
    let copied = copy_state(folder, database, &Bar::default())?;
    output::note(format_args!("copied {} rows to {}", copied.rows, copied.target));
    // A script must not go on to switch over: a missed write may be a revocation.
    ensure!(
        !copied.has_missed_writes,
        "`{}` was written to meanwhile, and the copy lacks those writes; \
         to have them, stop all that uses the folder, drop the schema and copy again",
        folder.display()
    );
    Ok(())
}
