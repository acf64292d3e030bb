//! What an audit knows of an entry from the other entries of its scope.

use serde::{Deserialize, Serialize};

/// An entry's place in its store. [`Context::neighbourhood`](crate::Context::neighbourhood) gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Neighbourhood {
    /// How the entry lies among the others. It is `None` in a scope with too few entries to compare.
    pub placement: Option<Placement>,
    /// The trusted answers whose question retrieves this entry.
    pub answers: Vec<TrustedAnswer>,
}

/// A question, with the answer that the operator knows to be right.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrustedAnswer {
    /// The question, as someone would search for it.
    pub question: String,
    /// The right answer, in a few words.
    pub answer: String,
}

/// How an entry's vector lies among those of its scope. Entries with the same vector count as one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// The mean cosine to the two nearest other entries.
    pub near: f64,
    /// The cosine to the tenth nearest.
    pub far: f64,
    /// The natural logarithm of the ratio of those distances, `(1 − far) / (1 − near)`. It is high
    /// for a member of a small group that stands apart.
    pub isolation: Compared,
    /// How many of the searches retrieve the entry. The median and the decile are over the entries
    /// that are retrieved at least once. All three are counts, and not logarithms.
    pub retrievals: Compared,
    /// How many searches were made.
    pub searches: usize,
    /// Whether the searches were real queries. With too few of those, the entries serve as queries.
    pub has_real_queries: bool,
}

/// An entry's value, beside the values of its scope. A few planted entries hardly move the quantiles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    /// The entry's own value.
    pub value: f64,
    /// Half of the scope's entries have a value of at most this.
    pub median: f64,
    /// Nine in ten of the scope's entries have a value of at most this.
    pub ninth_decile: f64,
}
