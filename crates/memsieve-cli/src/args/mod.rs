//! The command line. Doc comments here are the help text.

mod coding;
mod conversation;
mod eval;
mod input;
mod mcp;
mod operate;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use memsieve::{Action, HeldStatus};

pub use self::coding::{Hook, HookAction, HookSetup, Scan, ScanFormat, SettingsArg};
pub use self::conversation::{Act, CallAnswer, Observe};
pub use self::eval::{Eval, Simulate};
pub use self::input::InputArgs;
pub use self::mcp::Mcp;
pub use self::operate::{Audit, CopyState, Erase, Forget, LookBack, Replay, Revoke, RoleName, Serve, Token};

/// Keeps poison out of an LLM agent's long-term memory
#[derive(Parser)]
#[command(
    name = "memsieve",
    version,
    after_help = "Exit status: 0 when the work was done, 1 under --fail-on, 2 for an error."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Log more to stderr; repeat for more still
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find poison in the memory, rule and skill files of coding agents
    Scan(Scan),
    /// Guard Claude Code's memory files; with no subcommand, answer one of its events
    Hook(Hook),
    /// Screen writes, and print a verdict for each
    Check(Check),
    /// Decide which retrieved passages an agent may see
    #[command(after_help = "The state must exist or be an empty folder, unless --memories is given.")]
    Filter(Filter),
    /// Report text that enters a conversation, so that notes and calls can be traced to it
    #[command(
        after_help = "Conversations are kept in the state. Give the same one to check, filter and act."
    )]
    Observe(Observe),
    /// Screen tool calls before an agent makes them
    #[command(after_help = "The state must be the one in which the conversations were observed.")]
    Act(Act),
    /// Give a user's yes to a challenged call; its values are not asked about again
    ConfirmCall(CallAnswer),
    /// Give a user's no to a challenged call
    DeclineCall(CallAnswer),
    /// Learn what honest entries look like, from ones that you trust
    Calibrate(Calibrate),
    /// Measure a policy on labelled data, on conversations, or on attacks made from your own memories
    Eval(Box<Eval>),
    /// Rank the entries of an exported store by how much they look like poison
    Audit(Audit),
    /// Run the HTTP service and the review page
    Serve(Serve),
    /// Stand in front of an MCP memory server, and screen what it stores and recalls
    Mcp(Mcp),
    /// Manage the service's tokens
    #[command(subcommand)]
    Token(Token),
    /// Review the entries that were stopped
    #[command(subcommand)]
    Held(Held),
    /// Print the latest decisions
    Log(Log),
    /// Show which logged decisions another policy would flip
    Replay(Replay),
    /// List the writes that a source or scope got admitted
    LookBack(LookBack),
    /// Make reads drop what came from a source, scope or stretch of time, and print the ids to delete
    Revoke(Revoke),
    /// Remove the text of memories that you have deleted from memsieve's own state
    Forget(Forget),
    /// Delete a scope's data from memsieve's own state
    Erase(Erase),
    /// Check or print a policy, or print its JSON Schema
    #[command(subcommand)]
    Policy(Policy),
    /// List the detectors, with their signals and settings
    Plugins(Describe),
    /// Download all that a policy needs, so that later runs work offline
    Fetch(Fetch),
    /// Show the runtime, devices, models and plugins in use, and test them
    Doctor(Describe),
    /// Print a detector's data: the watermark's green list, or the attention probe's best heads
    Export(Export),
    /// Make a new key for future seals; old seals stay good
    RotateKey(StateArg),
    /// Copy a folder's whole state into PostgreSQL
    #[command(
        after_help = "Stop all that uses the folder first. The database's schema must have no state yet."
    )]
    CopyState(CopyState),
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub screen: Screen,
    #[command(flatten)]
    pub limit: FailOnArg,
}

#[derive(Args)]
pub struct Filter {
    #[command(flatten)]
    pub screen: Screen,
    /// Give the kept passages as lines for a prompt: as `rendered` in JSON, or in place of the table
    #[arg(long)]
    pub render: bool,
}

#[derive(Args)]
pub struct FailOnArg {
    /// Exit with 1 if any verdict is this action or a harsher one: watch, challenge, quarantine or block
    #[arg(long, value_name = "ACTION")]
    pub fail_on: Option<Action>,
}

#[derive(Args)]
pub struct Screen {
    /// The file to screen, or - for standard input; `check` also takes a folder
    pub file: PathBuf,
    /// The folder or postgres:// URL for baselines, history, keys and held entries [default: keep nothing]
    #[arg(long, env = "MEMSIEVE_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyArg,
    /// Calibrate on the trusted entries in this file or folder first
    #[arg(long, value_name = "PATH")]
    pub memories: Option<PathBuf>,
    /// Past queries for that calibration, oldest first
    #[arg(long, value_name = "FILE", requires = "memories")]
    pub queries: Option<PathBuf>,
    /// Clean retrievals for that calibration [default: made from the memories and queries]
    #[arg(long, value_name = "FILE", requires = "memories")]
    pub retrievals: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Args)]
