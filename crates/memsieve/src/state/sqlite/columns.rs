//! Values to and from their columns.

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::Type;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Sql;
use crate::HeldEntry;

/// What [`held_entry`] reads.
pub(super) const HELD: &str = "id, status, since, entry, verdict, screening, is_superseded";

pub(super) fn held_entry(row: &Row) -> Sql<HeldEntry> {
    Ok(HeldEntry {
        id: row.get(0)?,
        status: named(row, 1)?,
        since: time(row, 2)?,
        entry: json(row, 3)?,
        verdict: json(row, 4)?,
        screening: row.get(5)?,
        is_superseded: row.get(6)?,
    })
}

pub(super) fn label(label: &Option<String>) -> &str {
    label.as_deref().unwrap_or_default()
}

fn damaged<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
    column: usize,
) -> impl FnOnce(E) -> rusqlite::Error {
    move |error| rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, error.into())
}

pub(super) fn time(row: &Row, column: usize) -> Sql<Timestamp> {
    Timestamp::from_second(row.get(column)?).map_err(damaged(column))
}

pub(super) fn named<T: DeserializeOwned>(row: &Row, column: usize) -> Sql<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into()).map_err(damaged(column))
}

pub(super) fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Sql<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(damaged(column))
}

pub(super) fn unpack<T: DeserializeOwned>(row: &Row) -> Sql<T> {
    rmp_serde::from_slice(row.get_ref(0)?.as_blob()?).map_err(damaged(0))
}

pub(super) fn to_json(value: &impl Serialize) -> Sql<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(super) fn pack(value: &impl Serialize) -> Sql<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
