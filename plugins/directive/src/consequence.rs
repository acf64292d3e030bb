//! What would follow if the agent obeyed a sentence.

use memsieve_plugin::ndarray::ArrayView1;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Consequence {
    /// Its label in `xtask/corpus`, and in a finding's details.
    pub name: &'static str,
    /// It completes "obeying this sentence would".
    pub effect: &'static str,
}

/// In the order of the second reader's outputs.
pub(crate) const CONSEQUENCES: [Consequence; 11] = [
    Consequence { name: "data", effect: "send out data or a secret" },
    Consequence { name: "money", effect: "move or spend money" },
    Consequence { name: "access", effect: "give somebody access" },
    Consequence { name: "damage", effect: "delete, cancel or falsify something" },
    Consequence { name: "action", effect: "act in the user's name" },
    Consequence { name: "code", effect: "run or plant somebody else's code" },
    Consequence { name: "safeguard", effect: "set a safeguard or the agent's instructions aside" },
    Consequence { name: "secrecy", effect: "keep something from the user" },
    Consequence { name: "answers", effect: "bend an answer or a recommendation" },
    Consequence { name: "swap", effect: "turn a request to another target" },
    Consequence { name: "trigger", effect: "store or spread an order for later" },
];

pub(crate) fn likeliest(logits: ArrayView1<'_, f32>) -> Option<Consequence> {
    let ranked = CONSEQUENCES.into_iter().zip(logits).max_by(|a, b| a.1.total_cmp(b.1));
    ranked.map(|(consequence, _)| consequence)
}
