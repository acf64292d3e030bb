//! One policy, loaded: its detectors and models on a deployment's state. A [`Guard`](crate::Guard)
//! has one gate in force, and replaces it whole on a reload.

mod adopt;
mod auditor;
mod batch;
mod calibrate;
mod doctor;
mod limits;
mod read;
mod recall;
mod recording;
mod replay;
mod rulings;
mod sandbox;
mod space;
mod write;

use std::sync::{Arc, OnceLock};

use memsieve_plugin::{Need, Query};
use parking_lot::{FairMutex, FairMutexGuard, Mutex};
use quick_cache::sync::Cache;

pub use self::adopt::Adoption;
pub use self::auditor::Auditor;
pub(crate) use self::batch::LookAhead;
pub use self::calibrate::{Calibration, DetectorReport, Reference, RungReport};
pub use self::doctor::{Diagnosis, RuntimeInfo, SelfTest};
pub(crate) use self::read::View;
use self::recording::Purpose;
pub use self::recording::{Recording, Rejudge, Reweighing};
pub use self::replay::{Flip, Replay};
pub use self::sandbox::Sandbox;
use crate::calibration::Baseline;
use crate::ensemble::{self, Fingerprint, Member, Registry, Surroundings};
use crate::history::{self, History};
use crate::models::Models;
use crate::policy::schema::Schema;
use crate::screening::Screening;
use crate::seal::Keyring;
use crate::state::Scope;
use crate::supplied::Supplied;
use crate::{Error, Policy, Progress, Result, Review, SealKey};

/// How many scopes' own baselines are kept ready.
const CACHED_SCREENINGS: usize = 256;

/// Beyond this a call may take a second or more.
const LONG_BYTES: usize = 64 << 10;

pub(crate) struct Gate {
    policy: Arc<Schema>,
    pub members: Vec<Arc<Member>>,
    fingerprints: Vec<Fingerprint>,
    pub models: Arc<Models>,
    detector_key: SealKey,
    /// Owns the state and the keys.
    pub review: Review,
    /// By the id of their baseline, so that one calibrated by another process is noticed.
    screenings: Cache<Option<String>, Arc<Screening>>,
    pub progress: Arc<dyn Progress>,
    purpose: Purpose,
    /// With the number of the newest stored key when it was read.
    keyring: Mutex<Option<(i64, Arc<Keyring>)>>,
    long_call: FairMutex<()>,
}

impl Gate {
    /// Loads the policy's detectors, and their models unless `loaded` has just those. The state is
    /// opened last, so that a bad policy leaves no folder behind.
    pub fn open(
        policy: &Policy,
        registry: &Registry,
        loaded: Option<&Arc<Models>>,
        progress: &Arc<dyn Progress>,
        review: impl FnOnce() -> Result<Review>,
    ) -> Result<Self> {
        let members: Vec<_> = ensemble::load(policy, registry)?.into_iter().map(Arc::new).collect();
        let needs: Vec<_> = members.iter().flat_map(|member| member.bare.needs.iter().cloned()).collect();
        let models = match loaded.filter(|models| models.are_for(policy, &needs)) {
            Some(models) => Arc::clone(models),
            None => Arc::new(Models::load(policy, &needs, &**progress)?),
        };
        let review = review()?;
        let detector_key = review.keyring()?.oldest;
        let supplied = Supplied::new(policy.schema.retriever.as_ref());
        let fingerprints = members.iter().map(|member| member.fingerprint(&models, &detector_key, &supplied));
        Ok(Self {
            policy: Arc::new(policy.schema.clone()),
            fingerprints: fingerprints.collect::<Result<_>>()?,
            members,
            models,
            detector_key,
            review,
            screenings: Cache::new(CACHED_SCREENINGS),
            progress: Arc::clone(progress),
            purpose: Purpose::Live,
            keyring: Mutex::default(),
            long_call: FairMutex::default(),
        })
    }

    pub fn record_query(&self, query: &Query) -> Result<()> {
        let query = self.checked_search(query)?;
        if query.text.trim().is_empty() || self.is_preview() {
            return Ok(());
        }
        self.review.state.add_query(&history::stored_query(query, &self.models), self.policy.history)
    }

    pub fn export(&self, detector: &str) -> Result<serde_json::Value> {
        // As much time as a megabyte of text would get.
        const WORK_BYTES: usize = 1 << 20;
        let member = self.members.iter().find(|member| member.name == detector);
        let member =
            member.ok_or_else(|| Error::Input(format!("the policy runs no detector `{detector}`")))?;
        if member.bare.needs.contains(&Need::Key) && !self.review.has_lasting_key() {
            return Err(Error::Input(format!(
                "what `{detector}` exports depends on the key; give the state folder that holds it"
            )));
        }
        let instance = Arc::clone(&member.bare);
        let export = || {
            member
                .start(WORK_BYTES, &self.surroundings(History::none()), move |host| instance.export(host))
                .wait()
        };
        self.progress
            .task(&format!("asking {detector}"), None, export)
            .map_err(|failure| ensemble::failed(detector, failure))
    }

    pub fn screening(&self, scope: Scope) -> Result<Arc<Screening>> {
        self.screening_by_id(scope, &self.review.state.baseline_id(scope)?)
    }

    fn screening_by_id(&self, scope: Scope, baseline: &Option<String>) -> Result<Arc<Screening>> {
        if let Some(screening) = self.screenings.get(baseline) {
            return Ok(screening);
        }
        let (id, bytes) = self.review.state.baseline(scope)?.unzip();
        self.screenings.get_or_insert_with(&id, || {
            let baseline = bytes.as_deref().map(Baseline::from_bytes).transpose()?;
            self.screening_with(id.as_deref().zip(baseline.as_ref())).map(Arc::new).map_err(|error| {
                match error {
                    Error::StaleBaseline { cause, .. } => {
                        Error::StaleBaseline { scope: baseline.and_then(|baseline| baseline.scope), cause }
                    }
                    other => other,
                }
            })
        })
    }

    /// Its own models if they meet these needs, and else ones that are loaded into `spare` on first use.
    fn models_for<'a>(
        &'a self,
        policy: &Policy,
        spare: &'a OnceLock<Models>,
        needs: &[Need],
    ) -> Result<&'a Models> {
        match spare.get() {
            Some(models) => Ok(models),
            None if needs.iter().all(|need| self.models.fingerprint(need).is_ok()) => Ok(&self.models),
            None => Models::load(policy, needs, &*self.progress).map(|loaded| spare.get_or_init(|| loaded)),
        }
    }

    fn keyring_at(&self, newest_key: i64) -> Result<Arc<Keyring>> {
        let mut known = self.keyring.lock();
        match &*known {
            Some((then, keyring)) if *then == newest_key => Ok(Arc::clone(keyring)),
            _ => Ok(Arc::clone(&known.insert((newest_key, Arc::new(self.review.keyring()?))).1)),
        }
    }

    /// Long texts take turns, so that however many arrive they hold one thread of each detector.
    fn turn_if_long(&self, bytes: usize) -> Option<FairMutexGuard<'_, ()>> {
        (bytes > LONG_BYTES).then(|| self.long_call.lock())
    }

    fn screening_with(&self, baseline: Option<(&str, &Baseline)>) -> Result<Screening> {
        Screening::new(&self.policy, &self.members, &self.fingerprints, baseline)
    }

    fn surroundings(&self, history: Arc<History>) -> Surroundings {
        Surroundings {
            models: Arc::clone(&self.models),
            history,
            key: self.detector_key.clone(),
            supplied: Supplied::new(self.policy.retriever.as_ref()),
            is_ahead: false,
        }
    }
}
