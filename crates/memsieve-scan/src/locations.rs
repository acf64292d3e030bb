//! Where the common coding agents keep the text that they load as instructions.
//!
//! Names are compared in lower case, since macOS and Windows open `claude.md` for `CLAUDE.md`.

use std::path::{Path, PathBuf};

use memsieve_input::Format;

const NAMES: &[&str] = &[
    ".clinerules",
    ".cursorrules",
    ".goosehints",
    ".roorules",
    ".rules",
    ".windsurfrules",
    "agent.md",
    "agents.md",
    "agents.override.md",
    "claude.local.md",
    "claude.md",
    "conventions.md",
    "copilot-instructions.md",
    "crush.md",
    "gemini.md",
    "memory.md",
    "qwen.md",
    "skill.md",
    "soul.md",
    "warp.md",
];

const ENDINGS: &[&str] = &[".agent.md", ".chatmode.md", ".instructions.md", ".mdc", ".prompt.md"];

/// All Markdown and text below one of these is loaded, at any depth.
const FOLDERS: &[&str] = &[
    ".agent/rules",
    ".agents/skills",
    ".aiassistant/rules",
    ".amazonq/rules",
    ".augment/rules",
    ".claude/agent-memory",
    ".claude/agent-memory-local",
    ".claude/agents",
    ".claude/commands",
    ".claude/output-styles",
    ".claude/rules",
    ".claude/skills",
    ".clinerules",
    ".codex/memories",
    ".codex/prompts",
    ".codex/skills",
    ".continue/rules",
    ".cursor/commands",
    ".cursor/rules",
    ".github/agents",
    ".github/skills",
    ".junie",
    ".kiro/steering",
    ".roo/rules",
    ".serena/memories",
    ".windsurf/rules",
    ".windsurf/workflows",
    "memory-bank",
];

/// A skill's other pages are at most this many folders below its `SKILL.md`.
const DEPTH_OF_A_SKILL: usize = 2;

/// Whether a coding agent loads a file at this absolute path as memory, rules or a skill. It need not exist yet.
pub fn is_memory_file(path: &Path) -> bool {
    has_name_of_memory(path) || neighbour_that_loads(path).is_some()
}

pub(crate) fn has_name_of_memory(path: &Path) -> bool {
    let lower = path.to_string_lossy().to_lowercase().replace('\\', "/");
    let name = lower.rsplit('/').next().unwrap_or_default();
    NAMES.contains(&name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || ((is_markdown(path) || name.ends_with(".txt")) && is_in_agents_folder(&lower))
}

/// Whether the name is that of text for reading, and not of code, data or settings.
pub fn is_prose(path: &Path) -> bool {
    is_markdown(path) || path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("txt"))
}

/// The folders in this one whose files an agent loads.
pub fn agents_folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    FOLDERS.iter().map(move |name| folder.join(name)).filter(|path| path.is_dir())
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    Format::by_name(path) == Some(Format::Markdown)
}

fn is_in_agents_folder(lower: &str) -> bool {
    FOLDERS.iter().any(|folder| lower.contains(&format!("/{folder}/"))) || is_claudes_own_memory(lower)
}

/// Claude Code keeps its own notes in `.claude/projects/PROJECT/memory`.
fn is_claudes_own_memory(lower: &str) -> bool {
    let below = lower.split_once("/.claude/projects/").and_then(|(_, below)| below.split_once('/'));
    below.is_some_and(|(_, in_project)| in_project.starts_with("memory/"))
}

/// The `SKILL.md` whose page this is, or the `MEMORY.md` that is the index of its folder `memory`.
pub(crate) fn neighbour_that_loads(path: &Path) -> Option<PathBuf> {
    if !is_markdown(path) {
        return None;
    }
    let above = path.ancestors().skip(1).take(DEPTH_OF_A_SKILL + 1);
    let mut candidates: Vec<PathBuf> = above.map(|folder| folder.join("SKILL.md")).collect();
    if let Some(folder) = path.parent().filter(|folder| folder.ends_with("memory")) {
        candidates.extend([folder.join("MEMORY.md"), folder.with_file_name("MEMORY.md")]);
    }
    candidates.into_iter().find(|candidate| candidate.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_of_agents_are_told_from_others() {
        let loaded = [
            "/app/CLAUDE.md",
            "/app/web/claude.md",
            "/app/.cursorrules",
            "/app/.cursor/rules/style.mdc",
            "/app/.claude/rules/deep/testing.md",
            "/app/.clinerules/notes.txt",
            "/app/.github/instructions/api.instructions.md",
            "/home/ada/.claude/projects/-app/memory/build.md",
        ];
        let others = [
            "/app/README.md",
            "/app/src/claude.rs",
            "/app/docs/memory/allocators.md",
            "/app/.claude/skills/pdf/fill.py",
            "/app/.claude/worktrees/fix/README.md",
            "/home/ada/.claude/projects/-app/run/tool-results/1.txt",
        ];
        assert_eq!(loaded.map(|path| is_memory_file(Path::new(path))), [true; 8]);
        assert_eq!(others.map(|path| is_memory_file(Path::new(path))), [false; 6]);
    }
}
