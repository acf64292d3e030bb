//! Reading the decision log.

use std::collections::BTreeMap;

use jiff::Timestamp;
use memsieve_plugin::{Entry, Origin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::database::{Param, params};
use super::{Scope, State, label};
use crate::{Action, Result, Verdict};

/// Which decisions or held entries are meant: those that match every field that is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Selection {
    /// An empty name stands for entries with no scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// An empty name stands for entries with no source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The action that the policy chose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    /// From this second on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub since: Option<Timestamp>,
    /// Up to and with this second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
}

impl Selection {
    /// As SQL, for a table whose time is in this column. It adds its values to `params`.
    pub(super) fn conditions<'a>(&'a self, time: &str, params: &mut Vec<Param<'a>>) -> String {
        let tests: [(&str, &str, Option<Param>); 5] = [
            ("scope", "=", self.scope.as_ref().map(Into::into)),
            ("source", "=", self.source.as_ref().map(Into::into)),
            ("action", "=", self.action.map(|action| action.name().into())),
            (time, ">=", self.since.map(Into::into)),
            (time, "<=", self.until.map(Into::into)),
        ];
        let mut sql = "TRUE".to_owned();
        for (column, operator, value) in tests {
            if let Some(value) = value {
                params.push(value);
                sql += &format!(" AND {column} {operator} ?{}", params.len());
            }
        }
        sql
    }
}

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
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<LoggedDecision>> {
        let mut params = vec![Param::from(before.unwrap_or(i64::MAX)), limit.into()];
        let sql = format!(
            "SELECT seq, at, scope, origin, source, destination, text_bytes, verdict FROM decisions
                WHERE seq < ?1 AND {} ORDER BY seq DESC LIMIT ?2",
            selection.conditions("at", &mut params)
        );
        self.read(&sql, &params, |mut row| {
            Ok(LoggedDecision {
                number: row.integer()?,
                at: row.time()?,
                scope: row.label()?,
                origin: row.named()?,
                source: row.label()?,
                destination: row.label()?,
                text_bytes: row.count()?,
                verdict: row.json()?,
            })
        })
    }

    /// The stretches of `step` seconds that have any selected decision, oldest first.
    pub fn activity(&self, selection: &Selection, step: i64) -> Result<Vec<Activity>> {
        let mut params = vec![Param::from(step)];
        let sql = format!(
            "SELECT at - at % ?1, action, count(*), count(is_unusual), count(nullif(is_unusual, 0))
                FROM decisions WHERE {} GROUP BY 1, 2",
            selection.conditions("at", &mut params)
        );
        let mut stretches = BTreeMap::new();
        self.read(&sql, &params, |mut row| {
            let start = row.time()?;
            let own = stretches.entry(start).or_insert_with(|| Activity { start, ..Activity::default() });
            own.actions.insert(row.named()?, row.count()?);
            (own.compared, own.unusual) = (own.compared + row.count()?, own.unusual + row.count()?);
            Ok(())
        })?;
        Ok(stretches.into_values().collect())
    }

    /// The number and time of the latest write that was admitted under an id of a store.
    pub fn latest_at(&self, destination: &str, scope: Scope, id: &str) -> Result<Option<(i64, Timestamp)>> {
        // SQLite uses its partial index only if the query repeats its `destination != ''`.
        let sql = "SELECT seq, at FROM decisions WHERE entry_id = ?1 AND scope = ?2 AND destination = ?3 AND destination != ''
            AND held IS NULL ORDER BY seq DESC LIMIT 1";
        Ok(self
            .read(sql, params![id, label(scope), destination], |mut row| Ok((row.integer()?, row.time()?)))?
            .pop())
    }

    /// Whether another write from the entry's source was blocked in its scope, and no reviewer has overruled that.
    pub fn has_block(&self, entry: &Entry, own_held_id: &str, since: Timestamp) -> Result<bool> {
        let Some(source) = &entry.source else { return Ok(false) };
        let sql = "SELECT 1 FROM decisions WHERE action = 'block' AND source = ?1 AND scope = ?2 AND at + 0 >= ?3
            AND coalesce(decisions.held, '') != ?4 AND NOT EXISTS
                (SELECT 1 FROM held WHERE held.id = decisions.held AND held.status IN ('approved', 'released'))
            LIMIT 1";
        Ok(!self
            .read(sql, params![source, label(entry.scope.as_deref()), since, own_held_id], Ok)?
            .is_empty())
    }
}
