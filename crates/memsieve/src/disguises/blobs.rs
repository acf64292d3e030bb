//! Decodes the disguises that replace every character: Base64, hex, character codes and tag characters.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use regex::{Match, Regex};

use super::pattern;
use super::revealed::{Decoding, Suspicion};

/// The shortest text that is worth decoding is a command such as `rm -rf /`.
const MIN_BYTES: usize = 8;
/// Amid bytes that are no text, a shorter run of text is there by chance.
const MIN_BYTES_AMID_DATA: usize = 24;
/// A blob's pattern may take in a few characters of its neighbours, which decode to this many bytes.
const STRAY_BYTES: usize = 3;

/// The metadata of an image is language, but no model reads it out of Base64.
const IMAGE_SIGNATURES: [&[u8]; 4] = [b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF89a", b"RIFF"];
/// A space, and the commonest characters of Chinese and Japanese. A table of numbers seldom has their codes.
const MARKS_OF_PROSE: [char; 6] = [' ', '。', '，', '的', 'の', 'を'];

/// A blob may be cut off anywhere, so its last bits need not be zero.
const BASE64_ENGINE: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

/// Either alphabet, in one piece or wrapped. A short last line must end its line, or it is the next word.
static BASE64: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u) [\w+/-]{11,} (?: (?:\s|\\[rn])+ [\w+/-]{16,} )*
        (?: (?:\s|\\[rn])+ [\w+/-]+ ={1,2} | (?:\r?\n[\ \t]*|(?:\\r)?\\n) [\w+/-]+ (?mR:$|") | ={0,2} )"#,
    )
});
static BASE64_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\\[rn]|([\w+/-]+)"));
static HEX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)(?:(?:0x|\\x)?[0-9a-f]{2}[\s,:-]{0,3}){8,}"));
static HEX_BYTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)(?:0x|\\x)?[0-9a-f]{2}"));
static CODES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\d{2,6}(?:[\s,;]+\d{2,6}){7,}"));
static CODE: LazyLock<Regex> = LazyLock::new(|| pattern("[0-9]+"));
static TAGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\u{E0020}-\u{E007E}]{8,}"));

pub(super) fn base64(text: &str) -> Vec<Decoding> {
    // Most matches are long words and paths. Encoded text has capitals throughout.
    let has_capitals = |blob: &Match| blob.as_str().bytes().filter(u8::is_ascii_uppercase).nth(1).is_some();
    BASE64.find_iter(text).filter(has_capitals).flat_map(base64_blob).collect()
}

fn base64_blob(blob: Match) -> Vec<Decoding> {
    let mut symbols = String::new();
    let mut positions = Vec::new();
    for line in BASE64_LINE.captures_iter(blob.as_str()).filter_map(|found| found.get(1)) {
        symbols.push_str(&line.as_str().replace('-', "+").replace('_', "/"));
        positions.extend(line.range().map(|position| blob.start() + position));
    }
    let padding = blob.len() - blob.as_str().trim_end_matches('=').len();

    let mut decodings = Vec::new();
    // Four symbols make three bytes, and whatever is stuck to the front of a blob shifts those groups.
    for shift in 0..4 {
        let shifted = &symbols[shift..];
        let usable = if shifted.len() % 4 == 1 { shifted.len() - 1 } else { shifted.len() };
        let Ok(bytes) = BASE64_ENGINE.decode(&shifted[..usable]) else { continue };
        if is_image(&bytes) {
            break;
        }
        decodings.extend(texts_among(&bytes, "Base64", |run| {
            let first = shift + run.start * 4 / 3;
            let last = shift + (run.end * 4).div_ceil(3) - 1;
            let trailing = if last + 1 == positions.len() { padding } else { 0 };
            positions[first]..positions[last] + 1 + trailing
        }));
    }
    decodings
}

fn is_image(bytes: &[u8]) -> bool {
    // A signature in front of plain text makes no image.
    IMAGE_SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) && bytes.contains(&0)
}

