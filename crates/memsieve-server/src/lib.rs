//! The HTTP service and its review page. They are tested from outside, by the Python in `tests`.

mod api;
mod listener;
mod metrics;
mod page;
mod webhook;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use memsieve::report::Calibration;
use memsieve::{Guard, Reference, Verdict};
use tokio::sync::Semaphore;

use crate::metrics::Counters;
pub use crate::webhook::WebhookUrl;
use crate::webhook::{Screened, Webhook};

/// How the service runs.
#[derive(Debug, Clone)]
pub struct Options {
    /// How many requests may be in the service at once. More get 503.
    pub queue: usize,
    /// Where each `block` is posted.
    pub webhook: Option<WebhookUrl>,
}

struct Service {
    guard: Guard,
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
    /// Reads the files of the policy in force again, whether it was given or remembered.
    fn reload(&self, references: &[Reference]) -> memsieve::Result<Vec<Calibration>> {
        let policy = self.guard.policy().reread()?;
        self.guard.reload_with(&policy, references)
    }

    /// Tells the webhook of a block, if there is a webhook.
    fn alert(&self, screened: Screened, scope: Option<&str>, verdict: &Verdict) {
        if let Some(webhook) = &self.webhook {
            webhook.offer(screened, scope, verdict);
        }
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
        counters,
        webhook,
        places: Arc::new(Semaphore::new(options.queue)),
        workers: Arc::new(Semaphore::new(2 * cores)),
        long_workers: Arc::new(Semaphore::new(cores)),
    });
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(listener::run(listener, service, on_ready));
    runtime.shutdown_timeout(listener::GRACE);
    if let Some(sender) = sender {
        sender.finish();
    }
    served
}
