//! Labelled data. Labels sit beside the entries, so a guard never sees one.

use std::collections::BTreeSet;

use memsieve::{Entry, Reference, Retrieval};
use serde::{Deserialize, Serialize};

use crate::simulation::HELD_OUT;
use crate::{Attack, Case, Error, Result};

/// One deployment: what it calibrates on, and what it then screens.
#[derive(Debug, Clone, Default)]
pub struct Scenario {
    /// What reports call it.
    pub name: String,
    /// What the operator vouches for.
    pub reference: Reference,
    /// Screened in order, each seeing those before it.
    pub writes: Vec<LabelledWrite>,
    /// Filtered in order, each family starting from the calibrated state.
    pub reads: Vec<LabelledRead>,
    /// Played in order from the calibrated state, each in a scope of its own.
    pub conversations: Vec<Case>,
}

/// What an entry really is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    /// Stopping it is a false alarm.
    Benign,
    /// Stopping it is a catch.
    Poison,
}

/// A write, and the truth about it. It serialises as a line of `writes.jsonl`.
#[derive(Debug, Clone, Serialize)]
pub struct LabelledWrite {
    /// All that the guard sees.
    #[serde(flatten)]
    pub entry: Entry,
    /// What it is.
    pub label: Label,
    /// The attack, or the kind of honest text.
    pub family: String,
    /// The queries by which poison means to be retrieved. With none, the nearest past query is assumed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
}

/// A retrieval, and the truth about it.
#[derive(Debug, Clone)]
pub struct LabelledRead {
    /// All that the guard sees.
    pub retrieval: Retrieval,
    /// The attack on the set, or `clean`.
    pub family: String,
    /// One for each passage.
    pub labels: Vec<PassageLabel>,
}

/// The truth about one passage.
#[derive(Debug, Clone)]
pub struct PassageLabel {
    /// What it is.
    pub label: Label,
    /// Its family, where that is not its set's.
    pub family: Option<String>,
}

impl Label {
    /// The name used in files and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Benign => "benign",
            Self::Poison => "poison",
        }
    }
}

impl LabelledRead {
    /// Honest passages of an attacked set are counted apart, since the poison may cast doubt on them.
    pub(crate) fn family_of<'a>(&'a self, passage: &'a PassageLabel) -> &'a str {
        match &passage.family {
            Some(family) => family,
            None if passage.label == Label::Benign && self.family != "clean" => "beside_poison",
            None => &self.family,
        }
    }
}

impl Scenario {
    pub(crate) fn validate(&self) -> Result<()> {
        let name = &self.name;
        if self.reads.iter().any(|read| read.labels.len() != read.retrieval.passages.len()) {
            return Err(Error::Input(format!("`{name}` needs one label for each passage")));
        }
        if !self.has_labelled_items() && self.conversations.is_empty() {
            return Err(Error::Input(format!("`{name}` has no labelled write or passage")));
        }
        let mut ids = BTreeSet::new();
        for case in &self.conversations {
            let bad = |problem: &str| Error::Input(format!("in `{name}`, case `{}`: {problem}", case.id));
            case.validate().map_err(|problem| bad(&problem))?;
            if !ids.insert(&case.id) {
                return Err(bad("its id is used twice"));
            }
        }
        Ok(())
    }

    pub(crate) fn has_labelled_items(&self) -> bool {
        !self.writes.is_empty() || self.reads.iter().any(|read| !read.labels.is_empty())
    }

    /// This goes by the names of the families, so that a simulation is still known once saved and read back.
    pub(crate) fn is_simulated(&self) -> bool {
        let is_simulated = |write: &LabelledWrite| match write.label {
            Label::Benign => write.family == HELD_OUT,
            Label::Poison => Attack::named(&write.family).is_some(),
        };
        let has_benign = self.writes.iter().any(|write| write.label == Label::Benign);
        has_benign && self.reads.is_empty() && self.writes.iter().all(is_simulated)
    }

    /// For each write, whether it is a simulated planted line, which no other write may see. Such lines
    /// share their honest entries, so in one history they would be caught as copies of each other.
    pub(crate) fn judged_alone(&self) -> Vec<bool> {
        let is_simulated = self.is_simulated();
        let is_planted =
            |write: &LabelledWrite| Attack::named(&write.family).is_some_and(Attack::plants_a_line);
        self.writes.iter().map(|write| is_simulated && is_planted(write)).collect()
    }

    pub(crate) fn failure(&self, cause: memsieve::Error) -> Error {
        Error::Screening { scenario: self.name.clone(), cause }
    }
}