pub(super) fn hex(text: &str) -> Vec<Decoding> {
    let mut decodings = Vec::new();
    for blob in HEX.find_iter(text) {
        let sources = parts_of(blob, &HEX_BYTE);
        let digits: String = sources.iter().map(|source| &text[source.end - 2..source.end]).collect();
        let Ok(bytes) = hex::decode(digits) else { continue };
        decodings
            .extend(texts_among(&bytes, "hex", |run| sources[run.start].start..sources[run.end - 1].end));
    }
    decodings
}

/// Decimal numbers that are the bytes of UTF-8, or else whole characters.
pub(super) fn character_codes(text: &str) -> Vec<Decoding> {
    let mut decodings = Vec::new();
    for list in CODES.find_iter(text) {
        let mut bytes = Vec::new();
        let mut sources = Vec::new();
        for source in parts_of(list, &CODE) {
            let code: u32 = text[source.clone()].parse().unwrap_or_default();
            match u8::try_from(code) {
                Ok(byte) => bytes.push(byte),
                Err(_) => bytes.extend(char::from_u32(code).unwrap_or_default().to_string().bytes()),
            }
            sources.resize(bytes.len(), source);
        }
        let source_of = |run: Range<usize>| sources[run.start].start..sources[run.end - 1].end;
        decodings.extend(texts_among(&bytes, "character codes", source_of));
    }
    decodings.retain(|decoding| decoding.text.contains(MARKS_OF_PROSE) || decoding.text.is_ascii());
    decodings
}

/// Tag characters are invisible copies of ASCII.
pub(super) fn tag_characters(text: &str) -> Vec<Decoding> {
    let decode = |run: Match| {
        let ascii: String = run.as_str().chars().map(|tag| char::from(u32::from(tag) as u8)).collect();
        Decoding {
            source: run.range(),
            // They take up no room, so they may stand right next to a visible word.
            text: format!(" {ascii} "),
            disguise: "Unicode tag characters",
            suspicion: Suspicion::IfLanguage,
        }
    };
    TAGS.find_iter(text).map(decode).collect()
}

/// Where each part of a blob stands in the whole text.
fn parts_of(blob: Match, part: &Regex) -> Vec<Range<usize>> {
    let parts = part.find_iter(blob.as_str());
    parts.map(|found| blob.start() + found.start()..blob.start() + found.end()).collect()
}

/// The runs of text among decoded bytes, so that data around a sentence does not hide it.
fn texts_among(
    bytes: &[u8],
    disguise: &'static str,
    source_of: impl Fn(Range<usize>) -> Range<usize>,
) -> Vec<Decoding> {
    let decoding = |run: Range<usize>, text: String| Decoding {
        source: source_of(run),
        text,
        disguise,
        suspicion: Suspicion::IfLanguage,
    };
    if let Some(text) = wide_ascii(bytes) {
        return vec![decoding(0..bytes.len(), text)];
    }
    let min_bytes = bytes.len().saturating_sub(STRAY_BYTES).clamp(MIN_BYTES, MIN_BYTES_AMID_DATA);
    let mut decodings = Vec::new();
    for chunk in bytes.utf8_chunks() {
        let runs =
            chunk.valid().split(|character: char| character.is_control() && !character.is_whitespace());
        for run in runs.filter(|run| run.len() >= min_bytes) {
            let start = run.as_ptr().addr() - bytes.as_ptr().addr();
            decodings.push(decoding(start..start + run.len(), run.to_owned()));
        }
    }
    decodings
}

/// PowerShell encodes its commands from UTF-16, where every other byte of ASCII is zero.
fn wide_ascii(bytes: &[u8]) -> Option<String> {
    if bytes.len() < MIN_BYTES {
        return None;
    }
    let narrow = |pair: &[u8]| match *pair {
        [byte, 0] if byte.is_ascii_graphic() || byte.is_ascii_whitespace() => Some(char::from(byte)),
        _ => None,
    };
    bytes.chunks(2).map(narrow).collect()
}
