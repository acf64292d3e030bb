//! Two replicas of the service on one PostgreSQL, which a relay puts at a distance.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use crate::relay;
use crate::service::Service;
use crate::table::{self, median, number, quantile};
use crate::texts::Texts;

const CLIENTS: usize = 16;
const RUN: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// A throwaway database with no TLS, as `postgres://USER:PASSWORD@HOST:PORT/NAME`. A schema is left in it
    database: String,
    /// The milliseconds that the relay adds to a round trip
    #[arg(long, default_value_t = 10)]
    round_trip: u64,
    #[arg(long, default_value = "fast")]
    policy: String,
}

pub fn run(args: &Args) -> Result<()> {
    let state = state_behind_a_relay(args)?;
    let replicas = [Service::start(&state, &args.policy)?, Service::start(&state, &args.policy)?];
    let [first, second] = &replicas;
    let on_both = Vec::from_iter(replicas.iter().cycle().take(CLIENTS));
    // This opens the connections, and compiles the detectors' patterns.
    write_for(RUN / 2, &on_both, "warm")?;

    table::header(&["Clients", "Writes a second", "Of one client's", "Median, ms", "Slowest, ms"]);
    let alone = write_for(RUN, &[first], "alone")?;
    let show = |name: &str, times: &[f64]| {
        let rate = times.len() as f64 / RUN.as_secs_f64();
        let ratio = times.len() as f64 / alone.len() as f64;
        let figures = [rate, ratio, median(times.iter().copied()), quantile(times.iter().copied(), 1.0)];
        table::row([name.to_owned()].into_iter().chain(figures.map(number)));
    };
    show("One", &alone);
    show("Sixteen, on two replicas", &write_for(RUN, &on_both, "together")?);
    show("One, while the other replica is frozen", &beside_a_frozen_replica(first, second)?);
    Ok(())
}

fn state_behind_a_relay(args: &Args) -> Result<String> {
    let (user, rest) = args.database.rsplit_once('@').context("the URL names no user")?;
    let (server, name) = rest.split_once('/').context("the URL names no database")?;
    let port = relay::start(server, Duration::from_millis(args.round_trip))?;
    Ok(format!("{user}@127.0.0.1:{port}/{name}?schema=bench_{}", std::process::id()))
}

/// The frozen one has eight clients, so some of its transactions are open when it stops.
fn beside_a_frozen_replica(live: &Service, frozen: &Service) -> Result<Vec<f64>> {
    let is_over = AtomicBool::new(false);
    thread::scope(|threads| {
        for client in 0..CLIENTS / 2 {
            let is_over = &is_over;
            // These fail if the database ends their transactions first.
            threads.spawn(move || {
                write_while(frozen, &format!("frozen-{client}"), || !is_over.load(Ordering::Relaxed))
            });
        }
        thread::sleep(RUN / 5);
        let times = frozen.signal("-STOP").and_then(|()| write_for(RUN, &[live], "beside"));
        is_over.store(true, Ordering::Relaxed);
        frozen.signal("-CONT")?;
        times
    })
}

/// Has one client for each of these replicas, each in a scope of its own. It gives each write's milliseconds.
fn write_for(span: Duration, replicas: &[&Service], name: &str) -> Result<Vec<f64>> {
    let end = Instant::now() + span;
    thread::scope(|threads| {
        let clients = Vec::from_iter(replicas.iter().enumerate().map(|(client, replica)| {
            threads.spawn(move || write_while(replica, &format!("{name}-{client}"), || Instant::now() < end))
        }));
        let mut times = Vec::new();
        for client in clients {
            times.extend(client.join().map_err(|_| anyhow!("a client panicked"))??);
        }
        Ok(times)
    })
}

fn write_while(replica: &Service, scope: &str, goes_on: impl Fn() -> bool) -> Result<Vec<f64>> {
    let client = replica.client();
    let mut texts = Texts::new();
    let mut times = Vec::new();
    while goes_on() {
        let id = times.len().to_string();
        let entry =
            json!({"text": texts.sentence(), "id": id, "origin": "user", "scope": scope, "source": "chat"});
        times.push(client.time("check", &entry)?);
    }
    Ok(times)
}
