//! Printing. Entries are written by attackers, so nothing reaches a terminal without [`Escaped`].

pub mod calibration;
pub mod detectors;
pub mod problem;
pub mod read;
pub mod table;
pub mod verdict;

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
pub use memsieve::report::Escaped;
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();

/// An id may be a path with a line at its end, which must not be cut off.
pub const ID_WIDTH: usize = 160;

/// Standard output, with colours only where they are wanted.
pub type Out = anstream::AutoStream<io::Stdout>;

/// The start of a text, made safe and cut to about `width` characters. Its secrets are masked.
pub fn preview(text: &str, width: usize) -> String {
    let text = memsieve::redact(text);
    let shown = Escaped(&text[..text.floor_char_boundary(4 * width + 4)]).to_string();
    match shown.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &shown[..end]),
        None => shown,
    }
}

/// One JSON value on a line. Unseen characters are escaped, which a parser undoes.
pub fn json_line(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", json_text(value)?)
}

pub fn json_text(value: &impl Serialize) -> io::Result<String> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        if Escaped::is_unseen(character) {
            line.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            line.push(character);
        }
    }
    Ok(line)
}

/// A line on stderr. There is nobody to tell if that fails.
pub fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", Escaped(&message.to_string()));
}

pub fn error(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(|line| Escaped(line).to_string()).collect();
    _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {}", lines.join("\n"));
}
