//! Posts each `block`, from a thread of its own, so that a slow receiver delays no verdict.

use std::str::FromStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use jiff::Timestamp;
use memsieve::operate::{Admitted, Selection};
use memsieve::{Action, Origin, Review, Verdict};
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

/// What was blocked.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Screened {
    Write,
    Observation,
    Call,
}

/// It has none of the entry's text, since receivers show what they get.
#[derive(Serialize)]
struct Alert {
    event: Action,
    screened: Screened,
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

impl Alert {
    /// A source may be a link with a password or a token in it.
    fn redact_sources(&mut self) {
        let earlier = self.admitted.iter_mut().map(|admitted| &mut admitted.source);
        for source in earlier.chain([&mut self.source]).flatten() {
            *source = memsieve::redact(source);
        }
    }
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
        let (queue, alerts) = mpsc::sync_channel::<Alert>(QUEUE);
        let (alive, ended) = mpsc::channel();
        let webhook = Self { queue, counters: Arc::clone(counters) };
        let review = review.clone();
        let counters = Arc::clone(counters);
        let client = client();
        std::thread::spawn(move || {
            let _alive = alive;
            for mut alert in alerts {
                alert.admitted = admitted_from_source(&review, &alert);
                alert.redact_sources();
                if !post(&client, &url, &alert) {
                    lose(&counters, &alert, "did not take");
                }
            }
        });
        (webhook, Sender(ended))
    }

    /// Queues an alert, if the verdict is `block`.
    pub fn offer(&self, screened: Screened, scope: Option<&str>, verdict: &Verdict) {
        if verdict.action != Action::Block {
            return;
        }
        let alert = Alert {
            event: verdict.action,
            screened,
            at: Timestamp::now(),
            held: verdict.held.clone(),
            id: verdict.id.clone(),
            scope: scope.map(String::from),
            source: verdict.source.clone(),
            origin: verdict.origin,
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

fn client() -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    ureq::Agent::config_builder()
        .timeout_global(Some(TIMEOUT))
        .max_redirects(0)
        .tls_config(tls)
        .build()
        .new_agent()
}

fn admitted_from_source(review: &Review, alert: &Alert) -> Vec<Admitted> {
    // A call's source is the tool that it would use, which is not what planted anything.
    if alert.source.is_none() || alert.screened == Screened::Call {
        return Vec::new();
    }
    let selection =
        Selection { source: alert.source.clone(), since: Some(alert.at - LOOK_BACK), ..Selection::default() };
    review
        .look_back(&selection)
        .map_while(Result::ok)
        // A selection takes `*` for a wildcard, and here it is part of one source's name.
        .filter(|admitted| admitted.source == alert.source)
        .take(MAX_LOOK_BACK)
        .collect()
}

/// Returns whether the receiver took the alert in one of the tries.
fn post(client: &ureq::Agent, url: &Uri, alert: &Alert) -> bool {
    let body = serde_json::json!(alert).to_string();
    for pause in TRIES {
        std::thread::sleep(pause);
        let answer = client.post(url).content_type("application/json").send(&body);
        if answer.is_ok_and(|answer| answer.status().is_success()) {
            return true;
        }
    }
    false
}

fn lose(counters: &Counters, alert: &Alert, why: &str) {
    counters.lost_alerts.fetch_add(1, Relaxed);
    tracing::warn!(held = alert.held, "the webhook {why} an alert");
}
