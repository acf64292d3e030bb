//! Values to and from their columns.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// A statement's parameter. A null has a type too, which PostgreSQL needs.
#[derive(Clone)]
pub(crate) enum Param<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
    Bytes(Cow<'a, [u8]>),
}

macro_rules! params {
    ($($value:expr),*) => { &[$($crate::state::database::Param::from($value)),*] };
}
pub(crate) use params;

macro_rules! conversions {
    ($($kind:ty: $value:ident => $param:expr;)*) => {$(
        impl<'a> From<$kind> for Param<'a> {
            fn from($value: $kind) -> Self {
                $param
            }
        }
    )*};
}

conversions! {
    i64: number => Self::Integer(Some(number));
    usize: count => i64::try_from(count).unwrap_or(i64::MAX).into();
    bool: flag => i64::from(flag).into();
    Option<bool>: flag => Self::Integer(flag.map(i64::from));
    Timestamp: time => time.as_second().into();
    Option<Timestamp>: time => Self::Integer(time.map(Timestamp::as_second));
    &'a str: text => Self::Text(Some(text));
    &'a String: text => Self::Text(Some(text));
    Option<&'a str>: text => Self::Text(text);
    &'a Option<String>: text => Self::Text(text.as_deref());
    &'a [u8]: bytes => Self::Bytes(bytes.into());
    Vec<u8>: bytes => Self::Bytes(bytes.into());
}

/// The statements for a query in which `?*` stands for a list of any length. Its other parameters are `fixed`.
pub(crate) fn with_lists<'a>(
    sql: &str,
    fixed: &[Param<'a>],
    values: impl IntoIterator<Item = &'a (impl AsRef<str> + 'a)>,
) -> Vec<(String, Vec<Param<'a>>)> {
    /// Both databases take far more parameters than this in one statement.
    const VALUES_PER_QUERY: usize = 256;
    let values = Vec::from_iter(values.into_iter().map(|value| Param::from(value.as_ref())));
    let statement = |values: &[Param<'a>]| {
        let params = [fixed, values].concat();
        let list = Vec::from_iter((fixed.len() + 1..=params.len()).map(|number| format!("?{number}")));
        (sql.replace("?*", &list.join(", ")), params)
    };
    values.chunks(VALUES_PER_QUERY).map(statement).collect()
}

pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::state)
}

pub(crate) fn packed(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(Error::state)
}

/// The name of a table or column, as SQL.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) enum Cell {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// One row of a result. Each method takes the next column.
pub(crate) struct Row(pub(super) std::vec::IntoIter<Cell>);

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::state(format!("a row is damaged: {cause}"))
}

impl Row {
    pub fn integer(&mut self) -> Result<i64> {
        match self.0.next() {
            Some(Cell::Integer(number)) => Ok(number),
            _ => Err(damaged("a number is missing")),
        }
    }

    pub fn count(&mut self) -> Result<usize> {
        self.integer()?.try_into().map_err(damaged)
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.integer()? != 0)
    }

    pub fn time(&mut self) -> Result<Timestamp> {
        Timestamp::from_second(self.integer()?).map_err(damaged)
    }

    pub fn text(&mut self) -> Result<String> {
        match self.0.next() {
            Some(Cell::Text(text)) => Ok(text),
            _ => Err(damaged("a text is missing")),
        }
    }

    /// A text, or `None` for an empty one.
    pub fn label(&mut self) -> Result<Option<String>> {
        let text = self.text()?;
        Ok(if text.is_empty() { None } else { Some(text) })
    }

    /// JSON, or `None` for an empty text.
    pub fn json_or_none<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let Some(text) = self.label()? else { return Ok(None) };
        let value = serde_json::from_str(&text).map_err(damaged)?;
        Ok(Some(value))
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        match self.0.next() {
            Some(Cell::Bytes(bytes)) => Ok(bytes),
            _ => Err(damaged("its bytes are missing")),
        }
    }

    /// An enum's variant.
    pub fn named<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(self.text()?.into()).map_err(damaged)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(&self.text()?).map_err(damaged)
    }

    pub fn unpacked<T: DeserializeOwned>(&mut self) -> Result<T> {
        rmp_serde::from_slice(&self.bytes()?).map_err(damaged)
    }
}
