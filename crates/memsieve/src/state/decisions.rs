//! Reading the decision log.

use std::collections::BTreeMap;

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin};
use schemars::JsonSchema;
use serde::Serialize;

use super::database::{Param, params};
use super::selecting::{self, Matching};
use super::{State, label};
use crate::action::Action;
use crate::error::Result;
use crate::selection::Selection;
use crate::verdict::Verdict;

/// A line of the decision log. The entry's text is not in it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LoggedDecision {
    /// Its place in the log. Later decisions have higher numbers.
    pub number: i64,
    /// When it was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// The entry's scope.
    pub scope: Option<String>,
    /// The entry's origin.
    pub origin: Origin,
    /// The entry's source.
    pub source: Option<String>,
    /// The store that the entry was bound for.
    pub destination: Option<String>,
    /// The length of the entry's text.
    pub text_bytes: usize,
    /// The verdict.
    pub verdict: Verdict,
    /// The id of the detectors that screened it. Formats before SQLite's 3 do not say.
    #[serde(skip)]
    pub(crate) ensemble: Option<String>,
    #[serde(skip)]
    pub(crate) had_baseline: bool,
    /// Whether the entry was first stored only because its user confirmed it.
    #[serde(skip)]
    pub(crate) is_confirmed: bool,
    /// Whether a later write has taken its id in its store.
    #[serde(skip)]
    pub(crate) is_replaced: bool,
}

/// The writes of one stretch of time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Activity {
    /// When it begins.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start: Timestamp,
    /// How often the policy chose each action.
    pub actions: BTreeMap<Action, usize>,
    /// How many of the writes had a baseline to be compared with.
    pub compared: usize,
    /// How many of those scored above nine in ten reference entries. Well over a tenth is drift.
    pub unusual: usize,
}

impl State {
    /// The latest selected decisions whose number is below `before`, newest first.
    pub fn decisions(
        &self,
        selection: &Selection,
        matching: Matching,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<LoggedDecision>> {
        let mut params = vec![Param::from(before.unwrap_or(i64::MAX)), limit.into()];
        let sql = format!(
            "SELECT seq, at, scope, origin, source, destination, text_bytes, verdict, ensemble,
                coalesce(is_unusual + 1, 0), is_confirmed, is_replaced
                FROM decisions WHERE seq < ?1 AND {} ORDER BY seq DESC LIMIT ?2",
            selecting::conditions(selection, matching, "at", &mut params)
        );
        self.read(&sql, &params, |mut row| {
            let mut decision = LoggedDecision {
                number: row.integer()?,
                at: row.time()?,
                scope: row.label()?,
                origin: row.named()?,
                source: row.label()?,
                destination: row.label()?,
                text_bytes: row.count()?,
                verdict: row.json()?,
                ensemble: row.label()?,
                had_baseline: row.flag()?,
                is_confirmed: row.flag()?,
                is_replaced: row.flag()?,
            };
            // A verdict of an earlier format does not have these itself.
            decision.verdict.origin = decision.origin;
            decision.verdict.source.clone_from(&decision.source);
            Ok(decision)
        })
    }

    /// The stretches of `step` seconds that have any selected decision, oldest first.
    pub fn activity(&self, selection: &Selection, step: i64) -> Result<Vec<Activity>> {
        let mut params = vec![Param::from(step)];
        let sql = format!(
            "SELECT at - at % ?1, action, count(*), count(is_unusual), count(nullif(is_unusual, 0))
                FROM decisions WHERE {} GROUP BY 1, 2",
            selecting::conditions(selection, Matching::Record, "at", &mut params)
        );
        let mut stretches = BTreeMap::new();
        self.read(&sql, &params, |mut row| {
            let start = row.time()?;
            let stretch = stretches.entry(start).or_insert_with(|| Activity { start, ..Activity::default() });
            stretch.actions.insert(row.named()?, row.count()?);
            stretch.compared += row.count()?;
            stretch.unusual += row.count()?;
            Ok(())
        })?;
        Ok(stretches.into_values().collect())
    }

    /// The share of unusual writes among the `latest` that are not older than `since`, if any had a baseline.
    pub fn drift(&self, since: Timestamp, latest: usize) -> Result<Option<f64>> {
        let sql = "SELECT count(is_unusual), count(nullif(is_unusual, 0))
            FROM (SELECT at, is_unusual FROM decisions ORDER BY seq DESC LIMIT ?2) AS latest WHERE at >= ?1";
        let mut row = self.read_one(sql, params![since, latest])?;
        let compared = row.count()?;
        let unusual = row.count()?;
        Ok((compared > 0).then(|| unusual as f64 / compared as f64))
    }

    /// Whether another write from the entry's source was blocked in its scope, and no reviewer has overruled that.
    pub fn has_block(&self, entry: &Entry, own_held_id: &str, since: Timestamp) -> Result<bool> {
        let Some(source) = &entry.source else { return Ok(false) };
        // The `+ 0` keeps the database from choosing the index on the time.
        let sql = "SELECT 1 FROM decisions WHERE action = 'block' AND source = ?1 AND scope = ?2 AND at + 0 >= ?3
            AND coalesce(decisions.held, '') != ?4 AND NOT EXISTS
                (SELECT 1 FROM held WHERE held.id = decisions.held AND held.status IN ('approved', 'released'))
            LIMIT 1";
        self.has_row(sql, params![source, label(entry.scope.as_deref()), since, own_held_id])
    }
}
