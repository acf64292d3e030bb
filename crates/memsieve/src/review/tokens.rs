//! Access tokens for the HTTP service. They are in the state, so that replicas share them.

use memsieve_plugin::Origin;

use super::Review;
use crate::error::{Error, Result};
use crate::seal::SealKey;
use crate::state::{Role, Token};
use crate::{digest, pattern};

impl Review {
    /// Makes a token, and returns it with its secret, which cannot be shown again.
    pub fn create_token(&self, name: &str, role: Role) -> Result<(Token, String)> {
        if matches!(role, Role::Agent { max_origin: Origin::Operator, .. }) {
            return Err(Error::Input("an agent's token can never claim the origin `operator`".into()));
        }
        let secret = format!("mst_{}", hex::encode(SealKey::generate()?.0));
        let digest = digest::of_bytes(secret.as_bytes());
        let token = Token { id: digest[..12].to_owned(), name: name.to_owned(), role };
        self.state.add_token(&digest, &token)?;
        Ok((token, secret))
    }

    /// The token that has this secret. The lookup is by hash, so its time tells nothing of any secret.
    pub fn token(&self, secret: &str) -> Result<Option<Token>> {
        self.state.token(&digest::of_bytes(secret.as_bytes()))
    }

    /// Every token.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.state.tokens()
    }

    /// Ends a token at once, on every replica.
    pub fn revoke_token(&self, id: &str) -> Result<()> {
        if !self.state.remove_token(id)? {
            return Err(Error::NotFound(format!("no token has the id `{id}`")));
        }
        Ok(())
    }
}

impl Role {
    /// Whether this scope is its own, to write as well as to read. The empty name stands for no scope.
    pub fn may_see(&self, scope: &str) -> bool {
        match self {
            Self::Operator => true,
            Self::Monitor => false,
            Self::Agent { scopes, read_scopes, .. } => {
                let is_unbound = scopes.is_empty() && read_scopes.is_empty();
                is_unbound || pattern::matches_any(scopes, scope)
            }
        }
    }

    /// Whether it may read this scope's memories.
    pub fn may_read(&self, scope: &str) -> bool {
        match self {
            Self::Agent { read_scopes, .. } if pattern::matches_any(read_scopes, scope) => true,
            _ => self.may_see(scope),
        }
    }
}
