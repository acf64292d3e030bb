//! A deletion in a scope's history.

use memsieve_plugin::Query;

use super::Gone;
use crate::error::Result;
use crate::state::StoredWrite;
use crate::state::database::{Session, packed, params};

/// Each write keeps its source and score, so that a source cannot end its run of suspicious writes by deleting them.
pub(super) fn remove_writes(db: &mut dyn Session, gone: &mut Gone) -> Result<usize> {
    let mut count = 0;
    for mut row in db.query("SELECT seq, body FROM recent_writes WHERE scope = ?1", params![gone.scope])? {
        let seq = row.integer()?;
        let mut stored: StoredWrite = row.unpacked()?;
        if !gone.has(&stored.write.text) {
            continue;
        }
        gone.learn(&stored.write.text);
        stored.write.text.clear();
        stored.vector = None;
        stored.caller_vector = None;
        db.run("UPDATE recent_writes SET body = ?2 WHERE seq = ?1", params![seq, packed(&stored)?])?;
        count += 1;
    }
    Ok(count)
}

/// An agent often searches with a message and then stores it, so a query may be the memory itself.
pub(super) fn remove_queries(db: &mut dyn Session, gone: &Gone) -> Result<usize> {
    let mut count = 0;
    for mut row in db.query("SELECT seq, text FROM queries WHERE scope = ?1", params![gone.scope])? {
        let seq = row.integer()?;
        let query = Query::new(row.text()?);
        // A search for one word of a short memory is no copy of it.
        let is_copy_of = |text: &String| query.text.len() * 2 > text.trim().len() && query.is_stored_as(text);
        if gone.excerpts.iter().any(is_copy_of) {
            db.run("DELETE FROM queries WHERE seq = ?1", params![seq])?;
            count += 1;
        }
    }
    Ok(count)
}
