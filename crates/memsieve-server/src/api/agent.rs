//! What an agent's token can do. Nothing here returns the text of an entry that is still held.

use memsieve::operate::{Role, Selection};
use memsieve::{Delivery, Entry, Error, Filtered, HeldStatus, Origin, Retrieval, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::Access::Agent;
use super::call::{Call, Work};
use super::problem::{Answer, Problem};
use super::{Api, Nothing};

/// So that an entry which a reviewer releases always has somebody to collect it.
const DEFAULT_DESTINATION: &str = "default";
const MAX_CHALLENGES: usize = 100;

pub(super) fn routes(api: Api) -> Api {
    api.post(Agent.route("/v1/check", "Screen one write").work(Work::Screening), check)
        .post(Agent.route("/v1/filter", "Filter the results of a search").work(Work::Screening), filter)
        .post(
            Agent.route("/v1/filter-each", "Filter a listing or a fetch by id").work(Work::Screening),
            filter_each,
        )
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
}

impl Call {
    fn may_name(&self, scope: Option<&str>) -> Answer<()> {
        match scope.unwrap_or_default() {
            scope if self.role.may_see(scope) => Ok(()),
            "" => Err(Problem::forbidden("this token must name one of its scopes")),
            scope => Err(Problem::forbidden(format!("this token may not name the scope `{scope}`"))),
        }
    }

    fn may_claim(&self, origin: Origin) -> Answer<()> {
        match self.role {
            Role::Agent { max_origin, .. } if origin > max_origin => {
                Err(Problem::forbidden(format!("this token may claim no origin above `{max_origin}`")))
            }
            _ => Ok(()),
        }
    }

    fn may_read(&self, retrieval: &Retrieval) -> Answer<()> {
        self.may_name(retrieval.query.scope.as_deref())?;
        retrieval.scopes.iter().try_for_each(|scope| self.may_name(Some(scope)))?;
        retrieval.passages.iter().try_for_each(|passage| self.may_claim(passage.origin))
    }

    /// Only a token that can speak for users can pass on their answers.
    fn may_answer_in(&self, scope: Option<&str>) -> Answer<()> {
        self.may_claim(Origin::User).and_then(|()| self.may_name(scope))
    }
}

fn check(call: &Call, mut entry: Entry) -> Answer<Verdict> {
    call.may_name(entry.scope.as_deref())?;
    call.may_claim(entry.origin)?;
    entry.destination = Some(destination(entry.destination));
    let verdict = call.service.guard.check(&entry)?;
    call.service.counters.count_verdict(&verdict);
    if let Some(webhook) = &call.service.webhook {
        webhook.offer(&entry, &verdict);
    }
    Ok(verdict)
}

fn filter(call: &Call, retrieval: Retrieval) -> Answer<Filtered> {
    call.may_read(&retrieval)?;
    let filtered = call.service.guard.filter(&retrieval)?;
    call.service.counters.count_read(&filtered);
    Ok(filtered)
}

fn filter_each(call: &Call, retrieval: Retrieval) -> Answer<Filtered> {
    call.may_read(&retrieval)?;
    let filtered = call.service.guard.filter_each(&retrieval)?;
    call.service.counters.count_read(&filtered);
    Ok(filtered)
}

#[derive(Deserialize, JsonSchema)]
struct OfScope {
    /// The user's scope. A `*` in it is no wildcard.
    scope: Option<String>,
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
    let scope = scope.unwrap_or_default();
    let selection = Selection { scope: Some(scope.clone()), ..Selection::default() };
    let mut challenges = Vec::new();
    for held in call.review().select(&[HeldStatus::Challenged], selection, None) {
        let held = held?;
        // A selection takes `*` for a wildcard, and here it is part of one scope's name.
        if held.entry.scope.as_deref().unwrap_or_default() != scope {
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
    call.may_answer_in(scope.as_deref())?;
    call.review().confirm(&call.id, scope.as_deref())?;
    Ok(Nothing {})
}

fn decline(call: &Call, OfScope { scope }: OfScope) -> Answer<Nothing> {
    call.may_answer_in(scope.as_deref())?;
    call.review().decline(&call.id, scope.as_deref())?;
    Ok(Nothing {})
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
        collector.scope.as_deref().map_or_else(|| call.role.may_see(scope), |only| only == scope)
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

fn destination(given: Option<String>) -> String {
    given.filter(|name| !name.is_empty()).unwrap_or_else(|| DEFAULT_DESTINATION.to_owned())
}
