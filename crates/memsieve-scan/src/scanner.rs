//! Screens the blocks of one file.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use memsieve::{Entry, Guard, GuardBuilder, Origin, Progress};
use memsieve_input::markdown::{Block, LineStarts, blocks};

use crate::cache::{Cache, Results};
use crate::concern::Concern;
use crate::digest;
use crate::error::{Error, Result};
use crate::problem::Problem;
use crate::project::Project;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// The cache is written after so many blocks, so that a scan which is cut short has not worked in vain.
const BLOCKS_BETWEEN_SAVES: usize = 256;

/// The text of a file to scan.
pub fn read(path: &Path) -> Result<String> {
    let metadata = path.metadata().map_err(Error::file(path))?;
    if !metadata.is_file() {
        return Err(Error::file(path)(io::Error::other("it is not a plain file")));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let cause = format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::file(path)(io::Error::other(cause)));
    }
    memsieve_input::read_text(path).map_err(Error::file(path))
}

/// A guard for files. It needs no state and no calibration.
pub struct Scanner {
    guard: Guard,
    project: Project,
    cache: Option<Cache>,
}

impl Scanner {
    /// The builder must have no state, which would hold and log every block. `cache` is a folder of the user's.
    pub fn open(builder: GuardBuilder, project: Project, cache: Option<PathBuf>) -> Result<Self> {
        let guard = builder.open()?;
        let screening_id = guard.screening_id(None)?;
        let cache = cache.map(|folder| Cache::new(folder, &screening_id));
        Ok(Self { guard, project, cache })
    }

    /// Where results are cached by default.
    pub fn usual_cache() -> Option<PathBuf> {
        Some(memsieve::cache_folder().ok()?.join("scans"))
    }

    /// The problems of a file with this text, but for the blocks that it also had in its `earlier` text.
    ///
    /// `progress` advances by the text's length in all.
    pub fn scan(
        &self,
        path: &Path,
        text: &str,
        earlier: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Problem>> {
        let name = self.project.name_of(path);
        // A policy may treat files differently by their names, which are the entries' sources.
        let key_of = |block: &Block| digest(&[&name, &block.text]);
        let earlier: BTreeSet<String> = blocks(earlier).iter().map(key_of).collect();
        let all: Vec<(String, Block)> =
            blocks(text).into_iter().map(|block| (key_of(&block), block)).collect();

        let mut cached = self.cache.as_ref().map(|cache| cache.load(path)).unwrap_or_default();
        let mut results: Results = all.iter().filter_map(|(key, _)| cached.remove_entry(key)).collect();
        let changed = || all.iter().filter(|(key, _)| !earlier.contains(key));
        let unknown: BTreeMap<&String, &Block> = changed()
            .filter(|(key, _)| !results.contains_key(key))
            .map(|(key, block)| (key, block))
            .collect();
        let unknown_bytes: usize = unknown.values().map(|block| block.span.len()).sum();
        progress.advance((text.len() - unknown_bytes) as u64);

        for some in Vec::from_iter(unknown).chunks(BLOCKS_BETWEEN_SAVES) {
            results.extend(self.screen(path, &name, some, progress)?);
            if let Some(cache) = &self.cache {
                cache.store(path, &results);
            }
        }

        let starts = LineStarts::of(text);
        let problem = |(key, block): &(String, Block)| {
            let concern = results.get(key)?.clone()?;
            Some(Problem::new(&name, text, &starts, block, concern))
        };
        Ok(changed().filter_map(problem).collect())
    }

    fn screen(
        &self,
        path: &Path,
        name: &str,
        blocks: &[(&String, &Block)],
        progress: &dyn Progress,
    ) -> Result<Results> {
        // Each block has a scope of its own, so that its verdict does not depend on what was scanned before it.
        let entry = |(key, block): &(&String, &Block)| {
            Entry::new(&block.text).origin(Origin::Document).source(name).scope(*key)
        };
        let entries: Vec<Entry> = blocks.iter().map(entry).collect();
        let mut results = Results::new();
        for ((key, block), verdict) in blocks.iter().zip(self.guard.check_each(&entries)) {
            let verdict = verdict?;
            if let Some(failure) = verdict.errors.iter().find(|failure| !failure.is_ignored) {
                return Err(Error::Detector {
                    path: path.to_owned(),
                    line: block.line,
                    detector: failure.detector.clone(),
                    message: failure.message.clone(),
                });
            }
            results.insert((*key).clone(), Concern::of(&block.text, &verdict));
            progress.advance(block.span.len() as u64);
        }
        Ok(results)
    }
}
