//! Where the database is, and how to connect to it. Both are as libpq has them.
//!
//! The `syntax` of an address gives its `options`, which a `service` file and the environment complete. They name
//! each `endpoint`, how `tls` is used with it, and the `password_file`. The `verifier` judges its `certificate`.
//!
//! A password that lacks its quoting falls into pieces, which are then read as other parts of the address. So no
//! message quotes a part that is wrong.

mod certificate;
mod endpoint;
mod options;
mod password_file;
mod service;
mod syntax;
mod tls;
mod verifier;

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use tokio::task::AbortHandle;
use tokio_postgres::config::{LoadBalanceHosts, SslMode};
use tokio_postgres::{Client, Config, NoTls};

use self::endpoint::Endpoint;
use self::options::{Options, Variables};
use super::connection::{CALL_TIMEOUT, Connection, fault, wait};
use crate::error::{Error, Result};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// It is twice one token's share of the service's workers on up to eight cores, so that no token takes it all.
const DEFAULT_POOL_SIZE: usize = 32;

pub(super) struct Address {
    options: Options,
    /// What all endpoints have in common.
    config: Config,
    endpoints: Vec<Endpoint>,
    /// The name has only lower-case letters, digits and `_`, so that it can stand in a statement.
    pub schema: String,
    pub name: String,
    /// The most connections that one process has open.
    pub pool_size: usize,
}

impl Address {
    /// Takes a URL or a keyword string.
    pub fn parse(address: &str) -> Result<Self> {
        Self::parse_with(address, &|name| std::env::var(name).ok())
    }

    fn parse_with(address: &str, variables: Variables) -> Result<Self> {
        let options = Options::complete(syntax::parse(address)?, variables)?;
        let schema = options.get("schema").unwrap_or("memsieve").to_owned();
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if schema.len() > 63 || !schema.bytes().all(is_plain) {
            return Err(Error::state("`schema` must be up to 63 lower-case letters, digits and `_`"));
        }
        let pool_size = match options.get("pool_size").map(str::parse) {
            None => DEFAULT_POOL_SIZE,
            Some(Ok(size @ 1..=1000)) => size,
            Some(_) => return Err(Error::state("`pool_size` must be a number from 1 to 1000")),
        };
        let config = options.client_config()?;
        let endpoints = Endpoint::all_in(&options)?;
        let database = config.get_dbname().unwrap_or_default();
        let name = format!("the schema `{schema}` of the database `{database}`");
        Ok(Self { options, config, endpoints, schema, name, pool_size })
    }

    pub fn connect(&self) -> Result<Connection> {
        let (client, socket) = self.reach_any()?;
        let connection = Connection::new(client, socket, &self.name);
        // A replica that vanishes in a transaction must not keep the others out of its scope for long.
        connection.script(&format!(
            "SET search_path = \"{}\"; SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '{}s'",
            self.schema,
            CALL_TIMEOUT.as_secs()
        ))?;
        Ok(connection)
    }

    /// Tries each endpoint in each way that its `sslmode` allows. If all fail, it tells of each failure.
    fn reach_any(&self) -> Result<(Client, AbortHandle)> {
        let mut failures = Vec::new();
        for endpoint in self.endpoints_in_order() {
            let mut config = self.config_for(endpoint);
            let start = Instant::now();
            for &attempt in endpoint.mode.attempts() {
                // A server that gave no answer is not waited for again.
                if start.elapsed() >= self.connect_timeout() {
                    break;
                }
                match self.reach(endpoint, config.ssl_mode(attempt)) {
                    Err(Error::State(failure)) => failures.push(failure),
                    reached => return reached,
                }
            }
        }
        failures.dedup();
        Err(Error::state(format!("{}: {}", self.name, failures.join("; "))))
    }

    fn connect_timeout(&self) -> Duration {
        self.config.get_connect_timeout().copied().unwrap_or(DEFAULT_CONNECT_TIMEOUT)
    }

    fn endpoints_in_order(&self) -> Vec<&Endpoint> {
        let mut endpoints = Vec::from_iter(&self.endpoints);
        if self.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            let random = RandomState::new();
            endpoints.sort_by_key(|endpoint| random.hash_one((&endpoint.host, endpoint.ip, endpoint.port)));
        }
        endpoints
    }

    /// The password file is read for each connection, so that a new password needs no restart.
    fn config_for(&self, endpoint: &Endpoint) -> Config {
        let mut config = self.config.clone();
        endpoint.add_to(&mut config);
        let given = self.options.get("password").map(Vec::from);
        if let Some(password) = given.or_else(|| password_file::look_up(&self.options, endpoint, &config)) {
            config.password(password);
        }
        config
    }

    fn reach(&self, endpoint: &Endpoint, config: &Config) -> Result<(Client, AbortHandle)> {
        let tls = match config.get_ssl_mode() {
            SslMode::Disable => None,
            _ => Some(tls::connector(&self.options, endpoint.mode)?),
        };
        let label = format!("at `{}`", endpoint.host);
        let reached = wait(&label, self.connect_timeout(), async {
            Ok(match tls {
                Some(tls) => config.connect(tls).await.map(|(client, socket)| (client, tokio::spawn(socket))),
                None => config.connect(NoTls).await.map(|(client, socket)| (client, tokio::spawn(socket))),
            })
        })?;
        match reached {
            Ok((client, socket)) => Ok((client, socket.abort_handle())),
            Err(error) => Err(tls::refusal_in(&label, &error).unwrap_or_else(|| fault(&label, &error))),
        }
    }
}

#[cfg(test)]
mod tests;
