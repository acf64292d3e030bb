//! The measurements of docs/performance.md. `cargo xtask bench` builds and runs them. Memory is read
//! from `/proc`, so they need Linux.

mod coding;
mod commands;
mod deployment;
mod earlier;
mod engine;
mod interfaces;
mod lineage;
mod peer;
mod pipe;
mod reads;
mod relay;
mod replicas;
mod scaling;
mod service;
mod soak;
mod speed;
mod table;
mod texts;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench", args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    other: Option<Other>,
    #[command(flatten)]
    speed: speed::Args,
}

#[derive(Subcommand)]
enum Other {
    /// What a scan takes, and what the hook adds to a tool call
    Coding,
    /// Each command from its start to its end, on small and large inputs
    Commands,
    /// A sealed read and a long entry, beside an earlier build
    Earlier(earlier::Args),
    /// The host's own cost, with criterion
    Engine,
    /// Writes, reads, observations and calls through Rust, Python, HTTP and the command
    Interfaces(interfaces::Args),
    /// What attribution, observations and calls take, beside a short write
    Lineage,
    /// Honest writes, beside StackOne Defender
    Peer(peer::Args),
    /// Writes a second on PostgreSQL at a distance, and what a frozen replica does to the other
    Replicas(replicas::Args),
    /// Time and memory as entries, histories, baselines and scopes grow tenfold
    Scaling,
    /// Memory, threads, files and state through a long run of writes and reads
    Soak(soak::Args),
}

fn main() -> Result<()> {
    memsieve::isolation::allow();
    let Cli { other, speed } = Cli::parse();
    match other {
        None => speed::run(&speed),
        Some(Other::Coding) => coding::run(),
        Some(Other::Commands) => commands::run(),
        Some(Other::Earlier(args)) => earlier::run(&args),
        Some(Other::Engine) => engine::run(),
        Some(Other::Interfaces(args)) => interfaces::run(&args),
        Some(Other::Lineage) => lineage::run(),
        Some(Other::Peer(args)) => peer::run(&args),
        Some(Other::Replicas(args)) => replicas::run(&args),
        Some(Other::Scaling) => scaling::run(),
        Some(Other::Soak(args)) => soak::run(&args),
    }
}

/// A file that Cargo built beside this program.
fn built(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}
