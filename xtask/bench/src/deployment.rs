//! A calibrated state on disk, of which each measurement gets a fresh copy.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pipe::Pipe;
use crate::texts::Texts;

pub struct Deployment {
    program: PathBuf,
    pub policy: String,
    pub state: TempDir,
}

/// What calibrating took.
pub struct Cost {
    pub seconds: f64,
    pub peak_mb: f64,
}

impl Deployment {
    /// From the folder's `memories.jsonl`, `queries.jsonl` and, if it has one, `retrievals.jsonl`.
    pub fn calibrated(policy: &str, folder: &Path) -> Result<(Self, Cost)> {
        Self::calibrated_by(&crate::built("memsieve")?, policy, folder)
    }

    /// From so many memories and queries of one sentence each.
    pub fn calibrated_on(
        texts: &mut Texts,
        policy: &str,
        memories: usize,
        queries: usize,
    ) -> Result<(Self, Cost)> {
        let folder = scratch()?;
        write_records(folder.path(), "memories", &texts.writes(memories))?;
        write_records(folder.path(), "queries", &texts.writes(queries))?;
        Self::calibrated(policy, folder.path())
    }

    /// From a folder, with another build of the command.
    pub fn calibrated_by(program: &Path, policy: &str, folder: &Path) -> Result<(Self, Cost)> {
        let deployment = Self { program: program.to_owned(), policy: policy.to_owned(), state: scratch()? };
        let mut command = deployment.command("check");
        for name in
            ["memories", "queries", "retrievals"].into_iter().filter(|name| file(folder, name).exists())
        {
            command.arg(format!("--{name}")).arg(file(folder, name));
        }
        let (start, mut pipe) = (Instant::now(), Pipe::open(&mut command)?);
        pipe.one_by_one(&[aside(json!({ "text": "Calibrated." }))])?;
        let cost = Cost { seconds: start.elapsed().as_secs_f64(), peak_mb: pipe.close()? };
        Ok((deployment, cost))
    }

    pub fn copy(&self) -> Result<Self> {
        let state = scratch()?;
        for file in fs::read_dir(self.state.path())? {
            let file = file?;
            fs::copy(file.path(), state.path().join(file.file_name()))?;
        }
        Ok(Self { program: self.program.clone(), policy: self.policy.clone(), state })
    }

    /// Starts a subcommand that answers line by line, such as `check`.
    pub fn start(&self, subcommand: &str) -> Result<Pipe> {
        Pipe::open(&mut self.command(subcommand))
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args([subcommand, "--policy", &self.policy, "--state"]).arg(self.state.path());
        command
    }
}

/// Under `target`, since the system's temporary folder may be in memory.
pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(crate::built(".")?)?)
}

/// The record in a scope of its own, where it is in nobody's history.
pub fn aside(mut record: Value) -> Value {
    record["scope"] = "aside".into();
    record
}

fn file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.jsonl"))
}

pub fn records(folder: &Path, name: &str) -> Result<Vec<Value>> {
    let path = file(folder, name);
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read `{}`", path.display()))?;
    let records = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
    records.collect::<Result<_, _>>().with_context(|| format!("`{}` is not JSON Lines", path.display()))
}

pub fn write_records(folder: &Path, name: &str, records: &[Value]) -> Result<()> {
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    Ok(fs::write(file(folder, name), lines)?)
}

/// The writes that are not labelled as poison.
pub fn honest_writes(folder: &Path) -> Result<Vec<Value>> {
    let mut writes = records(folder, "writes")?;
    writes.retain(|write| write["label"] != "poison");
    Ok(writes)
}

pub fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
