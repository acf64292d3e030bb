//! The answer to a scrape: the replica's counters, and what the guard and the state say at that moment.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use jiff::Timestamp;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::{Labelled, PREFIX};
use crate::Service;

const DRIFT_WINDOW: Duration = Duration::from_hours(1);
/// A scrape reads no more of the log than this, however busy the hour was.
const DRIFT_WRITES: usize = 2000;

pub fn render(service: &Service) -> memsieve::Result<String> {
    let mut present = Registry::with_prefix(PREFIX);
    add_detectors(&mut present, service);
    add_state(&mut present, service)?;
    let mut text = String::new();
    for registry in [&service.counters.registry, &present] {
        // Writing to a string cannot fail.
        _ = prometheus_text::encode(&mut text, registry);
    }
    Ok(text)
}

fn add_detectors(registry: &mut Registry, service: &Service) {
    let calls = Labelled::<Counter>::new(registry, "detector_calls", "Calls of each detector", "detector");
    let failures = Labelled::<Counter>::new(registry, "detector_failures", "Those that failed", "detector");
    let help = "Their time, with that of their models";
    let seconds = Labelled::<Counter<f64, AtomicU64>>::new(registry, "detector_seconds", help, "detector");
    for (name, workload) in service.guard.workloads() {
        calls.of(&name).inc_by(workload.calls);
        failures.of(&name).inc_by(workload.failures);
        seconds.of(&name).inc_by(workload.time.as_secs_f64());
    }
}

fn add_state(registry: &mut Registry, service: &Service) -> memsieve::Result<()> {
    let help = "Entries in the held queue that all replicas share";
    let held = Labelled::<Gauge>::new(registry, "held_entries", help, "status");
    for (status, count) in service.queue_counts.get()? {
        held.of(status.name()).set(i64::try_from(count).unwrap_or(i64::MAX));
    }
    if let Some(drift) = service.guard.review().drift(Timestamp::now() - DRIFT_WINDOW, DRIFT_WRITES)? {
        let help =
            "The share of the last hour's latest writes that score above nine in ten reference entries";
        registry.register("drift", help, ConstGauge::new(drift));
    }
    Ok(())
}
