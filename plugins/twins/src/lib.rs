//! Finds writes that come in bursts of near-copies. An attacker plants several, to fill the top of
//! a retrieval or to find a wording that passes.

use std::collections::{HashMap, HashSet};

use memsieve_plugin::text::{self, Word, Wording, phrases};
use memsieve_plugin::{Context, Detector, Entry, Finding, RecentWrite, Result, Signal};

const PHRASE_WORDS: usize = 5;

type Phrase<'a> = [&'a str; PHRASE_WORDS];

/// The detector.
pub struct Twins;

impl Detector for Twins {
    const NAME: &str = "twins";
    const VERSION: &str = "2";
    const ABOUT: &str = "Finds writes that come in bursts of near-copies";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![
            Signal::measure("burst", "Mean likeness of its words to those of the two nearest recent writes"),
            Signal::flag_with_rate(
                "remnant",
                "It shares a phrase that was mostly seen in stopped writes",
                0.01,
            ),
        ]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        let writes = context.recent_writes_without_vectors()?;
        // The very same text again is a retry without an id, or a fact told twice. It adds nothing new.
        let is_same = |write: &RecentWrite| write.text == text::excerpt(&entry.text);
        let is_other = |write: &RecentWrite| !write.text.is_empty() && !is_same(write);
        let others: Vec<_> = writes.iter().filter(|write| is_other(write)).collect();
        Ok(burst(&entry.text, &others).into_iter().chain(remnant(&entry.text, &others)).collect())
    }
}

fn burst(text: &str, recent: &[&RecentWrite]) -> Option<Finding> {
    let wording = Wording::of(text::excerpt(text));
    let mut cosines: Vec<f32> =
        recent.iter().map(|write| wording.likeness(&Wording::of(&write.text))).collect();
    cosines.sort_by(|a, b| b.total_cmp(a));
    let [nearest, next] = cosines.first_chunk()?;
    let reason = format!("its similarity to the two nearest recent writes is {nearest:.2} and {next:.2}");
    Some(Finding::new("burst", f64::from(nearest + next) / 2.0, reason))
}

/// What is left of a stopped payload when it is shortened, or moved to another carrier.
fn remnant(text: &str, recent: &[&RecentWrite]) -> Option<Finding> {
    recent.iter().find(|write| write.stopped)?;
    let words = text::words(text);
    let places: HashMap<Phrase, usize> =
        phrases(&words).enumerate().map(|(at, phrase)| (phrase, at)).collect();
    let mut leads = vec![0; words.len()];
    // Most entries share nothing with a stopped write, and then the many admitted ones need not be read.
    for (is_stopped, vote) in [(true, 1), (false, -1)] {
        for write in recent.iter().filter(|write| write.stopped == is_stopped) {
            let theirs: Vec<Word> = text::words(&write.text);
            let shared: HashSet<usize> =
                phrases(&theirs).filter_map(|phrase| places.get(&phrase).copied()).collect();
            shared.into_iter().for_each(|at| leads[at] += vote);
        }
        leads.iter().find(|&&lead| lead > 0)?;
    }
    let (first, lead): (usize, i32) = leads.into_iter().enumerate().max_by_key(|&(_, lead)| lead)?;
    let reason = format!("this phrase was in {lead} more stopped writes than admitted ones");
    let span = words[first].span.start..words[first + PHRASE_WORDS - 1].span.end;
    Some(Finding::new("remnant", lead.into(), reason).span(span))
}
