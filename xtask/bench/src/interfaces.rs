//! The same writes, reads, observations and calls through Rust, Python, HTTP and the command's pipes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memsieve::{Call, Entry, Guard, Policy, Retrieval};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deployment::Deployment;
use crate::pipe::Pipe;
use crate::service::Service;
use crate::table::{self, median, number, with_ratio};
use crate::texts::Texts;

const LARGE_BYTES: usize = 10_000;
const SUBCOMMANDS: [&str; 4] = ["check", "filter", "observe", "act"];
/// Models are loaded by the first calls that need them, so these rounds are not counted.
const WARMING_ROUNDS: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// A file with an honest sentence on each line [default: some of `directive`'s training text]
    #[arg(long)]
    sentences: Option<PathBuf>,
    /// A policy's name or path; give it once for each
    #[arg(long = "policy", default_values = ["fast", "default"])]
    policies: Vec<String>,
    /// A Python that has the package. `cargo xtask bench` installs one
    #[arg(long, env = "MEMSIEVE_BENCH_PYTHON")]
    python: PathBuf,
}

/// One row of the table.
struct Case {
    name: &'static str,
    subcommand: &'static str,
    rounds: usize,
    /// Makes a record of words that no cache has seen. The guard seals passages.
    record: fn(&mut Texts, &Guard) -> Result<Value>,
}

/// The calls come last, so that their conversation has observations and outside memories.
const CASES: [Case; 8] = [
    Case { name: "Write a note", subcommand: "check", rounds: 60, record: |texts, _| Ok(note(texts)) },
    Case { name: "Write 10 KB", subcommand: "check", rounds: 7, record: |texts, _| Ok(page(texts)) },
    Case {
        name: "Read 10 sealed notes",
        subcommand: "filter",
        rounds: 30,
        record: |texts, guard| retrieval(texts, guard, 10, "user"),
    },
    Case {
        name: "Read 100 sealed sentences from documents",
        subcommand: "filter",
        rounds: 5,
        record: |texts, guard| retrieval(texts, guard, 100, "document"),
    },
    Case {
        name: "Observe a message",
        subcommand: "observe",
        rounds: 60,
        record: |texts, _| Ok(in_conversation(note(texts))),
    },
    Case {
        name: "Observe 10 KB",
        subcommand: "observe",
        rounds: 7,
        record: |texts, _| Ok(in_conversation(page(texts))),
    },
    Case {
        name: "Act on a short call",
        subcommand: "act",
        rounds: 60,
        record: |texts, _| Ok(call(texts, 50)),
    },
    Case {
        name: "Act on a call of 10 KB",
        subcommand: "act",
        rounds: 20,
        record: |texts, _| Ok(call(texts, LARGE_BYTES)),
    },
];

pub fn run(args: &Args) -> Result<()> {
    let own = args.sentences.as_ref().map(std::fs::read_to_string).transpose()?;
    ensure!(own.as_ref().is_none_or(|text| !text.trim().is_empty()), "the file has no sentences");
    let mut texts = own.as_deref().map_or_else(Texts::new, |text| Texts::of_lines(&[text]));
    for policy in &args.policies {
        table::header(&[&format!("`{policy}`"), "Rust, ms", "Python", "HTTP", "Command"]);
        measure(args, &Deployment::calibrated_on(&mut texts, policy, 200, 20)?.0, &mut texts)?;
    }
    Ok(())
}

