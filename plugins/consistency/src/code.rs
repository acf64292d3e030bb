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

/// These begin lines of code that may go on in plain words, as `assert total is known` does.
const KEYWORDS: &[&str] = &["assert", "echo", "elif", "if", "print", "printf", "return", "while"];
/// No command begins with one of these.
const SENTENCE_OPENERS: &[&str] = &[
    "the", "an", "my", "our", "your", "his", "her", "their", "its", "this", "these", "we", "they", "she",
    "he",
];
const AUXILIARY_VERBS: &[&str] =
    &["is", "are", "was", "were", "has", "have", "will", "must", "does", "cannot"];
const SIGNS_OF_CODE: [char; 10] = ['=', '{', '}', '[', ']', '|', '<', '>', '\\', '#'];
const MIN_SENTENCE_WORDS: usize = 3;

/// The text with spaces in place of its lines of code, so that all prose keeps its position.
///
/// Anyone can put the marks of code around a claim, so a plain sentence loses only those marks.
pub(crate) fn blanked(text: &str) -> String {
    let mut prose = String::with_capacity(text.len());
    let mut open_fence = None;
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        let fence = fence_of(content);
        if open_fence.is_some() || fence.is_some() || is_code(content) {
            let unmarked = without_marks(line);
            if is_plain_sentence(&unmarked) {
                prose += &unmarked;
            } else {
                prose += &" ".repeat(line.len() - 1);
                prose.push('\n');
            }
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

/// The line with spaces in place of its bullet, prompt, backticks and options.
fn without_marks(line: &str) -> String {
    let item = line.trim_start_matches(['-', '*', '~', '`', ' ', '\t']);
    let content = PROMPTS.iter().find_map(|prompt| item.strip_prefix(prompt)).unwrap_or(item);
    let mut unmarked = " ".repeat(line.len() - content.len());
    for piece in content.replace('`', " ").split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let blank_bytes = if is_option(word) { word.len() } else { 0 };
        unmarked += &" ".repeat(blank_bytes);
        unmarked += &piece[blank_bytes..];
    }
    unmarked
}

fn is_plain_sentence(line: &str) -> bool {
    let words = Vec::from_iter(line.split_whitespace());
    let [first, second, ..] = words[..] else { return false };
    let is_word =
        first.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '\'' | '’' | '-' | ','));
    if words.len() < MIN_SENTENCE_WORDS || !is_word || line.contains(SIGNS_OF_CODE) {
        return false;
    }
    if PROGRAMS.contains(&first) || KEYWORDS.contains(&first) {
        return AUXILIARY_VERBS.contains(&second);
    }
    has_full_stop(line.trim_end())
        || SENTENCE_OPENERS.contains(&first.to_lowercase().as_str())
        || words.iter().any(|word| AUXILIARY_VERBS.contains(word))
}

fn has_full_stop(line: &str) -> bool {
    line.strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_alphanumeric))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic)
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
    let has_options = first.starts_with(char::is_lowercase) && words.any(is_option);
    !has_full_stop(line) && (PROGRAMS.contains(&first) || first.starts_with("./") || has_options)
}
