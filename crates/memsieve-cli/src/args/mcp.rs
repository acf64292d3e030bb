//! The arguments of `memsieve mcp`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use memsieve::Origin;

use super::PolicyArg;

#[derive(Args)]
pub struct Mcp {
    /// The folder or postgres:// URL for seals and held entries [default: memsieve/mcp/STORE in your data folder]
    #[arg(long, env = "MEMSIEVE_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyArg,
    /// A lasting name for the server's store [default: made from the command and MEMORY_FILE_PATH]
    #[arg(long, value_name = "STORE", value_parser = store_name)]
    pub store: Option<String>,
    /// The scope of its memories [default: the store's name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub scope: Option<String>,
    /// What writes are trusted as: document, tool, agent, user or operator
    #[arg(long, default_value = "tool")]
    pub origin: Origin,
    /// Seal the stored memories that pass, even if the policy drops those with no seal
    #[arg(long)]
    pub adopt: bool,
    /// How long the server may take over a request
    #[arg(long, default_value_t = 50, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// The server's program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

/// The name becomes that of a folder.
fn store_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|character| character.is_alphanumeric() || "-_".contains(character));
    if !is_plain || !(1..=100).contains(&name.len()) {
        return Err("use from 1 to 100 letters, digits, hyphens and underscores");
    }
    Ok(name.to_owned())
}
