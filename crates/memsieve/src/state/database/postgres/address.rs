//! Where the database is, and how to connect to it.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{CALL_TIMEOUT, Connection, fault, wait};
use crate::error::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_POOL_SIZE: usize = 16;

pub(super) struct Address {
    config: Config,
    /// The name has only lower-case letters, digits and `_`, so that it can stand in a statement.
    pub schema: String,
    pub name: String,
    /// The most connections that one process has open.
    pub pool_size: usize,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let (place, options) = url.split_once('?').unwrap_or((url, ""));
        let (schema_options, other_options): (Vec<_>, Vec<_>) =
            options.split('&').partition(|option| option.starts_with("schema="));
        let schema = match schema_options.last() {
            Some(option) => option["schema=".len()..].to_owned(),
            None => "memsieve".to_owned(),
        };
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if !(1..=63).contains(&schema.len()) || !schema.bytes().all(is_plain) {
            return Err(Error::state("`schema` must be up to 63 lower-case letters, digits and `_`"));
        }
        // Here `require` verifies the certificate and the name, so it stands for both `verify` modes too.
        let options = other_options.join("&");
        let options = options.replace("=verify-full", "=require").replace("=verify-ca", "=require");
        let mut config: Config =
            format!("postgres://{place}?{options}").parse().map_err(|error| fault("the URL", &error))?;

        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local = config.get_hosts().iter().all(is_local)
                && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        config.application_name("memsieve").keepalives_idle(Duration::from_secs(30));
        let name =
            format!("the schema `{schema}` of the database `{}`", config.get_dbname().unwrap_or_default());
        Ok(Self { config, schema, name, pool_size: DEFAULT_POOL_SIZE })
    }

    pub fn connect(&self) -> Result<Connection> {
        let (client, socket) = if self.config.get_ssl_mode() == SslMode::Disable {
            wait(&self.name, CONNECT_TIMEOUT, async {
                self.config.connect(NoTls).await.map(|(client, socket)| (client, tokio::spawn(socket)))
            })?
        } else {
            let tls = tls_connector()?;
            wait(&self.name, CONNECT_TIMEOUT, async {
                self.config.connect(tls).await.map(|(client, socket)| (client, tokio::spawn(socket)))
            })?
        };
        let connection = Connection::new(client, socket.abort_handle(), &self.name);
        // A replica that vanishes in a transaction must not keep the others out of its scope for long.
        connection.script(&format!(
            "SET search_path = \"{}\"; SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '{}s'",
            self.schema,
            CALL_TIMEOUT.as_secs()
        ))?;
        Ok(connection)
    }
}

fn tls_connector() -> Result<MakeRustlsConnect> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::state)?;
    let builder = builder.with_platform_verifier().map_err(Error::state)?;
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machine_is_reached_over_tls_unless_the_url_says_not_to() {
        let mode = |url| Address::parse(url).unwrap().config.get_ssl_mode();
        assert_eq!(mode("u:secret@db.example.com/d"), SslMode::Require);
        assert_eq!(mode("u@db.example.com/d?schema=a&sslmode=disable"), SslMode::Disable);
        assert_eq!(mode("u@127.0.0.1/d"), SslMode::Disable);
        assert_eq!(mode("u@localhost/d?sslmode=verify-full"), SslMode::Require);
        assert!(!Address::parse("u:secret@host/d").unwrap().name.contains("secret"));
        assert!(Address::parse("u@host/d?schema=a';b").is_err());
    }
}
