//! Whether a replica can screen. Anybody may ask, so callers share the checks of the state.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio::sync::Mutex;

use crate::Service;

/// A state that takes longer than this does not answer.
const TIMEOUT: Duration = Duration::from_secs(5);

/// The latest check of the state. It is locked while the next one runs.
#[derive(Clone, Default)]
pub struct Readiness(Arc<Mutex<Option<Check>>>);

#[derive(Clone, Copy)]
struct Check {
    began: Instant,
    has_passed: bool,
}

impl Readiness {
    /// It needs no token, so it says no more than yes or no.
    pub async fn answer(self, service: Arc<Service>) -> (StatusCode, &'static str) {
        let is_ready = !service.rooms.agents.places.is_full()
            && tokio::time::timeout(TIMEOUT, self.check_state(service)).await.unwrap_or(false);
        if is_ready { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready\n") }
    }

    async fn check_state(self, service: Arc<Service>) -> bool {
        let asked = Instant::now();
        let mut latest = self.0.lock_owned().await;
        if let Some(check) = *latest
            && check.began > asked
        {
            return check.has_passed;
        }
        // The thread keeps the lock, so that a caller who hangs up starts no second check.
        let check = move || {
            let began = Instant::now();
            let has_passed =
                service.guard.is_calibrated(None).inspect_err(|error| tracing::error!("{error}")).is_ok();
            *latest = Some(Check { began, has_passed });
            has_passed
        };
        tokio::task::spawn_blocking(check).await.unwrap_or(false)
    }
}
