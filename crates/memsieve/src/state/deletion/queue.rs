//! A deletion in the held queue. An entry that is still open is discarded, or its release would bring the memory back.

use std::collections::BTreeSet;

use jiff::Timestamp;
use memsieve_plugin::Entry;

use super::indexing::quotations_of;
use super::{DeletedMemory, Gone, Places, log, rows_among};
use crate::error::Result;
use crate::held::{Event, HeldEntry, HeldStatus};
use crate::quotations::{self, DeletedTexts};
use crate::state::database::{Session, json, params};
use crate::state::only_row;
use crate::state::queue::{HELD, held_entry, position};

/// The entries that were written or delivered under these ids, less those that an earlier deletion has dealt with.
pub(super) fn entries_in(db: &mut dyn Session, scope: &str, places: &Places) -> Result<Vec<HeldEntry>> {
    let sql = format!(
        "SELECT entry_id, coalesce(destination, ''), {HELD} FROM held WHERE entry_id IN (?*) AND scope = ?1
            AND (text_digest IS NOT NULL OR (status = 'released' AND is_replaced = 0))"
    );
    let ids = places.iter().map(|&(id, _)| id).collect();
    let mut entries = Vec::new();
    for mut row in rows_among(db, &sql, params![scope], &ids)? {
        let id = row.text()?;
        let destination = row.text()?;
        if places.contains(&(&id, &destination)) {
            entries.push(held_entry(row)?);
        }
    }
    Ok(entries)
}

pub(super) fn has_any(db: &mut dyn Session, scope: &str, digests: &BTreeSet<String>) -> Result<bool> {
    let sql = "SELECT 1 FROM held WHERE text_digest IN (?*) AND scope = ?1 AND status != 'discarded' LIMIT 1";
    Ok(!rows_among(db, sql, params![scope], digests)?.is_empty())
}

pub(super) fn remove_by_text(
    db: &mut dyn Session,
    gone: &mut Gone,
    memories: &[&DeletedMemory],
    now: Timestamp,
) -> Result<usize> {
    let sql = format!("SELECT {HELD} FROM held WHERE text_digest IN (?*) AND scope = ?1");
    let mut count = 0;
    for row in rows_among(db, &sql, params![gone.scope], &gone.digests)? {
        let held = held_entry(row)?;
        gone.learn(&held.entry.text);
        let is_open = HeldStatus::OPEN.contains(&held.status);
        if !is_open || memories.iter().any(|memory| may_be_one_write(&memory.entry, &held.entry)) {
            count += remove_deleted(db, &held, false, now)?;
        }
    }
    Ok(count)
}

/// The queue has the only copy of an open entry. So one that is known to be another write must stay.
fn may_be_one_write(deleted: &Entry, held: &Entry) -> bool {
    let agree =
        |one: &Option<String>, other: &Option<String>| one.is_none() || other.is_none() || one == other;
    deleted.text == held.text
        && agree(&deleted.id, &held.id)
        && agree(&deleted.destination, &held.destination)
}

pub(super) fn remove_deleted(
    db: &mut dyn Session,
    held: &HeldEntry,
    is_id_freed: bool,
    now: Timestamp,
) -> Result<usize> {
    if let Some(status) = Event::Deleted.next(position(db, &held.id)?) {
        // No reviewer has refused it, so the same write again is a new one, and is held again.
        let sql = "UPDATE held SET status = ?2, since = ?3, due = 0, is_answered = 1 WHERE id = ?1";
        db.run(sql, params![&held.id, status.name(), now])?;
        db.run("UPDATE decisions SET retry_key = NULL WHERE held = ?1", params![&held.id])?;
    } else if is_id_freed {
        db.run("UPDATE held SET is_replaced = 1 WHERE id = ?1", params![&held.id])?;
    }
    remove_content(db, held)
}

/// Leaves an entry's labels and numbers, in the queue and in the log. It returns how many records that changed.
pub(super) fn remove_content(db: &mut dyn Session, held: &HeldEntry) -> Result<usize> {
    let HeldEntry { id, mut entry, mut verdict, .. } = held.clone();
    quotations::remove_words(&mut verdict);
    entry.text.clear();
    entry.metadata.take();
    entry.replaces = None;
    entry.context = None;
    entry.vector = None;
    entry.seal = None;
    let sql = "UPDATE held SET entry = ?2, verdict = ?3, text_digest = NULL, quotations = NULL WHERE id = ?1";
    db.run(sql, params![&id, &json(&entry)?, &json(&verdict)?])?;
    Ok(1 + log::remove_of_held(db, &id)?)
}

/// Another entry may quote a text in its verdict, or have it whole as the memory that it would replace.
pub(super) fn remove_quotations(db: &mut dyn Session, gone: &Gone, texts: &DeletedTexts) -> Result<usize> {
    let sql = "SELECT seq, quotations FROM held WHERE scope = ?1 AND quotations IS NOT NULL";
    let mut count = 0;
    for mut row in db.query(sql, params![gone.scope])? {
        let seq = row.integer()?;
        if !texts.are_among(&row.text()?) {
            continue;
        }
        let row = only_row(db.query(&format!("SELECT {HELD} FROM held WHERE seq = ?1"), params![seq])?)?;
        let HeldEntry { mut entry, mut verdict, .. } = held_entry(row)?;
        texts.remove_from(&mut verdict);
        entry.replaces.take_if(|memory| gone.has(&memory.text));
        let sql = "UPDATE held SET entry = ?2, verdict = ?3, quotations = ?4 WHERE seq = ?1";
        db.run(sql, params![seq, &json(&entry)?, &json(&verdict)?, &quotations_of(&entry, &verdict)])?;
        count += 1;
    }
    Ok(count)
}
