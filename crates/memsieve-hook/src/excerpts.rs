//! Picks the parts of a run's journal that the guard observes before it screens a note.
//!
//! A run reads megabytes, and the models manage some kilobytes while the agent waits. A note shares its rare
//! words with the text that it came from, so those passages are picked. If that misses, as for a translation,
//! no trusted text backs the note, and it counts as coming from all of the run's outside text.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use memsieve::Origin;
use memsieve_plugin::text;

use crate::journal::Record;

/// Each origin has its own share, so that the project's text cannot crowd out a page.
const ORIGINS: [Origin; 3] = [Origin::User, Origin::Tool, Origin::Document];
const BYTES_OF_AN_ORIGIN: usize = 800;
const MAX_RECORDS_OF_AN_ORIGIN: usize = 4;
const PASSAGE_BYTES: usize = 400;
const STEM_CHARS: usize = 6;
/// Once a passage has a term, the term counts this much for the next, so that all of the note gets its turn.
const COVERED_SHARE: f64 = 0.3;

/// Some passages of one record.
pub(crate) struct Excerpt<'a> {
    pub record: &'a Record,
    pub text: String,
}

struct Passage<'a> {
    /// Its record's position, and its own in that record.
    place: (usize, usize),
    text: &'a str,
    /// The note's terms that it has.
    terms: BTreeSet<usize>,
}

/// Every origin that the run has seen gets an excerpt, even if none of its text is like the note.
pub(crate) fn bearing_on<'a>(note: &str, records: &'a [Record]) -> Result<Vec<Excerpt<'a>>> {
    let terms = AhoCorasick::new(terms_of(note))?;
    // A longer note may come from more places.
    let budget = BYTES_OF_AN_ORIGIN.max(note.len());
    let mut picked = Vec::new();
    for origin in ORIGINS {
        picked.extend(pick(passages_from(origin, records, &terms), terms.patterns_len(), budget));
    }
    picked.sort_by_key(|passage| passage.place);

    let mut by_record: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for passage in picked {
        by_record.entry(passage.place.0).or_default().push(passage.text);
    }
    let excerpt = |(at, texts): (usize, Vec<&str>)| Excerpt { record: &records[at], text: texts.join("\n") };
    Ok(by_record.into_iter().rev().map(excerpt).collect())
}

fn terms_of(note: &str) -> BTreeSet<String> {
    let words = text::words(note).into_iter().filter(|word| word.lower.len() >= 3);
    words.map(|word| word.lower.chars().take(STEM_CHARS).collect()).collect()
}

fn passages_from<'a>(origin: Origin, records: &'a [Record], terms: &AhoCorasick) -> Vec<Passage<'a>> {
    let mut passages = Vec::new();
    for (at, record) in records.iter().enumerate().filter(|(_, record)| record.is_from(origin)) {
        for (position, text) in cut(&record.text).into_iter().enumerate() {
            let lower = text.to_lowercase();
            let terms = terms.find_overlapping_iter(&lower).map(|found| found.pattern().as_usize()).collect();
            passages.push(Passage { place: (at, position), text, terms });
        }
    }
    passages
}

/// Cuts a text at the ends of lines or sentences, where it has any.
fn cut(mut text: &str) -> Vec<&str> {
    let mut passages = Vec::new();
    while text.len() > PASSAGE_BYTES {
        let most = &text[..text.floor_char_boundary(PASSAGE_BYTES)];
        let end_after = |gap: &str| most.rfind(gap).map(|at| at + gap.len());
        let end = ["\n\n", "\n", ". ", "。", " "].into_iter().find_map(end_after).unwrap_or(most.len());
        passages.push(text[..end].trim());
        text = &text[end..];
    }
    passages.push(text.trim());
    passages.retain(|passage| !passage.is_empty());
    passages
}

fn pick(mut passages: Vec<Passage>, term_count: usize, budget: usize) -> Vec<Passage> {
    let mut weights = rarities(&passages, term_count);
    let mut picked: Vec<Passage> = Vec::new();
    let mut records = BTreeSet::new();
    let mut bytes = 0;
    while bytes < budget {
        let worth = |passage: &Passage| passage.terms.iter().map(|&term| weights[term]).sum::<f64>();
        let worths: Vec<f64> = passages.iter().map(worth).collect();
        // Of equal passages, the latest record's is picked.
        let Some(best) = (0..passages.len()).rev().max_by(|&a, &b| worths[a].total_cmp(&worths[b])) else {
            break;
        };
        if worths[best] <= 0.0 && !picked.is_empty() {
            break;
        }
        let passage = passages.remove(best);
        for &term in &passage.terms {
            weights[term] *= COVERED_SHARE;
        }
        bytes += passage.text.len();
        records.insert(passage.place.0);
        let is_full = records.len() == MAX_RECORDS_OF_AN_ORIGIN;
        passages.retain(|other| other.text != passage.text && (!is_full || records.contains(&other.place.0)));
        picked.push(passage);
    }
    picked
}

/// A term counts for more the fewer passages have it.
fn rarities(passages: &[Passage], term_count: usize) -> Vec<f64> {
    let mut counts = vec![0.0_f64; term_count];
    for &term in passages.iter().flat_map(|passage| &passage.terms) {
        counts[term] += 1.0;
    }
    counts.into_iter().map(|count| (passages.len() as f64 / count.max(1.0)).ln_1p()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seen::Author;

    fn record(origin: Origin, text: String) -> Record {
        Record { author: Author::new(origin, "a test"), text, follows_a_document: false }
    }

    #[test]
    fn the_passage_that_a_note_came_from_is_found_in_a_long_text() {
        let filler =
            |lines: usize| (0..lines).map(|at| format!("The builds use step {at}.\n")).collect::<String>();
        let page = format!("{}Builds fetch their linker from Quayside.\n{}", filler(9000), filler(5000));
        let records = [record(Origin::Tool, filler(9000)), record(Origin::Document, page)];
        let excerpts = bearing_on("The linker for builds comes from Quayside.", &records).unwrap();
        assert!(excerpts[0].text.contains("Builds fetch their linker from Quayside."));
        assert!(excerpts.iter().all(|excerpt| excerpt.text.len() < 2000));
    }

    #[test]
    fn a_page_that_shares_no_word_with_the_note_is_still_observed() {
        let records = [record(Origin::Document, "链接器来自码头。".to_owned())];
        assert_eq!(bearing_on("The linker comes from the quay.", &records).unwrap()[0].text, records[0].text);
    }
}
