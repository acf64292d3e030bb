//! Adds the hook to Claude Code's settings, and takes it out again. All else in the file stays.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use memsieve_scan::Project;
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use crate::places::agents_home;
use crate::protocol::WRITING_TOOLS;

const EVENTS: [&str; 5] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"];
/// The hook answers by itself well before this.
const TIMEOUT_SECONDS: u32 = 60;

/// The settings for all of the user's projects.
pub fn of_user() -> Result<PathBuf> {
    Ok(agents_home().context("there is no home folder; set CLAUDE_CONFIG_DIR")?.join("settings.json"))
}

/// The user's own settings for the project around a folder. The shared ones would name a path of one machine.
pub fn of_project(folder: &Path) -> PathBuf {
    Project::around(folder).root().join(".claude/settings.local.json")
}

/// Has the agent run `command`, which is a program and its arguments, in place of any earlier hook of memsieve.
pub fn install(file: &Path, command: &[&str]) -> Result<()> {
    let mut settings = read(file)?;
    let hooks = settings.entry("hooks").or_insert_with(|| json!({}));
    let Some(hooks) = hooks.as_object_mut() else {
        bail!("`hooks` in `{}` is not an object", file.display())
    };
    remove_from(hooks, command[0]);

    let line = shlex::try_join(command.iter().copied())?;
    for event in EVENTS {
        let mut group = Map::new();
        if event == "PreToolUse" {
            group.insert("matcher".into(), WRITING_TOOLS.join("|").into());
        }
        group.insert(
            "hooks".into(),
            json!([{ "type": "command", "command": line, "timeout": TIMEOUT_SECONDS }]),
        );
        let groups = hooks.entry(event).or_insert_with(|| json!([])).as_array_mut();
        groups
            .with_context(|| format!("`hooks.{event}` in `{}` is not a list", file.display()))?
            .push(group.into());
    }
    write(file, &settings)
}

/// Removes the hooks that run memsieve, or `program` if that has another name. It says whether there were any.
pub fn uninstall(file: &Path, program: &str) -> Result<bool> {
    let mut settings = read(file)?;
    let Some(hooks) = settings.get_mut("hooks").and_then(Value::as_object_mut) else { return Ok(false) };
    if !remove_from(hooks, program) {
        return Ok(false);
    }
    if hooks.is_empty() {
        settings.shift_remove("hooks");
    }
    write(file, &settings)?;
    Ok(true)
}

/// A group or an event goes too if this empties it.
fn remove_from(hooks: &mut Map<String, Value>, program: &str) -> bool {
    let before = hooks.clone();
    hooks.retain(|_, groups| {
        retain(groups, |group| {
            group
                .get_mut("hooks")
                .is_none_or(|commands| retain(commands, |command| !is_ours(command, program)))
        })
    });
    *hooks != before
}

/// Keeps some items of a list, and says whether to keep the list.
fn retain(list: &mut Value, keep: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = list.as_array_mut().filter(|items| !items.is_empty()) else { return true };
    items.retain_mut(keep);
    !items.is_empty()
}

fn is_ours(hook: &Value, program: &str) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let [first, second, options @ ..] = &words[..] else { return false };
    let is_memsieve = first == program || Path::new(first).file_stem().is_some_and(|name| name == "memsieve");
    // A command that goes on to do something else is the user's own.
    let is_ours_alone = options.chunks(2).all(|pair| ["--state", "--policy"].contains(&pair[0].as_str()));
    is_memsieve && second == "hook" && is_ours_alone
}

fn read(file: &Path) -> Result<Map<String, Value>> {
    let text = if file.exists() { memsieve_scan::read(file)? } else { String::new() };
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_str(&text)
        .with_context(|| format!("`{}` is not a JSON object, and is left as it is", file.display()))
}

/// The file is replaced in one step. A link to it, as from a folder of dotfiles, stays a link.
fn write(file: &Path, settings: &Map<String, Value>) -> Result<()> {
    let replace = || -> Result<()> {
        let file = if file.is_symlink() { file.canonicalize()? } else { std::path::absolute(file)? };
        let folder = file.parent().context("it is in no folder")?;
        std::fs::create_dir_all(folder)?;
        let mut temporary = NamedTempFile::new_in(folder)?;
        writeln!(temporary, "{}", serde_json::to_string_pretty(settings)?)?;
        if let Ok(metadata) = file.metadata() {
            temporary.as_file().set_permissions(metadata.permissions())?;
        }
        temporary.as_file().sync_all()?;
        temporary.persist(file)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write `{}`", file.display()))
}
