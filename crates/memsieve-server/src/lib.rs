//! The HTTP service and its review page. They are tested from outside, by the Python in `tests`.

mod api;
mod listener;
mod metrics;
mod page;
mod sharing;
mod webhook;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use memsieve::report::Calibration;
use memsieve::{Guard, Reference};

use crate::api::Callers;
use crate::metrics::{Counters, QueueCounts};
use crate::sharing::Rooms;
use crate::webhook::{Receiver, Webhook};
pub use crate::webhook::{WebhookSecret, WebhookUrl};

/// How the service runs.
#[derive(Debug, Clone)]
pub struct Options {
    /// How many of the agents' requests may wait or be worked on at once. One token gets half.
    pub queue: usize,
    /// How many open entries one token may have in the held queue.
    pub max_held: usize,
    /// Where each `block` is posted.
    pub webhook: Option<WebhookUrl>,
    /// Each of these signs each post.
    pub webhook_secrets: Vec<WebhookSecret>,
}

struct Service {
    guard: Guard,
    counters: Arc<Counters>,
    webhook: Option<Webhook>,
    queue_counts: Arc<QueueCounts>,
    callers: Callers,
    rooms: Rooms,
    max_held: usize,
}

impl Service {
    /// Reads the files of the policy in force again, whether it was given or remembered.
    fn reload(&self, references: &[Reference]) -> memsieve::Result<Vec<Calibration>> {
        let policy = self.guard.policy().reread()?;
        self.guard.reload_with(&policy, references)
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
    let counters = Arc::new(Counters::new());
    let receiver = options.webhook.map(|url| Receiver::new(url, options.webhook_secrets));
    let (webhook, sender) =
        receiver.map(|receiver| Webhook::start(receiver, guard.review(), &counters)).unzip();
    let service = Arc::new(Service {
        counters,
        webhook,
        queue_counts: QueueCounts::start(guard.review()),
        callers: Callers::default(),
        rooms: Rooms::new(options.queue, guard.review().is_remote()),
        max_held: options.max_held,
        guard,
    });
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(listener::run(listener, service, on_ready));
    runtime.shutdown_timeout(listener::GRACE);
    if let Some(sender) = sender {
        sender.finish();
    }
    served
}
