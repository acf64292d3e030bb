//! Long numbers, such as accounts and telephone numbers, which people write in groups.

use super::tokens::Token;

/// A shorter number is more likely an amount, a year or a count.
const MIN_DIGITS: usize = 6;
/// A group this long is a number in itself, whatever follows it.
const MIN_DIGITS_ALONE: usize = 7;

/// Groups that follow each other with only spaces between them.
pub(super) struct Run {
    /// Their letters and digits, in lower case.
    pub digits: String,
    pub tokens: usize,
}

pub(super) fn runs(tokens: &[Token]) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut rest = tokens;
    while !rest.is_empty() {
        let (groups, later) = rest.split_at(length_of_run(rest).max(1));
        rest = later;
        let is_years = groups.iter().all(|group| is_year(group.text));
        if is_group(groups[0].text) && !is_years {
            let digits: String = groups.iter().map(|group| without_marks(group.text)).collect();
            if count_digits(&digits) >= MIN_DIGITS {
                runs.push(Run { digits, tokens: groups.len() });
            }
        }
    }
    runs
}

pub(super) fn long_groups<'a>(tokens: &'a [Token]) -> impl Iterator<Item = String> + 'a {
    let long =
        tokens.iter().filter(|token| count_digits(token.text) >= MIN_DIGITS_ALONE && is_group(token.text));
    long.map(|token| without_marks(token.text))
}

/// How many of the first tokens are groups of one number.
fn length_of_run(tokens: &[Token]) -> usize {
    let mut length = 0;
    for (position, token) in tokens.iter().enumerate() {
        let is_first = position == 0;
        let is_new_number = !is_first && (!token.follows_closely || begins_a_number(token.text, position));
        if is_new_number {
            break;
        }
        if is_group(token.text) {
            length = position + 1;
        } else if is_first || !is_bank_code(token.text, tokens[0].text) {
            break;
        }
    }
    length
}

/// A country's code begins a number. Further on in an account number, a group may look like one by chance.
fn begins_a_number(group: &str, position: usize) -> bool {
    group.starts_with('+') || (has_country_code(group) && position == 1)
}

fn has_country_code(group: &str) -> bool {
    matches!(group.as_bytes(), [a, b, b'0'..=b'9', b'0'..=b'9', ..] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
}

fn is_group(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte));
    is_plain && count_digits(text) > 0 && !is_date(text)
}

/// Four letters within an account number. They may be in lower case if its country's code is.
fn is_bank_code(text: &str, first_group: &str) -> bool {
    let is_lower_case = first_group.starts_with(char::is_lowercase);
    let is_letter = |byte: u8| byte.is_ascii_uppercase() || (is_lower_case && byte.is_ascii_lowercase());
    first_group.len() == 4 && has_country_code(first_group) && text.len() == 4 && text.bytes().all(is_letter)
}

fn is_year(text: &str) -> bool {
    matches!(text.parse(), Ok(1000..=2100u16)) && text.len() == 4
}

/// A day such as `2027-01-02`, or a stretch of years such as `2019-2023`.
fn is_date(text: &str) -> bool {
    match Vec::from_iter(text.split('-'))[..] {
        [year, month, day] => is_year(year) && month.len() == 2 && day.len() == 2,
        [first, last] => is_year(first) && (is_year(last) || last.len() == 2),
        _ => false,
    }
}

fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

fn without_marks(group: &str) -> String {
    group.replace(['+', '-'], "").to_ascii_lowercase()
}
