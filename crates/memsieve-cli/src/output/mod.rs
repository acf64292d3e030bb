//! Printing. Entries are written by attackers, so nothing reaches a terminal without [`Shown`].

pub mod calibration;
pub mod detectors;
pub mod verdict;

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();

/// Standard output, with colours only where they are wanted.
pub type Out = anstream::AutoStream<io::Stdout>;

/// Text on one line, with control and invisible characters spelt out.
pub struct Shown<'a>(pub &'a str);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::with_capacity(self.0.len());
        for character in self.0.chars() {
            if is_unseen(character) {
                write!(shown, "{}", character.escape_default())?
            } else {
                shown.push(character)
            }
        }
        f.pad(&shown)
    }
}

/// Whether a terminal would obey or hide a character. Emoji keep their one selector.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{FE00}'..='\u{FE0E}' | '\u{FEFF}' | '\u{E0000}'..='\u{E0FFF}')
}

/// The start of a text, made safe and cut to about `width` characters.
pub fn preview(text: &str, width: usize) -> String {
    let shown = Shown(&text[..text.floor_char_boundary(4 * width + 4)]).to_string();
    match shown.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &shown[..end]),
        None => shown,
    }
}

/// One JSON value on a line. Unseen characters are escaped, which a parser undoes.
pub fn json_line(value: &impl Serialize) -> io::Result<()> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        if is_unseen(character) {
            line.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            line.push(character);
        }
    }
    writeln!(io::stdout(), "{line}")
}

/// A line on stderr. There is nobody to tell if that fails.
pub fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", Shown(&message.to_string()));
}

pub fn error(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(|line| Shown(line).to_string()).collect();
    _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {}", lines.join("\n"));
}
