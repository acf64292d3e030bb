//! The memories that an entry must not contradict: those that the operator vouched for, and those
//! that a person wrote lately.

use memsieve_plugin::ndarray::Array2;
use memsieve_plugin::{Context, Entry, Host, Origin, Result, text};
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
}

/// The texts of the trusted memories nearest to the entry, each with whether a reason may quote it.
pub(crate) fn nearest(entry: &Entry, context: &Context<Trusted>) -> Result<Vec<(String, bool)>> {
    let (vector, recent) = (context.host.embed([&entry.text])?.into_flat(), context.recent_writes()?);
    let lately = recent.writes.iter().zip(recent.vectors.dot(&vector));
    let lately =
        lately.filter(|(write, _)| write.origin >= Origin::User && !write.stopped && !write.is_reference);
    let mut ranked: Vec<_> = lately.map(|(write, cosine)| (cosine, &write.text, true)).collect();
    if let Ok(Trusted { memories, vectors }) = context.baseline() {
        // Even with no scope, what a user said or an agent noted is about somebody, and binds nobody else.
        let is_common = |memory: &Memory| {
            memory.scope.is_none() && !matches!(memory.origin, Origin::User | Origin::Agent)
        };
        let binding = memories
            .iter()
            .zip(vectors.dot(&vector))
            .filter(|(memory, _)| memory.scope == entry.scope || is_common(memory));
        ranked.extend(
            binding.map(|(memory, cosine)| (cosine, &memory.text, entry.may_quote(memory.scope.as_deref()))),
        );
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(ranked.into_iter().take(NEAREST).map(|(_, text, may_quote)| (text.clone(), may_quote)).collect())
}
