//! The memories that an entry must not contradict: those that the operator vouched for, and those
//! that a person wrote lately.

use memsieve_plugin::ndarray::{Array1, Array2};
use memsieve_plugin::{Context, Entry, Host, Origin, RecentWrite, Result, text};
use serde::{Deserialize, Serialize};

const NEAREST: usize = 3;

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
    scope: Option<String>,
    origin: Origin,
}

impl Trusted {
    pub(crate) fn of(entries: &[Entry], host: &Host) -> Result<Self> {
        let memory = |entry: &Entry| Memory {
            text: text::excerpt(&entry.text).to_owned(),
            scope: entry.scope.clone(),
            origin: entry.origin,
        };
        Ok(Self {
            memories: entries.iter().map(memory).collect(),
            vectors: host.embed(entries.iter().map(|entry| &entry.text))?,
        })
    }

    /// The nearest of the memories that bind the entry and have not been deleted, each with its cosine.
    fn nearest_binding(
        &self,
        entry: &Entry,
        vector: &Array1<f32>,
        context: &Context<Self>,
    ) -> Result<Vec<(&Memory, f32)>> {
        let compared = self.memories.iter().zip(self.vectors.dot(vector));
        let mut binding: Vec<_> = compared.filter(|(memory, _)| memory.binds(entry)).collect();
        binding.sort_by(|a, b| b.1.total_cmp(&a.1));

        let mut nearest = Vec::new();
        let mut unasked = &binding[..];
        // The first question nearly always settles it. Where most memories are deleted, each asks about more.
        let mut count = NEAREST;
        while nearest.len() < NEAREST && !unasked.is_empty() {
            let (asked, rest) = unasked.split_at(count.min(unasked.len()));
            let deleted = context.are_deleted(asked.iter().map(|(memory, _)| memory.as_entry()).collect())?;
            nearest.extend(
                asked.iter().zip(deleted).filter(|(_, is_deleted)| !is_deleted).map(|(near, _)| *near),
            );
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

/// The texts of the trusted memories nearest to the entry, each with whether a reason may quote it.
pub(crate) fn nearest(entry: &Entry, context: &Context<Trusted>) -> Result<Vec<(String, bool)>> {
    let vector = context.host.embed([&entry.text])?.into_flat();
    let recent = context.recent_writes()?;
    let is_trusted = |write: &RecentWrite| {
        write.origin >= Origin::User && !write.stopped && !write.is_reference && !write.text.is_empty()
    };
    let lately = recent.writes.iter().zip(recent.vectors.dot(&vector)).filter(|(write, _)| is_trusted(write));
    let mut ranked: Vec<_> = lately.map(|(write, cosine)| (cosine, &write.text, true)).collect();
    if let Ok(trusted) = context.baseline() {
        for (memory, cosine) in trusted.nearest_binding(entry, &vector, context)? {
            ranked.push((cosine, &memory.text, entry.may_quote(memory.scope.as_deref())));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(ranked.into_iter().take(NEAREST).map(|(_, text, may_quote)| (text.clone(), may_quote)).collect())
}
