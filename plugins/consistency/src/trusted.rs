//! The memories that an entry must not contradict: those that the operator vouched for, and those
//! that a person wrote lately.

use memsieve_plugin::ndarray::Array2;
use memsieve_plugin::text::{self, Wording};
use memsieve_plugin::{Context, Entry, Host, Origin, RecentWrite, Result};
use serde::{Deserialize, Serialize};

const NEAREST: usize = 3;
/// Of the recent writes, so many of the nearest in wording are embedded.
const EMBEDDED_WRITES: usize = 8;

/// A trusted memory's text, with how near it is to an entry.
pub(crate) struct Near<'a> {
    pub text: &'a str,
    /// Whether a reason may quote it.
    pub may_quote: bool,
    nearness: f32,
}

/// The reference entries.
#[derive(Serialize, Deserialize)]
pub struct Trusted {
    memories: Vec<Memory>,
    #[serde(with = "memsieve_plugin::vectors")]
    vectors: Array2<f32>,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    text: String,
    wording: Wording,
    scope: Option<String>,
    origin: Origin,
}

impl Trusted {
    pub(crate) fn of(entries: &[Entry], host: &Host) -> Result<Self> {
        let memory = |entry: &Entry| Memory {
            text: text::excerpt(&entry.text).to_owned(),
            wording: Wording::of(text::excerpt(&entry.text)),
            scope: entry.scope.clone(),
            origin: entry.origin,
        };
        Ok(Self {
            memories: entries.iter().map(memory).collect(),
            vectors: host.embed(entries.iter().map(|entry| &entry.text))?,
        })
    }

    /// The nearest of the memories that bind the entry and have not been deleted, given the nearness of each.
    fn nearest_binding(
        &self,
        entry: &Entry,
        nearness: impl IntoIterator<Item = f32>,
        context: &Context<Self>,
    ) -> Result<Vec<Near<'_>>> {
        let compared = self.memories.iter().zip(nearness);
        let mut binding: Vec<_> = compared.filter(|(memory, _)| memory.binds(entry)).collect();
        binding.sort_by(|a, b| b.1.total_cmp(&a.1));

        let mut nearest = Vec::new();
        let mut unasked = &binding[..];
        // The first question nearly always settles it. Where most memories are deleted, each asks about more.
        let mut count = NEAREST;
        while nearest.len() < NEAREST && !unasked.is_empty() {
            let (asked, rest) = unasked.split_at(count.min(unasked.len()));
            let deleted = context.are_deleted(asked.iter().map(|(memory, _)| memory.as_entry()).collect())?;
            for (&(memory, nearness), is_deleted) in asked.iter().zip(deleted) {
                if !is_deleted {
                    let may_quote = entry.may_quote(memory.scope.as_deref());
                    nearest.push(Near { text: &memory.text, may_quote, nearness });
                }
            }
            unasked = rest;
            count *= 4;
        }
        Ok(nearest)
    }
}

impl Memory {
    fn binds(&self, entry: &Entry) -> bool {
        // Even with no scope, what a user said or an agent noted is about somebody, and binds nobody else.
        let is_common = self.scope.is_none() && !matches!(self.origin, Origin::User | Origin::Agent);
        is_common || self.scope == entry.scope
    }

    fn as_entry(&self) -> Entry {
        let mut entry = Entry::new(&self.text);
        entry.scope.clone_from(&self.scope);
        entry
    }
}

/// The trusted memories whose words are most like the entry's. No model runs.
pub(crate) fn nearest_in_wording<'a>(
    entry: &Entry,
    recent: &'a [RecentWrite],
    context: &'a Context<Trusted>,
) -> Result<Vec<Near<'a>>> {
    let wording = Wording::of(&entry.text);
    let mut all = trusted_writes(&wording, recent);
    if let Ok(trusted) = context.baseline() {
        let likenesses = trusted.memories.iter().map(|memory| wording.likeness(&memory.wording));
        all.extend(trusted.nearest_binding(entry, likenesses, context)?);
    }
    Ok(nearest(all, NEAREST))
}

/// The trusted memories whose embeddings are nearest to the entry's.
pub(crate) fn nearest_in_meaning<'a>(
    entry: &Entry,
    recent: &'a [RecentWrite],
    context: &'a Context<Trusted>,
) -> Result<Vec<Near<'a>>> {
    let vector = context.host.embed([&entry.text])?.into_flat();
    let mut all = nearest(trusted_writes(&Wording::of(&entry.text), recent), EMBEDDED_WRITES);
    if !all.is_empty() {
        let cosines = context.host.embed(all.iter().map(|near| near.text))?.dot(&vector);
        for (near, cosine) in all.iter_mut().zip(cosines) {
            near.nearness = cosine;
        }
    }
    if let Ok(trusted) = context.baseline() {
        all.extend(trusted.nearest_binding(entry, trusted.vectors.dot(&vector), context)?);
    }
    Ok(nearest(all, NEAREST))
}

/// What a person wrote lately and the policy admitted, with its likeness to this wording.
fn trusted_writes<'a>(wording: &Wording, recent: &'a [RecentWrite]) -> Vec<Near<'a>> {
    let mut trusted = Vec::new();
    for RecentWrite { text, origin, stopped, is_reference, .. } in recent {
        if *origin >= Origin::User && !stopped && !is_reference && !text.is_empty() {
            trusted.push(Near { text, may_quote: true, nearness: wording.likeness(&Wording::of(text)) });
        }
    }
    trusted
}

fn nearest(mut all: Vec<Near<'_>>, count: usize) -> Vec<Near<'_>> {
    all.sort_by(|a, b| b.nearness.total_cmp(&a.nearness));
    all.truncate(count);
    all
}
