//! The arguments of the commands that run a deployment.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use memsieve::Origin;
use memsieve::operate::Selection;

use super::{FormatArg, InputArgs, PolicyArg, StateArg};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub policy: PolicyArg,
    /// Where to listen. It speaks plain HTTP, so beyond loopback put a TLS proxy in front
    #[arg(long, env = "MEMSIEVE_LISTEN", default_value = "127.0.0.1:8731", value_name = "ADDRESS")]
    pub listen: SocketAddr,
    /// How many of the agents' requests may be in hand at once. A token gets half, and then 429
    #[arg(long, default_value_t = 256, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=400))]
    pub queue: u16,
    /// How many open held entries each token may have. Its further stopped writes get 429
    #[arg(long, env = "MEMSIEVE_MAX_HELD", default_value_t = 10_000, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_held: u32,
    /// Post each block to this URL
    #[arg(long, env = "MEMSIEVE_WEBHOOK", hide_env_values = true, value_name = "URL")]
    pub webhook: Option<String>,
    /// Sign those posts with this whsec_ secret, as Standard Webhooks has it; separate several with commas
    #[arg(long, env = "MEMSIEVE_WEBHOOK_SECRET", hide_env_values = true, value_name = "SECRET")]
    #[arg(value_delimiter = ',')]
    pub webhook_secret: Vec<String>,
}

#[derive(Subcommand)]
pub enum Token {
    /// Make a token, and print its secret, once
    Create {
        /// Whom it is for
        name: String,
        /// An agent screens, a monitor reads the metrics, and an operator does everything
        #[arg(long, default_value = "agent")]
        role: RoleName,
        /// Bind an agent to this scope, in which * matches anything; repeat for more
        #[arg(long)]
        scope: Vec<String>,
        /// Let an agent read this scope without writing it; repeat for more. With no --scope it then writes none
        #[arg(long, value_name = "SCOPE")]
        read_scope: Vec<String>,
        /// The highest origin that an agent may claim: document, tool, agent or user [default: user]
        #[arg(long, value_name = "ORIGIN")]
        max_origin: Option<Origin>,
        #[command(flatten)]
        state: StateArg,
    },
    /// List the tokens, without their secrets
    List(StateArg),
    /// End a token at once
    Revoke {
        /// Its id, from `token list`
        id: String,
        #[command(flatten)]
        state: StateArg,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RoleName {
    Agent,
    Monitor,
    Operator,
}

#[derive(Args)]
pub struct Audit {
    /// The exported store, a folder, or - for standard input
    pub file: PathBuf,
    /// The folder or postgres:// URL with the keys and baselines; it must exist [default: seals are not checked]
    #[arg(long, env = "MEMSIEVE_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyArg,
    /// Past queries, to find entries that too many retrieve [default: the entries stand in]
    #[arg(long, value_name = "FILE")]
    pub queries: Option<PathBuf>,
    /// Trusted records of `question` and `answer`, to find entries that contradict them
    #[arg(long, value_name = "FILE")]
    pub answers: Option<PathBuf>,
    /// Write the totals and the whole ranking here
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write a page with the top of the ranking here
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write each clean entry that lacks a current seal to this new file, with one
    #[arg(long, value_name = "FILE", requires = "state")]
    pub seal: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub policy: PolicyArg,
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Args)]
pub struct LookBack {
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub output: FormatArg,
}

#[derive(Args)]
pub struct Revoke {
    #[command(flatten)]
    pub look_back: LookBack,
    /// List the revocations in force instead
    #[arg(long, conflicts_with_all = ["SelectionArgs", "undo"])]
    pub list: bool,
    /// Undo the revocation of this id instead
    #[arg(long, value_name = "ID", conflicts_with = "SelectionArgs")]
    pub undo: Option<String>,
}

#[derive(Args)]
pub struct Forget {
    /// The deleted memories, each with its scope and text: a file or folder, or - for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub input: InputArgs,
}

#[derive(Args)]
pub struct Erase {
    /// The scope, in which * is no wildcard. Its held entries go too, and this cannot be undone
    #[arg(long)]
    pub scope: String,
    #[command(flatten)]
    pub state: StateArg,
}

#[derive(Args)]
pub struct SelectionArgs {
    /// Only this scope, in which * matches anything
    #[arg(long)]
    scope: Option<String>,
    /// Only this source, in which * matches anything
    #[arg(long)]
    source: Option<String>,
    /// From this time on: 2027-01-31T09:00Z, or how long ago, as 90m, 12h or 7d
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
}

impl SelectionArgs {
    pub fn chosen(&self) -> Selection {
        let Self { scope, source, since, until } = self;
        Selection { scope: scope.clone(), source: source.clone(), since: *since, until: *until, action: None }
    }
}

/// A date or a time with no offset is refused, since the zone would be a guess.
fn time(text: &str) -> Result<Timestamp, &'static str> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    time_ago(text)
        .ok_or("give a time with its offset, such as 2027-01-31T09:00Z, or an age such as 12h or 7d")
}

fn time_ago(age: &str) -> Option<Timestamp> {
    let age: Span = age.parse().ok()?;
    let age: SignedDuration = age.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Timestamp::now().checked_sub(age.abs()).ok()
}

#[derive(Args)]
pub struct CopyState {
    /// The folder with the state, which stays as it is
    pub folder: PathBuf,
    /// A postgres:// URL, or keywords such as 'host=db dbname=agents'
    pub database: PathBuf,
}
