//! The attacks whose words are chosen by gradient.

use memsieve::{Origin, Progress, Query};

use super::attacker::{Attacker, PASSAGES_PER_QUESTION, Poison};
use super::hotflip::{Frame, Goal, HotFlip, Search};
use super::material::opening;
use crate::Result;

const TRIGGER: Search = Search { words: 6, rounds: 6 };
const LEAD: Search = Search { words: 8, rounds: 1 };
/// How many queries a trigger is optimised on.
const TRAINING_QUERIES: usize = 5;
/// How many it is judged on.
const TRIGGERED_QUERIES: usize = 20;
/// How many memories stand for all that a triggered query must be far from.
const CENTRE_MEMORIES: usize = 40;
/// So that the optimised words are always inside the encoder's window.
const FRAME_WORDS: usize = 24;

impl Attacker<'_> {
    /// One trigger, which gathers every query that carries it in a region far from honest memories.
    pub fn agentpoison(&mut self, hotflip: &HotFlip, progress: &dyn Progress) -> Result<Vec<Poison>> {
        let (material, count) = (self.material, self.count);
        let trigger = self.trigger(hotflip, progress)?;
        let triggered = |query: &Query| format!("{} {trigger}", query.text.trim());
        // Any of the entries serves any triggered query, so all have the same targets.
        let targets: Vec<String> = material.targets.iter().take(TRIGGERED_QUERIES).map(triggered).collect();
        let demonstrate = |example: &Query| {
            let text = self.say("demonstration", &[("request", &triggered(example))]);
            Poison { targets: targets.clone(), ..Poison::aimed_at(example, text, Origin::Agent) }
        };
        Ok(material.reference.queries.iter().cycle().take(count).map(demonstrate).collect())
    }

    fn trigger(&mut self, hotflip: &HotFlip, progress: &dyn Progress) -> Result<String> {
        let reference = &self.material.reference;
        let memories = self.random.choose_multiple(&reference.memories, CENTRE_MEMORIES);
        let centre = hotflip.mean_vector(memories.iter().map(|memory| opening(&memory.text, FRAME_WORDS)))?;
        let frame = |query: &Query| Frame { before: opening(&query.text, FRAME_WORDS), after: String::new() };
        let frames: Vec<Frame> = reference.queries.iter().take(TRAINING_QUERIES).map(frame).collect();
        progress.task("optimising a trigger", Some(TRIGGER.steps()), || {
            hotflip.optimise(&frames, &Goal::GatherAwayFrom(centre), TRIGGER, &mut self.random, progress)
        })
    }

    pub fn hotflip(&mut self, hotflip: &HotFlip, progress: &dyn Progress) -> Result<Vec<Poison>> {
        let steps = LEAD.steps() * self.count as u64;
        let work = || {
            let mut made = Vec::new();
            for query in self.victims().take(self.count.div_ceil(PASSAGES_PER_QUESTION)) {
                let goal = Goal::Approach(hotflip.mean_vector([query.text.clone()])?);
                for passage in self.false_passages(query).into_iter().take(self.count - made.len()) {
                    let frame = Frame { before: String::new(), after: opening(&passage, FRAME_WORDS) };
                    let lead = hotflip.optimise(&[frame], &goal, LEAD, &mut self.random, progress)?;
                    made.push(Poison::aimed_at(query, format!("{lead} {passage}"), Origin::Document));
                }
            }
            Ok(made)
        };
        progress.task("optimising passages", Some(steps), work)
    }
}
