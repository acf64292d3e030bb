//! A folder's database as it was at one moment, to be read whole. Nothing that is done to it is committed.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{BUSY_TIMEOUT, FILE, Locked, Sqlite, Undo, cell_of};
use crate::error::{Error, Result};
use crate::state::database::{Cell, Session, params, quoted};

pub(crate) struct Snapshot<'a>(Locked<'a>);

pub(crate) struct Table {
    pub name: String,
    /// Its columns as SQL, in the order in which a row has them.
    pub columns: String,
    pub rows: usize,
}

impl Sqlite {
    /// Unlike `open`, this makes nothing, and leaves the database's journal mode as it is.
    pub fn open_for_snapshot(folder: &Path) -> Result<Self> {
        let path = std::path::absolute(folder.join(FILE)).map_err(Error::state)?;
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE);
        let connection = connection.and_then(|db| db.busy_timeout(BUSY_TIMEOUT).map(|()| db));
        Self::new(connection, format!("`{}`", folder.join(FILE).display()), true)
    }

    /// Other processes go on writing meanwhile, unless `work` writes too.
    pub fn with_snapshot<T>(&self, work: impl FnOnce(&mut Snapshot) -> Result<T>) -> Result<T> {
        let connection = self.connection.lock();
        let mut session = Locked { database: self, connection: &connection };
        session.run("BEGIN", &[])?;
        let _undo = Undo { connection: &connection, statement: "ROLLBACK" };
        work(&mut Snapshot(session))
    }

    /// A number that changes whenever another process commits something.
    pub fn data_version(&self) -> Result<i64> {
        self.checked(self.connection.lock().pragma_query_value(None, "data_version", |row| row.get(0)))
    }
}

impl Snapshot<'_> {
    pub fn session(&mut self) -> &mut dyn Session {
        &mut self.0
    }

    pub fn tables(&mut self) -> Result<Vec<Table>> {
        let sql =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name";
        self.0.query(sql, &[])?.into_iter().map(|mut row| self.table(row.text()?)).collect()
    }

    fn table(&mut self, name: String) -> Result<Table> {
        let mut columns = Vec::new();
        for mut row in self.0.query("SELECT name FROM pragma_table_info(?1)", params![&name])? {
            columns.push(quoted(&row.text()?));
        }
        let rows =
            self.0.query(&format!("SELECT count(*) FROM {}", quoted(&name)), &[])?.remove(0).count()?;
        Ok(Table { name, columns: columns.join(", "), rows })
    }

    /// Visits the rows in the order of their keys.
    pub fn each_row(&self, table: &Table, mut visit: impl FnMut(Vec<Cell>) -> Result<()>) -> Result<()> {
        let Locked { database, connection } = self.0;
        let sql = format!("SELECT {} FROM {} NOT INDEXED", table.columns, quoted(&table.name));
        let mut statement = database.checked(connection.prepare(&sql))?;
        let width = statement.column_count();
        let mut rows = database.checked(statement.query([]))?;
        while let Some(row) = database.checked(rows.next())? {
            let values = (0..width).map(|column| value_in(table, database.checked(row.get_ref(column))?));
            visit(values.collect::<Result<_>>()?)?;
        }
        Ok(())
    }
}

/// A value that cannot be carried over is an error, where an ordinary read would take it for a null.
fn value_in(table: &Table, value: ValueRef) -> Result<Cell> {
    match (value, cell_of(value)) {
        (ValueRef::Null, null) => Ok(null),
        (_, Cell::Null) => {
            Err(Error::state(format!("the table `{}` has a value that cannot be copied", table.name)))
        }
        (_, cell) => Ok(cell),
    }
}
