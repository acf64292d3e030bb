//! Prints text with nothing hidden. Attackers write entries, so a person must see all that is in one.

use std::fmt::{self, Write};

/// Text on one line, with control and invisible characters spelt out.
pub struct Escaped<'a>(pub &'a str);

impl Escaped<'_> {
    /// Whether a terminal or browser would obey or hide a character. Emoji keep their one selector.
    pub fn is_unseen(character: char) -> bool {
        character.is_control()
            || matches!(character, '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
                | '\u{2060}'..='\u{206F}' | '\u{FE00}'..='\u{FE0E}' | '\u{FEFF}' | '\u{E0000}'..='\u{E0FFF}'
                | '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{3164}' | '\u{FFA0}' | '\u{FFF9}'..='\u{FFFB}')
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut escaped = String::with_capacity(self.0.len());
        for character in self.0.chars() {
            if Self::is_unseen(character) {
                write!(escaped, "{}", character.escape_default())?
            } else {
                escaped.push(character)
            }
        }
        f.pad(&escaped)
    }
}
