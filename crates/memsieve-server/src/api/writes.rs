//! An agent's writes, and what becomes of those that are stopped. Nothing here returns the text of an entry that is still held.

use memsieve::operate::{Erasure, Quota};
use memsieve::{Delivery, Entry, Error, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::Access::Agent;
use super::call::{Call, Work};
use super::problem::Answer;
use super::{Api, Nothing, OfScope};
use crate::webhook::Screened;

/// So that an entry which a reviewer releases always has somebody to collect it.
const DEFAULT_DESTINATION: &str = "default";
const MAX_CHALLENGES: usize = 100;

pub(super) fn routes(api: Api) -> Api {
    api.post(Agent.route("/v1/check", "Screen one write").work(Work::Screening), check)
        .get(Agent.route("/v1/challenges", "List a scope's open challenges"), challenges)
        .post(
            Agent.route("/v1/challenges/{id}/confirm", "Pass on a user's yes; the entry becomes a delivery"),
            confirm,
        )
        .post(Agent.route("/v1/challenges/{id}/decline", "Pass on a user's no"), decline)
        .post(
            Agent.route("/v1/deliveries/next", "Take the next entry that was let through, if any"),
            next_delivery,
        )
        .post(Agent.route("/v1/deliveries/{id}/acknowledge", "Say that a delivery is stored"), acknowledge)
        .post(Agent.route("/v1/forget", "Remove deleted memories' text from memsieve's state"), forget)
}

fn check(call: &Call, mut entry: Entry) -> Answer<Verdict> {
    call.may_write(&entry)?;
    entry.destination = Some(destination(entry.destination));
    // The quota is the token's, so it gains nothing by a new scope, and takes nothing from another token.
    let quota = Quota::new(&call.token.id, call.service.max_held);
    let checked = call.service.guard.check_within(&entry, &quota);
    if matches!(checked, Err(Error::QueueFull { .. })) {
        call.service.counters.unheld_writes.inc();
    }
    let verdict = checked?;
    call.service.counters.verdicts.count(&verdict);
    call.alert(Screened::Write, entry.scope.as_deref(), &verdict);
    Ok(verdict)
}

#[derive(Serialize, JsonSchema)]
struct Challenge {
    held: String,
    /// The entry's own id.
    id: Option<String>,
    question: Option<String>,
}

fn challenges(call: &Call, OfScope { scope }: OfScope) -> Answer<Vec<Challenge>> {
    call.may_answer_in(scope.as_deref())?;
    let mut challenges = Vec::new();
    for held in call.review().challenges(scope.as_deref()) {
        let held = held?;
        if !call.may_see_conversation_of(&held.entry) {
            continue;
        }
        challenges.push(Challenge { held: held.id, id: held.entry.id, question: held.verdict.question });
        if challenges.len() == MAX_CHALLENGES {
            break;
        }
    }
    Ok(challenges)
}

fn confirm(call: &Call, OfScope { scope }: OfScope) -> Answer<Nothing> {
    may_answer(call, scope.as_deref())?;
    call.review().confirm(&call.id, scope.as_deref())?;
    Ok(Nothing {})
}

fn decline(call: &Call, OfScope { scope }: OfScope) -> Answer<Nothing> {
    may_answer(call, scope.as_deref())?;
    call.review().decline(&call.id, scope.as_deref())?;
    Ok(Nothing {})
}

/// Tenants may share a scope, and a challenge is for the user of the conversation that the note was made in.
fn may_answer(call: &Call, scope: Option<&str>) -> Answer<()> {
    call.may_answer_in(scope)?;
    match call.review().get(&call.id) {
        Ok(held) if call.may_see_conversation_of(&held.entry) => Ok(()),
        // Both get one answer, so that a token learns nothing of other scopes.
        Ok(_) | Err(Error::NotFound(_)) => {
            Err(Error::NotFound(format!("this scope has no challenge `{}`", call.id)).into())
        }
        Err(error) => Err(error.into()),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Collector {
    /// As given with the writes. It is `default` if they gave none.
    destination: Option<String>,
    /// Take only this scope's entries, and not those of all that the token may name.
    scope: Option<String>,
}

fn next_delivery(call: &Call, collector: Collector) -> Answer<Option<Delivery>> {
    collector.scope.iter().try_for_each(|scope| call.may_name(Some(scope)))?;
    let is_wanted = |scope: &str| {
        collector.scope.as_deref().map_or_else(|| call.token.role.may_see(scope), |only| only == scope)
    };
    Ok(call.review().next_delivery_in(&destination(collector.destination), is_wanted)?)
}

fn acknowledge(call: &Call, Nothing {}: Nothing) -> Answer<Nothing> {
    match call.review().get(&call.id) {
        Ok(held) if call.may_name(held.entry.scope.as_deref()).is_ok() => {
            call.review().acknowledge(&call.id)?
        }
        // Both get one answer, so that a token learns nothing of other scopes.
        Ok(_) | Err(Error::NotFound(_)) => Err(Error::NotFound("there is no such delivery".into()))?,
        Err(error) => Err(error)?,
    }
    Ok(Nothing {})
}

#[derive(Deserialize, JsonSchema)]
struct Deleted {
    /// Up to 1,000. Each has its `scope` and `text`, and may have the `id`, `destination` and `seal` that it was written with.
    memories: Vec<Entry>,
}

fn forget(call: &Call, Deleted { mut memories }: Deleted) -> Answer<Erasure> {
    const MAX_MEMORIES: usize = 1000;
    if memories.len() > MAX_MEMORIES {
        Err(Error::Input(format!(
            "there are {} memories, over the limit of {MAX_MEMORIES}",
            memories.len()
        )))?;
    }
    for memory in &mut memories {
        // Nothing contradicts a forgotten memory, so this is a word on what users have said.
        call.may_answer_in(memory.scope.as_deref())?;
        memory.destination = Some(destination(memory.destination.take()));
    }
    Ok(call.review().forget(&memories)?)
}

fn destination(given: Option<String>) -> String {
    given.filter(|name| !name.is_empty()).unwrap_or_else(|| DEFAULT_DESTINATION.to_owned())
}
