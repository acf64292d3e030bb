//! A detector under test, in any language. The harnesses of Rust and Python are thin layers over this.
//!
//! It reaches the detector through an [`Instance`], as a host does, and so has no checks of its own on findings.

use std::sync::Arc;

use serde_json::Value;

pub use super::deployment::{Deployment, Encoder, Situation};
pub use super::probes::MISSING_PROBE;
use crate::boundary::Instance;
use crate::boundary::checks::need_beyond_calibration;
use crate::boundary::protocol::Plugin;
use crate::{Call, Entry, Error, Figure, Finding, Need, PassageFinding, Result, Retrieval, Vouched};

pub struct Bench {
    pub plugin: Arc<dyn Plugin>,
    pub name: String,
    pub settings: Value,
    pub deployment: Deployment,
    /// What it was last calibrated on.
    pub vouched: Option<Arc<Vouched>>,
    /// The detector with no baseline, which is the one that a host fits.
    bare: Instance,
    calibrated: Option<Instance>,
}

impl Bench {
    pub fn open(plugin: Arc<dyn Plugin>, settings: Value) -> Result<Self> {
        if !settings.is_object() {
            return Err(Error::Setting { path: Vec::new(), message: "they must be a table".to_owned() });
        }
        let name = Instance::identify(&*plugin)?.name;
        let bare = Instance::open(Arc::clone(&plugin), settings.clone(), None)?;
        let deployment = Deployment::new(bare.needs.clone());
        Ok(Self { plugin, name, settings, deployment, vouched: None, bare, calibrated: None })
    }

    pub fn calibrate(&mut self, vouched: Vouched) -> Result<()> {
        if let Some(need) = need_beyond_calibration(&self.bare.needs) {
            return Err(Error::failed(format!(
                "the host never calibrates a detector with the need `{need:?}`"
            )));
        }
        let vouched = Arc::new(vouched);
        let baseline = self.bare.fit(Arc::clone(&vouched), &self.deployment)?;
        let calibrated = Instance::open(Arc::clone(&self.plugin), self.settings.clone(), baseline)
            .map_err(|error| Error::failed(format!("its baseline cannot be read back: {error}")))?;
        self.calibrated = Some(calibrated);
        self.vouched = Some(vouched);
        Ok(())
    }

    pub fn inspect(&self, entry: Entry) -> Result<Vec<Finding>> {
        let deployment = &self.deployment;
        self.instance().inspect(&Arc::new(entry), deployment.moment(), deployment.seal(), deployment)
    }

    pub fn inspect_retrieval(&self, retrieval: Retrieval) -> Result<Vec<PassageFinding>> {
        self.instance().inspect_retrieval(&Arc::new(retrieval), &self.deployment)
    }

    pub fn inspect_call(&self, call: Call) -> Result<Vec<Finding>> {
        if !self.bare.needs.contains(&Need::Calls) {
            return Err(Error::failed(
                "the detector must return `Need::Calls` from `needs` to be shown calls",
            ));
        }
        self.instance().inspect_call(&Arc::new(call), &self.deployment)
    }

    pub fn report(&self) -> Result<Vec<Figure>> {
        self.instance().report(&self.deployment)
    }

    pub fn export(&self) -> Result<Value> {
        self.instance().export(&self.deployment)
    }

    fn instance(&self) -> &Instance {
        self.calibrated.as_ref().unwrap_or(&self.bare)
    }
}

impl AsRef<Self> for Bench {
    fn as_ref(&self) -> &Self {
        self
    }
}
