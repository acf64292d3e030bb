//! A `memsieve serve` process, with a token and a client for it.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::pipe::checked;

pub struct Service {
    process: Child,
    url: String,
    token: String,
}

/// One caller of a service, which keeps its connection open.
pub struct Client<'a> {
    service: &'a Service,
    agent: ureq::Agent,
}

impl Service {
    pub fn start(state: impl AsRef<OsStr>, policy: &str) -> Result<Self> {
        let memsieve = crate::built("memsieve")?;
        let mut process = Command::new(&memsieve)
            .args(["serve", "--listen", "127.0.0.1:0", "--policy", policy])
            .env("MEMSIEVE_STATE", &state)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut log = BufReader::new(process.stderr.take().context("the service has no log")?).lines();
        let url = log
            .by_ref()
            .map_while(Result::ok)
            .find_map(|line| Some(line.strip_prefix("listening on ")?.to_owned()));
        thread::spawn(move || log.count());
        let mut service =
            Self { process, url: url.context("the service did not start")?, token: String::new() };

        let created = Command::new(memsieve)
            .args(["token", "create", "bench"])
            .env("MEMSIEVE_STATE", state)
            .output()?;
        ensure!(created.status.success(), "no token was made");
        service.token = String::from_utf8(created.stdout)?.trim().to_owned();
        Ok(service)
    }

    pub fn client(&self) -> Client<'_> {
        Client { service: self, agent: ureq::Agent::config_builder().proxy(None).build().into() }
    }

    pub fn signal(&self, signal: &str) -> Result<()> {
        let script = format!("kill {signal} {}", self.process.id());
        ensure!(Command::new("sh").args(["-c", &script]).status()?.success(), "`{script}` failed");
        Ok(())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Client<'_> {
    /// The milliseconds until the answer to a request.
    pub fn time(&self, route: &str, body: &Value) -> Result<f64> {
        let Service { url, token, .. } = self.service;
        let request =
            self.agent.post(format!("{url}/v1/{route}")).header("Authorization", format!("Bearer {token}"));
        let start = Instant::now();
        checked(&request.send(body.to_string())?.body_mut().read_to_string()?)?;
        Ok(start.elapsed().as_secs_f64() * 1000.0)
    }
}