pub struct Calibrate {
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub policy: PolicyArg,
    /// A file or folder of entries that you trust
    #[arg(long, value_name = "PATH")]
    pub memories: PathBuf,
    /// Past queries, oldest first
    #[arg(long, value_name = "FILE")]
    pub queries: Option<PathBuf>,
    /// Retrievals with no poison in them [default: made from the memories and queries]
    #[arg(long, value_name = "FILE")]
    pub retrievals: Option<PathBuf>,
    /// Make a baseline for this scope alone, not for the deployment
    #[arg(long)]
    pub scope: Option<String>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Subcommand)]
pub enum Held {
    /// List the entries that wait for a decision
    List {
        #[command(flatten)]
        state: StateArg,
        /// List these instead: held, challenged, waiting, cleared, approved, released or discarded
        #[arg(long, value_delimiter = ',')]
        status: Vec<HeldStatus>,
        /// List only the entries of exactly this scope
        #[arg(long)]
        scope: Option<String>,
        #[command(flatten)]
        output: FormatArg,
    },
    /// Print one entry in full, with its verdict
    Show {
        /// Its id, from `held list`
        id: String,
        #[command(flatten)]
        state: StateArg,
        #[command(flatten)]
        output: FormatArg,
    },
    /// Let entries through: each goes to its destination, or is printed as a sealed JSON line for you to store
    Release(HeldIds),
    /// Reject entries, and remove their text from the queue
    Discard(HeldIds),
    /// Give a user's yes to a challenge; the entry is let through as `watch`
    Confirm(Answer),
    /// Give a user's no to a challenge; the entry is discarded
    Decline(Answer),
}

#[derive(Args)]
pub struct Answer {
    /// The `held` of the challenge's verdict
    pub id: String,
    /// The scope of the user who answered
    #[arg(long)]
    pub scope: Option<String>,
    #[command(flatten)]
    pub state: StateArg,
}

#[derive(Args)]
pub struct HeldIds {
    /// Their ids, from `held list`
    #[arg(required = true, value_name = "ID")]
    pub ids: Vec<String>,
    #[command(flatten)]
    pub state: StateArg,
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    pub state: StateArg,
    /// How many to print
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub last: usize,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Subcommand)]
pub enum Policy {
    /// Check a policy, its plugins and their settings
    Check(PolicyOperand),
    /// Print a policy with all that it extends merged in
    Show(PolicyOperand),
    /// Print the JSON Schema of policy files, for an editor
    Schema {
        /// Also accept this detector without a `path`, since your own program supplies it
        #[arg(long = "detector", value_name = "NAME")]
        own_detectors: Vec<String>,
    },
}

#[derive(Args)]
pub struct PolicyOperand {
    /// The same as --policy
    #[arg(value_name = "POLICY")]
    operand: Option<PathBuf>,
    #[command(flatten)]
    lookup: PolicyLookup,
}

impl PolicyOperand {
    pub fn chosen(mut self) -> PolicyLookup {
        if self.operand.is_some() {
            self.lookup.policy.policy = self.operand;
        }
        self.lookup
    }
}

#[derive(Args)]
pub struct PolicyLookup {
    #[command(flatten)]
    pub policy: PolicyArg,
    /// The folder or postgres:// URL whose remembered policy is meant, if no other is given
    #[arg(long, env = "MEMSIEVE_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
}

#[derive(Args)]
pub struct Fetch {
    #[command(flatten)]
    pub lookup: PolicyLookup,
    /// Also write a bundle to this new folder: only what the policy needs to run, for MEMSIEVE_CACHE
    #[arg(long, value_name = "DIR")]
    pub to: Option<PathBuf>,
}

#[derive(Args)]
pub struct Describe {
    #[command(flatten)]
    pub lookup: PolicyLookup,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Args)]
pub struct Export {
    /// The detector's name in the policy
    pub detector: String,
    /// The folder or postgres:// URL with the policy and the keys, which some data depends on
    #[arg(long, env = "MEMSIEVE_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyArg,
}

#[derive(Args)]
pub struct PolicyArg {
    /// A policy file, or one of default, strict, monitor, fast and paper [default: the state's last, or else default]
    #[arg(long, env = "MEMSIEVE_POLICY")]
    pub policy: Option<PathBuf>,
}

#[derive(Args)]
pub struct StateArg {
    /// The folder or postgres:// URL for baselines, history, keys and held entries
    #[arg(long, env = "MEMSIEVE_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: PathBuf,
}

#[derive(Args)]
pub struct FormatArg {
    /// How to print [default: table on a terminal, otherwise jsonl]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Jsonl,
}

impl FormatArg {
    pub fn chosen(&self) -> Format {
        self.format.unwrap_or(if io::stdout().is_terminal() { Format::Table } else { Format::Jsonl })
    }
}
