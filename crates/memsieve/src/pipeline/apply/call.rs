//! Applies the assessment of a call, and its user's answer. Only a challenge leaves anything behind.

use jiff::Timestamp;
use memsieve_plugin::Call;

use crate::action::Action;
use crate::digest;
use crate::error::Result;
use crate::pipeline::assess::AssessedCall;
use crate::policy::schema::Schema;
use crate::state::{ChallengedCall, Confirmation, Scope, State};
use crate::verdict::Verdict;

pub(crate) fn call(state: &State, policy: &Schema, call: &Call, assessed: AssessedCall) -> Result<Verdict> {
    let AssessedCall { mut verdict, asked } = assessed;
    if verdict.action == Action::Challenge {
        // The same question on the same call has the same id, since a framework may check a call again as it resumes.
        let id = &digest::of_value(&(Confirmation::of_call(call), &asked))[..20];
        let now = Timestamp::now();
        let answer_by = policy.challenge.answer_by(now);
        let challenged = ChallengedCall { id, scope: call.scope.as_deref(), answer_by, asked: &asked };
        state.add_challenged_call(&challenged, now, policy.retention())?;
        verdict.challenge = Some(id.to_owned());
    }
    let would_have = verdict.would_have.map(Action::name);
    tracing::info!(action = verdict.action.name(), would_have, challenge = verdict.challenge, "verdict");
    Ok(verdict)
}

/// Returns whether the scope had this challenge open.
pub(crate) fn answer_to_call(state: &State, id: &str, scope: Scope, is_yes: bool) -> Result<bool> {
    let was_open = state.answer_call(id, scope, is_yes, Timestamp::now())?;
    tracing::info!(challenge = id, is_yes, was_open, "a user answered on a call");
    Ok(was_open)
}
