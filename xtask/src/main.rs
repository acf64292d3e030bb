//! The workspace's chores. Run `cargo xtask` for the list.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

const USAGE: &str = "use one of
  cargo xtask test       fetch the models, run every test, and try the example detector
  cargo xtask lint       check formatting, clippy, the API docs and the Python scripts
  cargo xtask directive  train that detector on xtask/corpus; installs PyTorch
  cargo xtask fixtures   regenerate what the graphs are tested against; installs PyTorch";

const TORCH: [&str; 2] = ["torch==2.16.0", "transformers==5.27.1"];

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The example detector is outside the workspace, as a user's would be.
const EXAMPLE: &str = "--manifest-path=examples/detector/Cargo.toml";

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match std::env::args().nth(1).as_deref() {
        Some("test") => test(),
        Some("lint") => lint(),
        Some("directive") => run(python(&TORCH)?.args(["-B", "xtask/directive/train.py"])),
        Some("fixtures") => run(python(&TORCH)?.arg("xtask/fixtures.py")),
        _ => bail!(USAGE),
    }
}

fn test() -> Result<()> {
    // Fetching first shows progress, where a test would seem to hang.
    run(&mut memsieve(&["fetch", "--policy=strict"]))?;
    run(&mut cargo(&["test", "--workspace", "--locked"]))?;
    example_detector()
}

/// Builds the example as the detector guide says, and checks that it changes a verdict.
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
    run(cargo(&["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "--deny=warnings"))?;
    let tool = |args: &[&str]| {
        run(python(&["ruff==0.17.8", "mypy==2.5.0"])?.arg("-m").args(args).current_dir("xtask"))
    };
    tool(&["ruff", "format", "--no-cache", "--check"])?;
    tool(&["ruff", "check", "--no-cache"])?;
    tool(&["mypy", "--cache-dir=../target/mypy", "."])
}

/// Python with these packages, which are installed under `target` on first use.
fn python(packages: &[&str]) -> Result<Command> {
    let folder = std::path::absolute("target/python")?.join(packages.join("-").replace("==", ""));
    let installed = folder.join("installed");
    if !installed.exists() {
        run(Command::new(PYTHON)
            .args(["-m", "pip", "install", "--quiet", "--upgrade", "--target"])
            .arg(&folder)
            .args(packages))?;
        std::fs::write(installed, "")?;
    }
    let mut command = Command::new(PYTHON);
    command.env("PYTHONPATH", folder);
    Ok(command)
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
    ensure!(command.status()?.success(), "`{} {}` failed", command.get_program().display(), args.join(" "));
    Ok(())
}
