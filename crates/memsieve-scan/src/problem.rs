//! A concern at its place in a file.

use memsieve::Action;
use memsieve_input::markdown::{Block, LineStarts};
use serde::Serialize;

use crate::concern::{Concern, Reason};

/// This many hexadecimal digits are 80 bits, so nobody can make other text with an accepted problem's id.
const ID_DIGITS: usize = 20;

/// A block that the policy does not simply allow.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// It stays the same until the block's text changes, or the block moves to another file.
    pub id: String,
    /// The file's path from the project's root.
    pub file: String,
    /// Where the marked text starts.
    pub start: Position,
    /// Where it ends, just past its last character.
    pub end: Position,
    /// What the policy would do with the block.
    pub action: Action,
    /// The marked text, with any secret masked.
    pub marked: String,
    /// The chief reason comes first.
    pub reasons: Vec<Reason>,
}

/// A place in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
}

impl Problem {
    pub(crate) fn new(
        file: &str,
        source: &str,
        starts: &LineStarts,
        block: &Block,
        concern: Concern,
    ) -> Self {
        let position = |offset: usize| {
            let offset = source.floor_char_boundary(offset);
            let before = &source[starts.start_of_line_at(offset)..offset];
            Position { line: starts.line_of(offset), column: before.chars().count() + 1 }
        };
        let span = block.span_in_source(concern.span);
        Self {
            id: Self::id_of(file, &block.text),
            file: file.to_owned(),
            start: position(span.start),
            end: position(span.end),
            action: concern.action,
            marked: concern.marked,
            reasons: concern.reasons,
        }
    }

    /// The id that a problem with this block of this file has.
    pub fn id_of(file: &str, block_text: &str) -> String {
        crate::digest(&[file, block_text])[..ID_DIGITS].to_owned()
    }
}
