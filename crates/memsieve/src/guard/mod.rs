//! The host: one [`Guard`] for a deployment.

mod builder;
mod calibrate;
mod doctor;
mod limits;
mod read;
mod recording;
mod sandbox;
mod write;

use std::sync::Arc;

use memsieve_plugin::{Need, Query};
use quick_cache::sync::Cache;

pub use self::builder::GuardBuilder;
pub use self::calibrate::{Calibration, DetectorReport, Reference, RungReport};
pub use self::doctor::{Diagnosis, RuntimeInfo, SelfTest};
use self::recording::Purpose;
pub use self::recording::{Recording, Rejudge, Reweighing};
pub use self::sandbox::Sandbox;
use crate::calibration::Baseline;
use crate::ensemble::{self, Fingerprint, Member, Surroundings};
use crate::history::{self, History};
use crate::models::{ModelInfo, Models};
use crate::policy::schema::Schema;
use crate::screening::Screening;
use crate::state::Scope;
use crate::{Error, Policy, Progress, Result, Review, SealKey};

/// Screens what an agent writes to its memory and reads from it.
///
/// Share one between threads: it is `Send + Sync`.
///
/// Several guards, in several processes, may use one state folder.
pub struct Guard {
    policy: Arc<Schema>,
    members: Vec<Arc<Member>>,
    fingerprints: Vec<Fingerprint>,
    models: Arc<Models>,
    detector_key: SealKey,
    /// False if the key was made for this guard alone.
    has_lasting_key: bool,
    /// Owns the state and the keys.
    review: Review,
    /// By the id of their baseline, so that one calibrated by another process is noticed.
    screenings: Cache<Option<String>, Arc<Screening>>,
    progress: Arc<dyn Progress>,
    purpose: Purpose,
}

impl Guard {
    /// Starts to set up a guard.
    pub fn builder(policy: Policy) -> GuardBuilder {
        GuardBuilder::new(policy)
    }

    /// The held entries, the decision log and the keys.
    pub fn review(&self) -> &Review {
        &self.review
    }

    /// Adds a search to its scope's query history. [`filter`](Self::filter) does this for you.
    pub fn record_query(&self, query: &Query) -> Result<()> {
        let query = limits::checked_query(query)?;
        if query.text.trim().is_empty() || self.is_preview() {
            return Ok(());
        }
        self.review.state.add_query(&history::stored_query(query, &self.models), self.policy.history)
    }

    /// The models in use, and the device that each got.
    pub fn models(&self) -> &[ModelInfo] {
        &self.models.loaded
    }

    /// Whether a scope has a baseline, its own or the deployment's. It is an error if that no longer fits.
    pub fn is_calibrated(&self, scope: Option<&str>) -> Result<bool> {
        self.screening(scope)?;
        Ok(self.review.state.baseline_id(scope)?.is_some())
    }

    /// The data that a detector offers for use outside memsieve, such as the watermark's green list.
    pub fn export(&self, detector: &str) -> Result<serde_json::Value> {
        // As much time as a megabyte of text would get.
        const WORK_BYTES: usize = 1 << 20;
        let member = self.members.iter().find(|member| member.name == detector);
        let member =
            member.ok_or_else(|| Error::Input(format!("the policy runs no detector `{detector}`")))?;
        if member.bare.needs.contains(&Need::Key) && !self.has_lasting_key {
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

    fn screening(&self, scope: Scope) -> Result<Arc<Screening>> {
        let state = &self.review.state;
        if let Some(screening) = self.screenings.get(&state.baseline_id(scope)?) {
            return Ok(screening);
        }
        let (id, bytes) = state.baseline(scope)?.unzip();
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

    fn screening_with(&self, baseline: Option<(&str, &Baseline)>) -> Result<Screening> {
        Screening::new(&self.policy, &self.members, &self.fingerprints, baseline)
    }

    fn surroundings(&self, history: Arc<History>) -> Surroundings {
        Surroundings { models: Arc::clone(&self.models), history, key: self.detector_key.clone() }
    }
}
