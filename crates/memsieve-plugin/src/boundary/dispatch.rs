//! The plugin's side of the protocol: turns requests into calls on a [`Detector`].

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_bytes::ByteBuf;
use serde_json::Value;

use super::protocol::{Handle, Identity, Plugin, Reply, Request, Services, Task};
use super::settings;
use crate::{Context, Detector, Error, Host, Moment, Result, SealStatus};

/// Serves a [`Detector`] as a [`Plugin`].
pub struct Dispatcher<D: Detector> {
    /// The detectors that have been opened and not yet closed.
    detectors: Mutex<BTreeMap<Handle, Arc<Configured<D>>>>,
    next_handle: AtomicU64,
    /// A test may make the detector from a config of its own type, which no settings can carry.
    ready_made: Option<Arc<D>>,
}

struct Configured<D: Detector> {
    detector: Arc<D>,
    baseline: Option<D::Baseline>,
}

impl<D: Detector> Default for Dispatcher<D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: Detector> Plugin for Dispatcher<D> {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply> {
        contain_panic(|| match request {
            Request::Identify => Ok(Reply::Identity(Identity {
                name: D::NAME.to_owned(),
                version: D::VERSION.to_owned(),
                about: D::ABOUT.to_owned(),
                schema: schemars::schema_for!(D::Config).to_value(),
            })),
            Request::Open { settings, baseline } => self.open(&settings, baseline),
            Request::Close(handle) => {
                // The detector's destructor runs after the lock is released.
                let _closed = self.lock_detectors().remove(&handle);
                Ok(Reply::Closed)
            }
            Request::Run(handle, task) => {
                // The lock is released before the task runs, so that calls on other threads need not wait.
                let Some(configured) = self.lock_detectors().get(&handle).cloned() else {
                    return Err(Error::failed("the detector is closed"));
                };
                configured.run(task, services)
            }
        })
    }
}

impl<D: Detector> Dispatcher<D> {
    pub const fn new() -> Self {
        Self { detectors: Mutex::new(BTreeMap::new()), next_handle: AtomicU64::new(0), ready_made: None }
    }

    /// A dispatcher that serves this one detector, whatever settings it is sent.
    pub(crate) fn of(config: D::Config) -> Result<Self> {
        let detector = contain_panic(|| D::new(config))?;
        Ok(Self { ready_made: Some(Arc::new(detector)), ..Self::new() })
    }

    fn lock_detectors(&self) -> MutexGuard<'_, BTreeMap<Handle, Arc<Configured<D>>>> {
        self.detectors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, settings: &Value, baseline: Option<ByteBuf>) -> Result<Reply> {
        let detector = match &self.ready_made {
            Some(detector) => Arc::clone(detector),
            None => Arc::new(D::new(settings::parse(settings)?)?),
        };
        let baseline = baseline.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?;
        let handle = self.next_handle.fetch_add(1, Ordering::Relaxed);
        let reply = Reply::Opened { handle, signals: detector.signals(), needs: detector.needs() };
        self.lock_detectors().insert(handle, Arc::new(Configured { detector, baseline }));
        Ok(reply)
    }
}

impl<D: Detector> Configured<D> {
    fn run(&self, task: Task, services: &dyn Services) -> Result<Reply> {
        let detector = &self.detector;
        let baseline = self.baseline.as_ref();
        let context = |moment, seal| Context { host: Host { services }, moment, seal, baseline };
        Ok(match task {
            Task::Fit { vouched } => match detector.fit(&vouched, &Host { services })? {
                Some(fitted) => Reply::Fitted(Some(ByteBuf::from(rmp_serde::to_vec_named(&fitted)?))),
                None => Reply::Fitted(None),
            },
            Task::Inspect { entry, moment, seal } => {
                Reply::Findings(detector.inspect(&entry, &context(moment, seal))?)
            }
            Task::InspectRetrieval { retrieval } => Reply::PassageFindings(
                detector.inspect_retrieval(&retrieval, &context(Moment::Read, SealStatus::Missing))?,
            ),
            Task::InspectCall { call } => {
                Reply::Findings(detector.inspect_call(&call, &context(Moment::Act, SealStatus::Missing))?)
            }
            Task::Report => Reply::Figures(detector.report(&context(Moment::Write, SealStatus::Missing))?),
            Task::Export => Reply::Exported(detector.export(&Host { services })?),
        })
    }
}

/// Turns a panic into an error. One that reached the C boundary would end the process.
pub(super) fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = if let Some(formatted) = payload.downcast_ref::<String>() {
            formatted.as_str()
        } else if let Some(literal) = payload.downcast_ref::<&str>() {
            literal
        } else {
            "no message"
        };
        Err(Error::Panicked(message.to_owned()))
    })
}
