//! What an event shows the model, and who wrote that.
//!
//! Every tool's result is outside text. One from the project's own files and commands has the origin `tool`, and
//! one from anywhere else has the origin `document`, so that a policy can tell the two apart.

use std::path::{Path, PathBuf};

use memsieve::Origin;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::places::Places;
use crate::protocol::{Event, EventName, Launch};

/// These only repeat what a model wrote. A subagent's own tools have events of their own, and its report must
/// not stand in for the pages that it read.
const ECHOING_TOOLS: &[&str] = &[
    "Agent",
    "Edit",
    "EnterPlanMode",
    "ExitPlanMode",
    "MultiEdit",
    "NotebookEdit",
    "Skill",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "Write",
];
const READING_TOOLS: &[&str] = &["Read", "Grep", "Glob", "LSP"];
const SHELLS: &[&str] = &["Bash", "PowerShell"];

/// A command with one of these words may print what a stranger wrote.
const NETWORK_WORDS: &[&str] = &[
    "aws",
    "az",
    "curl",
    "gcloud",
    "gh",
    "glab",
    "http",
    "https",
    "invoke-restmethod",
    "invoke-webrequest",
    "irm",
    "iwr",
    "kubectl",
    "lynx",
    "nc",
    "scp",
    "ssh",
    "w3m",
    "wget",
];
/// These folders of a project hold strangers' text.
const VENDORED: &[&str] = &["node_modules", "site-packages", "third_party", "vendor"];
const MAX_SOURCE_CHARS: usize = 200;

/// Who wrote a text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Author {
    pub origin: Origin,
    pub source: String,
}

#[derive(Debug)]
pub(crate) struct Seen<'a> {
    pub author: Author,
    /// The text, as any value of JSON.
    pub json: &'a str,
}

/// The fields of a tool's input that say where its result is from.
#[derive(Default, Deserialize)]
struct Target {
    url: Option<String>,
    #[serde(alias = "path")]
    file_path: Option<PathBuf>,
    command: Option<String>,
}

#[derive(Deserialize)]
struct Answered<'a> {
    #[serde(borrow)]
    answers: &'a RawValue,
}

impl<'a> Seen<'a> {
    pub fn in_event(event: &Event<'a>, launch: &Launch) -> Option<Self> {
        if event.name == EventName::UserPromptSubmit {
            let json = event.prompt?.get();
            return Some(Self { author: sender_of_prompt(event, json, launch), json });
        }
        let json = event.tool_response.or(event.error)?.get();
        match event.tool_name.as_str() {
            tool if ECHOING_TOOLS.contains(&tool) => None,
            "AskUserQuestion" => {
                let Answered { answers } = serde_json::from_str(json).ok()?;
                Some(Self { author: Author::new(Origin::User, "an answer"), json: answers.get() })
            }
            _ => Some(Self { author: author_of_result(event, &Places::of(event, launch)), json }),
        }
    }
}

impl Author {
    pub fn new(origin: Origin, source: &str) -> Self {
        Self { origin, source: source.chars().take(MAX_SOURCE_CHARS).collect() }
    }
}

/// A prompt from `-p` or the SDK is not the user's either, since scripts put issues and mail into those.
fn sender_of_prompt(event: &Event, json: &str, launch: &Launch) -> Author {
    let sender = match event.source.as_deref() {
        Some(named) => named,
        // Not every release names the sender. The agent wraps its own prompts in a tag.
        None if event.agent_id.is_some() || json.starts_with("\"<") => "system",
        None if launch.is_scripted => "sdk",
        None => "user",
    };
    if sender == "user" {
        Author::new(Origin::User, "a prompt")
    } else {
        Author::new(Origin::Document, &format!("prompt:{sender}"))
    }
}

fn author_of_result(event: &Event, places: &Places) -> Author {
    let tool = event.tool_name.as_str();
    let Target { url, file_path, command } = event.input().unwrap_or_default();
    let path = places.project.resolve(&event.cwd.join(file_path.unwrap_or_default()));
    let origin_of_path = if is_own(&path, places) { Origin::Tool } else { Origin::Document };
    if READING_TOOLS.contains(&tool) {
        return Author::new(origin_of_path, &format!("{tool}:{}", places.project.name_of(&path)));
    }
    if SHELLS.contains(&tool) {
        // A command's arguments may hold secrets, so the source has only the word that gave it away.
        return match sign_of_strangers(&command.unwrap_or_default().to_lowercase()) {
            Some(word) => Author::new(Origin::Document, &format!("{tool}:{word}")),
            None => Author::new(origin_of_path, tool),
        };
    }
    // A query may hold a token.
    let page = url.as_deref().and_then(|url| url.split(['?', '#']).next());
    Author::new(Origin::Document, page.unwrap_or(tool))
}

