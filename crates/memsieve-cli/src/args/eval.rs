//! The command line of `memsieve eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::{FormatArg, InputArgs};

#[derive(Args)]
pub struct Eval {
    /// Labelled folders, or folders of them
    #[arg(value_name = "FOLDER", required = true)]
    pub folders: Vec<PathBuf>,
    /// A policy file, or one of default, strict, monitor, fast and paper; repeat it to compare policies
    #[arg(long, env = "MEMSIEVE_POLICY", default_value = "default")]
    pub policy: Vec<PathBuf>,
    /// Measure the policy as it is before any calibration
    #[arg(long)]
    pub no_calibration: bool,
    /// How many entries a query retrieves, for measuring attack success
    #[arg(long, default_value = "5", value_name = "K")]
    pub top_k: NonZeroUsize,
    /// Leave out attack success on writes, which needs the policy's encoder
    #[arg(long, conflicts_with = "top_k")]
    pub no_retrieval: bool,
    /// Fixes every random choice
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    /// Also write the report as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: FormatArg,
}
