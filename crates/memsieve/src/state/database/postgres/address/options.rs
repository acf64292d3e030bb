//! An address's options. Each comes from the address, or else from its service, or else from the environment.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio_postgres::Config;

use super::service;
use super::syntax::Pairs;
use crate::error::{Error, Result};
use crate::location::may_hold_password;
use crate::state::database::postgres::connection::fault;

/// Gives the value of an environment variable.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What becomes of an option's value.
#[derive(Clone, Copy)]
enum Use {
    /// This module's neighbours read it.
    Own,
    /// The client takes it as it is.
    Client,
    /// It makes no difference to memsieve.
    Ignored,
    /// Any value but these asks for something that memsieve cannot do, and must not leave out unseen.
    Only(&'static [&'static str]),
}

/// Each option, with its variable if it has one.
const KNOWN: [(&str, &str, Use); 44] = [
    ("host", "PGHOST", Use::Own),
    ("hostaddr", "PGHOSTADDR", Use::Own),
    ("port", "PGPORT", Use::Own),
    ("dbname", "PGDATABASE", Use::Own),
    ("user", "PGUSER", Use::Own),
    ("password", "PGPASSWORD", Use::Own),
    ("passfile", "PGPASSFILE", Use::Own),
    ("service", "PGSERVICE", Use::Own),
    ("schema", "", Use::Own),
    ("pool_size", "", Use::Own),
    ("sslmode", "PGSSLMODE", Use::Own),
    ("sslrootcert", "PGSSLROOTCERT", Use::Own),
    ("sslcrl", "PGSSLCRL", Use::Own),
    ("sslcert", "PGSSLCERT", Use::Own),
    ("sslkey", "PGSSLKEY", Use::Own),
    ("sslsni", "PGSSLSNI", Use::Own),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Use::Own),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Use::Own),
    ("fallback_application_name", "", Use::Own),
    ("application_name", "PGAPPNAME", Use::Client),
    ("options", "PGOPTIONS", Use::Client),
    ("channel_binding", "PGCHANNELBINDING", Use::Client),
    ("sslnegotiation", "PGSSLNEGOTIATION", Use::Client),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Use::Client),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Use::Client),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Use::Client),
    ("tcp_user_timeout", "", Use::Client),
    ("keepalives", "", Use::Client),
    ("keepalives_idle", "", Use::Client),
    ("keepalives_interval", "", Use::Client),
    ("keepalives_count", "", Use::Client),
    ("keepalives_retries", "", Use::Client),
    ("client_encoding", "", Use::Ignored),
    ("sslcompression", "", Use::Ignored),
    ("sslpassword", "", Use::Ignored),
    ("krbsrvname", "", Use::Ignored),
    ("gsslib", "", Use::Ignored),
    ("gssdelegation", "", Use::Ignored),
    ("gssencmode", "PGGSSENCMODE", Use::Only(&["disable", "prefer"])),
    ("sslcertmode", "PGSSLCERTMODE", Use::Only(&["allow"])),
    ("sslcrldir", "PGSSLCRLDIR", Use::Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Use::Only(&[])),
    ("require_auth", "PGREQUIREAUTH", Use::Only(&[])),
    ("replication", "", Use::Only(&["false", "off", "no", "0"])),
];

/// It has no `Debug`, since it holds the password.
pub(super) struct Options {
    values: BTreeMap<&'static str, String>,
    home: Option<PathBuf>,
}

impl Options {
    pub fn complete(written: Pairs, variables: Variables) -> Result<Self> {
        let home = variables(if cfg!(windows) { "APPDATA" } else { "HOME" }).filter(|home| !home.is_empty());
        let mut options =
            Self { values: BTreeMap::new(), home: home.map(PathBuf::from).or_else(std::env::home_dir) };
        options.fill_from(written, "the address")?;
        if let Some(name) = options.values.get("service").cloned().or_else(|| variables("PGSERVICE"))
            && !name.is_empty()
        {
            let usual_file = options.usual_file(".pg_service.conf", ".pg_service.conf");
            options.fill_from(service::look_up(&name, usual_file, variables)?, "the service")?;
        }
        for (name, variable, _) in KNOWN.into_iter().filter(|(_, variable, _)| !variable.is_empty()) {
            if let Some(value) = variables(variable) {
                options.values.entry(name).or_insert(value);
            }
        }
        options.check()?;
        Ok(options)
    }

    /// An empty value stands for the default.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The user's file of this name, if there is one. On Windows all such files are in one folder.
    pub fn usual_file(&self, on_unix: &str, on_windows: &str) -> Option<PathBuf> {
        let home = self.home.as_ref()?;
        let file = if cfg!(windows) { home.join("postgresql").join(on_windows) } else { home.join(on_unix) };
        file.exists().then_some(file)
    }

    /// All that the client needs, but for the endpoint, the password and TLS.
    pub fn client_config(&self) -> Result<Config> {
        let mut keywords = String::from("keepalives_idle=30");
        for (name, ..) in KNOWN.into_iter().filter(|(.., used)| matches!(used, Use::Client)) {
            let Some(value) = self.get(name) else { continue };
            // The client has other words for these two.
            let (name, value) = match (name, value) {
                ("keepalives_count", count) => ("keepalives_retries", count),
                ("target_session_attrs", "primary") => (name, "read-write"),
                same => same,
            };
            let escaped = value.replace('\\', r"\\").replace('\'', r"\'");
            keywords.push_str(&format!(" {name}='{escaped}'"));
        }
        let mut config: Config = keywords.parse().map_err(|error| fault("the address", &error))?;
        if config.get_application_name().is_none() {
            config.application_name(self.get("fallback_application_name").unwrap_or("memsieve"));
        }
        let user = match self.get("user") {
            Some(user) => user.to_owned(),
            None => whoami::username()
                .map_err(|_| Error::state("this process's user has no name; give `user`"))?,
        };
        config.dbname(self.get("dbname").unwrap_or(&user)).user(user);
        Ok(config)
    }

    /// Takes the options that have no value yet.
    fn fill_from(&mut self, pairs: Pairs, source: &str) -> Result<()> {
        for (written, value) in pairs.into_iter().rev() {
            let known = KNOWN.iter().find(|(name, ..)| *name == written);
            let (name, ..) = known.ok_or_else(|| unknown_option(&written, source))?;
            self.values.entry(name).or_insert(value);
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        for (name, _, used) in KNOWN {
            let Some(value) = self.get(name) else { continue };
            if matches!(used, Use::Only(allowed) if !allowed.contains(&value)) {
                return Err(Error::state(format!("memsieve cannot do what `{name}` asks for")));
            }
            // In `user= password=secret` the user is `password=secret`, and the server's refusal would quote that.
            let is_address = value.contains('=') || value.contains("://");
            if !name.ends_with("password") && is_address && may_hold_password(value.as_ref()) {
                return Err(Error::state(format!(
                    "`{name}` seems to have a password in it; look for a missing value or separator"
                )));
            }
        }
        Ok(())
    }
}

fn unknown_option(written: &str, source: &str) -> Error {
    let distances =
        KNOWN.iter().map(|(name, ..)| (strsim::damerau_levenshtein(&written.to_lowercase(), name), name));
    match distances.min() {
        Some((..=2, name)) => Error::state(format!("{source} has an unknown option; did you mean `{name}`?")),
        _ => Error::state(format!("{source} has an unknown option; docs/postgresql.md lists the known ones")),
    }
}
