//! The HTTP service and its review page. They are tested from outside, by the Python in `tests`.

mod api;
mod listener;
mod metrics;
mod page;
mod webhook;

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use memsieve::{Guard, Policy};
use tokio::sync::Semaphore;

use crate::metrics::Counters;
use crate::webhook::Webhook;
pub use crate::webhook::WebhookUrl;

/// How the service runs.
#[derive(Debug, Clone)]
pub struct Options {
    /// The policy's name or file, which a reload reads again.
    pub policy: PathBuf,
    /// How many requests may be in the service at once. More get 503.
    pub queue: usize,
    /// Where each `block` is posted.
    pub webhook: Option<WebhookUrl>,
}

struct Service {
    guard: Guard,
    policy: PathBuf,
    counters: Arc<Counters>,
    webhook: Option<Webhook>,
    /// A place for each request that has shown its token and is not yet answered.
    places: Arc<Semaphore>,
    /// Those of them that may run detectors at once.
    workers: Arc<Semaphore>,
    /// Half as many, for large bodies, so that those never hold all of the workers.
    long_workers: Arc<Semaphore>,
}

impl Service {
    fn reload(
        &self,
        references: &[memsieve::Reference],
    ) -> memsieve::Result<Vec<memsieve::report::Calibration>> {
        self.guard.reload_with(&Policy::load(&self.policy)?, references)
    }
}

/// Serves until SIGINT or SIGTERM, and then finishes the requests in hand. SIGHUP reloads the policy.
///
/// `on_ready` is called once those signals are handled.
pub fn serve(
    guard: Guard,
    listener: TcpListener,
    options: Options,
    on_ready: impl FnOnce(),
) -> io::Result<()> {
    let counters = Arc::new(Counters::default());
    let (webhook, sender) = options.webhook.map(|url| Webhook::start(url, guard.review(), &counters)).unzip();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let service = Arc::new(Service {
        guard,
        policy: options.policy,
        counters,
        webhook,
        places: Arc::new(Semaphore::new(options.queue)),
        workers: Arc::new(Semaphore::new(2 * cores)),
        long_workers: Arc::new(Semaphore::new(cores)),
    });
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(listener::run(listener, service, on_ready));
    runtime.shutdown_timeout(listener::GRACE);
    sender.into_iter().for_each(webhook::Sender::finish);
    served
}
