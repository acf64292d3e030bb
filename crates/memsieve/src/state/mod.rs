//! What memsieve remembers. Each method is atomic, also between processes.
//!
//! The SQL is written once, in what SQLite and PostgreSQL share, and runs on the [`Database`] trait.
//! An empty `scope` or `source` means none, and times are seconds since 1970.

/// SQL for the id of the own baseline of the scope `?1`, or else of the deployment's, or else `''`.
macro_rules! baseline_in_force {
    () => {
        "coalesce((SELECT id FROM baselines WHERE scope = ?1), (SELECT id FROM baselines WHERE scope = ''), '')"
    };
}

mod commit;
mod database;
mod decisions;
mod glance;
mod held;
mod history;
mod queue;
mod retention;
mod tokens;
mod trust;

use std::path::Path;
use std::sync::atomic::AtomicI64;

pub(crate) use self::commit::Commit;
use self::database::{Database, Durability, Row, Session, Sqlite, params};
pub use self::decisions::{Activity, LoggedDecision, Selection};
pub use self::held::{HeldEntry, HeldStatus};
pub(crate) use self::history::{StoredQuery, StoredWrite, Vector};
pub(crate) use self::queue::Decider;
pub use self::tokens::{Role, Token};
pub use self::trust::Revocation;
pub(crate) use self::trust::{Recall, Standing};
use crate::{Error, Result, SealKey};

/// Entries and queries with no scope share one, which is `None` throughout.
pub(crate) type Scope<'a> = Option<&'a str>;

pub(crate) struct State {
    database: Box<dyn Database>,
    /// The second before which this process last found nothing left to forget.
    swept_to: AtomicI64,
    untrimmed: history::Untrimmed,
}

pub(crate) struct StoredBaseline {
    pub scope: Option<String>,
    pub id: String,
    pub bytes: Vec<u8>,
}

/// Whether opening a state may make it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    Create,
    Refuse,
}

impl State {
    pub fn in_memory() -> Result<Self> {
        Self::prepared(Box::new(Sqlite::in_memory()?), Missing::Create)
    }

    /// `place` is a folder, or a `postgres://` URL.
    pub fn open(place: &Path, missing: Missing) -> Result<Self> {
        let database: Box<dyn Database> = match place.to_str().and_then(|place| place.split_once("://")) {
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", rest)) => Box::new(database::Postgres::new(rest)?),
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => {
                return Err(Error::state("PostgreSQL needs the `postgres` feature of the memsieve crate"));
            }
            Some((scheme, _)) => {
                return Err(Error::state(format!(
                    "`{scheme}://` is unknown; give a folder or a `postgres://` URL"
                )));
            }
            None if missing == Missing::Refuse && !Sqlite::exists_in(place) => {
                return Err(none_in(&format!("`{}`", place.display())));
            }
            None => Box::new(Sqlite::open(place)?),
        };
        Self::prepared(database, missing)
    }

    /// Brings the database to the newest format, and gives a new one its first key.
    fn prepared(database: Box<dyn Database>, missing: Missing) -> Result<Self> {
        let state = Self { database, swept_to: AtomicI64::new(i64::MIN), untrimmed: Default::default() };
        let (name, migrations) = (state.database.name(), state.database.migrations());
        state.write(Durability::Synced, |db| {
            let (found, known) = (db.format()?, migrations.len());
            if found > known {
                return Err(Error::state(format!(
                    "{name} has format {found}, and this memsieve knows up to {known}; upgrade memsieve"
                )));
            }
            if found == 0 && missing == Missing::Refuse {
                return Err(none_in(name));
            }
            (1..).zip(migrations).skip(found).try_for_each(|(format, script)| db.migrate(script, format))?;
            if found == 0 { insert_key(db, &SealKey::generate()?) } else { Ok(()) }
        })?;
        Ok(state)
    }

    fn read<T>(
        &self,
        sql: &str,
        params: &[database::Param],
        row: impl FnMut(Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.database.read(sql, params)?.into_iter().map(row).collect()
    }

    fn write<T>(
        &self,
        durability: Durability,
        mut work: impl FnMut(&mut dyn Session) -> Result<T>,
    ) -> Result<T> {
        let mut result = None;
        self.database.write(durability, &mut |db| work(db).map(|done| result = Some(done)))?;
        result.ok_or_else(|| Error::state("the transaction did not run"))
    }

    /// Whether it outlives the process.
    pub fn is_lasting(&self) -> bool {
        self.database.is_lasting()
    }

    /// The seal keys, oldest first. There is at least one.
    pub fn keys(&self) -> Result<Vec<SealKey>> {
        self.read("SELECT secret FROM keys ORDER BY seq", &[], |mut row| {
            row.bytes()?.try_into().map(SealKey).map_err(|_| Error::state("a key is damaged"))
        })
    }

    pub fn add_key(&self, key: &SealKey) -> Result<()> {
        self.write(Durability::Synced, |db| insert_key(db, key))
    }

    /// The id of the scope's own baseline, or else of the deployment's.
    pub fn baseline_id(&self, scope: Scope) -> Result<Option<String>> {
        let sql = concat!("SELECT ", baseline_in_force!());
        Ok(self.read(sql, params![label(scope)], |mut row| row.label())?.pop().flatten())
    }

    /// The same baseline's id and bytes.
    pub fn baseline(&self, scope: Scope) -> Result<Option<(String, Vec<u8>)>> {
        let sql =
            "SELECT id, body FROM baselines WHERE scope IN ('', ?1) ORDER BY length(scope) DESC LIMIT 1";
        Ok(self.read(sql, params![label(scope)], |mut row| Ok((row.text()?, row.bytes()?)))?.pop())
    }

    /// The scopes that have a baseline of their own; `None` is the deployment.
    pub fn calibrated_scopes(&self) -> Result<Vec<Option<String>>> {
        self.read("SELECT scope FROM baselines", &[], |mut row| row.label())
    }

    pub fn put_baselines(&self, baselines: &[StoredBaseline]) -> Result<()> {
        self.write(Durability::Synced, |db| {
            baselines.iter().try_for_each(|StoredBaseline { scope, id, bytes }| {
                let scope = label(scope.as_deref());
                db.run("DELETE FROM baselines WHERE scope = ?1", params![scope])?;
                db.run(
                    "INSERT INTO baselines (scope, id, body) VALUES (?1, ?2, ?3)",
                    params![scope, id, &bytes[..]],
                )
            })
        })
    }

    /// Deletes all that is filed under a scope, and counts it. Revocations stay, or reads would
    /// let the revoked entries through again.
    pub fn erase(&self, scope: &str) -> Result<usize> {
        const TABLES: [&str; 7] =
            ["baselines", "queries", "recent_writes", "decisions", "held", "recalls", "vouched"];
        let erased = self.write(Durability::Synced, |db| {
            let erase = |table| {
                db.query(&format!("DELETE FROM {table} WHERE scope = ?1 RETURNING 1"), params![scope])
            };
            TABLES.into_iter().map(erase).map(|rows| Ok(rows?.len())).sum()
        })?;
        self.database.scrub().map(|()| erased)
    }
}

fn label(label: Option<&str>) -> &str {
    label.unwrap_or_default()
}

fn insert_key(db: &mut dyn Session, key: &SealKey) -> Result<()> {
    db.run("INSERT INTO keys (secret) VALUES (?1)", params![&key.0[..]])
}

fn none_in(place: &str) -> Error {
    Error::state(format!("there is none in {place}; give the one that screened the writes"))
}

#[cfg(test)]
mod tests;
