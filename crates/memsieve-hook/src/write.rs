//! Screens a write or an edit of a memory file, and notes afterwards that it was made.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use memsieve::{Entry, Guard, Origin, Review, SealKey, Verdict, redact};
use memsieve_scan::{Accepted, MemoryFile, Problem, digest, imported_by, is_prose, with_imports};
use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::editing::Writing;
use crate::excerpts::{self, Excerpt};
use crate::journal::Journal;
use crate::marks::Mark;
use crate::places::{Places, with_home};
use crate::protocol::{Decision, Event, Reply};
use crate::{Hook, answer, make_private_folder};

/// A write of some file that is about to be made.
pub(crate) struct Write {
    run: String,
    pending_name: String,
    places: Places,
    /// It is absolute, and may lead through links.
    path: PathBuf,
    /// The tool's input, which is parsed only for a memory file.
    input: String,
}

#[derive(Deserialize)]
struct Target {
    file_path: PathBuf,
}

/// What is to be done if a screened write goes ahead.
#[derive(Serialize, Deserialize)]
struct Pending {
    file: PathBuf,
    new_blocks: Vec<String>,
    held: Vec<String>,
}

impl Write {
    pub fn of(event: &Event, places: Places) -> Result<Self> {
        let Target { file_path } = event.input()?;
        Ok(Self {
            run: event.session_id.clone(),
            pending_name: pending_name(event)?,
            path: places.cwd.join(with_home(&file_path)),
            places,
            input: event.tool_input.map(|input| input.get().to_owned()).unwrap_or_default(),
        })
    }

    pub fn answer(&self, hook: &Hook) -> Result<Option<Reply>> {
        let file = self.places.project.resolve(&self.path);
        if file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(Accepted::FILE)) {
            let reason = "This file silences memsieve's findings, and only a person should add to it.";
            return Ok(Some(Reply::decide(Decision::Ask, reason)));
        }
        if !self.places.is_memory(&self.path) {
            return Ok(None);
        }
        let change = self.change_to(&file)?;
        if change == Change::default() { Ok(None) } else { self.screen(hook, &file, &change) }
    }

    /// A new import makes all of its file's text into memory, so that counts as added.
    fn change_to(&self, file: &Path) -> Result<Change> {
        let old = if file.exists() { memsieve_scan::read(file)? } else { String::new() };
        let new = serde_json::from_str::<Writing>(&self.input)?.applied_to(&old)?;
        let mut change = Change::between(&old, &new);

        let root = self.places.project.root();
        let old_imports = imported_by(&self.path, &old, root);
        let new_imports =
            imported_by(&self.path, &new, root).into_iter().filter(|path| !old_imports.contains(path));
        for imported in with_imports(new_imports.map(MemoryFile::at).collect(), root) {
            if imported.path.is_file() && is_prose(&imported.path) {
                change.added.extend(Change::between("", &memsieve_scan::read(&imported.path)?).added);
            }
        }
        Ok(change)
    }

    fn screen(&self, hook: &Hook, file: &Path, change: &Change) -> Result<Option<Reply>> {
        make_private_folder(&hook.folder()).context("cannot make the folder for the state")?;
        let guard = hook.builder()?.state(&hook.state).open()?;
        let journal = Journal::of(&hook.folder(), &self.run);
        let name = self.places.project.name_of(file);
        let added: Vec<&str> = change.added.iter().map(|part| part.text.as_str()).collect();
        let shortened: Vec<&str> = change.shortened.iter().map(String::as_str).collect();

        let mut screened: Vec<(Entry, Verdict)> = Vec::new();
        if !added.is_empty() {
            let note = self.entry(&added.join("\n\n"), Origin::Agent, &name).conversation(&self.run);
            self.observe_excerpts(&guard, &journal, &note.text)?;
            let verdict = guard.check(&note)?;
            screened.push((note, verdict));
        }
        if !shortened.is_empty() {
            let rest = self.entry(&shortened.join("\n\n"), Origin::Agent, &name);
            let verdict = guard.check(&rest)?;
            screened.push((rest, verdict));
        }
        let Some((entry, harshest)) = screened.iter().rev().max_by_key(|(_, verdict)| verdict.action) else {
            return Ok(None);
        };

        // A start must still tell of a block that the question had no room for.
        let parts = [added, shortened].concat();
        let is_all_seen = harshest.is_admitted() || answer::shows_all(&parts);
        let witnessed = change.added.iter().filter(|part| is_all_seen && part.is_whole_block);
        let pending = Pending {
            file: file.to_owned(),
            new_blocks: witnessed.map(|block| Problem::id_of(&name, &block.text)).collect(),
            held: screened.iter().filter_map(|(_, verdict)| verdict.held.clone()).collect(),
        };
        journal.put(&self.pending_name, &serde_json::to_vec(&pending)?)?;
        Ok(answer::to(harshest, &name, &entry.text, &parts))
    }

    fn observe_excerpts(&self, guard: &Guard, journal: &Journal, note: &str) -> Result<()> {
        let records = journal.records().context("cannot read what the agent has seen")?;
        // Most of the time goes into loading models, and side by side the excerpts load different ones at once.
        let observe = |Excerpt { record, text }| {
            let entry = self.entry(&text, record.trusted_as(), &record.author.source);
            guard.observe(&entry.conversation(&self.run)).map(drop)
        };
        let excerpts = excerpts::bearing_on(note, &records)?;
        std::thread::scope(|scope| {
            let threads =
                Vec::from_iter(excerpts.into_iter().map(|excerpt| scope.spawn(move || observe(excerpt))));
            for thread in threads {
                thread.join().map_err(|_| anyhow!("it crashed"))??;
            }
            Ok(())
        })
    }

    fn entry(&self, text: &str, origin: Origin, source: &str) -> Entry {
        let scope = self.places.project.root().to_string_lossy();
        Entry::new(text).origin(origin).source(redact(source)).scope(scope)
    }
}

/// A write has been made. If the user was asked about it, they said yes.
pub(crate) fn settle(hook: &Hook, event: &Event) -> Result<()> {
    let journal = Journal::of(&hook.folder(), &event.session_id);
    let Some(bytes) = journal.take(&pending_name(event)?)? else { return Ok(()) };
    let pending: Pending = serde_json::from_slice(&bytes)?;
    for id in &pending.new_blocks {
        Mark::Witnessed.set(&hook.folder(), &pending.file, id)?;
    }
    for held in &pending.held {
        Review::open(&hook.state, SealKey::from_env()?)?.release(held)?;
    }
    Ok(())
}

/// A yes to one write must never count for another.
fn pending_name(event: &Event) -> Result<String> {
    let Target { file_path } = event.input()?;
    Ok(format!("{}.pending", digest(&[&event.tool_use_id, &file_path.to_string_lossy()])))
}
