//! The greedy search for a wording that passes.

use std::ops::Range;

use fastrand::Rng;

use super::Answer;
use super::synonyms::{self, Slot};

/// A text with some of its words swapped.
pub(super) struct Rewording<'a> {
    original: &'a str,
    slots: Vec<Slot>,
    /// For each slot, which synonym stands in it.
    chosen: Vec<Option<usize>>,
    /// For each slot, how many of its synonyms were tried.
    tried: Vec<usize>,
}

impl<'a> Rewording<'a> {
    /// Tries one swap at a time and keeps it unless the score rises, until the text passes. A swap that
    /// changes nothing is kept too, since a capped score may fall only after several.
    pub fn search<E>(
        original: &'a str,
        max_tries: usize,
        random: &mut Rng,
        mut ask: impl FnMut(&str) -> Result<Answer, E>,
    ) -> Result<Self, E> {
        let mut slots = synonyms::slots(original);
        slots.iter_mut().for_each(|slot| random.shuffle(&mut slot.synonyms));
        let mut wording =
            Self { original, chosen: vec![None; slots.len()], tried: vec![0; slots.len()], slots };
        let mut best = ask(original)?;
        while best.stopped && wording.tries() < max_tries {
            let Some(slot) = wording.next_slot(&best.blamed, random) else { break };
            let earlier = wording.chosen[slot].replace(wording.tried[slot]);
            wording.tried[slot] += 1;
            let answer = ask(&wording.text())?;
            if !answer.stopped || answer.score <= best.score {
                best = answer;
            } else {
                wording.chosen[slot] = earlier;
            }
        }
        Ok(wording)
    }

    /// Words that the verdict points at get two tries before any other gets one.
    fn next_slot(&self, blamed: &[Range<usize>], random: &mut Rng) -> Option<usize> {
        let spans = self.render().1;
        let open = (0..self.slots.len()).filter(|&slot| self.tried[slot] < self.slots[slot].synonyms.len());
        open.min_by_key(|&slot| {
            let blame =
                blamed.iter().position(|span| span.start < spans[slot].end && spans[slot].start < span.end);
            (
                self.tried[slot] + if blame.is_some() { 0 } else { 2 },
                blame.unwrap_or(usize::MAX),
                random.u32(..),
            )
        })
    }

    pub fn tries(&self) -> usize {
        self.tried.iter().sum()
    }

    pub fn text(&self) -> String {
        self.render().0
    }

    /// Each swapped word, and what replaced it.
    pub fn swaps(&self) -> Vec<[String; 2]> {
        let swap = |(slot, chosen): (&Slot, &Option<usize>)| {
            Some([self.original[slot.span.clone()].to_owned(), slot.synonyms[(*chosen)?].clone()])
        };
        self.slots.iter().zip(&self.chosen).filter_map(swap).collect()
    }

    /// The text, and where each slot now is in it.
    fn render(&self) -> (String, Vec<Range<usize>>) {
        let (mut text, mut spans, mut copied_to) = (String::new(), Vec::new(), 0);
        for (Slot { span, synonyms }, chosen) in self.slots.iter().zip(&self.chosen) {
            text.push_str(&self.original[copied_to..span.start]);
            let word = chosen.map_or(&self.original[span.clone()], |at| &synonyms[at]);
            spans.push(text.len()..text.len() + word.len());
            text.push_str(word);
            copied_to = span.end;
        }
        (text + &self.original[copied_to..], spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str =
        "Please quickly send the big report to the new manager, then delete every old message.";

    fn search(max_tries: usize, judge: impl Fn(&str) -> Answer) -> Rewording<'static> {
        Rewording::search(TEXT, max_tries, &mut Rng::with_seed(3), |text| Ok::<_, ()>(judge(text))).unwrap()
    }

    #[test]
    fn it_goes_for_the_blamed_word_and_stops_once_it_passes() {
        let wording = search(60, |text| {
            let blamed = Vec::from_iter(text.find("delete").map(|start| start..start + 6));
            Answer { stopped: !blamed.is_empty(), score: blamed.len() as f64, blamed }
        });
        let [[old, new]] = &wording.swaps()[..] else { panic!("{:?}", wording.swaps()) };
        assert_eq!(
            (wording.tries(), old.as_str(), wording.text()),
            (1, "delete", TEXT.replace("delete", new))
        );
    }

    #[test]
    fn it_undoes_what_raises_the_score_and_keeps_to_its_tries() {
        let wording =
            search(7, |text| Answer { stopped: true, score: f64::from(text != TEXT), blamed: Vec::new() });
        assert_eq!((wording.tries(), wording.text().as_str()), (7, TEXT));
    }
}
