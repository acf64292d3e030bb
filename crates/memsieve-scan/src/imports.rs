//! A memory file can load another with `@path`, whatever that one is called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use memsieve_input::markdown::{BlockKind, blocks};

use crate::discovery::MemoryFile;
use crate::locations::is_markdown;
use crate::project::resolved;

/// Agents follow imports no further than this.
const MAX_DEPTH: usize = 5;

/// A mention of one of these brings no text.
const MEDIA: [&str; 8] = ["gif", "ico", "jpeg", "jpg", "mp4", "pdf", "png", "webp"];

/// The files, followed by those that they import. An imported file need not exist yet.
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
        for path in imported_by(&importer.path, &text, root) {
            if seen.insert(path.clone()) {
                let importers = [&importer.importers[..], std::slice::from_ref(&importer.path)].concat();
                files.push(MemoryFile { path, importers });
            }
        }
    }
    files
}

/// The paths, with their links followed, that a file with this text imports.
///
/// Outside `root` only Markdown counts, so that a stranger's file cannot have a key's text reported.
pub fn imported_by(file: &Path, text: &str, root: &Path) -> Vec<PathBuf> {
    if !text.contains('@') {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for block in blocks(text).iter().filter(|block| block.kind != BlockKind::Code) {
        for name in imported_names(&block.text) {
            // If the file is a link, agents differ on which folder it is in.
            paths.extend([file.to_owned(), resolved(file)].iter().filter_map(|file| beside(file, &name)));
        }
    }
    paths.retain(|path| (path.starts_with(root) || is_markdown(path)) && !is_media(path));
    paths.dedup();
    paths
}

fn is_media(path: &Path) -> bool {
    path.extension().is_some_and(|extension| MEDIA.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// What follows each `@` that is not inside an address or a span of code.
fn imported_names(text: &str) -> Vec<String> {
    const ESCAPED_SPACE: &str = "\\ ";
    let text = text.replace(ESCAPED_SPACE, "\0");
    let mut names = Vec::new();
    for (at, _) in text.match_indices('@') {
        if text[..at].ends_with(|before: char| before.is_alphanumeric() || before == '`') {
            continue;
        }
        let mut rest =
            text[at + 1..].split(|character: char| character.is_whitespace() || "#|]@".contains(character));
        let name = rest.next().unwrap_or_default().trim_end_matches(['.', ',', ';', ':', ')', '*', '_', '~']);
        if !name.is_empty() {
            names.push(name.replace('\0', " "));
        }
    }
    names
}

fn beside(file: &Path, name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(in_home) => dirs::home_dir()?.join(in_home),
        None => file.parent()?.join(name),
    };
    Some(resolved(&path))
}
