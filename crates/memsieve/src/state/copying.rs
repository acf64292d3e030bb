//! Copies a folder's state into PostgreSQL. It asks the databases for their tables, columns and sequences, so a
//! change of format needs no change here.

use std::path::Path;

use memsieve_onnx::Progress;

use super::database::{
    Cell, Database, Durability, Param, Session, Snapshot, Sqlite, Table, Turn, params, quoted,
};
use super::{only_row, server_at, upgrade};
use crate::error::{Error, Result};
use crate::location;

/// PostgreSQL takes 32,767 parameters in a statement.
const VALUES_AT_ONCE: usize = 10_000;
/// A statement must cross a slow link within the time of a call.
const BYTES_AT_ONCE: usize = 1 << 20;

/// What [`copy_state`] did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CopiedState {
    /// The schema and database that now have the state, in words.
    pub target: String,
    /// The rows of all tables together.
    pub rows: usize,
    /// Whether another process wrote to the folder meanwhile. The copy is consistent, but lacks those writes.
    pub has_missed_writes: bool,
}

/// Copies the whole state in `folder` to the PostgreSQL `database`, whose schema must have no state yet.
///
/// It reads one snapshot and writes one transaction, so a failure leaves nothing behind. The folder stays as it
/// is, even in an earlier format.
pub fn copy_state(
    folder: impl AsRef<Path>,
    database: impl AsRef<Path>,
    progress: &dyn Progress,
) -> Result<CopiedState> {
    let folder = folder.as_ref();
    let (true, Some(target)) = (location::is_folder(folder), server_at(database.as_ref())?) else {
        return Err(Error::Input("give a folder to copy from, and then a database to copy to".into()));
    };
    let no_state = || Error::state(format!("there is none in `{}`", folder.display()));
    if !Sqlite::exists_in(folder) {
        return Err(no_state());
    }
    let source = Sqlite::open_for_snapshot(folder)?;
    let version_before = source.data_version()?;
    let rows = source.with_snapshot(|snapshot| {
        if snapshot.session().format()? == 0 {
            return Err(no_state());
        }
        upgrade(&source, snapshot.session())?;
        copy_snapshot(snapshot, &*target, progress)
    })?;
    let has_missed_writes = source.data_version()? != version_before;
    Ok(CopiedState { target: target.name().to_owned(), rows, has_missed_writes })
}

fn copy_snapshot(snapshot: &mut Snapshot, target: &dyn Database, progress: &dyn Progress) -> Result<usize> {
    let tables = snapshot.tables()?;
    let rows = tables.iter().map(|table| table.rows).sum();
    target.write(Turn::Whole, Durability::Synced, &mut |db| {
        // Even a state that was only opened has a key. A process may hold that, and may have sealed a store with it.
        if db.format()? > 0 {
            return Err(Error::Conflict(format!(
                "{} already has a state, with keys of its own; give another `schema`, \
                 or stop all that uses this one and drop it",
                target.name()
            )));
        }
        upgrade(target, db)?;
        // A slow disk may keep the server waiting for the next rows.
        db.run("SET LOCAL idle_in_transaction_session_timeout = '10min'", &[])?;
        progress.task("copying the state", Some(rows as u64), || {
            tables.iter().try_for_each(|table| copy_table(snapshot, table, db, progress))
        })?;
        advance_sequences(db)
    })?;
    Ok(rows)
}

fn copy_table(
    snapshot: &Snapshot,
    table: &Table,
    db: &mut dyn Session,
    progress: &dyn Progress,
) -> Result<()> {
    // A new state is made with a key and a few other rows.
    db.run(&format!("DELETE FROM {}", quoted(&table.name)), &[])?;
    if table.rows == 0 {
        return Ok(());
    }
    let mut batch = Batch::default();
    snapshot.each_row(table, |row| {
        batch.add(row);
        if batch.is_full() {
            std::mem::take(&mut batch).insert(table, db, progress)?;
        }
        Ok(())
    })?;
    batch.insert(table, db, progress)?;
    // The planner would otherwise know nothing of the table when the first replica starts.
    db.query(&format!("ANALYZE {}", quoted(&table.name)), &[]).map(drop)
}

/// The rows for one statement.
#[derive(Default)]
struct Batch {
    rows: Vec<Vec<Cell>>,
    values: usize,
    bytes: usize,
}

impl Batch {
    fn add(&mut self, row: Vec<Cell>) {
        self.values += row.len();
        for cell in &row {
            self.bytes += match cell {
                Cell::Text(text) => text.len(),
                Cell::Bytes(bytes) => bytes.len(),
                Cell::Null | Cell::Integer(_) => 0,
            };
        }
        self.rows.push(row);
    }

    fn is_full(&self) -> bool {
        self.values >= VALUES_AT_ONCE || self.bytes >= BYTES_AT_ONCE
    }

    fn insert(self, table: &Table, db: &mut dyn Session, progress: &dyn Progress) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut params = Vec::new();
        let mut tuples = Vec::new();
        for row in &self.rows {
            let places = Vec::from_iter(row.iter().map(|cell| place_for(cell, &mut params)));
            tuples.push(format!("({})", places.join(", ")));
        }
        let sql =
            format!("INSERT INTO {} ({}) VALUES {}", quoted(&table.name), table.columns, tuples.join(", "));
        // `run` would keep hundreds of batches in memory before it sent any.
        db.query(&sql, &params)?;
        progress.advance(self.rows.len() as u64);
        Ok(())
    }
}

/// Adds the cell to the parameters, and gives the SQL that stands for it. A null in the SQL needs no type.
fn place_for<'a>(cell: &'a Cell, params: &mut Vec<Param<'a>>) -> String {
    params.push(match cell {
        Cell::Null => return "NULL".to_owned(),
        Cell::Integer(number) => (*number).into(),
        Cell::Text(text) => text.into(),
        Cell::Bytes(bytes) => bytes.as_slice().into(),
    });
    format!("?{}", params.len())
}

/// Makes each new row come after the copied ones.
fn advance_sequences(db: &mut dyn Session) -> Result<()> {
    let sql = "SELECT table_name::text, column_name::text FROM information_schema.columns
        WHERE table_schema = current_schema() AND (column_default LIKE 'nextval(%' OR is_identity = 'YES')";
    for mut row in db.query(sql, &[])? {
        let table = row.text()?;
        let column = row.text()?;
        let mut last = highest(db, &table, &column)?;
        // A revocation may name a decision that has been deleted since, and covers all up to that one.
        if table == "decisions" {
            last = last.max(highest(db, "revocations", "last_decision")?);
        }
        let sql = "SELECT setval(pg_get_serial_sequence(?1, ?2), ?3, false)";
        db.run(sql, params![&quoted(&table), &column, last + 1])?;
    }
    Ok(())
}

fn highest(db: &mut dyn Session, table: &str, column: &str) -> Result<i64> {
    let sql = format!("SELECT coalesce(max({}), 0) FROM {}", quoted(column), quoted(table));
    only_row(db.query(&sql, &[])?)?.integer()
}
