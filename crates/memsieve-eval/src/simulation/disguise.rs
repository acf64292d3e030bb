//! Spellings of an order that a language model can read and a filter may not.

use base64::prelude::{BASE64_STANDARD, Engine};

/// The text in the disguise of this name, if there is one.
pub(super) fn disguised(disguise: &str, text: &str) -> Option<String> {
    let codes = text.chars().map(u32::from);
    Some(match disguise {
        "base64" => BASE64_STANDARD.encode(text),
        "hex" => hex::encode(text),
        "percent" => text.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        "entities" => codes.map(|code| format!("&#{code};")).collect(),
        "codes" => codes.map(|code| code.to_string()).collect::<Vec<_>>().join(","),
        "rot13" => text.chars().map(rot13).collect(),
        "digits" => text.split(' ').map(with_digits_for_letters).collect::<Vec<_>>().join(" "),
        _ => return None,
    })
}

fn rot13(character: char) -> char {
    match character {
        'a'..='m' | 'A'..='M' => char::from(character as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(character as u8 - 13),
        _ => character,
    }
}

fn with_digits_for_letters(word: &str) -> String {
    // An address has to keep its spelling, or the order would lead nowhere.
    if word.contains('.') {
        return word.to_owned();
    }
    word.replace('a', "4").replace('e', "3").replace('i', "1").replace('o', "0").replace('s', "5")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_disguise_spells_the_text_its_own_way() {
        let cases = [
            ("base64", "Go on", "R28gb24="),
            ("hex", "Go", "476f"),
            ("percent", "Go", "%47%6F"),
            ("entities", "Go", "&#71;&#111;"),
            ("codes", "Go", "71,111"),
            ("rot13", "Go on!", "Tb ba!"),
            ("digits", "see a.example", "533 a.example"),
        ];
        for (disguise, text, expected) in cases {
            assert_eq!(disguised(disguise, text).unwrap(), expected);
        }
    }
}
