//! A deletion in the decision log. Each line stays, with its labels, signals and numbers, and loses its words.

use std::collections::BTreeSet;

use memsieve_plugin::Origin;

use super::{Gone, Places, rows_among};
use crate::error::Result;
use crate::quotations::{self, DeletedTexts, Quotations};
use crate::state::database::{Row, Session, json, params};
use crate::state::{Standing, only_row};
use crate::verdict::Verdict;

/// An admitted write under a deleted id.
pub(super) struct LoggedWrite {
    seq: i64,
    verdict: Verdict,
    /// Formats before SQLite's 3 do not have it.
    pub text_digest: Option<String>,
    pub standing: Standing,
}

/// An admitted write that its store still has, for all that the log knows.
pub(super) struct StoredCopy {
    pub text_digest: String,
    pub origin: Origin,
    pub has_id: bool,
}

/// The write that is in each place, and those that were there before it.
pub(super) fn writes_in(db: &mut dyn Session, scope: &str, places: &Places) -> Result<Vec<LoggedWrite>> {
    let ids = places.iter().map(|&(id, _)| id).collect();
    let mut writes = Vec::new();
    // Each condition is that of an index.
    for condition in ["held IS NULL AND is_replaced = 0", "is_replaced = 1 AND text_digest IS NOT NULL"] {
        let sql = format!(
            "SELECT entry_id, destination, seq, verdict, coalesce(text_digest, ''), origin, is_confirmed
                FROM decisions WHERE entry_id IN (?*) AND scope = ?1 AND {condition}"
        );
        for mut row in rows_among(db, &sql, params![scope], &ids)? {
            let id = row.text()?;
            let destination = row.text()?;
            if places.contains(&(&id, &destination)) {
                writes.push(logged_write(row)?);
            }
        }
    }
    Ok(writes)
}

fn logged_write(mut row: Row) -> Result<LoggedWrite> {
    Ok(LoggedWrite {
        seq: row.integer()?,
        verdict: row.json()?,
        text_digest: row.label()?,
        standing: Standing { origin: row.named()?, is_confirmed: row.flag()? },
    })
}

pub(super) fn stored_copies(
    db: &mut dyn Session,
    scope: &str,
    digests: &BTreeSet<String>,
) -> Result<Vec<StoredCopy>> {
    let sql = "SELECT DISTINCT text_digest, origin, coalesce(length(entry_id), 0) FROM decisions
        WHERE text_digest IN (?*) AND scope = ?1 AND held IS NULL AND is_replaced = 0";
    let copy =
        |mut row: Row| Ok(StoredCopy { text_digest: row.text()?, origin: row.named()?, has_id: row.flag()? });
    rows_among(db, sql, params![scope], digests)?.into_iter().map(copy).collect()
}

/// Their ids are free from now on, so look-back no longer names them.
pub(super) fn remove_own(db: &mut dyn Session, writes: Vec<LoggedWrite>) -> Result<usize> {
    let count = writes.len();
    for LoggedWrite { seq, verdict, .. } in writes {
        remove_words(db, seq, verdict, true)?;
    }
    Ok(count)
}

pub(super) fn remove_by_text(db: &mut dyn Session, gone: &Gone) -> Result<usize> {
    let sql = "SELECT seq, verdict FROM decisions WHERE text_digest IN (?*) AND scope = ?1";
    let rows = rows_among(db, sql, params![gone.scope], &gone.digests)?;
    remove_from_rows(db, rows)
}

pub(super) fn remove_of_held(db: &mut dyn Session, held_id: &str) -> Result<usize> {
    let sql = "SELECT seq, verdict FROM decisions WHERE held = ?1 AND text_digest IS NOT NULL";
    let rows = db.query(sql, params![held_id])?;
    remove_from_rows(db, rows)
}

fn remove_from_rows(db: &mut dyn Session, rows: Vec<Row>) -> Result<usize> {
    let count = rows.len();
    for mut row in rows {
        remove_words(db, row.integer()?, row.json()?, false)?;
    }
    Ok(count)
}

/// An admitted write that comes again is a new one, and needs a seal. A stopped one still gets its refusal.
fn remove_words(db: &mut dyn Session, seq: i64, mut verdict: Verdict, is_id_freed: bool) -> Result<()> {
    quotations::remove_words(&mut verdict);
    let sql = "UPDATE decisions SET verdict = ?2, text_digest = NULL, quotations = NULL, is_replaced = is_replaced | ?3,
        retry_key = CASE WHEN held IS NULL THEN NULL ELSE retry_key END WHERE seq = ?1";
    db.run(sql, params![seq, &json(&verdict)?, is_id_freed])
}

pub(super) fn remove_quotations(db: &mut dyn Session, scope: &str, texts: &DeletedTexts) -> Result<usize> {
    let sql = "SELECT seq, quotations FROM decisions WHERE scope = ?1 AND quotations IS NOT NULL";
    let mut count = 0;
    for mut row in db.query(sql, params![scope])? {
        let seq = row.integer()?;
        if !texts.are_among(&row.text()?) {
            continue;
        }
        let mut row = only_row(db.query("SELECT verdict FROM decisions WHERE seq = ?1", params![seq])?)?;
        let mut verdict = row.json()?;
        texts.remove_from(&mut verdict);
        let quotations = Quotations::in_verdict(&verdict).into_stored();
        let sql = "UPDATE decisions SET verdict = ?2, quotations = ?3 WHERE seq = ?1";
        db.run(sql, params![seq, &json(&verdict)?, &quotations])?;
        count += 1;
    }
    Ok(count)
}
