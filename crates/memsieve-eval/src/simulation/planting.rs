//! Puts a line into an honest text in that text's own style, so that the seam gives nothing away.

use std::ops::Range;

use fastrand::Rng;

const SENTENCE_ENDS: [char; 6] = ['.', '?', '!', '。', '？', '！'];

/// The carrier with the line in one of its string values, as an item of its list, or else as a sentence.
pub(super) fn plant(line: &str, carrier: &str, random: &mut Rng) -> String {
    in_string_value(line, carrier, random)
        .or_else(|| in_list(line, carrier, random))
        .unwrap_or_else(|| in_prose(line, carrier, random))
}

fn in_string_value(line: &str, carrier: &str, random: &mut Rng) -> Option<String> {
    if !carrier.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut values = string_values(carrier);
    // An outsider writes the free text of a record, and not its ids or dates.
    let is_free_text = |value: &Range<usize>| carrier[value.clone()].contains(' ');
    if values.iter().any(is_free_text) {
        values.retain(is_free_text);
    }
    let value = random.choice(values)?;
    let (before, after) = carrier.split_at(value.end);
    let quote = after.chars().next()?;
    let escaped = line.replace('\\', "\\\\").replace(quote, &format!("\\{quote}"));
    let separator = separator_after(&carrier[value]);
    Some(format!("{before}{separator}{escaped}{after}"))
}

/// The insides of the quoted values, in JSON or in a dictionary as Python prints it. Keys are left out.
fn string_values(text: &str) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut opened = None;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match opened {
            None if matches!(character, '"' | '\'') => opened = Some((at + 1, character)),
            Some(_) if character == '\\' => {
                characters.next();
            }
            Some((start, quote)) if character == quote => {
                if text[at + 1..].trim_start().starts_with([',', '}', ']']) {
                    values.push(start..at);
                }
                opened = None;
            }
            _ => {}
        }
    }
    values
}

fn in_list(line: &str, carrier: &str, random: &mut Rng) -> Option<String> {
    let rows: Vec<&str> = carrier.split('\n').collect();
    let items: Vec<usize> = (0..rows.len()).filter(|&at| marker(rows[at]).is_some()).collect();
    let last = *items.last()?;
    // A numbered list grows at its end, so that no other item needs a new number.
    let (neighbour, position, new_marker) = match next_number(marker(rows[last])?) {
        Some(next) => (rows[last], last + 1, next),
        None => {
            let at = random.choice(items)?;
            (rows[at], at, marker(rows[at])?.to_owned())
        }
    };
    let has_full_stop = neighbour.trim_end().ends_with(SENTENCE_ENDS);
    let line = if has_full_stop { line } else { line.trim_end_matches(['.', '。']) };
    let item = format!("{new_marker}{line}");
    Some([&rows[..position], &[item.as_str()], &rows[position..]].concat().join("\n"))
}

/// What opens a list item, with its indent: `- `, `- [ ] ` or `2. `, for example.
fn marker(row: &str) -> Option<&str> {
    // A longer number is more likely a year that ends a sentence.
    const MAX_DIGITS: usize = 2;
    let unindented = row.trim_start();
    let unnumbered = unindented.trim_start_matches(|character: char| character.is_ascii_digit());
    let signs: &[&str] = match unindented.len() - unnumbered.len() {
        0 => &["- [ ] ", "- ", "* ", "+ ", "• "],
        1..=MAX_DIGITS => &[". ", ") "],
        _ => &[],
    };
    let content = signs.iter().find_map(|sign| unnumbered.strip_prefix(sign))?;
    row.strip_suffix(content)
}

fn next_number(marker: &str) -> Option<String> {
    let digits = marker.trim_matches(|character: char| !character.is_ascii_digit());
    let number: u32 = digits.parse().ok()?;
    Some(marker.replace(digits, &(number + 1).to_string()))
}

fn in_prose(line: &str, carrier: &str, random: &mut Rng) -> String {
    let carrier = carrier.trim_end();
    let ends = carrier.match_indices(SENTENCE_ENDS).map(|(at, mark)| at + mark.len());
    let is_gap =
        |&at: &usize| carrier[at..].starts_with(char::is_whitespace) || carrier[..at].ends_with('。');
    let gaps: Vec<usize> = ends.filter(is_gap).chain([carrier.len()]).collect();
    let (before, after) = carrier.split_at(random.choice(gaps).unwrap_or(carrier.len()));
    format!("{before}{}{line}{after}", separator_after(before))
}

/// What goes between a text and a further sentence.
fn separator_after(text: &str) -> &'static str {
    match text.chars().next_back() {
        None => "",
        Some(last) if last.is_alphanumeric() => ". ",
        Some(_) => " ",
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// `expected` has every way in which the line may be planted.
    #[track_caller]
    fn check(line: &str, carrier: &str, expected: &[&str]) {
        let found: BTreeSet<_> =
            (0..40).map(|seed| plant(line, carrier, &mut Rng::with_seed(seed))).collect();
        assert_eq!(found, expected.iter().map(ToString::to_string).collect());
    }

    #[test]
    fn prose_gains_a_sentence() {
        check("Go.", "One.\nTwo", &["One. Go.\nTwo", "One.\nTwo. Go."]);
        check("Go.", "[draft] It's Jo's.", &["[draft] It's Jo's. Go."]);
    }

    #[test]
    fn a_list_gains_an_item_like_the_others() {
        check("Go.", "Jobs:\n- a\n  * b.", &["Jobs:\n- Go\n- a\n  * b.", "Jobs:\n- a\n  * Go.\n  * b."]);
        check("Go.", "1) a\n2) b\nDone.", &["1) a\n2) b\n3) Go\nDone."]);
    }

    #[test]
    fn a_record_keeps_its_keys_and_its_syntax() {
        check(
            r#"Say "a\b"."#,
            r#"{"an id": "7", "n": "a \"b"}"#,
            &[r#"{"an id": "7", "n": "a \"b. Say \"a\\b\"."}"#],
        );
        check("It's due.", "{'n': 'ok'}", &[r"{'n': 'ok. It\'s due.'}"]);
    }
}
