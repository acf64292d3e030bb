//! What `memsieve scan` takes, and what `memsieve hook` adds to an agent's tool calls.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::table::{self, median, number};
use crate::texts::Texts;

const ROUNDS: usize = 5;
const SCANNED_BYTES: usize = 1_000_000;

pub fn run() -> Result<()> {
    let project = tempfile::tempdir()?;
    let project = project.path();
    let mut texts = Texts::new();
    let mut row = |what: &str, time: &mut dyn FnMut(&mut Texts) -> Result<f64>| -> Result<()> {
        let times = (0..ROUNDS).map(|_| time(&mut texts)).collect::<Result<Vec<f64>>>()?;
        table::row([what.to_owned(), number(median(times))]);
        Ok(())
    };

    table::header(&["The hook, on", "Median, ms"]);
    row("A prompt", &mut |texts| {
        hook(project, "UserPromptSubmit", json!({ "prompt": texts.of_length(300) }))
    })?;
    row("A write of a source file", &mut |texts| write(project, "main.rs", &texts.of_length(10_000)))?;
    row("A rule's write, after prompts alone", &mut |texts| write(project, "CLAUDE.md", &texts.sentence()))?;
    for bytes in [1_000, 1_000_000, 10_000_000] {
        row(&format!("A result of {bytes} bytes"), &mut |texts| {
            result(project, "Read", &texts.of_length(bytes))?;
            result(project, "WebFetch", &texts.of_length(bytes))
        })?;
        row("A rule's write after ten of those", &mut |texts| {
            write(project, "CLAUDE.md", &texts.sentence())
        })?;
    }
    row("A write of 2 KB after all those", &mut |texts| {
        write(project, "CLAUDE.md", &texts.of_length(2_000))
    })?;

    let mut markdown = String::new();
    while markdown.len() < SCANNED_BYTES {
        markdown += &format!("- {}\n", texts.sentence());
    }
    std::fs::write(project.join("AGENTS.md"), markdown)?;
    table::header(&["`scan` of 1 MB", "Seconds"]);
    for what in ["The first time", "Again"] {
        table::row([what.to_owned(), number(time(project, &["scan", "--fail-on=block"], "")? / 1000.0)]);
    }
    Ok(())
}

fn result(project: &Path, tool: &str, text: &str) -> Result<f64> {
    hook(project, "PostToolUse", json!({ "tool_name": tool, "tool_input": {}, "tool_response": text }))
}

fn write(project: &Path, file: &str, text: &str) -> Result<f64> {
    let input = json!({ "file_path": file, "content": text });
    hook(project, "PreToolUse", json!({ "tool_name": "Write", "tool_input": input }))
}

fn hook(project: &Path, name: &str, mut event: Value) -> Result<f64> {
    event["hook_event_name"] = json!(name);
    event["session_id"] = json!("run");
    event["cwd"] = json!(project);
    time(project, &["hook", "--state=state"], &event.to_string())
}

/// The milliseconds from the start of the process to its end.
fn time(project: &Path, args: &[&str], input: &str) -> Result<f64> {
    let mut command = Command::new(crate::built("memsieve")?);
    command
        .args(args)
        .current_dir(project)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn()?;
    child.stdin.take().context("there is no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let elapsed = start.elapsed();
    // A failure would make the hook look quick.
    let reply = String::from_utf8_lossy(&output.stdout);
    let has_failed = reply.contains("memsieve could not") || reply.contains("memsieve failed");
    ensure!(output.status.success() && !has_failed, "`memsieve {}` failed: {reply}", args[0]);
    Ok(1000.0 * elapsed.as_secs_f64())
}
