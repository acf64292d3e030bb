//! The host's side of the protocol: typed calls on a configured detector, with its answers checked.

use std::sync::Arc;

use serde_json::Value;

use super::checks::{check_findings, check_needs, check_passage_findings, check_signals};
use super::protocol::{Handle, Identity, NoServices, Plugin, Reply, Request, Services, Task};
use crate::{
    Call, Entry, Error, Figure, Finding, Moment, Need, PassageFinding, Result, Retrieval, SealStatus, Signal,
    Vouched,
};

/// What is stored for a detector that waits for calibration and learns nothing. No MessagePack is empty,
/// so this is never a real baseline, and no plugin is shown it.
const NOTHING_LEARNED: Vec<u8> = Vec::new();

/// A detector with its settings and, once calibrated, its baseline.
pub struct Instance {
    plugin: Arc<dyn Plugin>,
    handle: Handle,
    is_calibrated: bool,
    /// Whether calibration gave it a baseline of its own.
    pub has_learned: bool,
    pub signals: Vec<Signal>,
    pub needs: Vec<Need>,
}

/// Runs a task, and unpacks the one variant that can answer it.
macro_rules! run {
    ($instance:expr, $task:expr, $services:expr, $variant:ident) => {
        match $instance.plugin.call(Request::Run($instance.handle, $task), $services)? {
            Reply::$variant(reply) => Ok(reply),
            _ => Err(wrong_reply()),
        }
    };
}

impl Instance {
    pub fn identify(plugin: &dyn Plugin) -> Result<Identity> {
        match plugin.call(Request::Identify, &NoServices)? {
            Reply::Identity(identity) => Ok(identity),
            _ => Err(wrong_reply()),
        }
    }

    pub fn open(plugin: Arc<dyn Plugin>, settings: Value, baseline: Option<Vec<u8>>) -> Result<Self> {
        let is_calibrated = baseline.is_some();
        let learned = baseline.filter(|bytes| *bytes != NOTHING_LEARNED);
        let has_learned = learned.is_some();
        let request = Request::Open { settings, baseline: learned.map(Into::into) };
        let Reply::Opened { handle, signals, needs } = plugin.call(request, &NoServices)? else {
            return Err(wrong_reply());
        };
        // The instance is made before the check, so that dropping it closes a detector that fails.
        let instance = Self { plugin, handle, is_calibrated, has_learned, signals, needs };
        check_signals(&instance.signals)?;
        check_needs(&instance.needs)?;
        Ok(instance)
    }

    pub fn fit(&self, vouched: Arc<Vouched>, services: &dyn Services) -> Result<Option<Vec<u8>>> {
        Ok(match run!(self, Task::Fit { vouched }, services, Fitted)? {
            Some(baseline) => Some(baseline.into_vec()),
            None if self.needs.contains(&Need::Calibration) => Some(NOTHING_LEARNED),
            None => None,
        })
    }

    pub fn inspect(
        &self,
        entry: &Arc<Entry>,
        moment: Moment,
        seal: SealStatus,
        services: &dyn Services,
    ) -> Result<Vec<Finding>> {
        self.sit_out_if_waiting()?;
        let task = Task::Inspect { entry: Arc::clone(entry), moment, seal };
        let findings = run!(self, task, services, Findings)?;
        check_findings(&findings, &entry.text, &self.signals)?;
        Ok(findings)
    }

    pub fn inspect_retrieval(
        &self,
        retrieval: &Arc<Retrieval>,
        services: &dyn Services,
    ) -> Result<Vec<PassageFinding>> {
        self.sit_out_if_waiting()?;
        let task = Task::InspectRetrieval { retrieval: Arc::clone(retrieval) };
        let findings = run!(self, task, services, PassageFindings)?;
        check_passage_findings(&findings, retrieval, &self.signals)?;
        Ok(findings)
    }

    pub fn inspect_call(&self, call: &Arc<Call>, services: &dyn Services) -> Result<Vec<Finding>> {
        self.sit_out_if_waiting()?;
        let findings = run!(self, Task::InspectCall { call: Arc::clone(call) }, services, Findings)?;
        check_findings(&findings, "", &self.signals)?;
        Ok(findings)
    }

    pub fn report(&self, services: &dyn Services) -> Result<Vec<Figure>> {
        run!(self, Task::Report, services, Figures)
    }

    pub fn export(&self, services: &dyn Services) -> Result<Value> {
        run!(self, Task::Export, services, Exported)
    }

    fn sit_out_if_waiting(&self) -> Result<()> {
        if self.needs.contains(&Need::Calibration) && !self.is_calibrated {
            return Err(Error::NotCalibrated);
        }
        Ok(())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        _ = self.plugin.call(Request::Close(self.handle), &NoServices);
    }
}

fn wrong_reply() -> Error {
    Error::failed("the plugin answered another request")
}
