//! One SQLite database, in a folder or in memory.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};

use super::values::Cell;
use super::{Database, Durability, Param, Row, Session};
use crate::error::{Error, Result};
use crate::pattern;

const FILE: &str = "memsieve.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

type Sql<T> = rusqlite::Result<T>;

pub(crate) struct Sqlite {
    connection: Mutex<Connection>,
    /// What the connection is set to. Changed only under its lock.
    is_synced: AtomicBool,
    is_lasting: bool,
    name: String,
}

struct Open<'a>(&'a Sqlite, &'a Connection);

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        // Each commit would walk all of its pages, and none has anything to save. So it stays in one
        // transaction, in which each write is a savepoint. That copies whole pages, so they are small.
        let connection = Connection::open_in_memory()
            .and_then(|db| db.execute_batch("PRAGMA page_size = 1024; BEGIN").map(|()| db));
        Self::new(connection, "memory".to_owned(), false)
    }

    pub fn exists_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Opens the folder's database, making both if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        // Absolute, so that SQLite cannot take the name for a `file:` URI.
        let path = std::path::absolute(folder.join(FILE)).map_err(Error::state)?;
        create_private(folder, &path)
            .map_err(|error| Error::state(format!("`{}`: {error}", folder.display())))?;
        Self::new(
            Connection::open(&path).and_then(configure),
            format!("`{}`", folder.join(FILE).display()),
            true,
        )
    }

    fn new(connection: Sql<Connection>, name: String, is_lasting: bool) -> Result<Self> {
        let connection = connection.and_then(add_functions).map_err(|error| explained(&name, &error))?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection: Mutex::new(connection), is_synced: AtomicBool::new(true), is_lasting, name })
    }

    fn checked<T>(&self, result: Sql<T>) -> Result<T> {
        result.map_err(|error| explained(&self.name, &error))
    }
}

fn explained(name: &str, error: &rusqlite::Error) -> Error {
    let cure = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; it is damaged, so restore the folder from a backup, or see docs/operating.md"
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; check that its disk has room, and try again"
        }
        _ => "",
    };
    Error::state(format!("{name}: {error}{cure}"))
}

/// Undoes a transaction that ends in an error or a panic. The library's own would parse its SQL each time.
struct Undo<'a>(&'a Connection, &'static str);

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        // After some errors, such as a full disk, SQLite has done it already.
        _ = self.0.execute_batch(self.1);
    }
}

impl Database for Sqlite {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    fn migrations(&self) -> &'static [&'static str] {
        &[include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")]
    }

    fn read(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        Open(self, &self.connection.lock()).query(sql, params)
    }

    fn write(
        &self,
        durability: Durability,
        work: &mut dyn FnMut(&mut dyn Session) -> Result<()>,
    ) -> Result<()> {
        let (db, is_synced) = (self.connection.lock(), durability == Durability::Synced);
        if self.is_lasting && self.is_synced.load(Ordering::Relaxed) != is_synced {
            self.checked(db.pragma_update(None, "synchronous", if is_synced { "FULL" } else { "NORMAL" }))?;
            self.is_synced.store(is_synced, Ordering::Relaxed);
        }
        let [begin, commit, undo] = match self.is_lasting {
            true => ["BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"],
            false => ["SAVEPOINT one", "RELEASE one", "ROLLBACK TO one; RELEASE one"],
        };
        let session = &mut Open(self, &db);
        session.run(begin, &[])?;
        let undo = Undo(&db, undo);
        work(session)?;
        session.run(commit, &[]).map(|()| std::mem::forget(undo))
    }

    /// Deleted rows are zeroed, but the log has their earlier pages.
    fn scrub(&self) -> Result<()> {
        if self.is_lasting { self.read("PRAGMA wal_checkpoint(TRUNCATE)", &[]).map(drop) } else { Ok(()) }
    }
}

impl Session for Open<'_> {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let params = params.iter().map(|param| match param {
            Param::Integer(number) => number.map_or(ValueRef::Null, ValueRef::Integer),
            Param::Text(text) => text.map_or(ValueRef::Null, ValueRef::from),
            Param::Bytes(bytes) => ValueRef::Blob(bytes),
        });
        let cell = |value: ValueRef| match value {
            ValueRef::Integer(number) => Cell::Integer(number),
            ValueRef::Text(text) => String::from_utf8(text.to_vec()).map_or(Cell::Null, Cell::Text),
            ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
            ValueRef::Null | ValueRef::Real(_) => Cell::Null,
        };
        self.0.checked(self.1.prepare_cached(sql).and_then(|mut statement| {
            let columns = statement.column_count();
            let row = |row: &rusqlite::Row| {
                let cells: Sql<Vec<_>> = (0..columns).map(|at| row.get_ref(at).map(cell)).collect();
                Ok(Row(cells?.into_iter()))
            };
            statement.query_map(rusqlite::params_from_iter(params), row)?.collect()
        }))
    }

    fn format(&mut self) -> Result<usize> {
        self.query("PRAGMA user_version", &[])?.remove(0).count()
    }

    fn migrate(&mut self, script: &str, format: usize) -> Result<()> {
        self.0.checked(self.1.execute_batch(&format!("{script}; PRAGMA user_version = {format}")))
    }
}

/// The database holds keys and users' text. SQLite gives its side files the same permissions.
fn create_private(folder: &Path, database: &Path) -> std::io::Result<()> {
    let (mut folders, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    folders.recursive(true).create(folder)?;
    // Never open a database that exists: closing it would drop this process's locks on it.
    match file.write(true).create_new(true).open(database) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// PostgreSQL gets a function of the same name from its migration.
fn add_functions(db: Connection) -> Sql<Connection> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("matches_pattern", 2, flags, |call| {
        let label: String = call.get(0)?;
        let wanted: String = call.get(1)?;
        Ok(pattern::matches(&wanted, &label))
    })?;
    Ok(db)
}

fn configure(db: Connection) -> Sql<Connection> {
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Switching to WAL does not wait for another process that is doing the same.
    let start = Instant::now();
    while let Err(error) = db.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > BUSY_TIMEOUT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    db.pragma_update(None, "secure_delete", true)?;
    db.pragma_update(None, "synchronous", "FULL")?;
    Ok(db)
}
