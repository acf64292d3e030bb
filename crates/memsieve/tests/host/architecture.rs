//! The host is laid out as `docs/architecture.md` says.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::workspace;

fn page() -> String {
    fs::read_to_string(workspace().join("docs/architecture.md")).unwrap()
}

/// The modules in the page's table of the host, from the lowest layer up.
fn layers() -> Vec<String> {
    let page = page();
    let section = page.split("## The host").nth(1).unwrap().split("\n## ").next().unwrap();
    let first_cells = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    first_cells.map(|name| name.trim_end_matches('/').trim_end_matches(".rs").to_owned()).collect()
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(children) => children.flat_map(|child| files_under(&child.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each source file's path from `src`, with its code less its comments and tests.
fn sources() -> Vec<(String, String)> {
    let root = workspace().join("crates/memsieve/src");
    let mut sources = Vec::new();
    for file in files_under(&root) {
        let name = file.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        if name.ends_with(".rs") && name != "lib.rs" && !name.ends_with("tests.rs") {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]").next().unwrap().lines();
            sources.push((name, code.filter(|line| !line.trim_start().starts_with("//")).collect()));
        }
    }
    sources
}

fn module_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// The first name of each path from the crate's root.
fn modules_used_by(code: &str) -> Vec<&str> {
    let mut used = Vec::new();
    for path in code.split("crate::").skip(1) {
        match path.strip_prefix('{') {
            Some(group) => used.extend(group.split('}').next().unwrap().split(',').map(str::trim)),
            None => used.extend(path.split(|c: char| !c.is_alphanumeric() && c != '_').next()),
        }
    }
    used
}

#[test]
fn the_page_names_every_crate_module_and_file() {
    let sources = sources();
    let modules = BTreeSet::from_iter(sources.iter().map(|(file, _)| module_of(file).to_owned()));
    assert_eq!(BTreeSet::from_iter(layers()), modules);

    let page = page();
    for (file, _) in sources.iter().filter(|(file, _)| file.contains('/')) {
        let row = page.lines().find(|line| line.starts_with(&format!("| `{}/`", module_of(file)))).unwrap();
        let part = file.split(['/', '.']).nth(1).unwrap();
        assert!(
            part == "mod" || row.contains(&format!("`{part}`")) || row.contains(&format!("`{part}/`")),
            "{file}"
        );
    }
    for folder in fs::read_dir(workspace().join("crates")).unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        assert!(page.contains(&format!("| `crates/{name}` |")), "{name}");
    }
}

#[test]
fn a_module_uses_only_those_below_it() {
    let layers = layers();
    for (file, code) in sources() {
        let own_layer = layers.iter().position(|layer| layer == module_of(&file)).unwrap();
        for used in modules_used_by(&code) {
            assert!(layers[..=own_layer].iter().any(|layer| layer == used), "{file} uses `{used}`");
        }
    }
}

#[test]
fn one_module_reads_seals_and_one_has_the_effects() {
    let sources = sources();
    let only_in = |call: &str, allowed: &str| {
        let callers: Vec<_> =
            sources.iter().filter(|(_, code)| code.contains(call)).map(|(file, _)| file).collect();
        assert!(
            !callers.is_empty() && callers.iter().all(|file| file.starts_with(allowed)),
            "{call}: {callers:?}"
        );
    };
    for reading in ["keyring.verify(", "revocation.covers("] {
        only_in(reading, "pipeline/resolve");
    }
    for effect in [
        ".sign(",
        ".commit(",
        "state.advance(",
        "state.expire_all(",
        ".add_recalls(",
        ".add_query(",
        ".add_observations(",
        ".add_challenged_call(",
        "state.answer_call(",
    ] {
        only_in(effect, "pipeline/apply/");
    }
}
