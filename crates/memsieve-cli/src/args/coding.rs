//! The commands that guard coding agents' memory files.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use memsieve::Action;

#[derive(Args)]
pub struct Scan {
    /// Folders to search, and files to scan whatever they are called
    #[arg(default_value = ".", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Look only at what has changed since this git revision
    #[arg(long, value_name = "REVISION")]
    pub since: Option<String>,
    /// Scan all Markdown in the folders
    #[arg(long)]
    pub all_markdown: bool,
    /// Skip a named file that no agent loads, as for a list of changed files
    #[arg(long, conflicts_with = "all_markdown")]
    pub only_memory: bool,
    /// Keep quiet about the problem with this id until its text changes
    #[arg(long, value_name = "ID")]
    pub accept: Vec<String>,
    /// Accept every problem that is found
    #[arg(long, conflicts_with = "accept")]
    pub accept_all: bool,
    /// Report accepted problems too, as in a project that you do not trust
    #[arg(long, conflicts_with_all = ["accept", "accept_all"])]
    pub show_accepted: bool,
    /// Exit with 1 if a problem has this action or a harsher one
    #[arg(long, value_name = "ACTION", default_value = "challenge")]
    pub fail_on: Action,
    /// A built-in policy's name, or a file
    #[arg(long, default_value = memsieve_scan::POLICY)]
    pub policy: PathBuf,
    /// Screen every block again, and remember nothing
    #[arg(long)]
    pub no_cache: bool,
    /// How to print the problems
    #[arg(long, value_enum, default_value_t = ScanFormat::Text)]
    pub format: ScanFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ScanFormat {
    Text,
    Jsonl,
    Sarif,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Hook {
    #[command(subcommand)]
    pub action: Option<HookAction>,
    #[command(flatten)]
    pub setup: HookSetup,
}

#[derive(Subcommand)]
pub enum HookAction {
    /// Add the hook to Claude Code's settings, and fetch its models
    Install {
        #[command(flatten)]
        settings: SettingsArg,
        #[command(flatten)]
        setup: HookSetup,
    },
    /// Remove the hook from Claude Code's settings
    Uninstall(SettingsArg),
}

#[derive(Args)]
pub struct HookSetup {
    /// The folder or postgres:// URL for the log and held entries [default: memsieve/hook in your data folder]
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// A built-in policy's name, or a file [default: files]
    #[arg(long)]
    pub policy: Option<PathBuf>,
}

#[derive(Args)]
pub struct SettingsArg {
    /// Change your settings for this project alone, and not for all
    #[arg(long)]
    pub project: bool,
    /// Change this file of settings
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    pub settings: Option<PathBuf>,
}
