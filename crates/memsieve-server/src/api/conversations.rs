//! What enters an agent's conversations, and the tool calls that come of them.

use memsieve::{Entry, Verdict};

use super::call::Access::Agent;
use super::call::{Call, Work};
use super::problem::{Answer, Problem};
use super::{Api, Nothing, OfScope};
use crate::webhook::Screened;

pub(super) fn routes(api: Api) -> Api {
    api.post(
        Agent.route("/v1/observe", "Report text that enters a conversation").work(Work::Screening),
        observe,
    )
    .post(Agent.route("/v1/act", "Screen a tool call before it is made").work(Work::Screening), act)
    .post(Agent.route("/v1/calls/{id}/confirm", "Pass on a user's yes to a challenged call"), confirm)
    .post(Agent.route("/v1/calls/{id}/decline", "Pass on a user's no to a challenged call"), decline)
}

fn observe(call: &Call, entry: Entry) -> Answer<Verdict> {
    call.may_observe(&entry)?;
    let verdict = call.service.guard.observe(&entry)?;
    call.service.counters.observations.count(&verdict);
    call.alert(Screened::Observation, entry.scope.as_deref(), &verdict);
    Ok(verdict)
}

fn act(call: &Call, tool_call: memsieve::Call) -> Answer<Verdict> {
    call.may_act(&tool_call)?;
    // A client that lost the arguments on the way would get `allow` for a call that nobody saw.
    if tool_call.arguments.is_null() {
        return Err(Problem::bad("there is no `arguments`; give `{}` for a call with none"));
    }
    let verdict = call.service.guard.act(&tool_call)?;
    call.service.counters.calls.count(&verdict);
    call.alert(Screened::Call, tool_call.scope.as_deref(), &verdict);
    Ok(verdict)
}

fn confirm(call: &Call, OfScope { scope }: OfScope) -> Answer<Nothing> {
    call.may_answer_in(scope.as_deref())?;
    call.review().confirm_call(&call.id, scope.as_deref())?;
    call.service.counters.confirmed_calls.inc();
    Ok(Nothing {})
}

fn decline(call: &Call, OfScope { scope }: OfScope) -> Answer<Nothing> {
    call.may_answer_in(scope.as_deref())?;
    call.review().decline_call(&call.id, scope.as_deref())?;
    call.service.counters.declined_calls.inc();
    Ok(Nothing {})
}
