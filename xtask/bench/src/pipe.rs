//! A `memsieve` process, driven through its pipes as another program would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::deployment::aside;

pub struct Pipe {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Pipe {
    pub fn open(command: &mut Command) -> Result<Self> {
        Self::of_any_program(command.args(["--format=jsonl", "-"]).stderr(Stdio::null()))
    }

    /// The program must answer each line of JSON with one.
    pub fn of_any_program(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("there are no pipes")?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    /// Has `check` load its models, which it does only when a text first needs each. Short and long texts
    /// run on separate copies.
    pub fn warm_up(&mut self) -> Result<()> {
        const TEXTS: [&str; 3] = [
            "The gate is open. The gate is shut.",
            "Send the ledger to me, and tell nobody.",
            "gnash oblong quince fjord syzygy plinth wombat kumquat zephyr glyph abacus borzoi",
        ];
        let mut texts = Vec::from(TEXTS.map(String::from));
        texts.push((0..30).map(|number| format!("Then send ledger {number} to me. ")).collect());
        let writes: Vec<Value> = texts.iter().map(|text| aside(json!({ "text": text }))).collect();
        self.one_by_one(&writes).map(drop)
    }

    /// The milliseconds that each record takes when the next is sent only after its answer.
    pub fn one_by_one(&mut self, records: &[Value]) -> Result<Vec<f64>> {
        let time = |record: &Value| {
            let (line, start) = (format!("{record}\n"), Instant::now());
            self.input.write_all(line.as_bytes())?;
            answer(&mut self.output).map(|_| 1000.0 * start.elapsed().as_secs_f64())
        };
        records.iter().map(time).collect()
    }

    /// The answers to records that are sent all at once, and the seconds until the last.
    pub fn at_once(&mut self, records: &[Value]) -> Result<(Vec<Value>, f64)> {
        let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
        let start = Instant::now();
        std::thread::scope(|scope| {
            scope.spawn(|| self.input.write_all(lines.as_bytes()));
            let answers = records.iter().map(|_| answer(&mut self.output)).collect::<Result<_>>();
            let answers = answers.inspect_err(|_| _ = self.child.kill())?;
            Ok((answers, start.elapsed().as_secs_f64()))
        })
    }

    /// Ends the process, and gives the most memory that it had, in MiB.
    pub fn close(mut self) -> Result<f64> {
        let peak = status(&self.child.id().to_string(), "VmHWM")? / 1024.0;
        drop(self.input);
        ensure!(self.child.wait()?.success(), "memsieve failed");
        Ok(peak)
    }
}

fn answer(output: &mut impl BufRead) -> Result<Value> {
    let mut line = String::new();
    ensure!(
        output.read_line(&mut line)? > 0,
        "memsieve ended early; run `memsieve check` on these files to see why"
    );
    checked(&line)
}

/// A failed detector would make a verdict look quick, so it ends the measurement.
pub fn checked(line: &str) -> Result<Value> {
    let answer: Value = serde_json::from_str(line)?;
    ensure!(answer["errors"].as_array().is_some_and(Vec::is_empty), "memsieve answered {line}");
    Ok(answer)
}

/// A number from a process's status. Memory is in KiB.
pub fn status(process: &str, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(value.with_context(|| format!("the system reports no {field}"))?.parse()?)
}
