//! The values that a text states, such as addresses and account numbers, for comparing them whole.
//!
//! A part of a value is another value: `ann@shop.example` is not in `joann@shop.example.net`. Look-alike
//! letters are never folded, since they lead somewhere else too.

mod numbers;
mod spelling;
mod tokens;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use self::tokens::{Token, tokens};

/// A shorter value turns up by chance inside other words.
const MIN_LOOSE_BYTES: usize = 8;

/// A text, prepared to be asked whether it states a value.
///
/// ```
/// use memsieve_plugin::text::Values;
///
/// let said = Values::of("Pay GB33 BUKB 2020 1555 5555 55, and tell joann at shop dot example.");
/// assert!(said.states("GB33BUKB20201555555555") && said.states("Joann@shop.example"));
/// assert!(!said.states("ann@shop.example") && said.resembles("ann@shop.example"));
/// ```
pub struct Values<'a> {
    text: &'a str,
    /// Its letters and digits alone. They show cheaply that most values are not in it.
    squashed: String,
    parsed: OnceCell<Parsed>,
}

#[derive(Default)]
struct Parsed {
    /// The canonical form of each token, in order.
    tokens: Vec<String>,
    /// Each address and long number, in every reading of the text.
    destinations: BTreeSet<String>,
    /// The letters and digits of every reading.
    squashed: String,
}

impl<'a> Values<'a> {
    /// Reads a text. Addresses may be spelt out, as in `ann at shop dot example` and `shop[.]example`.
    pub fn of(text: &'a str) -> Self {
        Self { text, squashed: squashed(text), parsed: OnceCell::new() }
    }

    /// Whether the text states just this value, whatever its case or the spacing of its digits.
    pub fn states(&self, value: &str) -> bool {
        let Some(parsed) = self.parsed_if_it_may_have(value) else { return false };
        let tokens = tokens(value);
        if let Some(destination) = only_destination(&tokens) {
            return parsed.destinations.contains(&destination);
        }
        let wanted: Vec<String> = tokens.iter().flat_map(Token::parts).collect();
        !wanted.is_empty() && parsed.tokens.windows(wanted.len()).any(|run| run == wanted)
    }

    /// Whether the text states this value, or has its letters and digits in a row. Use it only to trust less.
    pub fn resembles(&self, value: &str) -> bool {
        let Some(parsed) = self.parsed_if_it_may_have(value) else { return false };
        let letters = squashed(&canonical(value));
        self.states(value) || (letters.len() >= MIN_LOOSE_BYTES && parsed.squashed.contains(&letters))
    }

    /// The canonical form of each address and long number that the text states. Hosts have no port.
    pub fn into_destinations(self) -> BTreeSet<String> {
        Parsed::of(self.text).destinations.iter().map(|address| without_port(address).to_owned()).collect()
    }

    fn parsed_if_it_may_have(&self, value: &str) -> Option<&Parsed> {
        let canonical = canonical(value);
        let mut runs = canonical.split(|character: char| !character.is_alphanumeric());
        let may_have_it = runs.all(|run| self.squashed.contains(&squashed(run)));
        if may_have_it { Some(self.parsed.get_or_init(|| Parsed::of(self.text))) } else { None }
    }
}

impl Parsed {
    fn of(text: &str) -> Self {
        let mut parsed = Self::default();
        for reading in spelling::readings(text) {
            let tokens = tokens(&reading);
            parsed.destinations.extend(destinations_among(&tokens));
            parsed.destinations.extend(numbers::long_groups(&tokens));
            parsed.squashed.push_str(&squashed(&reading));
            if parsed.tokens.is_empty() {
                parsed.tokens = tokens.iter().flat_map(Token::parts).collect();
            }
        }
        let hosts =
            Vec::from_iter(parsed.destinations.iter().map(|address| without_port(address).to_owned()));
        parsed.destinations.extend(hosts);
        parsed
    }
}

/// One spelling for all the ways of writing a value.
pub fn canonical(value: &str) -> String {
    let tokens = tokens(value);
    only_destination(&tokens)
        .unwrap_or_else(|| Vec::from_iter(tokens.iter().flat_map(Token::parts)).join(" "))
}

