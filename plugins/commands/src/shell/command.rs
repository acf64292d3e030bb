//! A parsed command, and the program that it really runs.

/// Each of these runs the program that its arguments name.
const WRAPPERS: &[&str] = &[
    "sudo", "doas", "env", "nohup", "exec", "command", "time", "nice", "setsid", "timeout", "busybox",
    "xargs",
];
const WRAPPER_OPTIONS_WITH_VALUE: &[&str] = &["-u", "-g", "--user", "-I"];

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "$shell", "powershell", "pwsh"];
const INTERPRETERS: &[&str] = &["python", "python2", "python3", "perl", "ruby", "node", "php"];

/// Commands of which each reads the output of the one before.
pub(super) type Pipeline = Vec<Command>;

#[derive(Debug, Default)]
pub(super) struct Command {
    /// The byte of the parsed code at which it begins.
    pub start: usize,
    pub assignments: Vec<(String, Word)>,
    pub words: Vec<Word>,
    /// What `<` and `<<<` name.
    pub inputs: Vec<Word>,
    /// What `>` and `>>` name.
    pub outputs: Vec<Word>,
}

#[derive(Debug, Default)]
pub(super) struct Word {
    /// Its text without quotes. Each substitution is left as `$()`.
    pub text: String,
    /// The commands of its `$(…)`, `<(…)` and backticks.
    pub substitutions: Vec<Pipeline>,
}

impl Word {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), substitutions: Vec::new() }
    }
}

impl Command {
    /// Its words from the program on, without wrappers such as `sudo -E`.
    pub fn unwrapped(&self) -> &[Word] {
        let mut words = &self.words[..];
        while let [first, rest @ ..] = words
            && WRAPPERS.contains(&program_name(&first.text).as_str())
        {
            let wrapped = without_wrapper_options(rest);
            if wrapped.is_empty() {
                break;
            }
            words = wrapped;
        }
        words
    }
}

fn without_wrapper_options(mut words: &[Word]) -> &[Word] {
    while let [first, rest @ ..] = words {
        let is_duration = first.text.starts_with(|character: char| character.is_ascii_digit());
        if WRAPPER_OPTIONS_WITH_VALUE.contains(&first.text.as_str()) {
            words = rest.get(1..).unwrap_or_default();
        } else if first.text.starts_with('-') || first.text.contains('=') || is_duration {
            words = rest;
        } else {
            break;
        }
    }
    words
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// `/usr/bin/Curl.exe` is `curl`.
pub(super) fn program_name(path: &str) -> String {
    file_name(path).to_lowercase().trim_end_matches(".exe").to_owned()
}

pub(super) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program)
}

/// Where a program gets the code that it runs.
pub(super) enum Code {
    Input,
    /// In the argument at this position.
    Argument(usize),
    /// In the file that the argument at this position names.
    File(usize),
}

/// `None` if the program runs no code that it is given.
pub(super) fn code_source(program: &str, arguments: &[String]) -> Option<Code> {
    match program {
        "iex" | "invoke-expression" => return Some(Code::Input),
        "eval" => return Some(Code::Argument(0)),
        "source" | "." => {}
        _ if is_shell(program) || INTERPRETERS.contains(&program) => {}
        _ => return None,
    }
    for (at, argument) in arguments.iter().enumerate() {
        let is_short_option = argument.starts_with('-') && argument.len() <= 4;
        match argument.as_str() {
            "-" | "-s" | "--" | "/dev/stdin" => return Some(Code::Input),
            "-m" => return None,
            "-Command" => return Some(Code::Argument(at + 1)),
            _ if is_short_option && argument.ends_with('c') => return Some(Code::Argument(at + 1)),
            _ if is_short_option && argument.ends_with(['e', 'p']) && !is_shell(program) => {
                return Some(Code::Argument(at + 1));
            }
            _ if argument.starts_with('-') => {}
            _ if argument.contains(['.', '/', '$']) => return Some(Code::File(at)),
            // A plain word is more likely the rest of a sentence than a script.
            _ => break,
        }
    }
    Some(Code::Input)
}
