//! A memory that is recalled and stored again gains no trust.
//!
//! Agents seldom carry the seal along, so the host also remembers a digest of each text that a read let through.

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin};

use super::Gate;
use crate::seal::Claims;
use crate::state::{Recall, Scope, Standing};
use crate::{Result, digest};

impl Gate {
    pub(super) fn note_recalls<'a>(
        &self,
        scope: Scope,
        shown: impl Iterator<Item = (&'a str, Standing)>,
    ) -> Result<()> {
        let recalls: Vec<Recall> = shown
            .filter(|(_, standing)| standing.origin < Origin::Operator || standing.is_confirmed)
            .map(|(text, standing)| Recall { digest: digest_of(scope, text), standing })
            .collect();
        if recalls.is_empty() || self.is_preview() {
            return Ok(());
        }
        let now = Timestamp::now();
        self.review.state.add_recalls(scope, &recalls, now, self.policy.log.horizon(now))
    }

    /// The least trust that a write's own label, its seal and its scope's reads give its text.
    /// `recalled` is the text's digest, if it was ever read.
    pub(super) fn standing_of(
        &self,
        entry: &Entry,
        claims: Option<&Claims>,
        recalled: Option<&str>,
    ) -> Result<Standing> {
        let recalls = |digest| self.review.state.recalled(digest, self.policy.log.horizon(Timestamp::now()));
        let recalled = recalled.map(recalls).transpose()?.unwrap_or_default();
        let sealed =
            claims.map(|claims| Standing { origin: claims.origin, is_confirmed: claims.is_confirmed });
        let given = Standing { origin: entry.origin, is_confirmed: false };
        Ok(recalled.into_iter().chain(sealed).fold(given, |least, next| Standing {
            origin: least.origin.min(next.origin),
            is_confirmed: least.is_confirmed || next.is_confirmed,
        }))
    }
}

/// Case and spacing do not make a text another one.
pub(super) fn digest_of(scope: Scope, text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    text.split_whitespace().for_each(|word| folded.extend([word, " "]));
    digest::of_value(&(scope, folded.trim_end().to_lowercase()))[..32].to_owned()
}