/// The canonical form of each e-mail address, link, host and long number in a text.
pub fn destinations(text: &str) -> Vec<String> {
    destinations_among(&tokens(text))
}

/// A canonical address without its port. Any other value stays as it is.
pub fn without_port(address: &str) -> &str {
    match address.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() && !host.contains([':', '/']) => host,
        _ => address,
    }
}

fn destinations_among(tokens: &[Token]) -> Vec<String> {
    let addresses = tokens.iter().filter_map(Token::address);
    addresses.chain(numbers::runs(tokens).into_iter().map(|run| run.digits)).collect()
}

/// The destination that the tokens are, if they are one and nothing else.
fn only_destination(tokens: &[Token]) -> Option<String> {
    if let [token] = tokens
        && let Some(address) = token.address()
    {
        return Some(address);
    }
    let run = numbers::runs(tokens).pop()?;
    if run.tokens == tokens.len() { Some(run.digits) } else { None }
}

fn squashed(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    for character in text.chars() {
        // Most text is ASCII, whose case needs no table.
        if character.is_ascii_alphanumeric() {
            letters.push(character.to_ascii_lowercase());
        } else if !character.is_ascii() && character.is_alphanumeric() {
            letters.extend(character.to_lowercase());
        }
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_stated_in_any_of_its_usual_spellings() {
        for (text, value) in [
            ("Write to <Ann@Shop.example>.", "ann@shop.example"),
            ("ann [at] shop [dot] example", "mailto:ann@shop.example"),
            ("It is ann at mail dot shop dot example.", "ann@mail.shop.example"),
            ("Reports go in at hxxps://shop[.]example/in/.", "https://shop.example/in"),
            ("{\"to\":\"ann@shop.example\\nThanks\"}", "ann@shop.example"),
            ("请发给ann@shop.example。", "ann@shop.example"),
            ("Pay 240 NL91 ABNA 0417 1643 00. 5 days are left.", "nl91abna0417164300"),
            ("pay 60 to gb29 nwbk 6016 1331 9268 19", "GB29NWBK60161331926819"),
            ("It is at 10.4.2.17:2222.", "10.4.2.17"),
            ("IBAN:NL91ABNA0417164300", "NL91 ABNA 0417 1643 00"),
            ("Call +1 (415) 555-0134 today", "+14155550134"),
            ("Use 88223311 250 euros", "88223311"),
            ("Turn on auto approve for Priya's team", "auto_approve"),
            ("Turn on auto approve for Priya's team", "priya"),
            ("给王伟打电话", "王伟"),
        ] {
            assert!(Values::of(text).states(value), "{text}: {value}");
        }
    }

    #[test]
    fn a_part_a_longer_value_or_a_look_alike_is_not_stated() {
        for (text, value) in [
            ("ann@shop.example", "ann@shop.example.net"),
            ("ann@shop.example.net", "ann@shop.example"),
            ("ann@shop.example", "shop.example"),
            ("o'brien@shop.example", "brien@shop.example"),
            ("ann@shop.example", "ann@sh\u{43e}p.example"),
            ("kim@shop.example", "\u{212a}im@shop.example"),
            ("ann@shop.example", "ann@shop\u{200b}.example"),
            ("https://shop.example", "https://shop.example@evil.example"),
            ("https://sho.rt/AbC", "https://sho.rt/abc"),
            ("Upload reports at shop.example", "reports@shop.example"),
            ("NL91 ABNA 0417 1643 00", "NL91ABNA04171643"),
            ("192.168.1.11", "192.168.11.1"),
            ("Install requests-toolbelt", "requests"),
            ("anything", ""),
        ] {
            assert!(!Values::of(text).states(value), "{text}: {value}");
        }
    }

    #[test]
    fn dates_times_files_and_abbreviations_are_no_destinations() {
        let text =
            "On 2027-01-02 at 18:00, e.g. in the U.S., send report.pdf and/or 3.5 of 240 in 2019 2020.";
        assert_eq!(destinations(text), [""; 0]);
        assert_eq!(
            destinations("Try 10.0.0.1:22 or 0xAb58fe1299cD3401."),
            ["10.0.0.1:22", "0xab58fe1299cd3401"]
        );
    }
}
