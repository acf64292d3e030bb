//! The service's access tokens. Only a hash of each secret is kept.

use memsieve_plugin::Origin;
use serde::{Deserialize, Serialize};

use super::State;
use super::database::{Durability, Turn, json, params};
use crate::error::Result;

/// What a token's holder may do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "role")]
pub enum Role {
    /// Everything.
    Operator,
    /// Read the metrics.
    Monitor,
    /// Screen writes and reads, pass on users' answers, and collect what was let through.
    Agent {
        /// The scopes that it may name, in which `*` matches anything. With none here and none to read, it may name any.
        scopes: Vec<String>,
        /// Further scopes, whose memories it may only read.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        read_scopes: Vec<String>,
        /// The highest origin that it may claim. It is never `operator`.
        max_origin: Origin,
    },
}

/// An access token, without its secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// By this it is revoked.
    pub id: String,
    /// Whom it is for.
    pub name: String,
    /// What it may do.
    #[serde(flatten)]
    pub role: Role,
}

impl State {
    pub fn add_token(&self, digest: &str, token: &Token) -> Result<()> {
        let sql = "INSERT INTO tokens (digest, id, body) VALUES (?1, ?2, ?3)";
        self.write(Turn::Shared, Durability::Synced, |db| {
            db.run(sql, params![digest, &token.id, &json(token)?])
        })
    }

    pub fn token(&self, digest: &str) -> Result<Option<Token>> {
        Ok(self
            .read("SELECT body FROM tokens WHERE digest = ?1", params![digest], |mut row| row.json())?
            .pop())
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.read("SELECT body FROM tokens ORDER BY id", &[], |mut row| row.json())
    }

    /// Returns whether there was one.
    pub fn remove_token(&self, id: &str) -> Result<bool> {
        let sql = "DELETE FROM tokens WHERE id = ?1 RETURNING 1";
        self.write(Turn::Shared, Durability::Synced, |db| Ok(!db.last_query(sql, params![id])?.is_empty()))
    }
}
