//! Parses a piece of shell with tree-sitter, which keeps what it can of a fragment, and bounds the work.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use memsieve_plugin::{Error, Result};
use regex::{Captures, Regex};
use tree_sitter::{Node, ParseOptions, ParseState};

use super::command::{Command, Pipeline, Word};
use crate::pattern::pattern;

const COST_OF_A_PARSE: usize = 30;
/// The library reports its progress once in a hundred steps.
const COST_OF_A_REPORT: usize = 200;
/// Deeper nodes are not read, which keeps the recursion within any thread's stack.
const MAX_DEPTH: usize = 40;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"< [\w-]+ > | \{\{ [^{}\n]* \}\}"));

pub(super) struct Parser {
    library: tree_sitter::Parser,
    /// The work allowed, in bytes parsed. It is counted and not timed, so that verdicts repeat.
    budget: usize,
    spent: usize,
}

impl Parser {
    pub fn new(budget: usize) -> Result<Self> {
        let mut library = tree_sitter::Parser::new();
        library
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .map_err(|error| Error::failed(format!("the shell grammar cannot be loaded: {error}")))?;
        Ok(Self { library, budget, spent: 0 })
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > self.budget
    }

    pub fn parse(&mut self, code: &str) -> Vec<Pipeline> {
        self.spent += COST_OF_A_PARSE + code.len();
        if self.is_exhausted() {
            return Vec::new();
        }
        let masked = masked(code);
        let mut charge = |_: &ParseState| {
            self.spent += COST_OF_A_REPORT;
            if self.spent > self.budget { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut charge);
        let mut read = |at: usize, _| masked.get(at..).unwrap_or_default();
        match self.library.parse_with_options(&mut read, None, Some(options)) {
            Some(tree) => Source(code).pipelines(tree.root_node(), 0),
            None => Vec::new(),
        }
    }
}

/// The code as the library sees it, with every byte in its place.
///
/// The grammar's scanner is C. It passes characters to `isdigit`, which is undefined beyond a byte, and keeps
/// here-documents in a buffer of fixed size, so it is shown neither. Placeholders would read as redirections.
fn masked(code: &str) -> Vec<u8> {
    let filled = PLACEHOLDER.replace_all(code, |found: &Captures| "_".repeat(found[0].len()));
    let without_here_documents = filled.replace("<<<", "<  ").replace("<<", "< ");
    let is_plain = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    without_here_documents.bytes().map(|byte| if is_plain(byte) { byte } else { b'_' }).collect()
}

/// The code that a tree was parsed from.
struct Source<'a>(&'a str);

impl Source<'_> {
    fn text(&self, node: Node) -> &str {
        self.0.get(node.byte_range()).unwrap_or_default()
    }

    fn pipelines(&self, node: Node, depth: usize) -> Vec<Pipeline> {
        if depth > MAX_DEPTH {
            return Vec::new();
        }
        let command = match node.kind() {
            "pipeline" => return self.joined(node, depth),
            "redirected_statement" => return self.redirected(node, depth),
            "command" | "declaration_command" => self.command(node, depth),
            "variable_assignment" => {
                Command { assignments: self.assignment(node, depth), ..empty_command(node) }
            }
            "subshell" | "compound_statement" => self.group(node, depth),
            "function_definition" => self.function(node),
            _ => return self.pipelines_below(node, depth),
        };
        vec![vec![command]]
    }

    fn pipelines_below(&self, node: Node, depth: usize) -> Vec<Pipeline> {
        children(node).into_iter().flat_map(|child| self.pipelines(child, depth + 1)).collect()
    }

    /// The grammar may put a whole list on one side of a pipe, of which only the nearest command is piped.
    fn joined(&self, node: Node, depth: usize) -> Vec<Pipeline> {
        let mut joined: Vec<Pipeline> = Vec::new();
        for child in children(node) {
            let mut side = self.pipelines(child, depth + 1).into_iter();
            if let Some(last) = joined.last_mut() {
                last.extend(side.next().unwrap_or_default());
            }
            joined.extend(side);
        }
        joined
    }

    fn redirected(&self, node: Node, depth: usize) -> Vec<Pipeline> {
        let body = node.child_by_field_name("body");
        let mut pipelines = body.map(|body| self.pipelines(body, depth + 1)).unwrap_or_default();
        if let Some(last) = pipelines.last_mut().and_then(|pipeline| pipeline.last_mut()) {
            for redirect in children(node).into_iter().filter(|child| child.kind() == "file_redirect") {
                self.add_redirect(last, redirect, depth);
            }
        }
        pipelines
    }

    fn add_redirect(&self, command: &mut Command, redirect: Node, depth: usize) {
        let operator = self.text(redirect).trim_start_matches(|character: char| character.is_ascii_digit());
        let targets = children(redirect).into_iter().filter(|child| child.kind() != "file_descriptor");
        let mut words = targets.map(|target| self.word(target, depth + 1));
        let side = if operator.starts_with('<') { &mut command.inputs } else { &mut command.outputs };
        side.extend(words.next());
        // The grammar takes the arguments after a redirection for further targets.
        command.words.extend(words);
    }

    fn command(&self, node: Node, depth: usize) -> Command {
        let mut command = empty_command(node);
        if node.kind() == "declaration_command" {
            command.words.push(Word::plain("export"));
        }
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => command.assignments.extend(self.assignment(child, depth + 1)),
                "file_redirect" => self.add_redirect(&mut command, child, depth),
                _ => command.words.push(self.word(child, depth + 1)),
            }
        }
        command
    }

    fn assignment(&self, node: Node, depth: usize) -> Vec<(String, Word)> {
        match (node.child_by_field_name("name"), node.child_by_field_name("value")) {
            (Some(name), Some(value)) => vec![(self.text(name).to_owned(), self.word(value, depth + 1))],
            _ => Vec::new(),
        }
    }

    /// A group puts out what all its commands do, just as `echo $(…)` would.
    fn group(&self, node: Node, depth: usize) -> Command {
        let all = Word { text: String::new(), substitutions: self.pipelines_below(node, depth) };
        Command { words: vec![Word::plain("echo"), all], ..empty_command(node) }
    }

    /// A function gives a name to code, just as an alias does.
    fn function(&self, node: Node) -> Command {
        let field = |name| node.child_by_field_name(name).map(|child| self.text(child)).unwrap_or_default();
        let body = field("body").trim_start_matches('{').trim_end_matches('}');
        let definition = Word::plain(format!("{}={body}", field("name")));
        Command { words: vec![Word::plain("alias"), definition], ..empty_command(node) }
    }

    fn word(&self, node: Node, depth: usize) -> Word {
        let mut word = Word::default();
        self.add_to_word(&mut word, node, depth);
        word
    }

    fn add_to_word(&self, word: &mut Word, node: Node, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        let text = self.text(node);
        match node.kind() {
            "command_substitution" | "process_substitution" | "subshell" => {
                word.text += "$()";
                word.substitutions.extend(self.pipelines_below(node, depth));
            }
            "command_name" | "concatenation" | "string" => {
                for part in children(node) {
                    self.add_to_word(word, part, depth + 1);
                }
            }
            "raw_string" => word.text += text.trim_matches('\''),
            "string_content" => word.text += &text.replace("\\\"", "\""),
            _ => word.text += text.trim_start_matches('\\'),
        }
    }
}

fn empty_command(node: Node) -> Command {
    Command { start: node.start_byte(), ..Command::default() }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
