//! The workspace's chores. Run `cargo xtask` for the list.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

const USAGE: &str = "use one of
  cargo xtask test   fetch the models, run every test, and try the example detector
  cargo xtask lint   check formatting, clippy and the API docs";

/// The example detector is outside the workspace, as a user's would be.
const EXAMPLE: &str = "--manifest-path=examples/detector/Cargo.toml";

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match std::env::args().nth(1).as_deref() {
        Some("test") => test(),
        Some("lint") => lint(),
        _ => bail!(USAGE),
    }
}

fn test() -> Result<()> {
    // Fetching first shows progress, where a test would seem to hang.
    run(&mut memsieve(&["fetch", "--policy=strict"]))?;
    run(&mut cargo(&["test", "--workspace", "--locked"]))?;
    example_detector()
}

/// Builds the example as its README says, and checks that it changes a verdict.
fn example_detector() -> Result<()> {
    // The workspace's versions, so that a new release of a dependency cannot break this run.
    std::fs::copy("Cargo.lock", "examples/detector/Cargo.lock")?;
    for task in ["test", "build"] {
        run(&mut cargo(&[task, EXAMPLE, "--target-dir=examples/detector/target"]))?;
    }
    let policy = "examples/detector/target/policy.toml";
    let text = std::fs::read_to_string("examples/detector/policy.toml")?;
    let library = format!("debug/{DLL_PREFIX}payee_change{DLL_SUFFIX}");
    std::fs::write(policy, text.replace("target/debug/libpayee_change.so", &library))?;

    let status = |policy| {
        memsieve(&[
            "check",
            "examples/detector/writes.txt",
            "--fail-on=quarantine",
            "--format=table",
            "--policy",
            policy,
        ])
        .status()
    };
    ensure!(status("fast")?.code() == Some(0), "the example's writes should pass without its detector");
    ensure!(status(policy)?.code() == Some(1), "the example detector should stop a write");
    Ok(())
}

fn lint() -> Result<()> {
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(&mut cargo(&["fmt", EXAMPLE, "--check"]))?;
    run(&mut cargo(&["clippy", "--workspace", "--all-targets", "--locked", "--", "--deny=warnings"]))?;
    run(&mut cargo(&["clippy", EXAMPLE, "--all-targets", "--", "--deny=warnings"]))?;
    run(cargo(&["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "--deny=warnings"))
}

fn memsieve(args: &[&str]) -> Command {
    cargo(&[&["run", "--bin=memsieve", "--"], args].concat())
}

fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    // `cargo run` sets these for xtask. Build scripts watch them, and would all run again.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command.args(args);
    command
}

fn run(command: &mut Command) -> Result<()> {
    let args: Vec<_> = command.get_args().map(|arg| arg.to_string_lossy().into_owned()).collect();
    ensure!(command.status()?.success(), "`cargo {}` failed", args.join(" "));
    Ok(())
}
