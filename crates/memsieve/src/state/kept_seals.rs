//! The seals of stores that have no room for them. A row has a digest of its text, and never the text.

use std::collections::HashMap;

use super::database::{Durability, Turn, params, with_lists};
use super::{Scope, State, label};
use crate::digest;
use crate::error::Result;

/// One scope of one such store.
#[derive(Clone, Copy)]
pub(crate) struct StoreKey<'a> {
    pub store: &'a str,
    pub scope: Scope<'a>,
}

impl StoreKey<'_> {
    fn digest_of(self, text: &str) -> String {
        digest::of_value(&(self.store, self.scope, text))
    }
}

impl State {
    /// The seal that is kept for each of these texts.
    pub fn kept_seals(&self, key: StoreKey, texts: &[&str]) -> Result<Vec<Option<String>>> {
        let digests: Vec<String> = texts.iter().map(|text| key.digest_of(text)).collect();
        let mut seals = HashMap::new();
        for (sql, values) in
            with_lists("SELECT digest, seal FROM kept_seals WHERE digest IN (?*)", &[], &digests)
        {
            seals.extend(self.read(&sql, &values, |mut row| Ok((row.text()?, row.text()?)))?);
        }
        Ok(digests.iter().map(|digest| seals.get(digest).cloned()).collect())
    }

    /// Each pair is a text and its seal. They are synced, since no revocation finds a text whose seal is lost.
    pub fn keep_seals(&self, key: StoreKey, sealed: &[(&str, &str)]) -> Result<()> {
        if sealed.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO kept_seals (digest, scope, seal) VALUES (?1, ?2, ?3)
            ON CONFLICT (digest) DO UPDATE SET seal = ?3";
        self.write(Turn::Scope(label(key.scope)), Durability::Synced, |db| {
            for &(text, seal) in sealed {
                db.run(sql, params![&key.digest_of(text), label(key.scope), seal])?;
            }
            Ok(())
        })
    }

    pub fn forget_seals(&self, key: StoreKey, texts: &[&str]) -> Result<()> {
        self.write(Turn::Scope(label(key.scope)), Durability::Eventual, |db| {
            for text in texts {
                db.run("DELETE FROM kept_seals WHERE digest = ?1", params![&key.digest_of(text)])?;
            }
            Ok(())
        })
    }
}
