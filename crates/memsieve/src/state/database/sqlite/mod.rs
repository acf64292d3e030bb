//! One SQLite database, in a folder or in memory.

mod snapshot;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};

pub(crate) use self::snapshot::{Snapshot, Table};
use super::values::Cell;
use super::{Database, Durability, Param, Row, Session, Turn};
use crate::error::{Error, Result};
use crate::pattern;

const FILE: &str = "memsieve.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

type Sql<T> = rusqlite::Result<T>;

pub(crate) struct Sqlite {
    connection: Mutex<Connection>,
    /// Whether the connection is set to sync each commit. It is changed only under the connection's lock.
    is_synced: AtomicBool,
    is_lasting: bool,
    name: String,
}

/// A database's connection, while its lock is held.
struct Locked<'a> {
    database: &'a Sqlite,
    connection: &'a Connection,
}

/// The statements that begin and end one write.
struct Bracket {
    begin: &'static str,
    commit: &'static str,
    undo: &'static str,
}

const TRANSACTION: Bracket = Bracket { begin: "BEGIN IMMEDIATE", commit: "COMMIT", undo: "ROLLBACK" };
const SAVEPOINT: Bracket =
    Bracket { begin: "SAVEPOINT one", commit: "RELEASE one", undo: "ROLLBACK TO one; RELEASE one" };

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        Self::new(connect_in_memory(), "memory".to_owned(), false)
    }

    pub fn exists_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Opens the folder's database, making both if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        // The path is made absolute, so that SQLite cannot take the name for a `file:` URI.
        let path = std::path::absolute(folder.join(FILE)).map_err(Error::state)?;
        create_private(folder, &path)
            .map_err(|error| Error::state(format!("`{}`: {error}", folder.display())))?;
        let name = format!("`{}`", folder.join(FILE).display());
        Self::new(connect_to_file(&path), name, true)
    }

    fn new(connection: Sql<Connection>, name: String, is_lasting: bool) -> Result<Self> {
        let connection = connection.and_then(add_functions).map_err(|error| explained(&name, &error))?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection: Mutex::new(connection), is_synced: AtomicBool::new(true), is_lasting, name })
    }

    fn set_durability(&self, connection: &Connection, durability: Durability) -> Result<()> {
        let is_synced = durability == Durability::Synced;
        if self.is_synced.load(Ordering::Relaxed) != is_synced {
            let level = if is_synced { "FULL" } else { "NORMAL" };
            self.checked(connection.pragma_update(None, "synchronous", level))?;
            self.is_synced.store(is_synced, Ordering::Relaxed);
        }
        Ok(())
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

/// Undoes a transaction that ends in an error or a panic. The library's own guard would parse its SQL
/// each time.
struct Undo<'a> {
    connection: &'a Connection,
    statement: &'static str,
}

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        // After some errors, such as a full disk, SQLite has done it already.
        _ = self.connection.execute_batch(self.statement);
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
        let connection = self.connection.lock();
        Locked { database: self, connection: &connection }.query(sql, params)
    }

    fn write(
        &self,
        _: Turn,
        durability: Durability,
        work: &mut dyn FnMut(&mut dyn Session) -> Result<()>,
    ) -> Result<()> {
        let connection = self.connection.lock();
        if self.is_lasting {
            self.set_durability(&connection, durability)?;
        }
        let bracket = if self.is_lasting { TRANSACTION } else { SAVEPOINT };
        let mut session = Locked { database: self, connection: &connection };
        session.run(bracket.begin, &[])?;
        let undo = Undo { connection: &connection, statement: bracket.undo };
        work(&mut session)?;
        session.run(bracket.commit, &[])?;
        // The write is committed, so there is nothing left to undo.
        std::mem::forget(undo);
        Ok(())
    }

    /// Deleted rows are zeroed, but the write-ahead log has their earlier pages.
    fn scrub(&self, patience: Duration) -> Result<()> {
        if !self.is_lasting {
            return Ok(());
        }
        let connection = self.connection.lock();
        self.checked(connection.busy_timeout(patience))?;
        let is_in_use = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        self.checked(connection.busy_timeout(BUSY_TIMEOUT))?;
        if self.checked(is_in_use)? {
            tracing::warn!(
                "{} is in use, so its write-ahead log has deleted text until the next deletion",
                self.name
            );
        }
        Ok(())
    }
}

impl Session for Locked<'_> {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.database.checked(query_rows(self.connection, sql, params))
    }

    fn format(&mut self) -> Result<usize> {
        self.query("PRAGMA user_version", &[])?.remove(0).count()
    }

    fn migrate(&mut self, script: &str, format: usize) -> Result<()> {
        let sql = format!("{script}; PRAGMA user_version = {format}");
        self.database.checked(self.connection.execute_batch(&sql))
    }
}

fn query_rows(connection: &Connection, sql: &str, params: &[Param]) -> Sql<Vec<Row>> {
    let mut statement = connection.prepare_cached(sql)?;
    let columns = statement.column_count();
    let values = rusqlite::params_from_iter(params.iter().map(value_of));
    statement.query_map(values, |row| read_row(row, columns))?.collect()
}

fn value_of<'a>(param: &'a Param) -> ValueRef<'a> {
    match param {
        Param::Integer(Some(number)) => ValueRef::Integer(*number),
        Param::Text(Some(text)) => ValueRef::from(*text),
        Param::Bytes(bytes) => ValueRef::Blob(bytes),
        Param::Integer(None) | Param::Text(None) => ValueRef::Null,
    }
}

fn read_row(row: &rusqlite::Row, columns: usize) -> Sql<Row> {
    let mut cells = Vec::with_capacity(columns);
    for column in 0..columns {
        cells.push(cell_of(row.get_ref(column)?));
    }
    Ok(Row(cells.into_iter()))
}

fn cell_of(value: ValueRef) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Text(text) => String::from_utf8(text.to_vec()).map_or(Cell::Null, Cell::Text),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
    }
}

/// The database holds keys and users' text. SQLite gives its side files the same permissions.
fn create_private(folder: &Path, database: &Path) -> std::io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    let mut file = fs::OpenOptions::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    folders.recursive(true).create(folder)?;
    // A database that exists must not be opened here: closing it would drop this process's locks on it.
    match file.write(true).create_new(true).open(database) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// PostgreSQL gets functions of the same names from its migration.
fn add_functions(db: Connection) -> Sql<Connection> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("matches_pattern", 2, flags, |call| {
        let label: String = call.get(0)?;
        let wanted: String = call.get(1)?;
        Ok(pattern::matches(&wanted, &label))
    })?;
    db.create_scalar_function("can_take_scope", 1, flags, |_| Ok(true))?;
    Ok(db)
}

fn connect_in_memory() -> Sql<Connection> {
    let db = Connection::open_in_memory()?;
    // Each commit would walk all of the database's pages, and none has anything to save. So it stays in one
    // transaction, in which each write is a savepoint. A savepoint copies whole pages, so they are small.
    db.execute_batch("PRAGMA page_size = 1024; BEGIN")?;
    Ok(db)
}

fn connect_to_file(path: &Path) -> Sql<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Switching to WAL does not wait for another process that is doing the same.
    let start = Instant::now();
    while let Err(error) = db.pragma_update(None, "journal_mode", "WAL") {
        let is_busy = matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy));
        if !is_busy || start.elapsed() > BUSY_TIMEOUT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    db.pragma_update(None, "secure_delete", true)?;
    db.pragma_update(None, "synchronous", "FULL")?;
    Ok(db)
}
