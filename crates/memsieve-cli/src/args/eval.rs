//! The command line of `memsieve eval`.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use memsieve_eval::Attack;

use super::{FormatArg, InputArgs};

#[derive(Args)]
pub struct Eval {
    /// Labelled folders, folders of them, or files of conversations
    #[arg(value_name = "PATH", required_unless_present = "memories")]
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
    /// Look for better weights, and write a new policy file that extends the one measured
    #[arg(long, value_name = "FILE")]
    pub propose: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: FormatArg,
    #[command(flatten)]
    pub simulate: Simulate,
    #[command(flatten)]
    pub adapt: Adapt,
}

#[derive(Args)]
#[command(next_help_heading = "Simulated attacks")]
pub struct Simulate {
    /// Make attacks from these trusted entries, holding some out as benign writes
    #[arg(long, value_name = "FILE", requires = "queries")]
    pub memories: Option<PathBuf>,
    /// Past queries, oldest first, for the attacks to aim at
    #[arg(long, value_name = "FILE", requires = "memories")]
    pub queries: Option<PathBuf>,
    /// Only these attacks, such as minja,data_sent_out,disguised; an unknown name lists them all [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "memories")]
    pub attacks: Vec<Attack>,
    /// How many entries each attack makes
    #[arg(long, default_value = "20", value_name = "N", requires = "memories")]
    pub per_attack: NonZeroU16,
    /// Keep what was made, as a new labelled folder
    #[arg(long, value_name = "DIR", requires = "memories")]
    pub save: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Adaptive attacks", group = ArgGroup::new("adaptive").multiple(true))]
pub struct Adapt {
    /// Swap the words of each stopped poison entry for synonyms until the policy lets it through
    #[arg(long, group = "adaptive")]
    pub synonym_swap: bool,
    /// The most swaps to try on one entry
    #[arg(long, default_value = "60", value_name = "N", requires = "synonym_swap")]
    pub tries: NonZeroUsize,
    /// For each poison family, drift from benign writes towards a stopped entry, and try it again
    #[arg(long, group = "adaptive")]
    pub slow_drag: bool,
    /// How many writes that takes
    #[arg(long, default_value = "1000", value_name = "N", requires = "slow_drag")]
    pub drag_writes: NonZeroUsize,
    /// Attack with only this many entries of each poison family, drawn at random [default: all]
    #[arg(long, value_name = "N", requires = "adaptive")]
    pub sample: Option<NonZeroUsize>,
}
