//! One of the servers that an address lists.

use std::net::IpAddr;
use std::path::Path;

use tokio_postgres::Config;

use super::options::Options;
use super::tls::Mode;
use crate::error::{Error, Result};

const DEFAULT_PORT: u16 = 5432;

pub(super) struct Endpoint {
    /// A name, an IP address, a socket's folder, or `@` and the name of an abstract socket.
    pub host: String,
    /// Where to connect, if that is not to be looked up from `host`.
    pub ip: Option<IpAddr>,
    pub port: u16,
    pub mode: Mode,
}

impl Endpoint {
    pub fn all_in(options: &Options) -> Result<Vec<Self>> {
        let list =
            |name| options.get(name).map_or_else(Vec::new, |list| list.split(',').map(str::trim).collect());
        let hosts = list("host");
        let ips = list("hostaddr");
        let mut ports = list("port");
        let count = hosts.len().max(ips.len()).max(1);
        if let [port] = ports[..] {
            ports = vec![port; count];
        }
        if [&hosts, &ips, &ports].iter().any(|list| !list.is_empty() && list.len() != count) {
            return Err(Error::state("`host`, `hostaddr` and `port` must list the same number of servers"));
        }
        (0..count).map(|at| Self::new(item(&hosts, at), item(&ips, at), item(&ports, at), options)).collect()
    }

    fn new(host: Option<&str>, ip: Option<&str>, port: Option<&str>, options: &Options) -> Result<Self> {
        // An IP address overrules a socket.
        let host = host.filter(|host| ip.is_none() || !is_socket(host));
        let host = host.or(ip).unwrap_or(default_host()).to_owned();
        let ip =
            ip.map(str::parse).transpose().map_err(|_| Error::state("`hostaddr` must be an IP address"))?;
        let port = match port.map(str::parse) {
            None => DEFAULT_PORT,
            Some(Ok(port @ 1..)) => port,
            Some(_) => return Err(Error::state("the port must be a number from 1 to 65535")),
        };
        let is_loopback = (host == "localhost" || host.parse().is_ok_and(|host: IpAddr| host.is_loopback()))
            && ip.is_none_or(|ip: IpAddr| ip.is_loopback());
        let asked_for = Mode::of(options, is_loopback)?;
        let mode = if is_socket(&host) { Mode::Disable } else { asked_for };
        Ok(Self { host, ip, port, mode })
    }

    pub fn add_to(&self, config: &mut Config) {
        match self.host.strip_prefix('@') {
            // Linux marks an abstract socket with a NUL.
            #[cfg(target_os = "linux")]
            Some(name) => config.host_path(format!("\0{name}")),
            _ => config.host(&self.host),
        };
        config.port(self.port);
        if let Some(ip) = self.ip {
            config.hostaddr(ip);
        }
    }

    /// What the password file calls it.
    pub fn listed_host(&self) -> &str {
        if self.host == default_host() { "localhost" } else { &self.host }
    }
}

fn is_socket(host: &str) -> bool {
    host.starts_with('/') || (cfg!(target_os = "linux") && host.starts_with('@'))
}

fn item<'a>(list: &[&'a str], at: usize) -> Option<&'a str> {
    list.get(at).copied().filter(|item| !item.is_empty())
}

/// libpq has this compiled in: Linux distributions choose the first folder, and PostgreSQL's own build the second.
fn default_host() -> &'static str {
    const OF_DISTRIBUTIONS: &str = "/var/run/postgresql";
    if !cfg!(unix) {
        "localhost"
    } else if Path::new(OF_DISTRIBUTIONS).is_dir() {
        OF_DISTRIBUTIONS
    } else {
        "/tmp"
    }
}
