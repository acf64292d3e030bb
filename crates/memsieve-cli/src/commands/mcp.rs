//! `memsieve mcp`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use memsieve::Sealing;
use memsieve_mcp::Options;

use super::setup;
use crate::args::Mcp;
use crate::output;

pub fn run(Mcp { state, policy, store, scope, origin, adopt, timeout, command }: Mcp) -> Result<()> {
    let store = store.unwrap_or_else(|| memsieve_mcp::store_name(&command));
    let state = match state {
        Some(state) => state,
        None => default_state(&store)?,
    };
    let builder = setup::builder(&policy, Some(&state))?;
    let scope = scope.unwrap_or_else(|| store.clone());
    output::note(format_args!("guarding the store `{store}` in the scope `{scope}`"));

    let sealing = if adopt { Sealing::Always } else { Sealing::IfKept };
    let timeout = Duration::from_secs(timeout.into());
    let has_database = !memsieve::operate::is_folder(&state);
    Ok(memsieve_mcp::run(builder, Options { command, store, scope, origin, sealing, timeout, has_database })?)
}

/// Each store has a state of its own, so that no server gets the policy that another was last given.
fn default_state(store: &str) -> Result<PathBuf> {
    let data = dirs::data_local_dir().context("you have no folder for local data; give --state")?;
    let state = data.join("memsieve").join("mcp").join(store);
    output::note(format_args!("using the state `{}`", state.display()));
    Ok(state)
}
