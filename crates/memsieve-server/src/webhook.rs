//! Posts each `block`, from a thread of its own, so that a slow receiver delays no verdict.

use std::str::FromStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use jiff::Timestamp;
use memsieve::operate::{Admitted, Selection};
use memsieve::{Action, Entry, Origin, Review, Verdict};
use serde::Serialize;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::metrics::Counters;

const QUEUE: usize = 1000;
const TIMEOUT: Duration = Duration::from_secs(5);
/// The pause before each try.
const TRIES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(4)];
const LOOK_BACK: Duration = Duration::from_hours(24);
const MAX_LOOK_BACK: usize = 100;

/// An `http://` or `https://` URL. It never prints, since such URLs often hold a secret.
#[derive(Clone)]
pub struct WebhookUrl(Uri);

impl FromStr for WebhookUrl {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        url.parse().ok().filter(is_web).map(Self).ok_or("the webhook must be an http:// or https:// URL")
    }
}

impl std::fmt::Debug for WebhookUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("WebhookUrl")
    }
}

/// It has none of the entry's text, since receivers show what they get.
#[derive(Serialize)]
struct Alert {
    event: Action,
    at: Timestamp,
    held: Option<String>,
    id: Option<String>,
    scope: Option<String>,
    source: Option<String>,
    origin: Origin,
    score: f64,
    /// The strongest finding, as `detector.signal`.
    finding: Option<String>,
    /// What the same source got into any scope in the last day.
    admitted: Vec<Admitted>,
}

pub struct Webhook {
    queue: mpsc::SyncSender<Alert>,
    counters: Arc<Counters>,
}

/// Its channel closes when the thread has ended.
pub struct Sender(mpsc::Receiver<()>);

impl Sender {
    /// Gives the last alerts a little time.
    pub fn finish(self) {
        _ = self.0.recv_timeout(2 * TIMEOUT);
    }
}

impl Webhook {
    pub fn start(WebhookUrl(url): WebhookUrl, review: &Review, counters: &Arc<Counters>) -> (Self, Sender) {
        let ((queue, alerts), (alive, ended)) = (mpsc::sync_channel::<Alert>(QUEUE), mpsc::channel());
        let webhook = Self { queue, counters: Arc::clone(counters) };
        let (review, counters) = (review.clone(), Arc::clone(counters));
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        let agent = ureq::Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .tls_config(tls)
            .build()
            .new_agent();
        std::thread::spawn(move || {
            let _alive = alive;
            for mut alert in alerts {
                if let Some(source) = alert.source.clone() {
                    let own = Selection {
                        source: Some(source),
                        since: Some(alert.at - LOOK_BACK),
                        ..Selection::default()
                    };
                    alert.admitted = review.look_back(&own).take(MAX_LOOK_BACK).flatten().collect();
                }
                let body = serde_json::json!(alert).to_string();
                let is_taken = |pause| {
                    std::thread::sleep(pause);
                    agent
                        .post(&url)
                        .content_type("application/json")
                        .send(&body)
                        .is_ok_and(|answer| answer.status().is_success())
                };
                if !TRIES.into_iter().any(is_taken) {
                    lose(&counters, &alert, "did not take");
                }
            }
        });
        (webhook, Sender(ended))
    }

    /// Queues an alert, if the verdict is `block`.
    pub fn offer(&self, entry: &Entry, verdict: &Verdict) {
        if verdict.action != Action::Block {
            return;
        }
        let alert = Alert {
            event: verdict.action,
            at: Timestamp::now(),
            held: verdict.held.clone(),
            id: entry.id.clone(),
            scope: entry.scope.clone(),
            source: entry.source.clone().filter(|source| !source.is_empty()),
            origin: entry.origin,
            score: verdict.score,
            finding: verdict
                .findings
                .first()
                .map(|weighed| format!("{}.{}", weighed.detector, weighed.finding.signal)),
            admitted: Vec::new(),
        };
        if let Err(mpsc::TrySendError::Full(alert) | mpsc::TrySendError::Disconnected(alert)) =
            self.queue.try_send(alert)
        {
            lose(&self.counters, &alert, "is too far behind for");
        }
    }
}

fn lose(counters: &Counters, alert: &Alert, why: &str) {
    counters.lost_alerts.fetch_add(1, Relaxed);
    tracing::warn!(held = alert.held, "the webhook {why} an alert");
}
