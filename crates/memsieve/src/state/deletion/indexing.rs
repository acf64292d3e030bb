//! Fills the columns by which a deletion finds its records: `text_digest` and `quotations`.

use memsieve_plugin::Entry;

use crate::digest;
use crate::error::Result;
use crate::quotations::Quotations;
use crate::state::database::{Row, Session, params};
use crate::state::label;
use crate::verdict::Verdict;

/// All that a held entry has of other texts.
pub(super) fn quotations_of(entry: &Entry, verdict: &Verdict) -> Option<String> {
    let mut quotations = Quotations::in_verdict(verdict);
    if let Some(sentence) = verdict.attribution.as_ref().and_then(|found| found.sentence.as_ref()) {
        quotations.add_opening_of(sentence);
    }
    if let Some(replaced) = &entry.replaces {
        quotations.add_opening_of(&replaced.text);
    }
    quotations.into_stored()
}

/// Call this whenever a held entry gets another text or verdict.
pub(in crate::state) fn index_held_entry(db: &mut dyn Session, held_id: &str) -> Result<()> {
    for mut row in db.query("SELECT seq, entry, verdict FROM held WHERE id = ?1", params![held_id])? {
        index_held_row(db, row.integer()?, row)?;
    }
    Ok(())
}

/// SQL cannot compute these for the records of an earlier format. Its log has no texts, and so gets no digests.
pub(in crate::state) fn index_earlier_records(db: &mut dyn Session) -> Result<()> {
    for_each_row(db, "SELECT seq, entry, verdict FROM held WHERE TRUE", index_held_row)?;
    // JSON has a backslash before each quotation mark in a string.
    let quoting = r#"SELECT seq, verdict FROM decisions WHERE replace(verdict, '\"', '') != verdict"#;
    for_each_row(db, quoting, |db, seq, mut row| {
        let quotations = Quotations::in_verdict(&row.json()?).into_stored();
        db.run("UPDATE decisions SET quotations = ?2 WHERE seq = ?1", params![seq, &quotations])
    })
}

fn index_held_row(db: &mut dyn Session, seq: i64, mut row: Row) -> Result<()> {
    let entry: Entry = row.json()?;
    let quotations = quotations_of(&entry, &row.json()?);
    let text_digest = digest::of_text(label(entry.scope.as_deref()), &entry.text);
    let sql = "UPDATE held SET text_digest = ?2, quotations = ?3 WHERE seq = ?1";
    db.run(sql, params![seq, &text_digest, &quotations])
}

/// Reads a page at a time. The query's first column is `seq`, and it ends in a condition.
fn for_each_row(
    db: &mut dyn Session,
    query: &str,
    visit: fn(&mut dyn Session, i64, Row) -> Result<()>,
) -> Result<()> {
    let sql = format!("{query} AND seq > ?1 ORDER BY seq LIMIT 256");
    let mut last = 0_i64;
    loop {
        let page = db.query(&sql, params![last])?;
        if page.is_empty() {
            return Ok(());
        }
        for mut row in page {
            last = row.integer()?;
            visit(db, last, row)?;
        }
    }
}
