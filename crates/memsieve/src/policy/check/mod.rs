//! Checks on a policy that its shape alone does not make.
//!
//! This file has the demands that the checks are made of. Each gives an error that underlines the
//! key or value at fault.

mod lists;
mod values;
mod warnings;

use super::{Part, Policy, PolicyError, dotted};

type Checked = Result<(), PolicyError>;

/// This limit is far above any useful weight or score, and low enough that no sum overflows.
const MAX_AMOUNT: f64 = 1e6;

impl Policy {
    /// Unless the condition holds, the error names the key and then says `demand`.
    fn require(&self, holds: bool, path: &[&str], demand: &str) -> Checked {
        if holds {
            return Ok(());
        }
        Err(self.fault(path, Part::Value, format!("`{}` {demand}", dotted(path))))
    }

    fn require_amount(&self, amount: Option<f64>, path: &[&str]) -> Checked {
        let is_in_range = amount.is_none_or(|amount| (0.0..=MAX_AMOUNT).contains(&amount));
        self.require(is_in_range, path, "must be from 0 to 1000000")
    }

    fn require_share(&self, share: Option<f64>, path: &[&str]) -> Checked {
        let is_in_range = share.is_none_or(|share| (0.0..=1.0).contains(&share));
        self.require(is_in_range, path, "must be from 0 to 1")
    }

    fn require_known<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a String> + Clone,
        path: &[&str],
        part: Part,
    ) -> Checked {
        if known.clone().any(|known| known == name) {
            return Ok(());
        }
        let fault = self.fault(path, part, format!("unknown {what} `{name}`"));
        Err(fault.suggest(name, known.map(String::as_str)))
    }
}
