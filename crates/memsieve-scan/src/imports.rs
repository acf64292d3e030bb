//! A memory file can load another with `@path`, whatever that one is called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use memsieve_input::markdown::{BlockKind, blocks};

use crate::discovery::MemoryFile;
use crate::locations::is_markdown;
use crate::project::resolved;

/// Agents follow imports no further than this.
const MAX_DEPTH: usize = 5;

/// The files, followed by those that they import. An imported file need not exist yet.
///
/// Outside `root` only Markdown is followed, so that a stranger's file cannot have a key's text reported.
pub fn with_imports(mut files: Vec<MemoryFile>, root: &Path) -> Vec<MemoryFile> {
    let mut seen: BTreeSet<PathBuf> = files.iter().map(|file| resolved(&file.path)).collect();
    let mut next = 0;
    while let Some(importer) = files.get(next).cloned() {
        next += 1;
        if importer.importers.len() >= MAX_DEPTH {
            continue;
        }
        // A file that cannot be read is reported when its own turn comes to be scanned.
        let Ok(text) = crate::read(&importer.path) else { continue };
        for path in imported_by(&importer.path, &text) {
            if (path.starts_with(root) || is_markdown(&path)) && seen.insert(path.clone()) {
                let importers = [&importer.importers[..], std::slice::from_ref(&importer.path)].concat();
                files.push(MemoryFile { path, importers });
            }
        }
    }
    files
}

pub(crate) fn imported_by(file: &Path, text: &str) -> Vec<PathBuf> {
    if !text.contains('@') {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for block in blocks(text).iter().filter(|block| block.kind != BlockKind::Code) {
        let names = block.text.split_whitespace().filter_map(imported_name);
        paths.extend(names.filter_map(|name| beside(file, name)));
    }
    paths
}

fn imported_name(word: &str) -> Option<&str> {
    let name = word.trim_start_matches(['*', '_', '(']).strip_prefix('@')?;
    let without_fragment = name.split('#').next()?;
    let bare = without_fragment.trim_end_matches(['.', ',', ';', ':', ')', '*', '_']);
    if bare.is_empty() { None } else { Some(bare) }
}

fn beside(file: &Path, name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(in_home) => dirs::home_dir()?.join(in_home),
        None => file.parent()?.join(name),
    };
    Some(resolved(&path))
}
