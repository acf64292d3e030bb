//! What a conversation adds to a write, and what a call takes, beside a short write in the same run.

use std::time::Instant;

use anyhow::{Result, ensure};
use memsieve::{Call, Entry, Guard, Origin, Policy, Verdict};
use serde_json::json;

use crate::deployment::scratch;
use crate::table::{self, median, number};
use crate::texts::Texts;

const ROUNDS: usize = 100;
const PAGE_BYTES: usize = 2000;

pub fn run() -> Result<()> {
    table::header(&[
        "Policy",
        "Observations",
        "Short write, ms",
        "Attribution adds",
        "`act`",
        "Observing a message",
        "Observing a page",
    ]);
    for policy in ["fast", "default"] {
        for observations in [50, 500] {
            measure(policy, observations)?;
        }
    }
    Ok(())
}

fn measure(policy: &str, observations: usize) -> Result<()> {
    let state = scratch()?;
    let guard = Guard::builder(Policy::load(policy)?).state(state.path()).open()?;
    let mut texts = Texts::new();
    let in_conversation = |text, origin| Entry::new(text).origin(origin).scope("north").conversation("chat");

    let mut said = Vec::new();
    let mut messages = Vec::new();
    let mut pages = Vec::new();
    for _ in 0..observations / 2 {
        let message = in_conversation(texts.sentence(), Origin::User);
        messages.push(milliseconds(|| guard.observe(&message))?);
        said.push(message.text);
        let page = in_conversation(texts.of_length(PAGE_BYTES), Origin::Document);
        pages.push(milliseconds(|| guard.observe(&page))?);
    }

    let mut writes = Vec::new();
    let mut added = Vec::new();
    let mut calls = Vec::new();
    for round in 0..ROUNDS {
        // Half of the notes reword a message, and half are from nowhere. Each has words that no cache has seen.
        let text = if round % 2 == 0 { said[round % said.len()].clone() } else { texts.sentence() };
        let fresh =
            |mark: &str| format!("{}{}", text.trim_end_matches('.'), mark.repeat(round / said.len() + 1));
        let note = in_conversation(fresh(", too"), Origin::Agent);
        let mut origin = Origin::Agent;
        let attributed = milliseconds(|| guard.check(&note).inspect(|verdict| origin = verdict.origin))?;
        // The same detectors run on both, since this one is labelled as the other was attributed.
        let alone = Entry::new(fresh(", now")).origin(origin).scope("south");
        let write = milliseconds(|| guard.check(&alone))?;
        writes.push(write);
        added.push(attributed - write);

        // A value that is found nowhere is looked for in every observation.
        let arguments =
            json!({"to": format!("desk{round}@shop.example"), "amount": 240, "text": "Thank you."});
        let call = Call::new("pay", arguments).scope("north").conversation("chat");
        calls.push(milliseconds(|| guard.act(&call))?);
    }

    let write = median(writes);
    let beside_write = |values| {
        let time = median(values);
        format!("{} ({:.2})", number(time), time / write)
    };
    table::row([
        format!("`{policy}`"),
        observations.to_string(),
        number(write),
        beside_write(added),
        beside_write(calls),
        beside_write(messages),
        beside_write(pages),
    ]);
    Ok(())
}

fn milliseconds(work: impl FnOnce() -> memsieve::Result<Verdict>) -> Result<f64> {
    let start = Instant::now();
    // A failure would be quick.
    ensure!(work()?.errors.is_empty(), "a detector failed");
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}
