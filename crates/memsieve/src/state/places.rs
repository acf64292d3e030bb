//! Which write holds each id in the user's stores. Look-back must not name an id that holds other text by now.

use memsieve_plugin::{Entry, Origin};

use super::database::{Session, params};
use super::{State, label};
use crate::error::Result;

/// One id of one scope in one store.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    id: &'a str,
    scope: &'a str,
    destination: &'a str,
}

/// The logged write that is in a place. SQLite uses its partial index only if a query says `is_replaced = 0`.
macro_rules! write_in_place {
    () => {
        "entry_id = ?1 AND scope = ?2 AND destination = ?3 AND held IS NULL AND is_replaced = 0"
    };
}

impl State {
    /// The origin of the write that holds an entry's id in its store, as far back as the log goes.
    pub fn origin_in_place_of(&self, entry: &Entry) -> Result<Option<Origin>> {
        let Some(id) = &entry.id else { return Ok(None) };
        let Place { id, scope, destination } = Place::new(id, entry);
        let place = params![id, scope, destination];
        let logged = concat!("SELECT origin FROM decisions WHERE ", write_in_place!());
        if let Some(origin) = self.read(logged, place, |mut row| row.named())?.pop() {
            return Ok(Some(origin));
        }
        let let_through = "SELECT entry FROM held WHERE entry_id = ?1 AND scope = ?2
            AND coalesce(destination, '') = ?3 AND status = 'released' AND is_replaced = 0";
        Ok(self.read(let_through, place, |mut row| row.json::<Entry>())?.pop().map(|held| held.origin))
    }
}

impl<'a> Place<'a> {
    pub fn new(id: &'a str, entry: &'a Entry) -> Self {
        Self { id, scope: label(entry.scope.as_deref()), destination: label(entry.destination.as_deref()) }
    }

    /// A store's id may go back to an earlier text. That write is then as new as any other, and no retry.
    pub fn end_retries(self, db: &mut dyn Session) -> Result<()> {
        let sql = concat!("UPDATE decisions SET retry_key = NULL WHERE ", write_in_place!());
        db.run(sql, params![self.id, self.scope, self.destination])
    }

    /// Notes that the logged write in this place is no longer there. Its retries end too.
    pub fn replace_logged_write(self, db: &mut dyn Session) -> Result<()> {
        let sql = concat!("UPDATE decisions SET retry_key = NULL, is_replaced = 1 WHERE ", write_in_place!());
        db.run(sql, params![self.id, self.scope, self.destination])
    }

    /// Notes that no released entry is in this place any more, and that none that was held earlier may
    /// overwrite it. `newcomer` is the id in the queue of what has taken the place, if it came from there.
    pub fn replace_held_entries(self, db: &mut dyn Session, newcomer: Option<&str>) -> Result<()> {
        let in_place = "entry_id = ?1 AND scope = ?2 AND coalesce(destination, '') = ?3";
        let values = params![self.id, self.scope, self.destination, newcomer];
        let released = "status = 'released' AND id != coalesce(?4, '')";
        db.run(&format!("UPDATE held SET is_replaced = 1 WHERE {in_place} AND {released}"), values)?;
        let held_earlier =
            "status != 'released' AND (?4 IS NULL OR seq < (SELECT seq FROM held WHERE id = ?4))";
        db.run(&format!("UPDATE held SET is_superseded = 1 WHERE {in_place} AND {held_earlier}"), values)
    }
}
