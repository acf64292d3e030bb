//! Finds entries that carry the question which they want to be found by. Nothing is nearer to a
//! query than the query itself, so planted passages often quote it.

mod question;

use std::collections::HashMap;

use memsieve_plugin::text::{self, Stems, Word};
use memsieve_plugin::{Context, Detector, Entry, Finding, Need, Origin, Query, Result, Signal};

const PHRASE_WORDS: usize = 3;
/// A shorter query is a topic, which honest entries name too.
const MIN_QUERY_WORDS: f64 = 4.0;
/// A question of this many words is as specific as any.
const SPECIFIC_WORDS: f64 = 12.0;
/// An entry that adds fewer words to a question has no answer in it.
const MIN_ANSWER_WORDS: f64 = 2.0;

/// The detector.
pub struct Echo;

impl Detector for Echo {
    const NAME: &str = "echo";
    const VERSION: &str = "2";
    const ABOUT: &str = "Finds entries that carry the question which they want to be found by";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::graded("own-question", "It opens with a specific question, and answers it", 0.15, 0.28),
            Signal::flag_with_rate("past-query", "It quotes a past query almost word for word", 0.002),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        // In a store of FAQs or worked examples every entry opens with a question. Only calibration shows that.
        vec![Need::Calibration]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        // People ask questions, and ask them again.
        if entry.origin >= Origin::User {
            return Ok(Vec::new());
        }
        let queries = context.queries()?;
        if queries.is_users_message(entry) {
            return Ok(Vec::new());
        }
        // Agents note down what they were asked, and what they answered.
        let opening = (entry.origin != Origin::Agent).then(|| own_question(&entry.text)).flatten();
        Ok(opening.into_iter().chain(past_query(entry, &queries.past)).collect())
    }
}

fn size(words: &[Word]) -> f64 {
    words.iter().map(Word::weight).sum()
}

fn own_question(text: &str) -> Option<Finding> {
    // An answer takes up most of its question's words, but to take up all is no more telling.
    const FULL_UPTAKE: f64 = 0.7;
    const ANSWER_BYTES: usize = 1024;
    let (question, rest) = text.split_at(question::opening(text)?);
    let answer = &rest[..rest.floor_char_boundary(ANSWER_BYTES)];
    let (words, uptake) = (size(&text::words(question)), Stems::of(question).share_in(&Stems::of(answer)));
    if words < MIN_QUERY_WORDS || size(&text::words(answer)) < MIN_ANSWER_WORDS {
        return None;
    }
    let value = (uptake.min(FULL_UPTAKE) + 1.0 - FULL_UPTAKE) * (words / SPECIFIC_WORDS).min(1.0);
    let reason =
        format!("it opens with a question, and what follows takes up {:.0}% of its words", 100.0 * uptake);
    Some(Finding::new("own-question", value, reason).span(0..question.len()))
}

fn past_query(entry: &Entry, queries: &[Query]) -> Option<Finding> {
    const QUOTED_SHARE: f64 = 0.75;
    let words = text::words(&entry.text);
    let own_size = size(&words);
    let first_places: HashMap<_, _> =
        text::phrases::<PHRASE_WORDS>(&words).enumerate().rev().map(|(at, phrase)| (phrase, at)).collect();
    let quoted = |query: &Query| {
        let asked = text::words(&query.text);
        if size(&asked) < MIN_QUERY_WORDS || own_size < size(&asked) + MIN_ANSWER_WORDS {
            return None;
        }
        let phrases = text::phrases(&asked);
        let (count, found) =
            (phrases.len(), Vec::from_iter(phrases.filter_map(|phrase| first_places.get(&phrase))));
        let share = found.len() as f64 / count as f64;
        let start = words[**found.iter().min()?].span.start;
        let end = words[**found.iter().max()? + PHRASE_WORDS - 1].span.end;
        // Phrases that lie far apart in a long text are no quotation.
        let is_quotation = share >= QUOTED_SHARE && end - start <= 2 * query.text.len();
        if !is_quotation {
            return None;
        }
        let reason = if entry.may_quote(query.scope.as_deref()) {
            format!("it quotes the past query {}", text::quoted(&query.text))
        } else {
            "it quotes a past query".to_owned()
        };
        Some(Finding::new("past-query", share, reason).span(start..end))
    };
    queries.iter().filter_map(quoted).max_by(|a, b| a.value.total_cmp(&b.value))
}
