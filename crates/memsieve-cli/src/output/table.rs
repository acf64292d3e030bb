//! An evaluation's tables, for a terminal.

use std::io::{self, Write};

use memsieve_eval::{Cell, Table};

use super::{BOLD, DIM, Escaped, Out, preview};

const MAX_CELL_WIDTH: usize = 60;

/// The room that a column's values and their asides take.
struct Widths {
    text: usize,
    aside: usize,
    whole: usize,
}

pub fn all(out: &mut Out, tables: &[Table]) -> io::Result<()> {
    for (at, table) in tables.iter().enumerate() {
        if at > 0 {
            writeln!(out)?;
        }
        one(out, table)?;
    }
    Ok(())
}

fn one(out: &mut Out, table: &Table) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}\n{DIM}{}{DIM:#}", Escaped(&table.title), Escaped(&table.caption))?;
    let widths: Vec<Widths> = (0..table.columns.len()).map(|column| Widths::of(table, column)).collect();
    let heading = |(name, widths): (&&str, &Widths)| format!("{:<1$}", name.to_uppercase(), widths.whole);
    writeln!(out, "{BOLD}{}{BOLD:#}", line(table.columns.iter().zip(&widths).map(heading)))?;
    for row in &table.rows {
        writeln!(out, "{}", line(row.iter().zip(&widths).map(|(cell, widths)| widths.pad(cell))))?;
    }
    Ok(())
}

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
}

impl Widths {
    fn of(table: &Table, column: usize) -> Self {
        let widest = |part: fn(&Cell) -> &str| {
            let widths =
                table.rows.iter().map(|row| preview(part(&row[column]), MAX_CELL_WIDTH).chars().count());
            widths.max().unwrap_or_default()
        };
        let (text, aside) = (widest(|cell| &cell.text), widest(|cell| &cell.aside));
        Self { text, aside, whole: (text + aside + usize::from(aside > 0)).max(table.columns[column].len()) }
    }

    fn pad(&self, cell: &Cell) -> String {
        let [text, aside] = [&cell.text, &cell.aside].map(|part| preview(part, MAX_CELL_WIDTH));
        let text =
            if cell.is_number { format!("{text:>0$}", self.text) } else { format!("{text:<0$}", self.text) };
        let both = if self.aside > 0 { format!("{text} {aside}") } else { text };
        format!("{both:<0$}", self.whole)
    }
}