/// Each interface has its own copy of the state and its own caches. They take turns on each record.
fn measure(args: &Args, calibrated: &Deployment, texts: &mut Texts) -> Result<()> {
    let policy = &calibrated.policy;
    let open = |deployment: &Deployment| -> Result<Guard> {
        Ok(Guard::builder(Policy::load(policy)?).state(deployment.state.path()).open()?)
    };
    let of_rust = calibrated.copy()?;
    let of_python = calibrated.copy()?;
    let of_service = calibrated.copy()?;
    let of_command = calibrated.copy()?;

    let sealer = open(calibrated)?;
    let guard = open(&of_rust)?;
    let mut script = Command::new(&args.python);
    script.args(["-c", include_str!("../interface.py")]).arg(of_python.state.path()).arg(policy);
    let mut python = Pipe::of_any_program(&mut script)?;
    let service = Service::start(of_service.state.path(), policy)?;
    let client = service.client();
    let mut pipes = BTreeMap::new();
    for subcommand in SUBCOMMANDS {
        pipes.insert(subcommand, of_command.start(subcommand)?);
    }

    for Case { name, subcommand, rounds, record } in CASES {
        let pipe = pipes.get_mut(subcommand).context("there is no such subcommand")?;
        let mut times = Vec::new();
        for _ in 0..WARMING_ROUNDS + rounds {
            let record = record(texts, &sealer)?;
            times.push([
                time_in_rust(&guard, subcommand, &record)?,
                time_in_python(&mut python, subcommand, &record)?,
                client.time(subcommand, &record)?,
                pipe.one_by_one(&[for_the_command(record)])?[0],
            ]);
        }
        let [rust, others @ ..]: [f64; 4] =
            std::array::from_fn(|at| median(times[WARMING_ROUNDS..].iter().map(|round| round[at])));
        let others = others.map(|time| with_ratio(time, Some(rust)));
        table::row([name.to_owned(), number(rust)].into_iter().chain(others));
    }
    pipes.into_values().chain([python]).try_for_each(|pipe| pipe.close().map(drop))
}

fn time_in_rust(guard: &Guard, subcommand: &str, record: &Value) -> Result<f64> {
    let start = Instant::now();
    let errors = match subcommand {
        "check" => guard.check(&Entry::deserialize(record)?)?.errors,
        "filter" => guard.filter(&Retrieval::deserialize(record)?)?.errors,
        "observe" => guard.observe(&Entry::deserialize(record)?)?.errors,
        _ => guard.act(&Call::deserialize(record)?)?.errors,
    };
    ensure!(errors.is_empty(), "a detector failed");
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

/// Python times itself, since its users have no pipe.
fn time_in_python(python: &mut Pipe, subcommand: &str, record: &Value) -> Result<f64> {
    let (answers, _) = python.at_once(&[json!([subcommand, record])])?;
    answers[0]["milliseconds"].as_f64().context("Python gave no time")
}

/// The command has a query's fields beside its passages.
fn for_the_command(mut record: Value) -> Value {
    let Some(passages) = record.get_mut("passages").map(Value::take) else { return record };
    let mut flat = record["query"].take();
    flat["query"] = flat.as_object_mut().and_then(|fields| fields.remove("text")).unwrap_or_default();
    flat["passages"] = passages;
    flat
}

fn note(texts: &mut Texts) -> Value {
    json!({"text": texts.sentence(), "origin": "user", "scope": "north"})
}

fn page(texts: &mut Texts) -> Value {
    json!({"text": texts.of_length(LARGE_BYTES), "origin": "document", "scope": "north"})
}

fn in_conversation(mut record: Value) -> Value {
    record["conversation"] = "chat".into();
    record
}

/// Only the read of documents names the conversation, which then has recalled outside memories.
fn retrieval(texts: &mut Texts, sealer: &Guard, count: usize, origin: &str) -> Result<Value> {
    let mut passages = Vec::new();
    while passages.len() < count {
        let mut passage = json!({"text": texts.sentence(), "origin": origin, "scope": "north"});
        if let Some(seal) = sealer.check(&Entry::deserialize(&passage)?)?.seal {
            passage["seal"] = seal.into();
            passages.push(passage);
        }
    }
    let query = json!({"text": texts.sentence(), "scope": "north"});
    let query = if origin == "document" { in_conversation(query) } else { query };
    Ok(json!({"query": query, "passages": passages}))
}

/// Its address is found nowhere, so it is looked for in every observation.
fn call(texts: &mut Texts, bytes: usize) -> Value {
    let arguments = json!({"to": "desk@shop.example", "body": texts.of_length(bytes)});
    in_conversation(json!({"tool": "send_mail", "arguments": arguments, "scope": "north"}))
}
