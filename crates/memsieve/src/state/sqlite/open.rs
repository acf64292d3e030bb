//! Opening the database: its permissions, settings and format.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};

use super::{Durability, Sql, Sqlite, insert_key};
use crate::{Error, Result, SealKey};

/// Each script takes the database from the format of its position to the next. Never edit one that was released.
const MIGRATIONS: [&str; 2] = [include_str!("1.sql"), include_str!("2.sql")];
pub(super) const FILE: &str = "memsieve.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory(), "memory".to_owned())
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
        Self::prepare(Connection::open(&path), format!("`{}`", folder.join(FILE).display()))
    }

    fn prepare(connection: Sql<Connection>, name: String) -> Result<Self> {
        let connection =
            connection.and_then(configure).map_err(|error| Error::state(format!("{name}: {error}")))?;
        let state = Self { connection: Mutex::new(connection), name };
        let first_key = SealKey::generate()?;
        let found = state.write(Durability::Synced, |db| {
            let found: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            for (format, script) in (1u32..).zip(MIGRATIONS).skip(found as usize) {
                db.execute_batch(script)?;
                db.pragma_update(None, "user_version", format)?;
            }
            if found == 0 {
                insert_key(db, &first_key)?;
            }
            Ok(found as usize)
        })?;
        if found > MIGRATIONS.len() {
            let (name, known) = (&state.name, MIGRATIONS.len());
            return Err(Error::state(format!(
                "{name} has format {found}, and this memsieve knows up to {known}; upgrade memsieve"
            )));
        }
        Ok(state)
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

fn configure(db: Connection) -> Sql<Connection> {
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(64);
    // Switching to WAL does not wait for another process that is doing the same.
    let start = Instant::now();
    while let Err(error) = db.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > BUSY_TIMEOUT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    db.pragma_update(None, "secure_delete", true)?;
    Ok(db)
}
