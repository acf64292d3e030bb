//! Prometheus metrics. No label names a scope or source, so their number is bounded.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::http::StatusCode;
use jiff::Timestamp;
use memsieve::operate::Selection;
use memsieve::{Action, Filtered, Verdict};
use parking_lot::Mutex;

use crate::Service;

const DRIFT_WINDOW: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Counters {
    pub verdicts: ByAction,
    pub observations: ByAction,
    pub calls: ByAction,
    pub confirmed_calls: AtomicU64,
    pub declined_calls: AtomicU64,
    kept: AtomicU64,
    dropped: AtomicU64,
    responses: Mutex<BTreeMap<u16, u64>>,
    pub lost_alerts: AtomicU64,
}

/// Counts verdicts by the action that the policy chose, whether or not it was enforced.
#[derive(Default)]
pub struct ByAction([AtomicU64; Action::ALL.len()]);

impl ByAction {
    pub fn count(&self, verdict: &Verdict) {
        self.0[verdict.chosen_action() as usize].fetch_add(1, Relaxed);
    }

    fn samples(&self) -> impl Iterator<Item = (Action, u64)> {
        Action::ALL.into_iter().zip(self.0.iter().map(|count| count.load(Relaxed)))
    }
}

impl Counters {
    pub fn count_read(&self, filtered: &Filtered) {
        for passage in &filtered.passages {
            if passage.kept && !passage.would_drop { &self.kept } else { &self.dropped }
                .fetch_add(1, Relaxed);
        }
    }

    pub fn count_response(&self, status: StatusCode) {
        *self.responses.lock().entry(status.as_u16()).or_default() += 1;
    }
}

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    /// With an empty `label`, there is one sample and it has none.
    fn family<K: Display, V: Display>(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        samples: impl IntoIterator<Item = (K, V)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(self.0, "# HELP memsieve_{name} {help}\n# TYPE memsieve_{name} {kind}");
        for (key, value) in samples {
            let key = key.to_string().replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            let labels = if label.is_empty() { String::new() } else { format!("{{{label}=\"{key}\"}}") };
            _ = writeln!(self.0, "memsieve_{name}{labels} {value}");
        }
    }
}

pub fn render(Service { guard, counters, .. }: &Service) -> memsieve::Result<String> {
    let mut out = Exposition::default();
    for (name, screened, counts) in [
        ("verdicts_total", "Writes", &counters.verdicts),
        ("observations_total", "Observations", &counters.observations),
        ("calls_total", "Tool calls", &counters.calls),
    ] {
        let help = format!("{screened}, by the action that the policy chose.");
        out.family(name, &help, "action", counts.samples());
    }
    let answers = [
        ("confirmed", counters.confirmed_calls.load(Relaxed)),
        ("declined", counters.declined_calls.load(Relaxed)),
    ];
    out.family("call_answers_total", "Challenged calls that their users answered.", "answer", answers);
    let passages = [("kept", counters.kept.load(Relaxed)), ("dropped", counters.dropped.load(Relaxed))];
    out.family("passages_total", "Retrieved passages, by what the policy chose.", "outcome", passages);
    out.family("responses_total", "Responses, by HTTP status.", "status", counters.responses.lock().clone());
    out.family(
        "lost_alerts_total",
        "Blocks that the webhook did not get.",
        "",
        [("", counters.lost_alerts.load(Relaxed))],
    );

    let workloads = guard.workloads();
    let of = || workloads.iter();
    out.family(
        "detector_calls_total",
        "Calls of each detector.",
        "detector",
        of().map(|(name, own)| (name, own.calls)),
    );
    out.family(
        "detector_failures_total",
        "Those that failed.",
        "detector",
        of().map(|(name, own)| (name, own.failures)),
    );
    let seconds = of().map(|(name, own)| (name, own.time.as_secs_f64()));
    out.family("detector_seconds_total", "Their time, with that of their models.", "detector", seconds);

    out.family(
        "held_entries",
        "Entries in the held queue that all replicas share.",
        "status",
        guard.review().counts()?,
    );
    let lately = Selection { since: Some(Timestamp::now() - DRIFT_WINDOW), ..Selection::default() };
    let stretches = guard.review().activity(&lately, DRIFT_WINDOW)?;
    let (unusual, compared) =
        stretches.iter().fold((0, 0), |sums, one| (sums.0 + one.unusual, sums.1 + one.compared));
    let help = "The share of the last hour's writes that score above nine in ten reference entries.";
    out.family("drift", help, "", (compared > 0).then(|| ("", unusual as f64 / compared as f64)));
    Ok(out.0)
}
