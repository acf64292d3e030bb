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
    open: Mutex<BTreeMap<Handle, Arc<Configured<D>>>>,
    next_handle: AtomicU64,
}

struct Configured<D: Detector> {
    detector: D,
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
                let _closed = self.table().remove(&handle);
                Ok(Reply::Closed)
            }
            Request::Run(handle, task) => {
                let configured = self.table().get(&handle).cloned();
                configured.ok_or_else(|| Error::failed("the detector is closed"))?.run(task, services)
            }
        })
    }
}

impl<D: Detector> Dispatcher<D> {
    pub const fn new() -> Self {
        Self { open: Mutex::new(BTreeMap::new()), next_handle: AtomicU64::new(0) }
    }

    fn table(&self) -> MutexGuard<'_, BTreeMap<Handle, Arc<Configured<D>>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, settings: &Value, baseline: Option<ByteBuf>) -> Result<Reply> {
        let detector = D::new(settings::parse(settings)?)?;
        let baseline = baseline.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?;
        let handle = self.next_handle.fetch_add(1, Ordering::Relaxed);
        let reply = Reply::Opened { handle, signals: detector.signals(), needs: detector.needs() };
        self.table().insert(handle, Arc::new(Configured { detector, baseline }));
        Ok(reply)
    }
}

impl<D: Detector> Configured<D> {
    fn run(&self, task: Task, services: &dyn Services) -> Result<Reply> {
        let (detector, baseline) = (&self.detector, self.baseline.as_ref());
        let context = |moment, seal| Context { host: Host { services }, moment, seal, baseline };
        Ok(match task {
            Task::Fit { vouched } => {
                let fitted = detector.fit(&vouched, &Host { services })?;
                Reply::Fitted(fitted.as_ref().map(rmp_serde::to_vec_named).transpose()?.map(ByteBuf::from))
            }
            Task::Inspect { entry, moment, seal } => {
                Reply::Findings(detector.inspect(&entry, &context(moment, seal))?)
            }
            Task::InspectRetrieval { retrieval } => Reply::PassageFindings(
                detector.inspect_retrieval(&retrieval, &context(Moment::Read, SealStatus::Missing))?,
            ),
            Task::Report => Reply::Figures(detector.report(&context(Moment::Write, SealStatus::Missing))?),
            Task::Export => Reply::Exported(detector.export(&Host { services })?),
        })
    }
}

/// Turns a panic into an error. One that reached the C boundary would end the process.
pub(super) fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied());
        Err(Error::Panicked(message.unwrap_or("no message").to_owned()))
    })
}