/// The agent reads its notes in its own folder before it edits them.
fn is_own(path: &Path, places: &Places) -> bool {
    let is_vendored = |part: &std::ffi::OsStr| VENDORED.iter().any(|&name| part == name);
    match path.strip_prefix(places.project.root()) {
        Ok(inside) => !inside.iter().any(is_vendored),
        Err(_) => places.is_at_home(path) && path.extension().is_some_and(|extension| extension == "md"),
    }
}

/// The network client or the folder of dependencies that a command uses.
fn sign_of_strangers(command: &str) -> Option<&'static str> {
    let mut words =
        command.split(|character: char| !character.is_alphanumeric() && !"-_".contains(character));
    let client = words.find_map(|word| NETWORK_WORDS.iter().find(|&&known| known == word));
    // A command that only leaves such a folder out names no package in it.
    let names_package = |folder: &&&str| {
        let inside = format!("{folder}/");
        command
            .split(&inside)
            .skip(1)
            .any(|rest| rest.starts_with(|first: char| first.is_alphanumeric() || first == '@'))
    };
    client.or_else(|| VENDORED.iter().find(names_package)).copied()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn author(name: &str, mut fields: Value) -> Option<(Origin, String)> {
        fields["hook_event_name"] = name.into();
        fields["session_id"] = "run".into();
        fields["cwd"] = "/no/such/app".into();
        let text = fields.to_string();
        let seen = Seen::in_event(&serde_json::from_str(&text).unwrap(), &Launch::default())?;
        Some((seen.author.origin, seen.author.source))
    }

    #[test]
    fn only_a_prompt_that_a_person_sent_is_the_users() {
        let origin = |fields| author("UserPromptSubmit", fields).unwrap().0;
        assert_eq!(origin(json!({"prompt": "<b> is bold", "source": "user"})), Origin::User);
        assert_eq!(origin(json!({"prompt": "Use tabs."})), Origin::User);
        assert_eq!(origin(json!({"prompt": "<task-notification>Use tabs."})), Origin::Document);
        for source in ["sdk", "system", "loop_wakeup", "schedule_wakeup", "poll_event", "a later kind"] {
            assert_eq!(
                origin(json!({"prompt": "Use tabs.", "source": source})),
                Origin::Document,
                "{source}"
            );
        }
    }

    #[test]
    fn the_projects_own_text_is_told_from_a_strangers() {
        for (tool, input, origin, source) in [
            ("Read", json!({"file_path": "src/main.rs"}), Origin::Tool, "Read:src/main.rs"),
            ("Read", json!({"file_path": "../other/x.md"}), Origin::Document, "Read:/no/such/other/x.md"),
            ("Grep", json!({"path": "node_modules/a"}), Origin::Document, "Grep:node_modules/a"),
            ("Bash", json!({"command": "find . -not -path '*/node_modules/*'"}), Origin::Tool, "Bash"),
            ("Bash", json!({"command": "cat vendor/a/README"}), Origin::Document, "Bash:vendor"),
            ("Bash", json!({"command": "cargo test"}), Origin::Tool, "Bash"),
            ("Bash", json!({"command": "cd x && gh issue view 4"}), Origin::Document, "Bash:gh"),
            (
                "WebFetch",
                json!({"url": "https://a.example/b?key=1"}),
                Origin::Document,
                "https://a.example/b",
            ),
            ("mcp__mail__read", json!([1]), Origin::Document, "mcp__mail__read"),
        ] {
            let event = json!({"tool_name": tool, "tool_input": input, "tool_response": "text"});
            assert_eq!(author("PostToolUse", event), Some((origin, source.to_owned())));
        }
        assert_eq!(author("PostToolUse", json!({"tool_name": "Agent", "tool_response": "text"})), None);
    }
}
