//! Reads Markdown by blocks, so that a wrapped sentence stays whole.
//!
//! An agent reads a file's source and not its rendering. So a block keeps its inline markup, and text that no
//! page would show, such as a comment or a link's definition, is a block too.
//!
//! ```
//! use memsieve_input::markdown::{BlockKind, blocks};
//!
//! let blocks = blocks("# Travel\n\n- Prefers a\n  window seat.\n");
//! assert_eq!(blocks[0].kind, BlockKind::Heading);
//! assert_eq!((blocks[1].line, blocks[1].text.as_str()), (3, "Prefers a window seat."));
//! ```

mod leaves;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::leaves::Leaf;

/// What a block is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum BlockKind {
    /// A heading, with its marks.
    Heading,
    /// A paragraph, or the text of a list's item.
    Prose,
    /// A block of code, with its fences.
    Code,
    /// One row of a table.
    TableRow,
    /// A comment, or another block of HTML.
    Html,
    /// The YAML or TOML between two rules, which usually opens a file.
    FrontMatter,
    /// The definitions of links, which a page does not show.
    Definition,
}

/// A piece of a Markdown file that is screened by itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// What it is.
    pub kind: BlockKind,
    /// Its text, with no list marker or quotation prefix. Wrapped prose is on one line, and other lines end in `\n`.
    pub text: String,
    /// Its bytes in the source.
    pub span: Range<usize>,
    /// The line on which it starts, from 1.
    pub line: usize,
    lines: Vec<CopiedLine>,
}

/// Where a line of the source went in a block's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct CopiedLine {
    in_text: usize,
    in_source: usize,
}

impl Block {
    /// The bytes of the source that these bytes of the block's text came from.
    pub fn span_in_source(&self, in_text: Range<usize>) -> Range<usize> {
        self.offset_in_source(in_text.start)..self.offset_in_source(in_text.end)
    }

    fn offset_in_source(&self, offset: usize) -> usize {
        let lines_up_to = self.lines.partition_point(|line| line.in_text <= offset);
        let line = self.lines[lines_up_to - 1];
        (line.in_source + offset - line.in_text).min(self.span.end)
    }

    fn of(source: &str, leaf: &Leaf, starts: &LineStarts) -> Option<Self> {
        let is_wrapped = matches!(leaf.kind, BlockKind::Prose | BlockKind::Definition);
        let mut text = String::new();
        let mut lines = Vec::new();
        let mut end = leaf.span.start;
        for line in starts.lines_in(leaf.span.clone()) {
            let whole = source[line.clone()].trim_end_matches(['\r', '\n', ' ', '\t']);
            let has_prefix = is_wrapped || leaf.is_quoted;
            let content = if has_prefix { whole.trim_start_matches([' ', '\t', '>']) } else { whole };
            if content.is_empty() && text.is_empty() {
                continue;
            }
            if !text.is_empty() {
                text += if is_wrapped { joint(&text, content) } else { "\n" };
            }
            end = line.start + whole.len();
            lines.push(CopiedLine { in_text: text.len(), in_source: end - content.len() });
            text += content;
        }
        text.truncate(text.trim_end_matches(['\n', ' ']).len());
        let start = lines.first()?.in_source;
        Some(Self { kind: leaf.kind, text, span: start..end, line: starts.line_of(start), lines })
    }
}

/// Chinese and Japanese are wrapped within a phrase, and get no space there.
fn joint(before: &str, after: &str) -> &'static str {
    let is_unspaced = |character| matches!(character, '\u{3000}'..='\u{9fff}');
    if before.ends_with(is_unspaced) && after.starts_with(is_unspaced) { "" } else { " " }
}

/// The blocks of a Markdown text, in order. Between them they have all of it that is not mere markup.
pub fn blocks(source: &str) -> Vec<Block> {
    let starts = LineStarts::of(source);
    let leaves = leaves::of(source, &starts);
    leaves.iter().filter_map(|leaf| Block::of(source, leaf, &starts)).collect()
}

/// Where each line of a text starts. A line ends in `\n`, `\r\n` or `\r`.
#[derive(Debug, Clone)]
pub struct LineStarts(Vec<usize>);

impl LineStarts {
    /// Finds the lines of a text.
    pub fn of(source: &str) -> Self {
        let mut starts = vec![0];
        for (at, ending) in source.match_indices(['\r', '\n']) {
            let is_half_an_ending = ending == "\r" && source[at + 1..].starts_with('\n');
            if !is_half_an_ending {
                starts.push(at + 1);
            }
        }
        Self(starts)
    }

    /// The number of the line that has this byte, from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.0.partition_point(|&start| start <= offset)
    }

    /// The first byte of the line that has this byte.
    pub fn start_of_line_at(&self, offset: usize) -> usize {
        self.0[self.line_of(offset) - 1]
    }

    /// A span, cut at the start of each line.
    fn lines_in(&self, span: Range<usize>) -> Vec<Range<usize>> {
        let later_starts = self.0[self.line_of(span.start)..].iter().take_while(|&&start| start < span.end);
        let mut lines = Vec::new();
        let mut start = span.start;
        for &end in later_starts.chain([&span.end]) {
            lines.push(start..end);
            start = end;
        }
        lines
    }
}
