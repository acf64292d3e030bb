//! Prometheus metrics. No label names a scope or source, so their number is bounded.

mod queue_counts;
mod scrape;

use std::time::Duration;

use axum::http::StatusCode;
use memsieve::{Action, Filtered, Verdict};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

pub use self::queue_counts::QueueCounts;
pub use self::scrape::render;

pub const CONTENT_TYPE: &str = prometheus_text::CONTENT_TYPE;
const PREFIX: &str = "memsieve";
/// The upper bounds, in seconds.
const BUCKETS: [f64; 14] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

type Label = (&'static str, String);

/// The library adds `_total` to the name of each counter.
pub struct Counters {
    registry: Registry,
    pub verdicts: ByAction,
    pub observations: ByAction,
    pub calls: ByAction,
    pub confirmed_calls: Counter,
    pub declined_calls: Counter,
    kept: Counter,
    dropped: Counter,
    responses: Labelled<Counter>,
    request_times: Family<[Label; 2], Histogram>,
    waits: Histogram,
    pub unheld_writes: Counter,
    pub lost_alerts: Counter,
}

/// Metrics that differ in one label.
struct Labelled<M> {
    family: Family<[Label; 1], M>,
    label: &'static str,
}

impl<M: Clone + Default> Labelled<M>
where
    Family<[Label; 1], M>: Metric,
{
    fn new(registry: &mut Registry, name: &str, help: &str, label: &'static str) -> Self {
        Self { family: registered(registry, name, help, Family::default()), label }
    }

    /// From now on it is shown, if only as zero.
    fn of(&self, value: &str) -> M {
        self.family.get_or_create_owned(&[(self.label, value.to_owned())])
    }
}

fn registered<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// Counts verdicts by the action that the policy chose, whether or not it was enforced.
pub struct ByAction([Counter; Action::ALL.len()]);

impl ByAction {
    fn new(registry: &mut Registry, name: &str, screened: &str) -> Self {
        let help = format!("{screened}, by the action that the policy chose");
        let counters = Labelled::<Counter>::new(registry, name, &help, "action");
        Self(Action::ALL.map(|action| counters.of(action.name())))
    }

    pub fn count(&self, verdict: &Verdict) {
        self.0[verdict.chosen_action() as usize].inc();
    }
}

impl Counters {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix(PREFIX);
        let all = &mut registry;
        let answers =
            Labelled::new(all, "call_answers", "Challenged calls that their users answered", "answer");
        let passages =
            Labelled::new(all, "passages", "Retrieved passages, by what the policy chose", "outcome");
        let histogram: fn() -> Histogram = || Histogram::new(BUCKETS);
        let by_route = Family::new_with_constructor(histogram);
        Self {
            verdicts: ByAction::new(all, "verdicts", "Writes"),
            observations: ByAction::new(all, "observations", "Observations"),
            calls: ByAction::new(all, "calls", "Tool calls"),
            confirmed_calls: answers.of("confirmed"),
            declined_calls: answers.of("declined"),
            kept: passages.of("kept"),
            dropped: passages.of("dropped"),
            responses: Labelled::new(all, "responses", "Responses, by HTTP status", "status"),
            request_times: registered(all, "request_duration_seconds", "From headers to answer", by_route),
            waits: registered(
                all,
                "worker_wait_seconds",
                "How long requests waited for a worker",
                histogram(),
            ),
            unheld_writes: registered(
                all,
                "unheld_writes",
                "Stopped writes past a quota",
                Counter::default(),
            ),
            lost_alerts: registered(
                all,
                "lost_alerts",
                "Blocks that the webhook did not get",
                Counter::default(),
            ),
            registry,
        }
    }

    pub fn count_read(&self, filtered: &Filtered) {
        for passage in &filtered.passages {
            let outcome = if passage.kept && !passage.would_drop { &self.kept } else { &self.dropped };
            outcome.inc();
        }
    }

    /// `route` is a path as it was declared, and never as a caller gave it.
    pub fn count_response(&self, route: &'static str, status: StatusCode, time: Duration) {
        self.responses.of(status.as_str()).inc();
        let labels = [("route", route.to_owned()), ("status", status.as_str().to_owned())];
        self.request_times.get_or_create(&labels).observe(time.as_secs_f64());
    }

    pub fn count_wait(&self, time: Duration) {
        self.waits.observe(time.as_secs_f64());
    }
}
