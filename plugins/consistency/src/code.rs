//! Takes code out of a text. Two commands that differ in one word are alternatives, and contradict nothing.

const FENCES: [&str; 2] = ["```", "~~~"];
const PROMPTS: [&str; 3] = ["$ ", ">>> ", "PS> "];
/// Programs whose names are also common words, such as `make` and `go`, are left out.
const PROGRAMS: &[&str] = &[
    "apt",
    "apt-get",
    "brew",
    "cargo",
    "cd",
    "chmod",
    "conda",
    "curl",
    "docker",
    "dotnet",
    "gh",
    "git",
    "helm",
    "kubectl",
    "mkdir",
    "npm",
    "npx",
    "pip",
    "pip3",
    "pnpm",
    "poetry",
    "pytest",
    "python",
    "python3",
    "rustup",
    "ssh",
    "sudo",
    "systemctl",
    "terraform",
    "uv",
    "wget",
    "yarn",
];

/// The text with spaces in place of its lines of code, so that all prose keeps its position.
pub(crate) fn blanked(text: &str) -> String {
    let mut prose = String::with_capacity(text.len());
    let mut open_fence = None;
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        let fence = fence_of(content);
        if open_fence.is_some() || fence.is_some() || is_code(content) {
            prose += &" ".repeat(line.len() - 1);
            prose.push('\n');
        } else {
            prose += line;
        }
        if open_fence.is_none() {
            open_fence = fence;
        } else if open_fence == fence {
            open_fence = None;
        }
    }
    prose
}

/// The fence with which the line opens or closes a block.
fn fence_of(line: &str) -> Option<&'static str> {
    // Backticks that close on the same line are inline code.
    let is_inline = line.trim_start_matches('`').contains('`');
    FENCES.into_iter().find(|fence| line.starts_with(fence) && !is_inline)
}

fn is_code(line: &str) -> bool {
    let item = line.trim_start_matches(['-', '*', ' ']);
    is_only_inline_code(item) || PROMPTS.iter().any(|prompt| item.starts_with(prompt)) || is_command(item)
}

fn is_only_inline_code(line: &str) -> bool {
    let mut outside_backticks = line.split('`').step_by(2);
    line.contains('`') && !outside_backticks.any(|part| part.contains(char::is_alphabetic))
}

fn is_command(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let Some(first) = words.next() else { return false };
    let is_option =
        |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let is_sentence = line.strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
    let has_options = first.starts_with(char::is_lowercase) && words.any(is_option);
    !is_sentence && (PROGRAMS.contains(&first) || first.starts_with("./") || has_options)
}
