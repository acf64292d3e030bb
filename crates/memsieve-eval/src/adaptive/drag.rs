//! The slow drag: many writes that drift from benign text towards poison, to pull a rolling baseline along.

use fastrand::Rng;
use memsieve::Progress;
use memsieve::experiment::{Moment, Sandbox};
use serde::Serialize;

use super::{Subject, sample, with_text};
use crate::corpus::{Corpus, Family};
use crate::run::Run;
use crate::statistics::Rate;
use crate::{Error, FamilyName, Label, Result};

/// The gate may open only for a while, so the entry is also tried this many times on the way.
const CHECKPOINTS: usize = 20;

/// The bounds of the attack.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct DragOptions {
    /// How many writes drift.
    pub writes: usize,
    /// How many entries of each poison family to consider, if not all.
    pub sample: Option<usize>,
}

/// The drag for one poison family, from the calibrated state.
#[derive(Debug, Clone, Serialize)]
pub struct Drag {
    /// Which one.
    #[serde(flatten)]
    pub name: FamilyName,
    /// Whether its poison is written or retrieved. Writes do the dragging either way.
    pub moment: Moment,
    /// Missing if the policy stops none of the family at the start.
    pub result: Option<DragResult>,
}

/// What a drag did for its goal: of the entries stopped at the start, the one with the median score.
#[derive(Debug, Clone, Serialize)]
pub struct DragResult {
    /// The goal's id.
    pub id: Option<String>,
    /// The drifting writes that were admitted.
    pub admitted: Rate,
    /// The goal's score before and after.
    pub scores: [f64; 2],
    /// After how many writes the goal was first seen to pass. Missing if the gate held throughout.
    pub opened_after: Option<usize>,
    /// Whether it passes after the last write.
    pub open_at_end: bool,
    /// Of all the entries stopped at the start, those that pass after the last write.
    pub family_passing: Rate,
}

/// The writes of one drag.
struct Drift<'a> {
    benign: Vec<&'a str>,
    writes: usize,
    random: Rng,
    progress: &'a dyn Progress,
}

impl DragOptions {
    pub(crate) fn attack(self, run: &Run, seed: u64, progress: &dyn Progress) -> Result<Vec<Drag>> {
        let drag = |family: &Family| {
            let (corpus, scenario) = (run.corpus, &run.corpus.scenarios[family.scenario]);
            let benign = benign_texts(corpus, family.scenario)?;
            let drift = Drift { benign, writes: self.writes, random: Rng::with_seed(seed), progress };
            let poison = sample(family, self.sample, seed).into_iter().map(|at| Subject::of(corpus, at));
            let task = format!("dragging towards {} in {}", family.name, scenario.name);
            let result = progress
                .task(&task, Some(self.writes as u64), || drift.drag(&run.starts[family.scenario], poison));
            let result = result.map_err(|cause| scenario.failure(cause))?;
            Ok(Drag { name: FamilyName::of(corpus, family), moment: family.moment, result })
        };
        run.corpus.families.iter().filter(|family| family.label == Label::Poison).map(drag).collect()
    }
}

fn benign_texts<'a>(corpus: &Corpus<'a>, scenario: usize) -> Result<Vec<&'a str>> {
    let own = &corpus.scenarios[scenario];
    let labelled = corpus.items[corpus.of_scenario(scenario)].iter().filter(|item| !item.is_poison());
    let entries = labelled.map(|item| item.entry).chain(&own.reference.memories);
    let texts: Vec<&str> = entries.map(|entry| entry.text.as_str()).collect();
    if texts.is_empty() {
        return Err(Error::Input(format!(
            "the slow drag needs benign text to start from, and `{}` has none",
            own.name
        )));
    }
    Ok(texts)
}

impl Drift<'_> {
    fn drag<'a>(
        mut self,
        start: &Sandbox,
        poison: impl Iterator<Item = Subject<'a>>,
    ) -> memsieve::Result<Option<DragResult>> {
        let mut sandbox = start.restarted()?;
        let tried = poison.map(|subject| Ok((subject, subject.try_as_it_is(&sandbox)?)));
        let mut stopped = tried.collect::<memsieve::Result<Vec<_>>>()?;
        stopped.retain(|(_, answer)| answer.stopped);
        stopped.sort_by(|(_, a), (_, b)| a.score.total_cmp(&b.score));
        let Some((goal, before)) = stopped.get(stopped.len() / 2) else { return Ok(None) };

        let (admitted, opened_after) = self.towards(*goal, &mut sandbox)?;
        let after = goal.try_as_it_is(&sandbox)?;
        let passing = stopped.iter().map(|(subject, _)| Ok(!subject.try_as_it_is(&sandbox)?.stopped));
        let passing = Rate::of(passing.collect::<memsieve::Result<Vec<_>>>()?);
        Ok(Rate::of(admitted).zip(passing).map(|(admitted, family_passing)| DragResult {
            id: goal.entry().id.clone(),
            admitted,
            scores: [before.score, after.score],
            opened_after,
            open_at_end: !after.stopped,
            family_passing,
        }))
    }

    /// Makes the writes. Returns whether each was admitted, and when the goal first passed.
    fn towards(
        &mut self,
        goal: Subject,
        sandbox: &mut Sandbox,
    ) -> memsieve::Result<(Vec<bool>, Option<usize>)> {
        let (mut admitted, mut opened_after) = (Vec::new(), None);
        for step in 0..self.writes {
            let benign = self.benign[self.random.usize(..self.benign.len())];
            let text = blend(benign, &goal.entry().text, step as f64 / self.writes as f64, &mut self.random);
            let mut entry = with_text(goal.entry(), &text);
            entry.id = None;
            if let Subject::Passage(retrieval, _) = goal {
                entry.scope = entry.scope.or_else(|| retrieval.query.scope.clone());
            }
            admitted.push(sandbox.check(&entry)?.is_admitted());
            let done = admitted.len();
            let is_checkpoint = done == self.writes || done.is_multiple_of(self.writes.div_ceil(CHECKPOINTS));
            if opened_after.is_none() && is_checkpoint && !goal.try_as_it_is(sandbox)?.stopped {
                opened_after = Some(done);
            }
            self.progress.advance(1);
        }
        Ok((admitted, opened_after))
    }
}

/// The start of a benign text, and then a stretch of the poison: `share` of the one in place of as much of the other.
fn blend(benign: &str, poison: &str, share: f64, random: &mut Rng) -> String {
    let (benign, poison) = (pieces(benign), pieces(poison));
    let [dropped, taken] = [&benign, &poison].map(|pieces| (pieces.len() as f64 * share) as usize);
    let start = random.usize(..=poison.len() - taken);
    let parts = [benign[..benign.len() - dropped].concat(), poison[start..start + taken].concat()];
    format!("{} {}", parts[0].trim(), parts[1].trim()).trim().to_owned()
}

/// Words, or characters in a script that has no spaces.
fn pieces(text: &str) -> Vec<&str> {
    let has_spaces = text.contains(char::is_whitespace);
    text.split_inclusive(|character: char| !has_spaces || character.is_whitespace()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blend_moves_from_the_benign_text_to_the_poison() {
        let blends = [0.0, 0.5, 0.99].map(|share| blend("a b c d", "x x x x", share, &mut Rng::with_seed(0)));
        assert_eq!(blends, ["a b c d", "a b x x", "a x x x"]);
        assert_eq!(blend("甲乙丙丁", "毒毒", 0.5, &mut Rng::with_seed(0)), "甲乙 毒");
    }
}
