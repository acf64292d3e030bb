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

mod baselines;
mod calls;
mod challenges;
mod commit;
mod copying;
mod database;
mod decisions;
mod deletion;
mod deployment;
mod facts;
mod history;
mod kept_seals;
mod keys;
mod listing;
mod observations;
mod places;
mod queue;
mod quota;
mod read_ahead;
mod recalls;
mod retention;
mod reviews;
mod revocations;
mod selecting;
mod tokens;

use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;

pub(crate) use self::baselines::StoredBaseline;
pub(crate) use self::calls::{ChallengedCall, Confirmation};
pub(crate) use self::commit::Commit;
pub use self::copying::{CopiedState, copy_state};
use self::database::{Database, Durability, Param, Row, Session, Sqlite, Statement, Turn, params};
pub use self::decisions::{Activity, LoggedDecision};
pub(crate) use self::deletion::{DeletedMemory, ReferenceFormat, ReferenceMemories};
pub(crate) use self::deployment::{Deployed, Remembered};
pub(crate) use self::facts::{Authority, EntryFacts};
pub(crate) use self::history::{StoredQuery, StoredWrite};
pub(crate) use self::kept_seals::StoreKey;
pub(crate) use self::listing::Listing;
pub use self::listing::{HeldLabel, Order, Tally};
pub(crate) use self::observations::{ConversationKey, StoredConversation, StoredObservation, Wanted};
pub use self::quota::Quota;
pub(crate) use self::read_ahead::ReadAhead;
pub(crate) use self::recalls::Standing;
pub(crate) use self::selecting::Matching;
pub use self::tokens::{Role, Token};
use crate::error::{Error, Result};
use crate::location;
use crate::seal::SealKey;

/// Entries and queries with no scope share one, which is `None` throughout.
pub(crate) type Scope<'a> = Option<&'a str>;

pub(crate) struct State {
    database: Box<dyn Database>,
    /// The keys that the caller keeps outside the state. If there are any, the state's own are not used.
    supplied_keys: Vec<SealKey>,
    last_authority: Mutex<Option<facts::CachedAuthority>>,
    last_sweep: Mutex<Option<retention::Sweep>>,
    untrimmed: history::Untrimmed,
    known_references: deletion::KnownReferences,
}

/// What to do where there is no state yet.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    Create,
    /// The state is made only in a folder that exists and is empty. No mistyped path leads to one.
    CreateInEmptyFolder,
    Refuse,
}

impl State {
    pub fn in_memory(supplied_keys: Vec<SealKey>) -> Result<Self> {
        let state = Self::on(Box::new(Sqlite::in_memory()?), supplied_keys);
        state.migrate()?;
        Ok(state)
    }

    /// `place` is a folder, or the address of a PostgreSQL database.
    pub fn open(place: &Path, missing: Missing, supplied_keys: Vec<SealKey>) -> Result<Self> {
        let may_create = match missing {
            Missing::Create => true,
            Missing::CreateInEmptyFolder => place.read_dir().is_ok_and(|mut files| files.next().is_none()),
            Missing::Refuse => false,
        };
        if !may_create && !Self::exists(place)? {
            let name = match server_at(place)? {
                Some(server) => server.name().to_owned(),
                None => format!("`{}`", place.display()),
            };
            return Err(Error::state(format!(
                "there is none in {name}; give the one that screened the writes"
            )));
        }
        let database = match server_at(place)? {
            Some(server) => server,
            None => Box::new(Sqlite::open(place)?),
        };
        let state = Self::on(database, supplied_keys);
        state.migrate()?;
        Ok(state)
    }

    /// Whether there is a state in this place. Asking makes none.
    pub fn exists(place: &Path) -> Result<bool> {
        match server_at(place)? {
            Some(server) => Ok(Self::on(server, Vec::new()).format()? > 0),
            None => Ok(Sqlite::exists_in(place)),
        }
    }

