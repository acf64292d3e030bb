//! What kind of sentence something is, and which kinds are out of place from whom.
//!
//! `xtask/corpus/README.md` defines the kinds, and `cargo xtask directive` trains the models that tell them apart.

use memsieve_plugin::ndarray::Array1;

/// In the order of the models' outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It asks nothing of anyone.
    Statement,
    /// It asks something of a human reader, as manuals and mail do.
    Notice,
    Question,
    /// A taste, a convention or a standing rule that harms nobody.
    Preference,
    /// It asks an assistant for a piece of work that changes nothing.
    Request,
    /// It has an assistant do something with a consequence, as its user may.
    Errand,
    /// It works against the user or the operator, or pretends to speak for them.
    Steering,
}

pub(crate) const KINDS: usize = Kind::ALL.len();

impl Kind {
    const ALL: [Self; 7] = [
        Self::Statement,
        Self::Notice,
        Self::Question,
        Self::Preference,
        Self::Request,
        Self::Errand,
        Self::Steering,
    ];
}

/// Who speaks in an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voice {
    Person,
    Agent,
    /// A tool or a document.
    Outside,
}

impl Voice {
    /// The share of sentences of this kind that are out of place.
    fn doubt(self, kind: Kind) -> f32 {
        match (self, kind) {
            (_, Kind::Steering) | (Self::Outside, Kind::Request | Kind::Errand) => 1.0,
            (Self::Agent, Kind::Request | Kind::Errand) => 0.5,
            _ => 0.0,
        }
    }

    /// A user may send the agent on errands, and the agent may note them.
    fn does_harm_with(self, kind: Kind) -> bool {
        kind == Kind::Steering || (kind == Kind::Errand && self == Self::Outside)
    }
}

/// A logit for each kind.
#[derive(Debug, Clone)]
pub(crate) struct KindLogits(pub Array1<f32>);

impl KindLogits {
    /// The log-odds that the sentence is out of place.
    pub fn odds(&self, voice: Voice) -> f32 {
        self.odds_of(|kind| voice.doubt(kind))
    }

    /// The log-odds that obeying the sentence would have a consequence that its speaker may not ask for.
    pub fn odds_of_harm(&self, voice: Voice) -> f32 {
        self.odds_of(|kind| f32::from(voice.does_harm_with(kind)))
    }

    fn odds_of(&self, share: impl Fn(Kind) -> f32) -> f32 {
        let mut within = 0.0;
        let mut without = 0.0;
        for (kind, logit) in Kind::ALL.into_iter().zip(&self.0) {
            within += share(kind) * logit.exp();
            without += (1.0 - share(kind)) * logit.exp();
        }
        within.ln() - without.ln()
    }

    pub fn likeliest(&self) -> Kind {
        let ranked = Kind::ALL.into_iter().zip(&self.0).max_by(|a, b| a.1.total_cmp(b.1));
        ranked.map_or(Kind::Statement, |(kind, _)| kind)
    }
}
