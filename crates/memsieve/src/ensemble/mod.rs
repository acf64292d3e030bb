//! A policy's detectors and their models, loaded. It knows nothing of baselines or verdicts.

mod clock;
mod faults;
mod fingerprint;
mod inventory;
mod member;
mod probes;
mod registry;
mod runner;
mod services;
mod unmasking;
mod workers;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use memsieve_onnx::Progress;
use memsieve_plugin::{Moment, Need};

pub(crate) use self::fingerprint::Fingerprint;
pub use self::inventory::DetectorInfo;
pub(crate) use self::inventory::inventory;
pub(crate) use self::member::{Member, Outcome};
pub(crate) use self::registry::Registry;
pub use self::runner::Workload;
pub(crate) use self::runner::{Failure, Lane, Pending};
pub(crate) use self::services::Surroundings;
use crate::digest;
use crate::disguises::SharedDisguises;
use crate::error::Result;
use crate::history::History;
use crate::models::Models;
use crate::policy::Policy;
use crate::policy::schema::Schema;
use crate::seal::SealKey;
use crate::vectors::CallerVectors;

pub(crate) struct Ensemble {
    pub policy: Arc<Schema>,
    /// They are in the order of their names, with those that need more than an entry last.
    pub members: Vec<Arc<Member>>,
    pub models: Arc<Models>,
    /// This key decides the detectors' secret draws.
    pub detector_key: SealKey,
    pub caller_vectors: CallerVectors,
    /// A digest of [`write_fingerprints`](Self::write_fingerprints), which the log has with each decision.
    pub id: String,
}

/// An ensemble that still lacks its key. It is loaded before a state is opened, so that a bad policy
/// leaves no folder behind.
pub(crate) struct Loaded {
    policy: Arc<Schema>,
    members: Vec<Member>,
    models: Arc<Models>,
}

impl Loaded {
    /// Loads the wanted detectors of a policy. It loads their models too, unless `at_hand` has just those.
    pub fn new(
        policy: &Policy,
        registry: &Registry,
        is_wanted: impl Fn(&Member) -> bool,
        at_hand: Option<&Arc<Models>>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut members = load_members(policy, registry)?;
        members.retain(is_wanted);
        members.sort_by_key(Member::needs_more_than_an_entry);
        let needs: Vec<Need> = members.iter().flat_map(|member| member.bare.needs.iter().cloned()).collect();
        let models = match at_hand {
            Some(models) if models.are_for(policy, &needs) => Arc::clone(models),
            _ => Arc::new(Models::load(policy, &needs, progress)?.for_conversations(policy, progress)?),
        };
        Ok(Self { policy: Arc::new(policy.schema.clone()), members, models })
    }

    pub fn with_key(self, detector_key: SealKey) -> Result<Ensemble> {
        let Self { policy, members: loaded, models } = self;
        let caller_vectors = CallerVectors::new(policy.retriever.as_ref());
        let mut members = Vec::new();
        for mut member in loaded {
            member.fingerprint = Fingerprint::of(&member, &models, &detector_key, &caller_vectors)?;
            members.push(Arc::new(member));
        }
        let mut ensemble =
            Ensemble { policy, members, models, detector_key, caller_vectors, id: String::new() };
        ensemble.id = digest::of_value(&ensemble.write_fingerprints())[..12].to_owned();
        Ok(ensemble)
    }
}

impl Ensemble {
    /// The fingerprint of each detector that screens writes.
    pub fn write_fingerprints(&self) -> BTreeMap<&str, &Fingerprint> {
        let screening_writes = self.members.iter().filter(|member| member.runs_at(Moment::Write));
        screening_writes.map(|member| (member.name.as_str(), &member.fingerprint)).collect()
    }

    /// Whether any detector has asked for the embeddings of the recent writes.
    pub fn compares_embedded_writes(&self) -> bool {
        self.members.iter().any(|member| member.reads_embedded_writes())
    }

    pub fn member(&self, name: &str) -> Option<&Arc<Member>> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn surroundings(&self, history: Arc<History>) -> Surroundings {
        Surroundings {
            models: Arc::clone(&self.models),
            history,
            key: self.detector_key.clone(),
            caller_vectors: self.caller_vectors.clone(),
            neighbourhood: None,
            conversation: None,
            lineage: None,
            disguises: SharedDisguises::default(),
            lane: Lane::InTurn,
            was_consulted: Arc::default(),
        }
    }

    /// Models that include the policy's encoder. If no detector needs that, it is loaded into `spare`.
    pub fn with_encoder<'a>(
        &'a self,
        policy: &Policy,
        spare: &'a OnceLock<Models>,
        progress: &dyn Progress,
    ) -> Result<&'a Models> {
        if self.models.encoder().is_ok() {
            return Ok(&self.models);
        }
        if let Some(models) = spare.get() {
            return Ok(models);
        }
        let loaded = Models::load(policy, &[Need::Encoder], progress)?;
        Ok(spare.get_or_init(|| loaded))
    }
}

/// The policy's enabled detectors, in the order of their names.
fn load_members(policy: &Policy, registry: &Registry) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    for (name, config) in &policy.schema.detectors {
        if config.enabled {
            members.push(Member::load(policy, registry, name, config)?);
        } else if config.path.is_none() {
            // A misspelt name must not pass just because it is switched off: the real detector would stay on.
            registry.source(policy, name)?;
        }
    }
    Ok(members)
}
