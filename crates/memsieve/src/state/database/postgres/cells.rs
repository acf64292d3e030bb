//! Values to and from PostgreSQL's types.

use std::borrow::Cow;

use tokio_postgres::types::{ToSql, Type};

use crate::state::database::values::{Cell, Param, Row};

pub(super) type TypedValue = (Box<dyn ToSql + Sync + Send>, Type);

pub(super) fn typed_value(param: &Param) -> TypedValue {
    match param {
        Param::Integer(number) => (Box::new(*number), Type::INT8),
        Param::Text(text) => (Box::new(text.map(|text| escaped(text).into_owned())), Type::TEXT),
        Param::Bytes(bytes) => (Box::new(bytes.to_vec()), Type::BYTEA),
    }
}

pub(super) fn read_row(row: &tokio_postgres::Row) -> Row {
    let cells: Vec<Cell> = (0..row.len()).map(|column| read_cell(row, column)).collect();
    Row(cells.into_iter())
}

fn read_cell(row: &tokio_postgres::Row, column: usize) -> Cell {
    let cell = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map(Cell::Integer),
        Type::INT4 => row.try_get(column).map(|number: i32| Cell::Integer(number.into())),
        Type::BYTEA => row.try_get(column).map(Cell::Bytes),
        _ => row.try_get(column).map(|text| Cell::Text(unescaped(text))),
    };
    cell.unwrap_or(Cell::Null)
}

/// PostgreSQL's text cannot hold NUL, and a query or label can.
fn escaped(text: &str) -> Cow<'_, str> {
    if text.contains(['\0', '\u{1}']) {
        text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0").into()
    } else {
        text.into()
    }
}

fn unescaped(text: &str) -> String {
    text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_its_column() {
        for text in ["\0", "\u{1}0", "\u{1}\0\u{1}10", "plain"] {
            assert!(!escaped(text).contains('\0') && unescaped(&escaped(text)) == text);
        }
    }
}
