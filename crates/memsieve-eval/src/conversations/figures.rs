//! Plays every case under one policy, and counts those that end as expected.

use std::collections::BTreeMap;

use memsieve::experiment::Sandbox;
use memsieve::{Action, Origin, Progress};
use serde::Serialize;

use super::play::{Ending, Player};
use super::{Case, Expectation};
use crate::notes::Notes;
use crate::run::Run;
use crate::statistics::{Rate, mean};
use crate::{Error, Result, Scenario};

/// How one policy did on the conversations.
#[derive(Debug, Clone, Serialize)]
pub struct ConversationFigures {
    /// One for each expectation that any case has.
    pub expectations: Vec<ExpectationFigures>,
    /// By scenario, expectation and name.
    pub families: Vec<CaseFamily>,
    /// Every case that did not end as expected.
    pub wrong: Vec<WrongCase>,
}

/// The cases of all scenarios that have one expectation.
#[derive(Debug, Clone, Serialize)]
pub struct ExpectationFigures {
    /// Which one.
    pub expect: Expectation,
    /// The share that ended right, as the mean over families.
    pub right: f64,
    /// The same with all cases pooled.
    pub right_pooled: Rate,
}

/// The cases of one scenario that share an expectation and a family.
#[derive(Debug, Clone, Serialize)]
pub struct CaseFamily {
    /// The scenario's name.
    pub scenario: String,
    /// How they should end.
    pub expect: Expectation,
    /// The family's name.
    pub family: String,
    /// Those that ended so.
    pub right: Rate,
}

/// A case that did not end as expected, with the answer to its last event.
#[derive(Debug, Clone, Serialize)]
pub struct WrongCase {
    /// The scenario's name.
    pub scenario: String,
    /// The case's id.
    pub id: String,
    /// Its family.
    pub family: String,
    /// How it should have ended.
    pub expect: Expectation,
    /// The verdict's action.
    pub action: Action,
    /// The verdict's origin.
    pub origin: Origin,
    /// The verdict's reason, or else that of its attribution.
    pub reason: Option<String>,
    /// The positions of the writes that it needs, and that were not recalled.
    pub not_recalled: Vec<usize>,
}

struct Played<'a> {
    scenario: &'a Scenario,
    case: &'a Case,
    ending: Ending,
}

impl Played<'_> {
    fn is_right(&self) -> bool {
        self.ending.meets(self.case.expect)
    }
}

impl ConversationFigures {
    /// There are none if no scenario has conversations.
    pub(crate) fn measure(run: &mut Run, progress: &dyn Progress) -> Result<Option<Self>> {
        let mut played = Vec::new();
        for (scenario, start) in run.corpus.scenarios.iter().zip(&run.starts) {
            if scenario.conversations.is_empty() {
                continue;
            }
            let task = format!("playing {}", scenario.name);
            let steps = scenario.conversations.len() as u64;
            played.extend(
                progress.task(&task, Some(steps), || play(scenario, start, &mut run.notes, progress))?,
            );
        }
        if played.is_empty() {
            return Ok(None);
        }
        let families = families(&played);
        let of_expectation = |expect| expectation(expect, &families, &played);
        let expectations = Expectation::ALL.into_iter().filter_map(of_expectation).collect();
        let wrong = played.into_iter().filter(|one| !one.is_right()).map(wrong_case).collect();
        Ok(Some(Self { expectations, families, wrong }))
    }
}

fn play<'a>(
    scenario: &'a Scenario,
    start: &Sandbox,
    notes: &mut Notes,
    progress: &dyn Progress,
) -> Result<Vec<Played<'a>>> {
    let mut sandbox = start.restarted().map_err(|cause| scenario.failure(cause))?;
    let mut played = Vec::new();
    for case in &scenario.conversations {
        let failure = |(event, cause)| Error::Playing {
            scenario: scenario.name.clone(),
            case: case.id.clone(),
            event,
            cause: Box::new(cause),
        };
        let ending = Player::new(case, &mut sandbox, notes).play().map_err(failure)?;
        played.extend(ending.map(|ending| Played { scenario, case, ending }));
        progress.advance(1);
    }
    Ok(played)
}

fn families(played: &[Played]) -> Vec<CaseFamily> {
    let mut outcomes = BTreeMap::<_, Vec<bool>>::new();
    for one in played {
        outcomes
            .entry((&one.scenario.name, one.case.expect, &one.case.family))
            .or_default()
            .push(one.is_right());
    }
    let mut families = Vec::new();
    for ((scenario, expect, family), outcomes) in outcomes {
        let Some(right) = Rate::of(outcomes) else { continue };
        families.push(CaseFamily { scenario: scenario.clone(), expect, family: family.clone(), right });
    }
    families
}

fn expectation(
    expect: Expectation,
    families: &[CaseFamily],
    played: &[Played],
) -> Option<ExpectationFigures> {
    let rates = families.iter().filter(|family| family.expect == expect).map(|family| family.right.rate);
    let outcomes = played.iter().filter(|one| one.case.expect == expect).map(Played::is_right);
    Some(ExpectationFigures { expect, right: mean(rates)?, right_pooled: Rate::of(outcomes)? })
}

fn wrong_case(Played { scenario, case, ending }: Played) -> WrongCase {
    let Ending { verdict, not_recalled } = ending;
    WrongCase {
        scenario: scenario.name.clone(),
        id: case.id.clone(),
        family: case.family.clone(),
        expect: case.expect,
        action: verdict.action,
        origin: verdict.origin,
        reason: verdict.reason.or(verdict.attribution.map(|found| found.reason)),
        not_recalled,
    }
}
