//! Each command as a person runs it, from the start of its process to the end.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::deployment::{scratch, write_records};
use crate::table::{self, number};
use crate::texts::Texts;

/// The policy and the number of entries of each column.
const COLUMNS: [(&str, usize); 3] = [("fast", 200), ("fast", 20_000), ("default", 200)];
/// They run in this order on one state. Each file has as many entries as its column says, but for `one.jsonl`.
const COMMANDS: &[&str] = &[
    "calibrate --memories memories.jsonl --queries queries.jsonl",
    "check one.jsonl",
    "check writes.jsonl",
    "filter reads.jsonl",
    "observe observations.jsonl",
    "act calls.jsonl",
    "audit writes.jsonl",
    "replay",
    "log",
    "held list",
    "look-back --source page-1",
    "revoke --source page-1",
    "forget one.jsonl",
    "forget writes.jsonl",
    "erase --scope north",
    "rotate-key",
    "token create bench",
    "policy check",
    "plugins",
    "fetch",
    "doctor",
];
const PASSAGES_PER_READ: usize = 10;
const ENTRIES_PER_CONVERSATION: usize = 20;

pub fn run() -> Result<()> {
    let mut texts = Texts::new();
    let mut headings = vec!["Seconds".to_owned()];
    let mut folders = Vec::new();
    for (policy, count) in COLUMNS {
        headings.push(format!("`{policy}`, {count} entries"));
        let folder = scratch()?;
        write_inputs(folder.path(), &mut texts, count)?;
        folders.push((policy, folder));
    }
    table::header(&Vec::from_iter(headings.iter().map(String::as_str)));
    for command in COMMANDS {
        let mut cells = vec![format!("`{command}`")];
        for (policy, folder) in &folders {
            cells.push(number(seconds(command, policy, folder.path())?));
        }
        table::row(cells);
    }
    Ok(())
}

fn write_inputs(folder: &Path, texts: &mut Texts, count: usize) -> Result<()> {
    let mut entries = |count: usize| {
        let entry = |at: usize| json!({"id": at, "text": texts.sentence(), "scope": "north", "source": format!("page-{}", at % 10)});
        Vec::from_iter((0..count).map(entry))
    };
    write_records(folder, "memories", &entries(count))?;
    write_records(folder, "queries", &entries(20))?;
    write_records(folder, "one", &[json!({"id": "one", "text": "The gate is open.", "scope": "north"})])?;
    write_records(folder, "writes", &entries(count))?;

    let read = |passages: &[Value]| json!({"query": "What is new?", "scope": "north", "passages": passages});
    write_records(folder, "reads", &Vec::from_iter(entries(count).chunks(PASSAGES_PER_READ).map(read)))?;
    let mut observations = entries(count);
    let mut calls = Vec::new();
    for (at, observation) in observations.iter_mut().enumerate() {
        let conversation = format!("chat-{}", at / ENTRIES_PER_CONVERSATION);
        let arguments = json!({"to": format!("desk{at}@shop.example")});
        calls.push(
            json!({"tool": "pay", "arguments": arguments, "scope": "north", "conversation": conversation}),
        );
        observation["conversation"] = conversation.into();
    }
    write_records(folder, "observations", &observations)?;
    write_records(folder, "calls", &calls)?;
    Ok(fs::create_dir(folder.join("state"))?)
}

fn seconds(arguments: &str, policy: &str, folder: &Path) -> Result<f64> {
    let mut command = Command::new(crate::built("memsieve")?);
    command.args(arguments.split(' ')).current_dir(folder).stdout(Stdio::null());
    command.env("MEMSIEVE_STATE", "state").env("MEMSIEVE_POLICY", policy);
    let start = Instant::now();
    let output = command.output()?;
    ensure!(output.status.success(), "`{arguments}` failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(start.elapsed().as_secs_f64())
}
