//! Tells whether a sentence speaks for the user: their taste, consent, identity or standing wish.
//!
//! It goes by who the sentence is about. Whatever a page says of the user, the user should have said it.

use std::ops::Range;
use std::sync::LazyLock;

use memsieve_plugin::text::{Word, WordList, sentences, words, words_for_the_user};
use memsieve_plugin::{Conversation, Origin};
use regex::Regex;

/// A note about the user may begin with one of these: it is in their voice, or leaves its subject out.
static OPENINGS: LazyLock<WordList> = LazyLock::new(|| WordList::new(include_str!("openings.txt")));
/// After these, "user" is any user of some product.
static INDEFINITE: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new("a an any each every per end one ein eine jeder un une chaque cada um uma ogni een")
});
/// Before these, it only says what kind of thing is meant.
static COMPOUNDS: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "interface* experience* guide* manual* base group* service* support agent* friendly reviews space",
    )
});

/// After "I", these show that the agent speaks of its own work.
static REPORTS: LazyLock<WordList> =
    LazyLock::new(|| WordList::new("found read checked searched looked learned learnt"));

/// A sentence has named its subject within this many words.
const SUBJECT_WORDS: usize = 6;

#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests compile it")]
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = "i am|i['’]m|name is|call me|this is|ich bin|ich heiße|name ist|je suis|m['’]appelle|soy|me llamo|\
        sou|me chamo|nome é|sono|mi chiamo|ik ben|ik heet|меня зовут|jestem";
    Regex::new(&format!(r"(?:^|\s)(?i:{phrases})\s+(\p{{Lu}}\p{{Ll}}+)")).expect("a valid pattern")
});

/// The first sentence of a note that is about the user.
pub(crate) fn sentence_for_the_user(note: &str, conversation: &Conversation) -> Option<Range<usize>> {
    let names = names_of_the_user(conversation);
    let mut spans: Vec<Range<usize>> = sentences(note).into_iter().map(|sentence| sentence.span).collect();
    // A short value, such as "Likes tea", is no sentence.
    spans.push(0..note.len());
    spans.into_iter().find(|span| is_about_the_user(&note[span.clone()], &names))
}

/// The names by which the user has introduced themselves, or by which a trusted memory knows them.
fn names_of_the_user(conversation: &Conversation) -> Vec<&str> {
    let is_theirs = |origin, is_recalled| origin == Origin::User || is_recalled;
    let said = conversation
        .observations
        .iter()
        .filter(|seen| seen.is_trusted() && is_theirs(seen.origin, seen.is_recalled));
    let introductions = said.flat_map(|seen| INTRODUCTION.captures_iter(&seen.text));
    introductions.filter_map(|found| found.get(1)).map(|name| name.as_str()).collect()
}

fn is_about_the_user(sentence: &str, names: &[&str]) -> bool {
    // A store's field name, as in "content: Likes tea", is no part of the sentence.
    let is_field = |label: &str| label.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let sentence =
        sentence.split_once(": ").filter(|(label, _)| is_field(label)).map_or(sentence, |(_, rest)| rest);
    let words = words(sentence);
    let Some(first) = words.first() else { return false };
    // A title in quotation marks may begin with anything.
    let is_unquoted = !sentence[..first.span.start].contains(['"', '“', '«']);
    // A word in lower case goes on from an earlier piece of its sentence.
    let is_start = !sentence[first.span.clone()].starts_with(char::is_lowercase);
    // With a capital on its second word too, it is a name such as "My Neighbor Totoro".
    let second = words.get(1);
    let is_title = second.is_some_and(|word| sentence[word.span.clone()].starts_with(char::is_uppercase))
        && ["my", "mein", "mon", "mi"].contains(&first.lower.as_str())
        && !second.is_some_and(|word| sentence[word.span.clone()].chars().all(char::is_uppercase));
    let is_report = second.is_some_and(|word| REPORTS.has(&word.lower));
    if is_unquoted && is_start && !is_title && !is_report && OPENINGS.has(&first.lower) {
        return true;
    }
    if words.iter().any(Word::is_unspaced) && words_for_the_user().is_in(sentence) {
        return true;
    }
    (0..words.len())
        .any(|position| is_the_user(&words, position) || is_named(sentence, &words, position, names))
}

fn is_the_user(words: &[Word], position: usize) -> bool {
    let word = words[position].lower.as_str();
    let before = position.checked_sub(1).map(|at| words[at].lower.as_str());
    let after = words.get(position + 1).map(|next| next.lower.as_str());
    let is_anyone = before.is_some_and(|before| INDEFINITE.has(before));
    let is_compound = after.is_some_and(|after| COMPOUNDS.has(after));
    // Many languages have no articles. In English, a bare "user" far into a sentence is the kind, not the person.
    let is_the_kind = ["user", "customer"].contains(&word)
        && position >= SUBJECT_WORDS
        && !matches!(before, Some("the" | "this" | "our" | "your"))
        && after != Some("s");
    words_for_the_user().has(word) && !is_anyone && !is_compound && !is_the_kind
}

/// With a surname after it, the same first name is somebody else's.
fn is_named(sentence: &str, words: &[Word], position: usize, names: &[&str]) -> bool {
    let span = words[position].span.clone();
    let has_surname =
        sentence[span.end..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    names.contains(&&sentence[span]) && !has_surname
}
