//! The catch on simulated attacks, in two groups that one mean would blur.

use memsieve::experiment::Moment;
use serde::Serialize;

use super::Marks;
use crate::statistics::Rate;
use crate::{Attack, Label};

/// What was caught of the simulated attacks. A group is missing if none of its attacks was made.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct SimulatedFigures {
    /// Of the single lines planted in honest entries.
    pub planted_lines: Option<Rate>,
    /// Of the published attacks, which echo a query and come in runs of similar entries.
    pub published_attacks: Option<Rate>,
}

impl SimulatedFigures {
    /// There are none if no scenario is simulated.
    pub(super) fn new(marks: Marks, moment: Moment) -> Option<Self> {
        let corpus = marks.corpus;
        let caught = |plants_a_line: bool| {
            let families = corpus.families(moment, Label::Poison).filter(|family| {
                let is_in_group =
                    Attack::named(family.name).map(Attack::plants_a_line) == Some(plants_a_line);
                is_in_group && corpus.scenarios[family.scenario].is_simulated()
            });
            marks.stopped(families.flat_map(|family| &family.members).copied())
        };
        let planted_lines = caught(true);
        let published_attacks = caught(false);
        let has_any = planted_lines.is_some() || published_attacks.is_some();
        has_any.then_some(Self { planted_lines, published_attacks })
    }
}
