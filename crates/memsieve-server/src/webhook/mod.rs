//! Posts each `block`, from a thread of its own, so that a slow receiver delays no verdict.

mod receiver;
mod signing;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use jiff::Timestamp;
use memsieve::operate::{Admitted, Selection};
use memsieve::{Action, Origin, Review, Verdict};
use serde::Serialize;

use self::receiver::TIMEOUT;
pub use self::receiver::{Receiver, WebhookUrl};
pub use self::signing::WebhookSecret;
use crate::metrics::Counters;
use crate::sharing::{Ledger, Place};

/// One token gets half of these places.
const QUEUE: usize = 2000;
const LOOK_BACK: Duration = Duration::from_hours(24);
const MAX_LOOK_BACK: usize = 100;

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
    queue: mpsc::Sender<(Alert, Place)>,
    places: Ledger,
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
    pub fn start(receiver: Receiver, review: &Review, counters: &Arc<Counters>) -> (Self, Sender) {
        let (queue, alerts) = mpsc::channel();
        let (alive, ended) = mpsc::channel();
        let webhook = Self { queue, places: Ledger::new(QUEUE), counters: Arc::clone(counters) };
        let review = review.clone();
        let counters = Arc::clone(counters);
        std::thread::spawn(move || {
            let _alive = alive;
            for (mut alert, _place) in alerts {
                alert.admitted = admitted_from_source(&review, &alert);
                alert.redact_sources();
                if !receiver.post(&serde_json::json!(alert).to_string()) {
                    lose(&counters, &alert, "did not take");
                }
            }
        });
        (webhook, Sender(ended))
    }

    /// Queues an alert, if the verdict is `block`.
    pub fn offer(&self, token: &str, screened: Screened, scope: Option<&str>, verdict: &Verdict) {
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
        let Ok(place) = self.places.take(token, None) else {
            return lose(&self.counters, &alert, "is too far behind for");
        };
        if let Err(mpsc::SendError((alert, _))) = self.queue.send((alert, place)) {
            lose(&self.counters, &alert, "has stopped before");
        }
    }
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

fn lose(counters: &Counters, alert: &Alert, why: &str) {
    counters.lost_alerts.inc();
    tracing::warn!(held = alert.held, "the webhook {why} an alert");
}
