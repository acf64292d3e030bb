//! The host's side of the protocol: typed calls on a configured detector, with its answers checked.

use std::sync::Arc;

use serde_json::Value;

use super::protocol::{Handle, Identity, NoServices, Plugin, Reply, Request, Services, Task};
use crate::{
    Entry, Error, Figure, Finding, Moment, Need, PassageFinding, Result, Retrieval, SealStatus, Signal,
    SignalKind, Vouched,
};

/// A detector with its settings and, once calibrated, its baseline.
pub struct Instance {
    plugin: Arc<dyn Plugin>,
    handle: Handle,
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
        let request = Request::Open { settings, baseline: baseline.map(Into::into) };
        let Reply::Opened { handle, signals, needs } = plugin.call(request, &NoServices)? else {
            return Err(wrong_reply());
        };
        let instance = Self { plugin, handle, signals, needs };
        check_signals(&instance.signals)?;
        Ok(instance)
    }

    pub fn fit(&self, vouched: Arc<Vouched>, services: &dyn Services) -> Result<Option<Vec<u8>>> {
        Ok(run!(self, Task::Fit { vouched }, services, Fitted)?.map(serde_bytes::ByteBuf::into_vec))
    }

    pub fn inspect(
        &self,
        entry: &Arc<Entry>,
        moment: Moment,
        seal: SealStatus,
        services: &dyn Services,
    ) -> Result<Vec<Finding>> {
        let task = Task::Inspect { entry: Arc::clone(entry), moment, seal };
        let findings = run!(self, task, services, Findings)?;
        findings.iter().try_for_each(|finding| check_finding(finding, &entry.text, &self.signals))?;
        Ok(findings)
    }

    pub fn inspect_retrieval(
        &self,
        retrieval: &Arc<Retrieval>,
        services: &dyn Services,
    ) -> Result<Vec<PassageFinding>> {
        let findings = run!(
            self,
            Task::InspectRetrieval { retrieval: Arc::clone(retrieval) },
            services,
            PassageFindings
        )?;
        check_passage_findings(&findings, retrieval, &self.signals)?;
        Ok(findings)
    }

    pub fn report(&self, services: &dyn Services) -> Result<Vec<Figure>> {
        run!(self, Task::Report, services, Figures)
    }

    pub fn export(&self, services: &dyn Services) -> Result<Value> {
        run!(self, Task::Export, services, Exported)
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

pub(crate) fn check_signals(signals: &[Signal]) -> Result<()> {
    for (at, Signal { name, kind, .. }) in signals.iter().enumerate() {
        let problem = match kind {
            _ if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) => {
                "needs a name of letters, digits, `-` and `_`"
            }
            _ if signals[..at].iter().any(|earlier| earlier.name == *name) => "is declared twice",
            SignalKind::Flag { honest_rate } if !(*honest_rate > 0.0 && *honest_rate <= 1.0) => {
                "needs a rate above 0 and at most 1"
            }
            SignalKind::Measure { prior } if prior.iter().any(|sample| !sample.value.is_finite()) => {
                "has a prior value that is not a finite number"
            }
            SignalKind::Graded { from, step } if !(from.is_finite() && step.is_finite() && *step > 0.0) => {
                "needs a finite `from`, and a finite `step` above 0"
            }
            _ => continue,
        };
        return Err(Error::failed(format!("signal `{name}` {problem}")));
    }
    Ok(())
}

pub(crate) fn check_finding(finding: &Finding, text: &str, signals: &[Signal]) -> Result<()> {
    let numbers = [Some(finding.value), finding.adjusted, finding.threshold];
    let problem = if !signals.iter().any(|signal| signal.name == finding.signal) {
        "is not among the detector's `signals`".to_owned()
    } else if let Some(number) = numbers.into_iter().flatten().find(|number| !number.is_finite()) {
        format!("has the value {number}")
    } else if let Some(span) = finding.span.clone().filter(|span| text.get(span.clone()).is_none()) {
        format!("has the span {span:?}, which is no range of bytes in the text")
    } else {
        return Ok(());
    };
    Err(Error::failed(format!("signal `{}` {problem}", finding.signal)))
}

pub(crate) fn check_passage_findings(
    findings: &[PassageFinding],
    retrieval: &Retrieval,
    signals: &[Signal],
) -> Result<()> {
    findings.iter().try_for_each(|PassageFinding { passage, finding }| {
        let entry = retrieval
            .passages
            .get(*passage)
            .ok_or_else(|| Error::failed(format!("there is no passage {passage}")))?;
        check_finding(finding, &entry.text, signals)
    })
}
