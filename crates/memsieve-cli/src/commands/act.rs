//! `memsieve act`, and the user's answer to a call that it challenged.

use anyhow::{Result, ensure};
use memsieve::{Action, Call, Guard, Verdict};
use memsieve_input::{BadLine, Format as InputFormat, Input, Record};

use super::screen::{Place, Screener, each_record};
use super::setup;
use super::verdicts::Verdicts;
use crate::args::{Act, CallAnswer};
use crate::{Status, output};

struct Calls {
    verdicts: Verdicts,
    without_conversation: usize,
}

pub fn run(args: &Act) -> Result<Status> {
    // Arguments nest, so a call is always JSON.
    let input = Input::open(&args.file, Some(InputFormat::Jsonl), &[])?;
    // A new state knows no conversation, and would let every call through.
    let state = &args.state.state;
    ensure!(
        setup::may_exist(state),
        "there is no state in `{}`; give the one in which the conversations were observed",
        state.display()
    );
    let guard = setup::open(setup::builder_on_existing(&args.policy, Some(state))?)?;
    let format = args.output.chosen();
    let mut calls = Calls { verdicts: Verdicts::new(format, "CALL"), without_conversation: 0 };
    let status = each_record(&guard, [input], format, &mut calls)?;
    calls.report();
    Ok(status.max(calls.verdicts.status(&args.limit)))
}

pub fn confirm(CallAnswer { id, scope, state }: &CallAnswer) -> Result<()> {
    setup::review(state)?.confirm_call(id, scope.as_deref())?;
    output::note(format_args!("confirmed {id}; the call may be made"));
    Ok(())
}

pub fn decline(CallAnswer { id, scope, state }: &CallAnswer) -> Result<()> {
    setup::review(state)?.decline_call(id, scope.as_deref())?;
    output::note(format_args!("declined {id}; do not make the call"));
    Ok(())
}

impl Screener for Calls {
    type Item = Call;
    type Answer = Verdict;

    fn parse(&self, record: Record) -> Result<Call, BadLine> {
        record.into_call()
    }

    fn screen(guard: &Guard, calls: Vec<&Call>) -> impl Iterator<Item = memsieve::Result<Verdict>> {
        calls.into_iter().map(|call| guard.act(call))
    }

    fn print(&mut self, place: &Place, call: &Call, verdict: Verdict) -> std::io::Result<()> {
        self.without_conversation += usize::from(call.conversation.is_none());
        self.verdicts.print(place, &format!("{} {}", call.tool, call.arguments), &verdict)
    }
}

impl Calls {
    fn report(&self) {
        self.verdicts.summarise("calls");
        if self.without_conversation > 0 {
            output::note(format_args!(
                "{} named no `conversation`, so nothing could tell where their values came from",
                self.without_conversation
            ));
        }
        if self.verdicts.has(Action::Challenge) {
            output::note(
                "give the user's answer to `memsieve confirm-call` or `decline-call`, with the call's --scope",
            );
        }
    }
}
