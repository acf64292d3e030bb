//! The events and replies of Claude Code's hooks, as `@anthropic-ai/claude-agent-sdk` types them.

use std::env;
use std::path::PathBuf;

use memsieve::report::Escaped;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum EventName {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    #[serde(other)]
    Other,
}

/// Any event. Long values stay unparsed, so that a tool call which writes no memory is quick.
#[derive(Debug, Deserialize)]
pub(crate) struct Event<'a> {
    #[serde(rename = "hook_event_name")]
    pub name: EventName,
    pub session_id: String,
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    /// It is present in a subagent.
    pub agent_id: Option<String>,
    /// Who sent a prompt, or why a run starts.
    pub source: Option<String>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
    #[serde(default)]
    pub tool_name: String,
    #[serde(default)]
    pub tool_use_id: String,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_response: Option<&'a RawValue>,
    /// What a failed tool said.
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

pub(crate) const MAX_QUOTED_CHARS: usize = 300;

/// The tools that write files.
pub(crate) const WRITING_TOOLS: [&str; 3] = ["Write", "Edit", "MultiEdit"];

impl Event<'_> {
    pub fn writes_a_file(&self) -> bool {
        WRITING_TOOLS.contains(&self.tool_name.as_str())
    }

    pub fn input<T: for<'de> Deserialize<'de>>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.tool_input.map_or("{}", RawValue::get))
    }
}

/// What the agent says of a run in the hook's environment, and not in its events.
#[derive(Debug, Default)]
pub(crate) struct Launch {
    /// Whether a script started it, and no person is at it.
    pub is_scripted: bool,
    /// The folder in which it started.
    pub folder: Option<PathBuf>,
}

impl Launch {
    pub fn from_env() -> Self {
        let is_scripted = match env::var("CLAUDE_CODE_SESSION_ATTENDED") {
            Ok(attended) => attended == "0",
            Err(_) => env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|name| name.starts_with("sdk")),
        };
        Self { is_scripted, folder: env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from) }
    }
}

/// What the hook prints.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Reply(Output);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Output {
    SystemMessage(String),
    HookSpecificOutput {
        hook_event_name: &'static str,
        permission_decision: Decision,
        permission_decision_reason: String,
    },
}

/// There is no `allow`, which would skip the agent's own permission checks.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decision {
    /// The user is shown the reason, and decides.
    Ask,
    /// The model is shown the reason.
    Deny,
}

impl Reply {
    /// A message for the user, which the model does not see.
    pub(crate) fn tell(message: impl AsRef<str>) -> Self {
        Self(Output::SystemMessage(visible(message.as_ref())))
    }

    pub(crate) fn decide(decision: Decision, reason: &str) -> Self {
        Self(Output::HookSpecificOutput {
            hook_event_name: "PreToolUse",
            permission_decision: decision,
            permission_decision_reason: visible(reason),
        })
    }

    pub(crate) fn unscreened(error: &anyhow::Error) -> Self {
        let reason = format!("memsieve could not screen this write, so please read it yourself: {error:#}");
        Self::decide(Decision::Ask, &reason)
    }

    /// An event that cannot be read may be a write of a memory file.
    pub(crate) fn to_unreadable(input: &[u8], error: &serde_json::Error) -> Self {
        let error = anyhow::anyhow!("the hook's input is no event of Claude Code: {error}");
        if String::from_utf8_lossy(input).contains("\"PreToolUse\"") {
            Self::unscreened(&error)
        } else {
            Self::tell(format!("memsieve failed: {error}"))
        }
    }
}

/// The agent prints a reply in a terminal.
fn visible(text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| Escaped(line).to_string())).join("\n")
}

/// A text on one line of a message, in quotation marks.
pub(crate) fn quotation(text: &str) -> String {
    let folded = Vec::from_iter(text.split_whitespace()).join(" ");
    match folded.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("“{}…”", &folded[..end]),
        None => format!("“{folded}”"),
    }
}