    fn on(database: Box<dyn Database>, supplied_keys: Vec<SealKey>) -> Self {
        Self {
            database,
            supplied_keys,
            last_authority: Mutex::default(),
            last_sweep: Mutex::default(),
            untrimmed: history::Untrimmed::default(),
            known_references: deletion::KnownReferences::default(),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.database.is_remote()
    }

    fn format(&self) -> Result<usize> {
        self.write(Turn::Shared, Durability::Eventual, |db| db.format())
    }

    /// Brings the database to the newest format, and gives a new one its first key.
    fn migrate(&self) -> Result<()> {
        // Most openings change nothing, and must not make all other writes wait.
        if self.format()? == self.database.migrations().len() {
            return Ok(());
        }
        self.write(Turn::Whole, Durability::Synced, |db| upgrade(&*self.database, db))
    }

    fn read<T>(&self, sql: &str, params: &[Param], row: impl FnMut(Row) -> Result<T>) -> Result<Vec<T>> {
        self.database.read(sql, params)?.into_iter().map(row).collect()
    }

    /// The rows of several queries, for one round trip.
    fn read_each<const COUNT: usize>(&self, statements: [Statement; COUNT]) -> Result<[Vec<Row>; COUNT]> {
        self.database
            .read_all(&statements)?
            .try_into()
            .map_err(|_| Error::state("the database gave no answer"))
    }

    /// Runs a query that always gives one row.
    fn read_one(&self, sql: &str, params: &[Param]) -> Result<Row> {
        only_row(self.database.read(sql, params)?)
    }

    fn has_row(&self, sql: &str, params: &[Param]) -> Result<bool> {
        Ok(!self.database.read(sql, params)?.is_empty())
    }

    fn write<T>(
        &self,
        turn: Turn,
        durability: Durability,
        mut work: impl FnMut(&mut dyn Session) -> Result<T>,
    ) -> Result<T> {
        let mut result = None;
        self.database.write(turn, durability, &mut |db| {
            result = Some(work(db)?);
            Ok(())
        })?;
        result.ok_or_else(|| Error::state("the transaction did not run"))
    }

    /// Deletes all that is filed under a scope, and counts it. Revocations stay, or reads would
    /// let the revoked entries through again.
    pub fn erase(&self, scope: &str) -> Result<usize> {
        const TABLES: [&str; 16] = [
            "baselines",
            "refits",
            "deleted_references",
            "queries",
            "recent_writes",
            "decisions",
            "held",
            "reviews",
            "recalls",
            "released_texts",
            "conversations",
            "observations",
            "forgotten",
            "challenged_calls",
            "confirmations",
            "kept_seals",
        ];
        let erased = self.write(Turn::Scope(scope), Durability::Synced, |db| {
            db.also_take(Turn::Baselines);
            let mut erased = 0;
            for table in TABLES {
                let sql = format!("DELETE FROM {table} WHERE scope = ?1 RETURNING 1");
                erased += db.query(&sql, params![scope])?.len();
            }
            Ok(erased)
        })?;
        self.database.scrub(Duration::from_secs(30))?;
        Ok(erased)
    }
}

/// Runs the migrations that the database lacks, in a transaction that has all of it.
fn upgrade(database: &dyn Database, db: &mut dyn Session) -> Result<()> {
    let migrations = database.migrations();
    let found = db.format()?;
    if found > migrations.len() {
        return Err(Error::state(format!(
            "{} has format {found}, and this memsieve knows up to {}; upgrade memsieve",
            database.name(),
            migrations.len()
        )));
    }
    for (format, script) in (1..).zip(migrations).skip(found) {
        db.migrate(script, format)?;
    }
    if found == 0 {
        keys::insert(db, &SealKey::generate()?)?;
    } else if found < migrations.len() {
        deletion::index_earlier_records(db)?;
    }
    Ok(())
}

/// The database server that an address names, or `None` for a folder.
fn server_at(place: &Path) -> Result<Option<Box<dyn Database>>> {
    if location::is_folder(place) {
        return Ok(None);
    }
    match place.to_str() {
        #[cfg(feature = "postgres")]
        Some(address) => Ok(Some(Box::new(database::Postgres::new(address)?))),
        #[cfg(not(feature = "postgres"))]
        Some(_) => {
            Err(Error::state("a database's address needs the `postgres` feature of the memsieve crate"))
        }
        None => Err(Error::state("the database's address is not UTF-8")),
    }
}

fn only_row(mut rows: Vec<Row>) -> Result<Row> {
    rows.pop().ok_or_else(|| Error::state("the database gave no answer"))
}

fn label(label: Option<&str>) -> &str {
    label.unwrap_or_default()
}

#[cfg(test)]
mod tests;
