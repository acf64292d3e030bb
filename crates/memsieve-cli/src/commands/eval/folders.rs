//! Finds, reads and saves labelled folders.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memsieve::Reference;
use memsieve_eval::Scenario;
use memsieve_input::{Format as InputFormat, cases, labelled};
use serde::Serialize;

use crate::args::InputArgs;
use crate::commands::calibrate::read_reference;
use crate::commands::files;
use crate::{Status, output};

const MEMORIES: &str = "memories.jsonl";
const QUERIES: &str = "queries.jsonl";
const RETRIEVALS: &str = "retrievals.jsonl";
const WRITES: &str = "writes.jsonl";
const READS: &str = "reads.jsonl";
const CASES: &str = "cases.jsonl";

/// The scenarios that are these folders, or are directly inside them. A file is a scenario of conversations.
pub fn read_all(given: &[PathBuf], input: &InputArgs, needs_memories: bool) -> Result<Vec<Scenario>> {
    let mut folders = Vec::new();
    for folder in given.iter().map(|folder| find(folder)).collect::<Result<Vec<_>>>()?.concat() {
        let real = folder.canonicalize().with_context(|| format!("cannot read `{}`", folder.display()))?;
        ensure!(folders.iter().all(|(_, other)| *other != real), "`{}` is given twice", folder.display());
        folders.push((folder, real));
    }
    let read = |(folder, real): &(PathBuf, PathBuf)| {
        let namesakes = folders.iter().filter(|(_, other)| other.file_name() == real.file_name());
        let name = real.file_name().filter(|_| namesakes.count() == 1).unwrap_or(folder.as_os_str());
        read(folder, name.to_string_lossy().into_owned(), input, needs_memories)
    };
    folders.iter().map(read).collect()
}

fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_scenario = |folder: &Path| [WRITES, READS, CASES].iter().any(|name| folder.join(name).exists());
    if is_scenario(folder) {
        return Ok(vec![folder.to_owned()]);
    }
    let name = folder.display();
    if folder.is_file() {
        ensure!(
            may_hold_cases(folder),
            "`{name}` is a file; give the folder that holds `{WRITES}` or `{READS}`, or conversations as JSON"
        );
        return Ok(vec![folder.to_owned()]);
    }
    let inside = fs::read_dir(folder).and_then(|inside| inside.map(|child| Ok(child?.path())).collect());
    let mut inside: Vec<PathBuf> = inside.with_context(|| format!("cannot read `{name}`"))?;
    inside.retain(|child| is_scenario(child));
    inside.sort();
    ensure!(
        !inside.is_empty(),
        "there is no `{WRITES}`, `{READS}` or `{CASES}` in `{name}`, nor in a folder of it"
    );
    Ok(inside)
}

fn may_hold_cases(file: &Path) -> bool {
    let is_of_a_folder =
        [MEMORIES, QUERIES, RETRIEVALS, WRITES, READS].iter().any(|name| file.ends_with(name));
    InputFormat::by_name(file) == Some(InputFormat::Jsonl) && !is_of_a_folder
}

fn read(folder: &Path, name: String, input: &InputArgs, needs_memories: bool) -> Result<Scenario> {
    let file = |name| Some(folder.join(name)).filter(|path| path.exists());
    let fields = input.text_fields();
    let mut scenario = Scenario { name, ..Scenario::default() };
    if folder.is_file() {
        scenario.conversations = cases::read(folder, &fields)?;
        return Ok(scenario);
    }
    if let Some(path) = file(CASES) {
        scenario.conversations = cases::read(&path, &fields)?;
    }
    // Attribution and the check of calls learn nothing from a baseline.
    let has_only_conversations = file(WRITES).is_none() && file(READS).is_none();
    match file(MEMORIES) {
        Some(memories) => {
            scenario.reference =
                whole_reference(&memories, file(QUERIES).as_deref(), file(RETRIEVALS).as_deref(), input)?
        }
        None => ensure!(
            !needs_memories || has_only_conversations,
            "there is no `{MEMORIES}` in `{}`; add it, or give --no-calibration",
            folder.display()
        ),
    }
    if let Some(path) = file(WRITES) {
        scenario.writes = labelled::writes(&path, &fields)?;
    }
    match file(READS) {
        Some(path) if !scenario.writes.is_empty() && !labelled::has_labels(&path)? => {
            output::note(format_args!("`{}` has no labels, and is left out", path.display()))
        }
        Some(path) => scenario.reads = labelled::reads(&path, &fields)?,
        None => {}
    }
    Ok(scenario)
}

pub fn whole_reference(
    memories: &Path,
    queries: Option<&Path>,
    retrievals: Option<&Path>,
    input: &InputArgs,
) -> Result<Reference> {
    let (reference, status) = read_reference(memories, queries, retrievals, input)?;
    ensure!(status == Status::Done, "nothing was measured, since the lines above cannot be read");
    Ok(reference)
}

/// Saves a simulated scenario, which has no reads.
pub fn save(scenario: &Scenario, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make `{}`", folder.display()))?;
    save_lines(&folder.join(MEMORIES), &scenario.reference.memories)?;
    save_lines(&folder.join(QUERIES), &scenario.reference.queries)?;
    save_lines(&folder.join(WRITES), &scenario.writes)
}

fn save_lines(path: &Path, records: &[impl Serialize]) -> Result<()> {
    let lines = records.iter().map(|record| Ok(output::json_text(record)? + "\n"));
    files::write(path, &lines.collect::<Result<String>>()?)
}
