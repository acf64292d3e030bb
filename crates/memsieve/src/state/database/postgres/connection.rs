//! One connection, with blocking calls that always end.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls_platform_verifier::BuilderVerifierExt;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Error, Result};
use crate::state::database::values::{Cell, Param, Row};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);

/// This runtime only moves the bytes. Callers wait on their own threads, so that a call from inside
/// another runtime blocks, as with SQLite, and does not panic.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("memsieve-postgres").enable_all().build()
});

pub(super) struct Address {
    config: Config,
    /// The name has only lower-case letters, digits and `_`, so that it can stand in a statement.
    pub schema: String,
    pub name: String,
}

pub(super) struct Connection {
    client: Client,
    socket: AbortHandle,
    name: String,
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
        Ok(Self { config, schema, name })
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
        let connection = Connection { client, socket: socket.abort_handle(), name: self.name.clone() };
        // A replica that vanishes in a transaction must not keep the others out.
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

impl Connection {
    pub fn is_open(&self) -> bool {
        !self.client.is_closed()
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        wait(&self.name, CALL_TIMEOUT, self.client.batch_execute(sql))
    }

    /// A migration rewrites whole tables, and so gets far more time than a call.
    pub fn migration(&self, sql: &str) -> Result<()> {
        wait(&self.name, MIGRATION_TIMEOUT, self.client.batch_execute(sql))
    }

    pub fn query(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let typed: Vec<_> = params.iter().map(typed_value).collect();
        let params: Vec<_> = typed.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect();
        let sql = sql.replace('?', "$");
        let rows = wait(&self.name, CALL_TIMEOUT, self.client.query_typed(&sql, &params))?;
        Ok(rows.iter().map(read_row).collect())
    }
}

impl Drop for Connection {
    /// Left alone, the socket's task would wait for the answers of a server that may be gone.
    fn drop(&mut self) {
        self.socket.abort();
    }
}

fn typed_value<'a>(param: &'a Param) -> (Box<dyn ToSql + Sync + Send + 'a>, Type) {
    match param {
        Param::Integer(number) => (Box::new(*number), Type::INT8),
        Param::Text(text) => (Box::new(text.map(escaped)), Type::TEXT),
        Param::Bytes(bytes) => (Box::new(&**bytes), Type::BYTEA),
    }
}

fn read_row(row: &tokio_postgres::Row) -> Row {
    let cells: Vec<Cell> = (0..row.len()).map(|column| read_cell(row, column)).collect();
    Row(cells.into_iter())
}

fn read_cell(row: &tokio_postgres::Row, column: usize) -> Cell {
    let cell = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map(Cell::Integer),
        Type::INT4 => row.try_get(column).map(|number: i32| Cell::Integer(number.into())),
        Type::BYTEA => row.try_get(column).map(Cell::Bytes),
        _ => row.try_get(column).map(|text| Cell::Text(unescaped(text))),
    };
    cell.unwrap_or(Cell::Null)
}

/// PostgreSQL's text cannot hold NUL, and a query or label can.
fn escaped(text: &str) -> Cow<'_, str> {
    if text.contains(['\0', '\u{1}']) {
        text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0").into()
    } else {
        text.into()
    }
}

fn unescaped(text: &str) -> String {
    text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}")
}

fn wait<T>(
    name: &str,
    limit: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    let runtime = RUNTIME.as_ref().map_err(Error::state)?;
    let _entered = runtime.enter();
    // Inside a task of the caller's, tokio's budget would run out and never be refilled.
    let limited_call = tokio::task::unconstrained(tokio::time::timeout(limit, call));
    match futures_lite::future::block_on(limited_call) {
        Ok(result) => result.map_err(|error| fault(name, &error)),
        Err(_) => Err(Error::state(format!("{name}: no answer in {} s", limit.as_secs()))),
    }
}

/// A database error's detail may quote a row, so it is left out.
fn fault(name: &str, error: &tokio_postgres::Error) -> Error {
    if let Some(refusal) = error.as_db_error() {
        return Error::state(format!("{name}: {}", refusal.message()));
    }
    match std::error::Error::source(error) {
        Some(cause) => Error::state(format!("{name}: {error}: {cause}")),
        None => Error::state(format!("{name}: {error}")),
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

    #[test]
    fn any_text_survives_its_column() {
        for text in ["\0", "\u{1}0", "\u{1}\0\u{1}10", "plain"] {
            assert!(!escaped(text).contains('\0') && unescaped(&escaped(text)) == text);
        }
    }
}
