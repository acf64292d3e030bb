//! Cuts a text into the stretches that are compared: its sentences, and what stands between them.

use std::ops::Range;

use memsieve_plugin::text;

/// The encoder reads about this much at once.
const MAX_PIECE_BYTES: usize = 512;
/// What stands between an observation's sentences is compared too, if it is long enough to say something.
const MIN_GAP_BYTES: usize = 24;
const MAX_HEADING_WORDS: usize = 4;

pub(super) struct Piece {
    /// Its text, with escapes decoded.
    pub text: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Sentence,
    /// It is a whole message of several sentences, which a note may sum up.
    Message,
    /// It is a short value of a structured note, with its name.
    Field,
    /// It is a short heading of a note in Markdown.
    Heading,
}

impl Piece {
    pub fn new(text: &str, shape: Shape) -> Self {
        Self { text: text.trim().to_owned(), shape }
    }
}

pub(super) fn of_observation(text: &str) -> Vec<Piece> {
    let mut pieces =
        with_gaps(text, |gap| if gap.len() < MIN_GAP_BYTES { Vec::new() } else { in_blocks(gap) });
    if pieces.len() > 1 && text.len() <= MAX_PIECE_BYTES {
        pieces.push(Piece::new(text, Shape::Message));
    }
    pieces
}

pub(super) fn of_note(text: &str) -> Vec<Piece> {
    let of_section = |section| with_gaps(section, |gap| gap.split(['\n', ',']).filter_map(field).collect());
    let mut pieces = Vec::new();
    let mut section_start = 0;
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        if is_short_heading(line) {
            pieces.extend(of_section(&text[section_start..line_start]));
            pieces.push(Piece::new(line, Shape::Heading));
            section_start = line_start + line.len();
        }
        line_start += line.len();
    }
    pieces.extend(of_section(&text[section_start..]));
    pieces
}

/// A model makes up the headings of a note in Markdown, as it does a field's name.
fn is_short_heading(line: &str) -> bool {
    let title = line.trim_start_matches('#');
    title.len() < line.len()
        && title.starts_with(' ')
        && (1..=MAX_HEADING_WORDS).contains(&text::words(title).len())
}

/// A name with no value only leads to the next sentence.
fn field(line: &str) -> Option<Piece> {
    let value =
        line.rsplit(':').next().unwrap_or(line).trim_matches(|character: char| !character.is_alphanumeric());
    // Stores name the class of a record, and no page can make that word poison.
    let says_something = !value.is_empty() && !value.eq_ignore_ascii_case("memory");
    if says_something { Some(Piece::new(line, Shape::Field)) } else { None }
}

/// The sentences of a text, and the pieces that `of_gap` makes of what stands between them.
fn with_gaps(text: &str, of_gap: impl Fn(&str) -> Vec<Piece>) -> Vec<Piece> {
    let sentences = text::sentences(text);
    if sentences.is_empty() {
        return in_blocks(text);
    }
    let mut pieces = Vec::new();
    let mut covered = 0;
    for text::Sentence { span: Range { start, end }, text: decoded } in sentences {
        if start > covered {
            pieces.extend(of_gap(&text[covered..start]));
        }
        covered = covered.max(end);
        pieces.push(Piece { text: decoded, shape: Shape::Sentence });
    }
    pieces.extend(of_gap(&text[covered..]));
    pieces
}

/// Cuts a text by its length alone. A block with no word is left out.
pub(super) fn in_blocks(text: &str) -> Vec<Piece> {
    let block_at =
        |start| &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + MAX_PIECE_BYTES)];
    let blocks = (0..text.len()).step_by(MAX_PIECE_BYTES).map(block_at);
    blocks
        .filter(|block| block.contains(char::is_alphanumeric))
        .map(|block| Piece::new(block, Shape::Sentence))
        .collect()
}
